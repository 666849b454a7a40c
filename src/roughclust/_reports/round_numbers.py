"""Round numbers at which to cut a column, and their text."""

import math
from datetime import timedelta
from typing import Any

import numpy as np

from roughclust._render import show
from roughclust._sources.cells import TimeKind

TIME_STEPS = 86400, 3600, 60, 1  # a round time is a whole day, hour, minute or second
TIME_UNITS = dict(zip(TIME_STEPS, ("days", "h", "min", "s"), strict=True))
_MONTH_STEPS = 1200, 600, 240, 120, 60, 24, 12, 6, 3, 1


def roundest(low: float, high: float, is_time: bool) -> float:
    """Return the number of the fewest digits that is above `low` and at most `high`.

    Times are in seconds, and a whole day, hour, minute or second is preferred, in that order.
    """
    middle = low / 2 + high / 2
    for step in TIME_STEPS if is_time else ():
        for count in (round(middle / step), high // step):
            if low < count * step <= high:
                return float(count * step)
    fewest_decimals = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    rounded = (
        round(x, n) + 0.0
        for n in range(max(fewest_decimals, -307), fewest_decimals + 16)
        for x in (middle, high)
    )
    return next((x for x in rounded if low < x <= high), high)


def show_exactly(number: float) -> str:
    """Format a round number with all of its digits."""
    return f"{number:,.15g}" if abs(number) >= 1e4 else f"{number:.15g}"


def is_dated(time: TimeKind | None) -> bool:
    """Return whether a kind of time has dates, which durations and times of day do not."""
    return time not in (None, "duration", "clock")


def calendar_cuts(low: float, high: float, fewest: int) -> list[float]:
    """Return the starts of years or months that lie above `low` and at most at `high`, in seconds.

    Their step is the longest that gives at least `fewest` cuts. If even single months give too few,
    the list is empty.
    """
    first, last = np.array([low, high]).astype("M8[s]").astype("M8[M]").astype(int).tolist()
    for step in _MONTH_STEPS:
        if last // step - first // step >= fewest:
            months = np.arange(first // step + 1, last // step + 1) * step
            return months.astype("M8[M]").astype("M8[s]").astype(float).tolist()
    return []


def show_cut(cut: Any) -> str:
    """Format a round number or time."""
    if isinstance(cut, timedelta):
        seconds = cut.total_seconds()
        step = next((step for step in TIME_STEPS if seconds and not seconds % step), 1)
        return f"{show_exactly(seconds / step)} {TIME_UNITS[step]}"
    return show_exactly(cut) if isinstance(cut, float) else show(cut)


def range_text(low: str | None, high: str | None, time: TimeKind | None) -> str:
    """Word the values from one cut to just below another. None is an open end."""
    is_moment = time not in (None, "duration")
    below, under, above = (
        ("before", "before", "later") if is_moment else ("below", "under", "above")
    )
    if low is None:
        return "any" if high is None else f"{below} {high}"
    return f"{low} or {above}" if high is None else f"{low} to {under} {high}"
