"""How people spell numbers, dates and gaps in a CSV cell, as SQL over a cell's text."""

import unicodedata
from collections.abc import Sequence
from itertools import product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from roughclust._cli.database import literal

_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\ufeff"
# Gaps among numbers, dates and booleans. Among text, NA may be Namibia.
_GAPS = ("na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "\\n", "none", "?")

_SIGN = "[-+−]?"
_EXPONENT = r"([eE][-+]?\d+)?"
_THIN = "'’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_CLOCK = r"([T ,]+\d\d?:\d\d.*)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_DECORATION = r"[-+−()%$€£¥ ]*"
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([T ][\d:.]+)?"  # needs none of the slower time zone rules
_TIMES = ["", " %H:%M:%S", " %H:%M", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"]
_DAYS = {
    "day-first": ["%d %m %y", "%d %m %Y"],
    "month-first": ["%m %d %y", "%m %d %Y"],
    "named": ["%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"],
}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip(_PADDING)


def trimmed(cells: Any, gaps: Sequence[str]) -> Any:
    """An Arrow column without padding, in which empty cells and the user's gaps are null."""
    cells = pc.utf8_trim(cells, _PADDING)
    return pc.if_else(pc.is_in(cells, pa.array(["", *map(tidy, gaps)])), None, cells)


def is_gap(cell: str) -> str:
    return f"lower({cell}) IN ({', '.join(map(literal, _GAPS))})"


def _decimals(mark: str) -> str:
    other = "," if mark == "." else "."
    grouped = rf"[1-9]\d{{0,2}}([{other}{_THIN}]\d{{3}})+([{mark}]\d*)?"
    spaced = rf"[1-9]\d{{0,2}}( \d{{3}})+[{mark}]\d+"
    # 12E3 is more often a product code than a number.
    plain = rf"(\d+[{mark}]\d*|[{mark}]\d+){_EXPONENT}|\d+[eE][-+]\d+|\d+e\d+"
    return rf"{_SIGN}({plain}|{grouped}|{spaced}|(?i:inf|infinity))"


def form_of(cell: str, decimal: str | None, separator: str) -> str:
    """The name of a tidy cell's form."""
    mark, other = (",", ".") if decimal == "," else (".", ",")
    # Semicolons are the separator where the decimal mark is a comma.
    doubtful = ",." if separator == ";" else ","
    forms = {
        "integer": rf"{_SIGN}(0|[1-9]\d{{0,17}})",
        "code": rf"{_SIGN}\d+",
        "doubtful": None if decimal else rf"{_SIGN}[1-9]\d{{0,2}}[{doubtful}]\d{{3}}",
        "decimal": _decimals(mark),
        "other mark": _decimals(other),
        "boolean": "(?i:true|false)",
        "year first": rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}",
        "year last": rf"(\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d){_CLOCK}",
        "named": rf"(\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}",
        "decorated": rf"{_DECORATION}(\d+|{_decimals('.')}|{_decimals(',')}){_DECORATION}",
    }
    patterns = {form: pattern for form, pattern in forms.items() if pattern}
    cases = " ".join(
        f"WHEN regexp_full_match({cell}, {literal(pattern)}) THEN '{form}'"
        for form, pattern in patterns.items()
    )
    # One test for all forms saves text from trying each.
    return (
        f"CASE WHEN regexp_full_match({cell}, {literal('|'.join(patterns.values()))}) "
        f"THEN CASE {cases} END WHEN {cell} IS NULL OR {is_gap(cell)} THEN 'gap' ELSE 'text' END"
    )


def as_number(cell: str, decimal: str | None, kind: str) -> str:
    """Gaps become NULL, since they are all that fails the cast."""
    marks = ",." if decimal == "," else ".,"
    number = f"try_cast(translate({cell}, {literal(f'−{marks}{_THIN} ')}, '-.') AS {kind})"
    return number if decimal == "," else f"coalesce(try_cast({cell} AS {kind}), {number})"


def as_moment(cell: str, order: str) -> str:
    """A time in UTC, or NULL. `order` tells how to read 01/02/2024."""
    iso = rf"regexp_replace({cell}, '^(\d{{4}})[-/.](\d\d?)[-/.]', '\1-\2-')"
    words = f"regexp_replace({cell}, '[-/., ]+', ' ', 'g')"
    formats = [day + time for time, day in product(_TIMES, _DAYS[order] + _DAYS["named"])]
    return (
        f"CASE WHEN regexp_full_match({cell}, {literal(_PLAIN_ISO)}) "
        f"THEN try_cast({cell} AS TIMESTAMP) "
        rf"WHEN regexp_matches({cell}, '^\d{{4}}') THEN try_cast({iso} AS TIMESTAMPTZ)::TIMESTAMP "
        f"ELSE try_strptime({words}, {formats}) END"
    )
