"""Levels: the plain Python values of a categorical column, their order and their matching."""

import math
from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

Level = bool | int | float | str | date | timedelta

_BOOLEANS = {"true": True, "false": False}


def infinity_error(name: Hashable) -> ValueError:
    return ValueError(f"Column {name!r} holds infinity. Replace it with a number or a gap.")


def nested_error(name: Hashable) -> TypeError:
    return TypeError(
        f"Column {name!r} has nested cells, such as lists or dicts: each argument must be a "
        "string, a number or a date. Flatten the column, or list it in ignore=."
    )


def complex_error(name: Hashable) -> ValueError:
    return ValueError(
        f"Complex data not supported, in column {name!r}. Split it into real columns, or list "
        "it in ignore=."
    )


def to_level(cell: Any, name: Hashable) -> Level | None:
    """A cell as a level, or None if it is missing. Whole numbers become `int`."""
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
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, tuple | frozenset):
        raise nested_error(name)
    return cell if isinstance(cell, date) else str(cell)


def _number_level(cell: Any, name: Hashable) -> int | float | None:
    if cell != cell:
        return None
    if math.isinf(cell):
        raise infinity_error(name)
    if cell == int(cell) and (isinstance(cell, Decimal) or abs(int(cell)) < 2**63):
        return int(cell)
    return float(str(cell))  # through text, so that float32 0.1 meets float64 0.1


def plain_value(level: Level) -> Level:
    """What a level means whatever its type: "10" is 10, but "010" stays text."""
    if isinstance(level, datetime):
        return level.replace(tzinfo=None)
    if isinstance(level, date):
        return datetime(level.year, level.month, level.day)
    if not isinstance(level, str):
        return level
    if not level.removeprefix("-")[:1].isdigit():
        return _BOOLEANS.get(level.lower(), level)
    for parse in (int, float):
        try:
            if str(number := parse(level)) == level:
                return number
        except ValueError:
            continue
    try:
        return as_utc(datetime.fromisoformat(level)) if level[4:5] == "-" else level
    except (ValueError, OverflowError):
        return level


def as_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _rank(level: Level) -> tuple[int, Any]:
    if isinstance(level, date):
        return 1, plain_value(level)
    return 3 if isinstance(level, str) else 2 if isinstance(level, timedelta) else 0, level


def sort_levels(levels: Iterable[Any]) -> tuple[Level, ...]:
    """Numbers by value, then dates, then text by code point."""
    try:
        return tuple(sorted(levels))
    except TypeError:
        return tuple(sorted(levels, key=_rank))


class LevelIndex:
    """Finds the fitted code of a value: as it is if possible, and otherwise by its meaning."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self.exact = dict(zip(levels, range(len(levels)), strict=True))

    @cached_property
    def by_meaning(self) -> dict[Level, int]:
        return {plain_value(level): code for level, code in reversed(self.exact.items())}

    def codes(self, values: Sequence[Level]) -> list[int]:
        """An unseen value gets the missing code, which follows the levels."""
        exact, missing = self.exact, len(self.exact)
        return [
            exact[value] if value in exact else self.by_meaning.get(plain_value(value), missing)
            for value in values
        ]
