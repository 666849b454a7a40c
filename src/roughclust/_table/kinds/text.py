"""Text that is really numbers or dates."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np

from roughclust._table.cells import Level, infinity_error, time_kind, to_seconds
from roughclust._table.values import Factor, Numbers, Values

# Up to this many distinct values, text does little harm as levels, whatever it spells.
FEW_LEVELS = 20
_EXAMINED = 500
_MOST = 0.8

# Numbers as people type them: signs, currencies, either decimal mark, grouped digits, per cent.
_SIGNS = r"[-+−(\s$€£¥]*"
_DIGITS = r"(\d+([.,]\d*)?|[.,]\d+|\d{1,3}([,.'\s]\d{2,3})+([.,]\d+)?)([eE][-+]?\d+)?"
_NUMBER = re.compile(rf"{_SIGNS}{_DIGITS}[)\s%$€£¥]*")
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?\s*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\s*(\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d{{4}}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([T ,].*)?",
    re.IGNORECASE,
)


def interpret_text(factor: Factor, whole_numbers_are_levels: bool) -> Values:
    """The column as levels, or as times if it holds ISO dates.

    Raises if most of many distinct values are other dates, or numbers that are not codes.
    """
    if factor.is_dictionary or len(factor.levels) <= FEW_LEVELS:
        return factor
    cells = [str(level) for level in factor.levels[:_EXAMINED]]
    if sum(bool(_DATE.fullmatch(cell)) for cell in cells) >= _MOST * len(cells):
        return parse_numbers(factor, as_dates=True)
    numbers = [c for c in cells if _NUMBER.fullmatch(c) and not _ADDRESS.fullmatch(c)]
    if len(numbers) < _MOST * len(cells):
        return factor
    has_strays = len(numbers) < len(cells)
    if _are_codes(numbers, has_strays, whole_numbers_are_levels):
        return factor
    name = factor.name
    odd = next((level for level in factor.levels if _to_number(level) is None), None)
    fix = f"pass numeric=[{name!r}]"
    if odd is not None:
        fix = f"convert it to numbers, mending cells such as {odd!r} or making them gaps"
    raise ValueError(
        f"Column {name!r} is text, but its {len(factor.levels):,} values look like numbers, such "
        f"as {numbers[0]!r}. If they are quantities, {fix}. If they are codes, pass "
        f"categorical=[{name!r}]."
    )


def _are_codes(numbers: Sequence[str], has_strays: bool, whole_numbers_are_levels: bool) -> bool:
    """Digits with leading zeros or of one width. Short ones with strays are more often counts."""
    if not all(number.isdigit() for number in numbers):
        return False
    if any(len(number) > 1 and number[0] == "0" for number in numbers):
        return True
    widths = set(map(len, numbers))
    if has_strays:
        return len(widths) == 1 and min(widths) >= 5
    return len(widths) == 1 or whole_numbers_are_levels


def _to_number(level: Level) -> float | None:
    if isinstance(level, str) and not level.strip():
        return math.nan
    try:
        return None if isinstance(level, str) and "_" in level else float(level)  # type: ignore[arg-type]
    except (ValueError, TypeError, OverflowError):
        return None


def _to_date(level: Level) -> date | float | None:
    if not isinstance(level, str):
        return level if isinstance(level, date) else None
    if not (text := level.strip()):
        return math.nan
    try:
        parse = date.fromisoformat if len(text) == len("2000-01-01") else datetime.fromisoformat
        return parse(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None


def parse_numbers(factor: Factor, as_dates: bool | None = None) -> Numbers:
    """The levels as numbers or ISO dates, whichever they are. Blank text is missing."""
    name, levels = factor.name, factor.levels
    if levels and time_kind(levels) == "duration":
        seconds = [to_seconds(level) for level in levels]  # type: ignore[arg-type]
        return Numbers(name, np.array([np.nan, *seconds])[factor.codes], None, "duration")
    if as_dates is None:
        as_dates = any(isinstance(_to_date(level), date) for level in levels[:FEW_LEVELS])
    parsed = [_to_date(level) if as_dates else _to_number(level) for level in levels]
    if None in parsed:
        expected = "a date like 2024-01-31" if as_dates else "a plain number like 1234.5"
        raise ValueError(
            f"Column {name!r} holds {levels[parsed.index(None)]!r}, which is not {expected}. "
            f"Convert the column, making any such cell a gap, or fit with categorical=[{name!r}]."
        )
    dates = [value for value in parsed if isinstance(value, date)]
    cells = [to_seconds(value) if isinstance(value, date) else value for value in parsed]
    numbers = np.array([np.nan, *cells])
    if np.isinf(numbers).any():
        raise infinity_error(name)
    return Numbers(name, numbers[factor.codes], None, time_kind(dates) if dates else None)


def as_numbers(values: Values) -> Numbers:
    return values if isinstance(values, Numbers) else parse_numbers(values)
