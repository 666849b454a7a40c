"""Dates, moments and durations as seconds, and back."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

import numpy as np

from roughclust._arrays import Floats
from roughclust._table.levels import as_utc

# A "datetime" has no time zone; an "instant" had one, and is held in UTC.
TimeKind = Literal["date", "datetime", "instant", "duration"]

_EPOCH = datetime(1970, 1, 1)
_DAY = 86400


def kind_of(levels: Sequence[Any]) -> TimeKind | None:
    """The kind of time that all these levels are, if any."""
    if all(isinstance(level, timedelta) for level in levels):
        return "duration"
    if not all(isinstance(level, date) for level in levels):
        return None
    moments = [level for level in levels if isinstance(level, datetime)]
    if not moments:
        return "date"
    return "instant" if any(moment.tzinfo for moment in moments) else "datetime"


def to_seconds(level: date | timedelta) -> float:
    if isinstance(level, datetime):
        return (as_utc(level) - _EPOCH).total_seconds()
    if isinstance(level, date):
        return (level - _EPOCH.date()).total_seconds()
    return level.total_seconds()


def from_seconds(seconds: float, kind: TimeKind) -> date | timedelta:
    """The nearest date or duration that Python can hold."""
    if kind == "duration":
        return timedelta(seconds=max(-8e13, min(seconds, 8e13)))
    first, last = to_seconds(date.min), to_seconds(date.max)
    if kind == "date":
        return _EPOCH.date() + timedelta(days=round(max(first, min(seconds, last)) / _DAY))
    moment = _EPOCH + timedelta(seconds=max(first, min(seconds, last + _DAY - 1)))
    return moment.replace(tzinfo=UTC) if kind == "instant" else moment


def numpy_seconds(times: Any) -> tuple[Floats, TimeKind]:
    """The seconds of a datetime64 or timedelta64 array, with NaN for NaT."""
    unit, _ = np.datetime_data(times.dtype)
    if unit in ("Y", "M", "W", "generic"):
        times, unit = times.astype(f"{times.dtype.char}8[D]"), "D"
    if times.dtype.kind == "m":
        return times / np.timedelta64(1, "s"), "duration"
    seconds = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    return seconds, "date" if unit == "D" else "datetime"
