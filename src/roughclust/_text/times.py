"""Dates, moments, clock times and durations as people write them.

The day and the time of day are parsed separately and cached, since a million moments have few
distinct ones of either.
"""

import math
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._sources.cells import DAY, TimeKind, time_kind, to_seconds
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import DATE_ORDERS
from roughclust._text.patterns import lazy_pattern
from roughclust._text.readings import Readings
from roughclust._text.words import tidy

_LONGEST = 80  # characters; longer text is not tried as a time
_CLOCK = r"(\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|\d\d? ?[ap]m)([.,]\d+)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*(?:\d\d){{1,2}}"
    rf"|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?[-, ]+\d{{4}}"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ZONE = r"(z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
_MOMENT = lazy_pattern(rf"{_WEEKDAY}({_DAY})(?:(?:[t, ]+| at ){_CLOCK} ?{_ZONE})?", re.ASCII)
_LONG_YEAR = lazy_pattern(r"\d{4}")
_TIME_OF_DAY = lazy_pattern(_CLOCK, re.ASCII)
_DURATION = lazy_pattern(
    r"(?:(-?\d+) days?,? ?\+?)?(?:(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?", re.ASCII
)

_NAMED_MONTH_FORMATS = ["%d %b %Y", "%d %b %y", "%b %d %Y"]
_FORMATS_BY_ORDER = {
    "day-first": ["%d %m %Y", "%d %m %y"],
    "month-first": ["%m %d %Y", "%m %d %y"],
    "year-first": ["%y %m %d"],
}
_NEAR_YEARS = 5  # years that are at most so far apart are neighbours
# Two-digit years are ambiguous from so many before the usual first year to so many after it. With
# 1936, those from 15 to 70 may be the years of loans, or else of births a century before.
_RECENT_YEARS, _YEARS_AHEAD = 21, 35
_DAY_STEPS = 288  # of five minutes
_SHARPNESS = 50  # the concentration of a von Mises kernel that spreads a time by about half an hour


def read_times(levels: list[Any], grammar: Grammar, expected: TimeKind | None = None) -> Readings:
    """Return the levels' seconds as dates, clock times or durations, whichever most of them are.

    01:30:00 is a clock time, unless durations are `expected` or are among the other levels.
    """
    kinds, seconds, durations, has_short_years = _read_each(levels, grammar.first_short_year)
    present = set(kinds)
    is_date = np.array([kind in ("date", "datetime", "instant") for kind in kinds], bool)
    kind: TimeKind
    conflict = None
    if {"instant", "datetime"} <= present:
        conflict = str(levels[kinds.index("instant")]), str(levels[kinds.index("datetime")])
    if 2 * is_date.sum() >= len(kinds) - kinds.count(None):
        kind = next((k for k in ("instant", "datetime") if k in present), "date")
        seconds[~is_date] = np.nan
    else:
        kind = "duration" if "duration" in present or expected == "duration" else "clock"
        seconds[is_date] = np.nan
        if kind == "duration":
            seconds[~np.isnan(durations)] = durations[~np.isnan(durations), None]
    by_setting = dict(zip(DATE_ORDERS, seconds.T, strict=True))
    return Readings("dates", by_setting, kind, conflict=conflict, has_short_years=has_short_years)


def _read_each(
    levels: list[Any], first_short_year: int
) -> tuple[list[TimeKind | None], Floats, Floats, bool]:
    """Read each level as a time, whatever the others are.

    Return each level's kind of time, its seconds [level, order of dates], its seconds [level] if
    its text is taken as a duration, and whether any year has two digits. What cannot be read has
    the kind None, and NaN as its seconds.
    """
    kinds: list[TimeKind | None] = [None] * len(levels)
    read_day, read_clock = cache(partial(_read_day, first_short_year)), cache(_read_clock)
    has_short_years = False
    durations = np.full(len(levels), np.nan)
    by_order: list[Any] = [(math.nan,) * len(DATE_ORDERS)] * len(levels)
    for i, level in enumerate(levels):
        if isinstance(level, date | time | timedelta):
            kinds[i], by_order[i] = time_kind([level]), (to_seconds(level),) * len(DATE_ORDERS)
        elif isinstance(level, str) and len(level) <= _LONGEST:
            text = tidy(level).lower()
            if match := _MOMENT.fullmatch(text):
                day, clock, fraction, zone = match.groups()
                seconds = read_clock(clock) + _fraction(fraction) - _offset(zone) if clock else 0.0
                kinds[i] = "instant" if zone else "datetime" if clock else "date"
                by_order[i] = [start + seconds for start in read_day(day)]
                has_short_years = has_short_years or not _LONG_YEAR.search(day)
                continue
            durations[i] = _read_duration(text)
            if match := _TIME_OF_DAY.fullmatch(text):
                seconds = (read_clock(match[1]) + _fraction(match[2])) % DAY
                if seconds == seconds:
                    kinds[i], by_order[i] = "clock", (seconds,) * len(DATE_ORDERS)
            if not kinds[i] and durations[i] == durations[i]:
                kinds[i], by_order[i] = "duration", (durations[i],) * len(DATE_ORDERS)
    table = np.array(by_order, float).reshape(-1, len(DATE_ORDERS))
    return kinds, table, durations, has_short_years


def find_first_year(seconds: Floats, usual: int) -> int | None:
    """Return the start of the hundred years that keeps these dates of two-digit years together.

    The `seconds` were read in the hundred years from `usual` on. Those stay, unless their ends
    separate neighbouring years. The cut then moves to the longest run of years without a date. The
    result is None if either century may be meant.
    """
    days = seconds[seconds == seconds].astype("M8[s]")
    years = np.unique(days.astype("M8[Y]").astype(np.int64) + 1970)
    holes = np.diff(years)
    if not len(holes) or years[0] + 100 - years[-1] > min(holes.max(), _NEAR_YEARS):
        return usual
    # The usual cut separates neighbours such as 35 and 36. So the years after the longest hole
    # belong a century earlier.
    last, first = int(years[holes.argmax()]), int(years[holes.argmax() + 1]) - 100
    may_lie_ahead = first >= usual - _RECENT_YEARS and last < usual + _YEARS_AHEAD
    if holes.max() == 1 or may_lie_ahead:
        return None
    return first - min(int(holes.max()) // 2, _NEAR_YEARS)


def _read_day(first_short_year: int, text: str) -> list[float]:
    """Return a day's first second under each of `DATE_ORDERS`, or NaN where it is no date."""
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)", "", text))
    words = " ".join(part if part.isdigit() else part[:3] for part in parts)
    if len(parts[0]) == 4 and parts[0].isdigit():
        return [_strptime(words, ["%Y %m %d"])] * len(_FORMATS_BY_ORDER)
    if not all(map(str.isdigit, parts)):
        return [_strptime(words, _NAMED_MONTH_FORMATS, first_short_year)] * len(_FORMATS_BY_ORDER)
    # A year of two digits comes first only between hyphens.
    return [
        _strptime(words, formats, first_short_year)
        if order != "year-first" or "-" in text
        else math.nan
        for order, formats in _FORMATS_BY_ORDER.items()
    ]


def _read_clock(text: str) -> float:
    """Return the seconds since midnight, or NaN."""
    text = text.replace(" ", "")
    if text in ("24:00", "24:00:00"):
        return DAY
    formats = ["%I:%M%p", "%I:%M:%S%p", "%I%p"] if text[-1] == "m" else ["%H:%M:%S", "%H:%M"]
    return _strptime(text, formats) % DAY


def _strptime(text: str, formats: list[str], first_short_year: int = 0) -> float:
    """Return the seconds under the first format that fits, or NaN if none does."""
    for pattern in formats:
        with suppress(ValueError):
            moment = datetime.strptime(text, pattern)
            if "%y" in pattern:
                year = first_short_year + (moment.year - first_short_year) % 100
                moment = moment.replace(year=year)
            return to_seconds(moment)
    return math.nan


def _read_duration(text: str) -> float:
    """Return the seconds of text such as 27:30 or 1 days 02:00:00, or NaN."""
    if not (text and (match := _DURATION.fullmatch(text))):
        return math.nan
    days, sign, hours, minutes, seconds = match.groups("0")
    rest = 3600 * float(hours) + 60 * float(minutes) + float(seconds)
    return DAY * float(days) + (-rest if sign == "-" else rest)


def _fraction(text: str | None) -> float:
    """Return the value of decimals such as ".25" or ",25", and 0 for None."""
    return float(f".{text[1:]}") if text else 0.0


def _offset(zone: str | None) -> float:
    """Return the seconds by which a zone such as +02:00 is ahead of UTC."""
    if not zone or zone.isalpha():
        return 0.0
    digits = zone[1:].replace(":", "")
    return float(f"{zone[0]}1") * (3600 * int(digits[:2]) + 60 * int(digits[2:] or 0))


def quietest_second(seconds: Floats, weights: Floats | None) -> float:
    """Return the second of the day around which these clock times [row] are sparsest.

    It is the minimum of their kernel density on the circle, so starting the day there separates as
    few neighbours as possible.
    """
    present = ~np.isnan(seconds)
    steps = (seconds[present] % DAY * (_DAY_STEPS / DAY)).astype(np.int64) % _DAY_STEPS
    counts = np.bincount(steps, None if weights is None else weights[present], _DAY_STEPS)
    angles = np.arange(_DAY_STEPS) * (2 * np.pi / _DAY_STEPS)
    density = (np.exp(_SHARPNESS * np.cos(angles[:, None] - angles)) * counts).sum(axis=1)
    return float(np.argmax(density <= density.min() * (1 + 1e-9)) * (DAY / _DAY_STEPS))
