"""Functions of single cells: turning them into levels, sorting and matching those, and times.

A level is a plain Python value, whichever library held the cell. A time is measured in seconds:
since 1970 for a date, and since midnight for a time of day.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any, Literal

import numpy as np

from roughclust._arrays import Floats
from roughclust._messages import Argument, Message

Level = bool | int | float | str | date | time | timedelta

# A "datetime" has no time zone. An "instant" had one, and is held in UTC. A "clock" is a time of
# day without a date.
TimeKind = Literal["date", "datetime", "instant", "clock", "duration"]

_EPOCH = datetime(1970, 1, 1)
DAY = 86400  # seconds
BOOLEANS = {"true": True, "false": False}


def infinity_error(name: Hashable) -> ValueError:
    return ValueError(f"Column {name!r} holds infinity. Replace it with a number or a gap.")


def nested_error(name: Hashable) -> TypeError:
    return TypeError(
        Message(
            f"Column {name!r} has nested cells, such as dicts or vectors: each argument "
            "must be a string, a number, a date or a list of answers. Flatten the "
            "column, or list it in ",
            Argument("ignore"),
            ".",
        )
    )


def complex_error(name: Hashable) -> ValueError:
    return ValueError(
        Message(
            f"Complex data not supported, in column {name!r}. Split it into real columns, "
            "or list it in ",
            Argument("ignore"),
            ".",
        )
    )


def to_level(cell: Any, name: Hashable) -> Any:
    """Return a cell as a level, or None for a gap.

    Whole numbers become `int`, and a list becomes a frozenset of its answers. Errors quote the
    column's `name`.
    """
    if type(cell) in (str, int, bool):
        return cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        unit = "D" if cell.dtype == "M8[D]" else "us"
        return cell.astype(f"{cell.dtype.char}8[{unit}]").item()
    if isinstance(cell, np.floating | float | Decimal):
        return _number_level(cell, name)
    if isinstance(cell, np.complexfloating | complex):
        raise complex_error(name)
    if isinstance(cell, np.generic):
        return to_level(cell.item(), name)
    if isinstance(cell, Enum):
        return to_level(cell.value, name)
    if isinstance(cell, datetime):
        moment = cell.astimezone(UTC) if cell.tzinfo else cell
        return datetime.combine(moment.date(), moment.timetz())
    if isinstance(cell, timedelta):
        return timedelta(cell.days, cell.seconds, cell.microseconds)
    if isinstance(cell, time):
        return cell.replace(tzinfo=None)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list | tuple | Set | np.ndarray):
        answers = frozenset(to_level(item, name) for item in cell) - {None}
        if not all(isinstance(answer, str | int) for answer in answers):
            raise nested_error(name)
        return answers or None
    if isinstance(cell, Mapping):
        raise nested_error(name)
    return cell if isinstance(cell, date) else str(cell)


def _number_level(cell: Any, name: Hashable) -> int | float | None:
    """Return a float or a Decimal as an int if it is whole, and NaN as None."""
    if cell != cell:
        return None
    if math.isinf(cell):
        raise infinity_error(name)
    if cell == int(cell) and (isinstance(cell, Decimal) or abs(int(cell)) < 2**63):
        return int(cell)
    return float(str(cell))  # through text, so that float32 0.1 meets float64 0.1


def plain_value(level: Level) -> Level:
    """Return the value by which levels of different types are matched.

    Text that is the standard spelling of a number, a boolean or a time becomes that value: "10" is
    10, but "010" stays text. Dates and datetimes become datetimes without a zone.
    """
    if isinstance(level, datetime):
        return level.replace(tzinfo=None)
    if isinstance(level, date):
        return datetime(level.year, level.month, level.day)
    if not isinstance(level, str):
        return level
    if not level.removeprefix("-")[:1].isdigit():
        return BOOLEANS.get(level.lower(), level)
    for parse in (int, float):
        try:
            if str(number := parse(level)) == level:
                return number
        except ValueError:
            continue
    try:
        if level[2:3] == ":":
            return time.fromisoformat(level).replace(tzinfo=None)
        return _naive_utc(datetime.fromisoformat(level)) if level[4:5] == "-" else level
    except (ValueError, OverflowError):
        return level


def _naive_utc(moment: datetime) -> datetime:
    """Return the moment without a time zone, converted to UTC if it had one."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _sort_key(level: Level) -> tuple[int, Any]:
    """Return a key that sorts levels first by their type, and then by their value."""
    if isinstance(level, date):
        return 1, plain_value(level)
    return {timedelta: 2, time: 3, str: 4, frozenset: 5}.get(type(level), 0), level


def sort_levels(levels: Iterable[Any]) -> tuple[Level, ...]:
    """Sort levels of any types: numbers by value, then dates, then text by code point."""
    try:
        return tuple(sorted(levels))
    except TypeError:
        return tuple(sorted(levels, key=_sort_key))


class LevelIndex:
    """Looks values up among a column's levels, and gives their positions as codes.

    A value that equals no level is matched by its `plain_value`, so that "10" finds 10.
    """

    def __init__(self, levels: Sequence[Level]) -> None:
        self.exact = dict(zip(levels, range(len(levels)), strict=True))

    @cached_property
    def by_meaning(self) -> dict[Level, int]:
        return {plain_value(level): code for level, code in reversed(self.exact.items())}

    def codes(self, values: Sequence[Level]) -> list[int]:
        """Return each value's code. An unseen value gets the gap's code, the number of levels."""
        exact, missing = self.exact, len(self.exact)
        if None not in (codes := list(map(exact.get, values))):
            return codes  # type: ignore[return-value]
        return [
            exact[value] if value in exact else self.by_meaning.get(plain_value(value), missing)
            for value in values
        ]


def time_kind(levels: Sequence[Any]) -> TimeKind | None:
    """Return the kind of time that all these levels are, if any."""
    if all(isinstance(level, timedelta) for level in levels):
        return "duration"
    if all(isinstance(level, time) for level in levels):
        return "clock"
    if not all(isinstance(level, date) for level in levels):
        return None
    moments = [level for level in levels if isinstance(level, datetime)]
    if not moments:
        return "date"
    return "instant" if any(moment.tzinfo for moment in moments) else "datetime"


def to_seconds(level: date | time | timedelta) -> float:
    """Return a date's seconds since 1970, a time's since midnight, or a duration's length."""
    if isinstance(level, time):
        return to_seconds(datetime.combine(_EPOCH, level.replace(tzinfo=None)))
    if isinstance(level, datetime):
        return (_naive_utc(level) - _EPOCH).total_seconds()
    if isinstance(level, date):
        return (level - _EPOCH.date()).total_seconds()
    return level.total_seconds()


def from_seconds(seconds: float, kind: TimeKind) -> date | time | timedelta:
    """Reverse `to_seconds`. A value beyond the range of Python's types is clipped to it."""
    if kind == "clock":
        return (_EPOCH + timedelta(seconds=seconds % DAY)).time()
    if kind == "duration":
        return timedelta(seconds=max(-8e13, min(seconds, 8e13)))
    first, last = to_seconds(date.min), to_seconds(date.max)
    if kind == "date":
        return _EPOCH.date() + timedelta(days=round(max(first, min(seconds, last)) / DAY))
    moment = _EPOCH + timedelta(seconds=max(first, min(seconds, last + DAY - 1)))
    return moment.replace(tzinfo=UTC) if kind == "instant" else moment


def numpy_seconds(times: Any) -> tuple[Floats, TimeKind]:
    """Return the seconds of a datetime64 or timedelta64 array, with NaN for NaT, and its kind."""
    unit, _ = np.datetime_data(times.dtype)
    if unit in ("Y", "M", "W", "generic"):
        times, unit = times.astype(f"{times.dtype.char}8[D]"), "D"
    if times.dtype.kind == "m":
        return times / np.timedelta64(1, "s"), "duration"
    seconds = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    return seconds, "date" if unit == "D" else "datetime"
