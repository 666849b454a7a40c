"""The table of a column of numbers or times: its averages, and its distribution in round steps."""

import math
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.kinds import Column
from roughclust._render import UNCUT, show_measure
from roughclust._reports.profile_records import NumberEstimate, widest_spread
from roughclust._reports.report.marks import MEAN, Exceeding, shade
from roughclust._reports.report.records import Cell, Role, Row, Table, percent
from roughclust._reports.round_numbers import (
    TIME_STEPS,
    TIME_UNITS,
    calendar_cuts,
    is_dated,
    range_text,
    show_cut,
)
from roughclust._reports.segments import Segments
from roughclust._reports.separation import ratio
from roughclust._sources.cells import TimeKind
from roughclust._sources.values import Numbers
from roughclust._table.sampling import sample_positions

_STEPS = 12  # a distribution has about this many steps
_SAMPLE_ROWS = 10_000  # the rows from which the cuts are chosen
# The quantiles of the bulk's bottom, middle and top. The first and last steps take what is beyond.
_BULK = 0.01, 0.5, 0.99
_SKEWED = 6  # a tail is long if the top is this many times as far from the median as the bottom
_MOST_DECIMALS = 6


def averages(numbers: list[NumberEstimate], exceeding: Exceeding) -> tuple[list[Row], int]:
    """Return the rows of the medians, means and deviations, and the decimals that all have."""
    first, spread = numbers[0], widest_spread(numbers)
    decimals = _decimals(numbers)

    def cell(value: Any) -> Cell:
        if isinstance(value, timedelta):
            return Cell(None, _show_duration(value, spread or first.overall))
        if not isinstance(value, float):
            return Cell() if value is None else Cell(None, show_measure(value, spread))
        is_plain = decimals <= _MOST_DECIMALS and abs(value) < 1e15
        return Cell(value, f"{value:z,.{decimals}f}" if is_plain else f"{value:.2e}")

    def mean(number: NumberEstimate) -> Cell:
        low, high, overall = number.low, number.high, number.overall_mean
        if low is None or number.shift is None:
            return cell(number.mean)
        return cell(number.mean)._replace(
            interval=f"{cell(low).text} to {cell(high).text}",
            shade=shade(number.shift, not low <= overall <= high),  # type: ignore[operator]
            exceeds=tuple(exceeding.get((number.column, MEAN, number.cluster), ())),
        )

    rows: list[tuple[str, Role, list[Cell]]] = [
        ("Mean", "mean", [*map(mean, numbers), cell(first.overall_mean)]),
        ("Median", "median", [*(cell(n.typical) for n in numbers), cell(first.overall)]),
        ("Standard deviation", "spread", [*(cell(n.spread) for n in numbers), Cell()]),
    ]
    return [Row(*row) for row in rows], decimals


def _show_duration(duration: timedelta, usual: Any) -> str:
    """Format a duration in the unit that suits `usual`, so that a column's cells share a unit."""
    seconds = abs(usual.total_seconds()) if isinstance(usual, timedelta) else 0
    step = next((step for step in TIME_STEPS if seconds >= step), 1)
    decimals = 1 if seconds >= 1 else _MOST_DECIMALS
    return f"{duration.total_seconds() / step:z,.{decimals}f} {TIME_UNITS[step]}"


def _decimals(numbers: list[NumberEstimate]) -> int:
    """Return the decimals that show the segments' usual spread to two digits."""
    spreads = [n.spread for n in numbers if isinstance(n.spread, float) and n.spread]
    means = [abs(n.mean) for n in numbers if isinstance(n.mean, float) and n.mean]
    size = float(np.median(spreads)) if spreads else min(means, default=100) / 100
    return max(1 - math.floor(math.log10(max(size, 1e-300))), 0)


def number_table(
    segments: Segments, column: Column, cells: Numbers, rows: list[Row], decimals: int
) -> Table:
    """Return the table of a number: these rows of `averages`, and then its distribution."""
    k, numbers = segments.model.n_clusters, cells.floats()
    sample = numbers[sample_positions(len(numbers), None, _SAMPLE_ROWS)]
    sample = sample[~np.isnan(sample)]
    if column.role == "ranked":  # ordered levels that the model reads as numbers
        cuts = [float(rank) for rank in range(1, len(column.levels))]
    else:
        cuts = _cuts(sample if len(sample) else numbers[~np.isnan(numbers)], column.time)
    steps = np.isnan(numbers) * np.int16(len(cuts) + 1)
    for cut in cuts:  # for so few cuts, this is faster than a binary search
        steps += numbers >= cut
    slots = steps.astype(np.int64) * k + segments.labels
    by_segment = np.bincount(slots, segments.weights, (len(cuts) + 2) * k).reshape(-1, k)[:-1]
    counts = np.column_stack([by_segment, by_segment.sum(axis=1)]).astype(float)  # [step, segment]
    seen = counts.sum(axis=0)
    is_whole = not column.time and (cells.is_integer or not (numbers > np.floor(numbers)).any())
    word_steps = partial(_word_steps, column, [None, *cuts, None], is_whole)
    for step, shares in enumerate(ratio(counts, seen).tolist()):
        row = [percent(share) if n else Cell() for share, n in zip(shares, seen, strict=True)]
        rows = [*rows, Row(word_steps(step, step + 1), "step", row)]
    return Table("number", rows, 0, decimals, word_steps)


def _word_steps(column: Column, cuts: list[Any], is_whole: bool, start: int, stop: int) -> str:
    """Word the steps from `start` to just below `stop`. The first and the last cut are None."""
    if column.role == "ranked":
        levels = column.levels[start], column.levels[stop - 1]
        return " to ".join(dict.fromkeys(column.display_name(level, UNCUT) for level in levels))
    low, high = cuts[start], cuts[stop]
    # "20 to 29" reads better than "20 to under 30", but "2,000 to 2,999" does not.
    if is_whole and low is not None and high is not None and abs(high) < 1000:
        return " to ".join(dict.fromkeys(map(show_cut, (low, high - 1))))
    ends = (None if end is None else show_cut(end) for end in column.kind.user_values([low, high]))
    return range_text(next(ends), next(ends), column.time)


def _cuts(numbers: Floats, time: TimeKind | None) -> list[float]:
    """Return round cuts over the bulk of the numbers: by the calendar, growing, or even."""
    if not len(numbers):
        return []
    low, median, high = np.quantile(numbers, _BULK, method="nearest").tolist()
    if low == high:
        low, high = float(numbers.min()), float(numbers.max())
    if not 1e-300 < high - low < math.inf:
        return []
    if is_dated(time) and (dates := calendar_cuts(low, high, _STEPS // 2)):
        return dates
    has_long_tail = not time and low >= 0 and high - median > _SKEWED * (median - low)
    if has_long_tail and len(cuts := _growing_cuts(numbers, low, high)) >= _STEPS / 2:
        return cuts
    return _even_cuts(numbers, low, high, time)


def _growing_cuts(numbers: Floats, low: float, high: float) -> list[float]:
    """Return the cuts of the series 1, 2, 5, 10 and so on, above `low` and up to `high`."""
    least = max(float(np.quantile(numbers[numbers > 0], _BULK[0], method="lower")), high / 1e5)
    powers = range(math.floor(math.log10(least)), math.floor(math.log10(high)) + 1)
    series = [float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)]
    # The first cut parts the zeros from the rest.
    start = max(cut for cut in series if cut <= least)
    return [cut for cut in series if start <= cut <= high and cut > low]


def _even_cuts(numbers: Floats, low: float, high: float, time: TimeKind | None) -> list[float]:
    """Return the multiples of a round step, above `low` and up to `high`.

    The step is 1, 2 or 5 times a power of ten, and at least 1 if all the numbers are whole.
    """
    width = high - low
    unit = next((s for s in TIME_STEPS if s <= width / _STEPS), 1) if time else 1
    least_step = max(width / unit / (1.5 * _STEPS), float(not (numbers % 1).any()))
    power = math.floor(math.log10(least_step))
    digit = next(digit for digit in (1, 2, 5, 10) if digit * 10.0**power >= least_step)
    first, last = (math.floor(end / unit / (digit * 10.0**power)) for end in (low, high))
    return sorted({float(f"{i * digit * unit}e{power}") for i in range(first + 1, last + 1)})
