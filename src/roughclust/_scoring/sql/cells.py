"""Reads one typed column in SQL as `predict` would.

Text is matched by listing its likely spellings. The column's own kind gives each of those its code,
so the query cannot disagree with the model about any of them. A number or a time that the database
could read otherwise than `predict` stops the query.
"""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from sqlglot import exp

from roughclust._arrays import LARGEST_EXACT
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import Levels
from roughclust._columns.kinds.sql_cell import Sql
from roughclust._scoring.sql.expressions import (
    ascii_lower,
    call,
    case,
    is_writable,
    joined,
    literal,
    total,
)
from roughclust._scoring.sql.query import Query
from roughclust._sources.cells import DAY, Level, TimeKind, plain_value, time_kind, to_seconds
from roughclust._sources.notation import NO_HINTS
from roughclust._sources.values import Factor, as_factor
from roughclust._text import meaning
from roughclust._text.words import tidy

_SPACES = "\t\n\r\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
_INVISIBLE = "\u200b\ufeff"
# These stand in for spaces and for separators, on the assumption that no level contains them.
_MARK, _BETWEEN = "\N{SYMBOL FOR SPACE}", "\N{SYMBOL FOR UNIT SEPARATOR}"
_TRUTHS = {"true": 1, "false": 0, "1": 1, "0": 0, "1.0": 1, "0.0": 0}
_TIMES = {
    "date": "a date",
    "datetime": "a timestamp without a time zone",
    "instant": "a timestamp with a time zone",
    "clock": "a time of day",
    "duration": "a duration",
}
_CASES: tuple[Callable[[str], str], ...]
_CASES = str, str.lower, str.upper, str.title, str.capitalize, str.casefold
_SINGLE_ERROR = 1.2e-7  # a float32 column holds 0.1 only so closely


class Cell:
    """One column of the queried table. It implements `SqlCell`, which describes its methods."""

    def __init__(self, query: Query, column: Column) -> None:
        self.query, self.dialect, self.column = query, query.dialect, column
        self.raw = query.column(str(column.name))
        self.let = query.let

    def refuse(self, what: str) -> ValueError:
        return ValueError(f"to_sql cannot express {self.column.name!r}, which is {what}.")

    def case(self, branches: Sequence[tuple[Sql, Sql]], default: Sql = None) -> Sql:
        return case(branches, default)

    def call(self, function: str, *arguments: Sql) -> Sql:
        return call(function, *arguments)

    def total(self, parts: Sequence[Sql]) -> Sql:
        return total([part.copy() for part in parts])

    def flag(self, name: Hashable) -> Sql:
        return self._by_truth(self.query.column(str(name)), [0, 1], None)

    def steps(self, number: Sql, edges: Sequence[float], gap: int) -> Sql:
        below = [(number < edge, i) for i, edge in enumerate(edges)]
        return case([(number.is_(None), gap), *below], len(edges))

    def number(self) -> Sql:
        time, notation = self.column.time, self.column.notation
        x, codes = self._float(time), [meaning(gap) for gap in notation.gaps]
        if time:
            codes = [to_seconds(code) for code in codes if time_kind([code])]
        gaps = [(self._is_near(x, code), None) for code in codes if type(code) in (int, float)]
        start = notation.day_start
        return case(gaps, x if start is None else case([(x < start, x + DAY)], x))

    def code(self, kind: Levels) -> Sql:
        levels, gap, unseen = kind.levels, kind.n_codes, len(kind.levels)
        types = set(map(type, levels))
        if str in types or not levels:
            return self._code_of_text(kind)
        if types == {bool}:
            return self._by_truth(self.raw, self._encode(kind, [False, True]), gap)
        values: list[Any] = [*levels, *(meaning(code) for code in self.column.notation.gaps)]
        if time := time_kind(levels):
            values = [value for value in values if time_kind([value])]
        else:
            values = [value for value in values if type(value) in (int, float, bool)]
        coded = zip(values, self._encode(kind, values), strict=True)
        exact = {to_seconds(value) if time else value + 0: code for value, code in coded}
        if not time and any(
            abs(value) > LARGEST_EXACT for value in values
        ):  # A float would round them.
            typed = case([(self.raw.is_(None), gap)], case(list(exact.items()), unseen, self.raw))
            return case([(self._is_text(), self._code_of_text(kind))], typed)
        x = self._float(time, is_level=True)
        fractions = [(self._is_near(x, v), code) for v, code in exact.items() if not time and v % 1]
        return call(
            "COALESCE", self.query.match(x, exact), case([(x.is_(None), gap), *fractions], unseen)
        )

    def ticks(self, answers: Sequence[Level], separator: str, blank: int) -> list[Sql]:
        def wrapped(text: Sql) -> Sql:
            """Put `_BETWEEN` on both sides of every answer, with no space beside it."""
            for padded in f" {_BETWEEN}", f"{_BETWEEN} ":
                text = call("REPLACE", text, padded, _BETWEEN)
            return joined(exp.DPipe, [literal(_BETWEEN), text, literal(_BETWEEN)])

        text = self.let(call("REPLACE", self._text(self.raw), separator, _BETWEEN))
        text = self.let(self._tidy(text))
        text = self.let(wrapped(text))
        lower, bare = self.let(call("LOWER", text)), call("REPLACE", text, _BETWEEN, "")
        gaps = {
            *self.column.notation.grammar.gaps_among_words,
            *self._spellings(self.column.notation.gaps),
            "",
        }
        is_blank = self.let(
            case([(text.is_(None), 1), (bare.isin(*map(literal, sorted(gaps))), 1)], 0)
        )

        def marked(spelling: str) -> str:
            """Return an answer as it stands in `text`, where its own separators are marks too."""
            return _BETWEEN.join(["", *map(str.strip, spelling.split(separator)), ""])

        patterns = [list(map(marked, _lowered(self._spellings([answer])))) for answer in answers]
        wholes = [p for group in patterns for p in group if _BETWEEN in p[1:-1]]
        ticks = []
        for group in patterns:
            searched = lower
            for whole in wholes:  # a piece of a longer answer does not tick this one
                if whole not in group and any(pattern in whole for pattern in group):
                    searched = call("REPLACE", searched, whole, _BETWEEN)
            found = [exp.StrPosition(this=searched.copy(), substr=literal(p)) > 0 for p in group]
            ticks.append(case([(is_blank.eq(1), blank), (joined(exp.Or, found), 1)], 0))
        return ticks

    def _by_truth(self, raw: Sql, codes: list[int], other: int | None) -> Sql:
        """Return `codes[0]` for 0 or false, `codes[1]` for 1 or true, and otherwise `other`."""
        query, blanks = self.query, literal(f" {_SPACES}{_INVISIBLE}")
        text = call("LOWER", exp.Trim(this=self._text(raw), expression=blanks))
        of_text = query.match(text, {word: codes[truth] for word, truth in _TRUTHS.items()})
        if not self.dialect.casts_booleans:
            # A decimal may have any number of zeros after its point.
            digits = call("RTRIM", self._text(raw), "0")
            return call(
                "COALESCE", of_text, case([("0.", codes[0]), ("1.", codes[1])], other, digits)
            )
        of_number = case(list(enumerate(codes)), other, query.fill(self.dialect.number, raw))
        is_text = query.fill(self.dialect.is_text, raw)
        return case([(is_text, call("COALESCE", of_text, other))], of_number)

    def _float(self, time: TimeKind | None, is_level: bool = False) -> Sql:
        """Return the cell as a finite float, or as null for NaN. Infinity stops the query."""
        x = self.let(self._seconds(time) if time else self._code_of_label(self._number(is_level)))
        is_infinite = call("ABS", 1.0 / x) < 1  # NaN passes neither test
        branches = [(call("ABS", x) < 1e308, x), (is_infinite, self._fail("a finite value"))]
        return self.let(case(branches))

    def _number(self, is_level: bool) -> Sql:
        """Return the cell cast to a float. Text that the cast would misread stops the query."""
        text, decimal, doubts = self._text(self.raw), self.column.notation.decimal, []
        if decimal == ",":  # 1.200 is twelve hundred
            doubts.append(text.like("%.%"))
        if is_level and decimal is None:  # 01 is a code, and not the level 1
            doubts.append(call("TRIM", text).like("0_%") & ~text.like("%.%"))
        failures = [(self._is_text() & doubt, self._fail("a number")) for doubt in doubts]
        return case(failures, self.query.fill(self.dialect.number, self.raw))

    def _seconds(self, time: TimeKind) -> Sql:
        """Return a time of this kind in seconds. A cell of another type stops the query."""
        if not (reader := self.dialect.times.get(time)):
            raise self.refuse(
                f"a {'time of day' if time == 'clock' else time}, in {self.dialect.name}"
            )
        is_readable, seconds = (self.query.fill(template, self.raw) for template in reader)
        is_present = self._text(self.raw).neq("")
        return case([(is_readable, seconds), (is_present, self._fail(_TIMES[time]))])

    def _fail(self, wanted: str) -> Sql:
        """Return a float that stops the query, with an error that names the column and the cell."""
        words = literal(f"Column {self.column.name}: cannot read as {wanted}: ")
        cell = exp.cast(self.raw, "text")
        return self.query.fill(self.dialect.fail, exp.DPipe(this=words, expression=cell))

    def _code_of_label(self, number: Sql) -> Sql:
        """Return the code of a cell that holds a value label, and otherwise the number."""
        labels = self.column.notation.labels
        codes = {meaning(code) for code, _ in labels}
        if any(meaning(label) in codes - {meaning(code)} for code, label in labels):
            return number  # a label such as "2" would be taken for a code, or the other way round
        by_spelling = {
            spelling: code
            for code, label in reversed(labels)
            if type(code) in (int, float)
            for spelling in _lowered(self._spellings([label]))
        }
        if not by_spelling:
            return number
        text = call("LOWER", self._tidy(self._text(self.raw)))
        text = self.query.subject(text, self._is_text())
        return case([(self._is_text(), case(list(by_spelling.items()), number, text))], number)

    def _is_near(self, x: Sql, value: float) -> Sql:
        """Test whether x is the value, allowing for a fraction that was stored as float32."""
        if value % 1 == 0 or self.column.time:
            return x.eq(value)
        return call("ABS", x - value) <= abs(value) * _SINGLE_ERROR

    def _is_text(self) -> Sql:
        return self.query.fill(self.dialect.is_text, self.raw)

    def _text(self, raw: Sql) -> Sql:
        return self.query.fill(self.dialect.text, raw)

    def _tidy(self, given: Sql) -> Sql:
        """Return the text without invisible characters, and with its spaces trimmed and merged."""
        text = given
        for character in _SPACES + _INVISIBLE:
            old = exp.Chr(expressions=[literal(ord(character))]) if character < " " else character
            text = call("REPLACE", text, old, " " * (character in _SPACES))
        # To merge a run of spaces, put a mark after each, remove every mark that a space follows
        # together with that space, and then remove the one mark that is left.
        for old, new in (" ", f" {_MARK}"), (f"{_MARK} ", ""), (_MARK, ""):
            text = call("REPLACE", text, old, new)
        text, is_untidy = call("TRIM", text), self.dialect.is_untidy
        return case([(self.query.fill(is_untidy, given), text)], given) if is_untidy else text

    def _spellings(self, levels: Sequence[Level]) -> list[str]:
        """Return the likely spellings of the levels, which differ in case, full stop or accents.

        An accent may be part of its letter (NFC), or a character of its own (NFD).
        """
        if unwritable := [text for text in map(str, levels) if not is_writable(text)]:
            raise self.refuse(f"a column with the level {unwritable[0]!r}")
        cased = [recase(tidy(str(level))) for level in levels for recase in _CASES]
        ended = [
            spelling
            for text in cased
            for spelling in (text, text.removesuffix(".") or text, f"{text.removesuffix('.')}.")
        ]
        forms = (unicodedata.normalize(form, text) for text in ended for form in ("NFC", "NFD"))
        return list(dict.fromkeys(forms))

    def _code_of_text(self, kind: Levels) -> Sql:
        """Return the code of a cell of text.

        The cell is looked up as it is, then without stray spaces, and then in lower case.
        """
        exact, by_tidy, by_lower = self._text_codes(kind)
        query, gap, unseen = self.query, kind.n_codes, len(kind.levels)
        text = query.subject(self._text(self.raw))
        code = self.let(query.match(text, exact) if exact else exp.cast(exp.null(), "int"))
        tidy_text = query.subject(self._tidy(text), code.is_(None))
        lower = query.subject(call("LOWER", tidy_text), code.is_(None))
        respelled = query.match(tidy_text, by_tidy), query.match(lower, by_lower)
        return call("COALESCE", code, case([(self.raw.is_(None), gap)]), *respelled, unseen)

    def _text_codes(self, kind: Levels) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """Return the codes of exact, of tidied and of lower-case text, for `_code_of_text`.

        The second table has only the spellings that the third would get wrong.
        """
        notation, unseen = self.column.notation, len(kind.levels)
        stated = [*kind.levels, *notation.gaps, *dict(notation.labels).values()]
        spellings, texts = self._spellings(stated), [*map(str, stated), *_as_numbers(stated)]
        lowered = _lowered(spellings)
        # A lower-case spelling may itself be a level or a gap, whose code other cases do not share.
        # So each gets the code of an unlikely spelling: in upper case, and with a full stop.
        codes = self._encode(kind, [f"{text.swapcase().removesuffix('.')}." for text in lowered])
        by_lower = {text: code for text, code in zip(lowered, codes, strict=True) if code != unseen}
        tidied = list(dict.fromkeys([*spellings, *sorted(notation.grammar.gaps_among_words), ""]))
        by_tidy = {
            text: code
            for text, code in zip(tidied, self._encode(kind, tidied), strict=True)
            if any(code != by_lower.get(lower, unseen) for lower in _lowered([text]))
        }
        return dict(zip(texts, self._encode(kind, texts), strict=True)), by_tidy, by_lower

    def _encode(self, kind: Levels, values: Sequence[Level]) -> list[int]:
        """Return the code that `predict` would give each of these values."""
        distinct = list(dict.fromkeys(values))
        cells = Factor(self.column.name, np.arange(1, len(distinct) + 1, dtype=np.int32), distinct)
        codes = np.empty(len(distinct), np.int32)
        read = self.column._replace(kind=kind).interpret(cells, NO_HINTS)
        kind.encode(as_factor(read), codes)
        return list(map(dict(zip(distinct, codes.tolist(), strict=True)).__getitem__, values))


def _as_numbers(levels: Iterable[Level]) -> list[str]:
    """Return how a column of numbers would spell the levels that are whole numbers or booleans."""
    numbers = [x for x in map(plain_value, levels) if isinstance(x, int | float) and x % 1 == 0]
    return [f"{int(x)}{end}" for x in numbers for end in ("", ".0")]


def _lowered(texts: Iterable[str]) -> list[str]:
    """Return each distinct result that SQL's LOWER may give. Some databases lower only ASCII."""
    forms = (lower for text in texts for lower in (text.lower(), ascii_lower(text)))
    return list(dict.fromkeys(forms))
