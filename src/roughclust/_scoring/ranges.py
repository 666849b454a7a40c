"""The range of each numeric column in the training table, which a fit keeps for `check`."""

import math
import sys
from collections.abc import Iterable, Mapping

import numpy as np

from roughclust._arrays import Floats
from roughclust._sources.values import Numbers, Values

Ranges = dict[int, tuple[float, float]]  # the least and the greatest number, by column position


def ranges_of(
    values: Mapping[int, Values], positions: Iterable[int], weights: Floats | None
) -> Ranges:
    """Return the range of each of these columns that has numbers, in the rows that have weight."""
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    ranges = {}
    for position in positions:
        if isinstance(cells := values[position], Numbers):
            low, high, _ = (cells if rows is None else cells.take(rows)).range()
            if low <= high:
                ranges[position] = low, high
    return ranges


def merge_ranges(first: Ranges, second: Ranges) -> Ranges:
    """Return the ranges of two parts of a table together."""
    merged = dict(first)
    for position, (low, high) in second.items():
        other_low, other_high = first.get(position, (low, high))
        merged[position] = min(low, other_low), max(high, other_high)
    return merged


def rounded_outwards(ranges: Ranges) -> Ranges:
    """Widen each range to round numbers, so that a model holds no single row's extreme value."""
    return {position: _rounded(*ends) for position, ends in ranges.items()}


def _rounded(low: float, high: float) -> tuple[float, float]:
    """Return the multiples of a power of ten that enclose the range in about 2 to 20 steps."""
    half_width = max(high / 2 - low / 2, math.ulp(max(-low, high)), 1e-300)
    power = min(math.floor(math.log10(half_width)), sys.float_info.max_10_exp - 1)
    steps = math.floor(low / 10.0**power), math.ceil(high / 10.0**power)
    # Parsing gives the nearest float to a round number, where a product would give 0.30000000004.
    below, above = (float(f"{step}e{power}") for step in steps)
    return max(min(below, low), -sys.float_info.max), min(max(above, high), sys.float_info.max)
