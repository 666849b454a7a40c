"""Numbers far outside the fitted range. A model's scale compresses them, which hides them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.shifts import Finding, ShiftTest, surprise
from roughclust._engine.model import Model
from roughclust._sources.values import Numbers

# Fences stand at these multiples of the distance from the median to each end of the fitted range.
# Even under a tail as heavy as Cauchy's, ten times as far is ten times as rare. So a value past the
# second fence is as telling as one past the first would be after ten times the training rows.
_FENCES = np.array([2.0, 20.0, 200.0])
# A far value is wrong and not merely shifted, so only this part of the tolerance applies.
_PART_OF_TOLERANCE = 0.02


class FarValues(NamedTuple):
    """One column's numbers beyond its fences. Those of a table's parts can be merged."""

    n_cells: int  # beyond the nearest fence
    weights: Floats  # beyond each fence
    low: float  # the least and the greatest of those numbers
    high: float

    def merge(self, other: "FarValues") -> "FarValues":
        return FarValues(
            self.n_cells + other.n_cells,
            self.weights + other.weights,
            min(self.low, other.low),
            max(self.high, other.high),
        )


NO_FAR_VALUES = FarValues(0, np.zeros(len(_FENCES)), math.inf, -math.inf)


def count_far_values(
    model: Model, column: Column, cells: Numbers, weights: Floats | None
) -> FarValues:
    """Return the sums of the cells that have weight, and lie beyond the column's fences."""
    (lows, highs), (least, greatest, _) = _fences(model, column), cells.range()
    if lows[0] <= least and greatest <= highs[0]:
        return NO_FAR_VALUES
    numbers, weights = cells.floats(), np.ones(len(cells)) if weights is None else weights
    is_far = ((numbers < lows[0]) | (numbers > highs[0])) & (weights > 0)
    far = numbers[is_far]
    beyond = (far < lows[:, None]) | (far > highs[:, None])
    return FarValues(
        len(far), beyond @ weights[is_far], far.min(initial=math.inf), far.max(initial=-math.inf)
    )


def compare_range(
    model: Model, column: Column, far: FarValues, present: float, unit: float, test: ShiftTest
) -> Iterator[Finding]:
    """Yield a finding if any number is far out.

    `present` is the weight of all the column's numbers, and `unit` turns weights into draws.
    """
    if not far.n_cells:
        return
    shares, limit = far.weights / present, test.tolerance * _PART_OF_TOLERANCE
    n_old = max(model.n_rows * (1 - column.missing_share), 1) * _FENCES / _FENCES[0]
    is_real = test.is_real(surprise(0.0, n_old, shares, present * unit))
    show, fitted = column.kind.show_number, model.measures.ranges.get(column.position)
    within = f", which is within {show(fitted[0])} to {show(fitted[1])}" if fitted else ""
    # A far number may be an identifier in the wrong column, so only its first digits are shown.
    ends = (end if column.time else float(f"{end:.4g}") for end in (far.low, far.high))
    extent = " to ".join(dict.fromkeys(map(show, ends)))
    message = (
        f"{far.n_cells:,} value{'s lie' if far.n_cells > 1 else ' lies'} far outside the fitted "
        f"range{within}: {extent} ({shares[0]:.2%} of the column)."
    )
    is_problem = bool((is_real & (shares > limit)).any())
    yield Finding("range", column.name, message, is_problem, shares[0], limit)


def _fences(model: Model, column: Column) -> tuple[Floats, Floats]:
    """Return the fences below the fitted range and those above it, the nearest first."""
    summary = model.measures.summaries[column.position]
    middle, deviation = summary.medians[-1], summary.deviations[-1]
    with np.errstate(over="ignore"):
        # If no range was saved: none of n numbers is over √n deviations from the mean.
        reach = deviation * math.sqrt(max(summary.seen[-1], 1)) + abs(summary.means[-1] - middle)
        low, high = model.measures.ranges.get(column.position, (middle - reach, middle + reach))
        lows = middle - _FENCES * max(middle - low, deviation)
        highs = middle + _FENCES * max(high - middle, deviation)
    # An amount that never changed its sign is wrong as soon as it does. Dates have no such zero.
    if column.position in model.measures.ranges and column.time in (None, "duration"):
        lows[0] = max(lows[0], 0) if low >= 0 else lows[0]
        highs[0] = min(highs[0], 0) if high <= 0 else highs[0]
    return np.minimum.accumulate(lows), np.maximum.accumulate(highs)
