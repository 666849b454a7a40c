"""The marks on a report's figures. All come from the profile's intervals and comparisons."""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from roughclust._reports.profile_records import Profile

# The shifts from which a cell gets darker, in standard deviations of the whole table. A level
# counts as a column of 0 and 1. These are Cohen's small, medium and large effects.
_SHADE_STEPS = 0.2, 0.5, 0.8
MEAN = object()  # stands for a number's mean, in place of a level

# For each (column, level, segment), the segments whose figure is significantly lower.
Exceeding = dict[tuple[Hashable, Any, int], list[int]]


def exceeding(profile: Profile) -> Exceeding:
    """Return the segments that lie significantly lower, by column, level and segment."""
    lower: Exceeding = defaultdict(list)
    for comparison in profile.level_comparisons + profile.number_comparisons:
        if comparison.p_value < 1 - profile.confidence:
            difference, pair = comparison.difference, (comparison.cluster, comparison.other)
            # The difference may be a duration, which cannot be compared with a plain 0.
            higher, other = pair if difference > difference * 0 else pair[::-1]  # type: ignore[operator]
            lower[comparison.column, getattr(comparison, "level", MEAN), higher].append(other)
    return lower


def shade(shift: float, is_beyond_chance: bool) -> int:
    """Return a cell's shade from −3 to 3."""
    depth = sum(abs(shift) >= step for step in _SHADE_STEPS) * is_beyond_chance
    return depth if shift > 0 else -depth


def shade_of_share(share: float, low: float, high: float, overall: float) -> int:
    """Return the shade of a share whose interval is from `low` to `high`."""
    deviation = math.sqrt(max(overall * (1 - overall), 1e-18))
    return shade((share - overall) / deviation, not low <= overall <= high)
