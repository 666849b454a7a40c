"""Reads one typed column in SQL as `predict` would.

Text is matched by listing its likely spellings. The column's own kind gives each of those its code,
so the query cannot disagree with the model about any of them.
"""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from sqlglot import exp, parse_one

from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import Levels
from roughclust._columns.kinds.sql_cell import Sql
from roughclust._scoring.sql.query import Query, case, joined, literal, total
from roughclust._sources.cells import DAY, Level, TimeKind, time_kind, to_seconds
from roughclust._sources.notation import NO_HINTS
from roughclust._sources.values import Factor, as_factor
from roughclust._text import meaning
from roughclust._text.words import tidy

_SPACES = "\t\n\r\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"
_INVISIBLE = "\u200b\ufeff"
_MARK, _BETWEEN = "\N{SYMBOL FOR SPACE}", "\N{SYMBOL FOR UNIT SEPARATOR}"  # which no level holds
_SINGLE_ERROR = 1.2e-7  # a float32 column holds 0.1 only so closely


class Cell:
    """A `SqlCell`."""

    def __init__(self, query: Query, column: Column) -> None:
        self.query, self.column = query, column
        self.raw = query.column(str(column.name))
        self.let = query.let

    def refuse(self, what: str) -> ValueError:
        return ValueError(f"to_sql cannot express {self.column.name!r}, which is {what}.")

    def case(self, branches: Sequence[tuple[Sql, Sql]], default: Sql = None) -> Sql:
        return case(branches, default)

    def call(self, function: str, *arguments: Sql) -> Sql:
        return exp.Anonymous(this=function, expressions=[literal(x).copy() for x in arguments])

    def total(self, parts: Sequence[Sql]) -> Sql:
        return total([part.copy() for part in parts])

    def flag(self, name: Hashable) -> Sql:
        text = self.call("LOWER", self.call("TRIM", exp.cast(self.query.column(str(name)), "text")))
        # Without its zeros, a float or a decimal is "1." or ".", in any number of places.
        digits = self.call("REPLACE", self.call("REPLACE", text, "0", ""), ".", "")
        is_one = text.isin("1", "true") | (text.like("1.%") & digits.eq("1"))
        is_zero = text.isin("0", "false") | (text.like("0.%") & digits.eq(""))
        return case([(is_one, 1), (is_zero, 0)])

    def steps(self, number: Sql, edges: Sequence[float], gap: int) -> Sql:
        below = [(number < edge, i) for i, edge in enumerate(edges)]
        return case([(number.is_(None), gap), *below], len(edges))

    def number(self) -> Sql:
        time, notation = self.column.time, self.column.notation
        x, codes = self.let(self._float(time)), [meaning(gap) for gap in notation.gaps]
        if time:
            codes = [to_seconds(code) for code in codes if time_kind([code])]
        gaps = [(self._is_near(x, code), None) for code in codes if type(code) in (int, float)]
        start = notation.day_start
        value = x if start is None else case([(x < start, x + DAY)], x)
        return case([*gaps, (self.call("ABS", x) < 1e308, value)])  # which NaN is not

    def code(self, kind: Levels) -> Sql:
        levels, gap, unseen = kind.levels, kind.n_codes, len(kind.levels)
        types = set(map(type, levels))
        if str in types or not levels:
            return self._code_of_text(kind)
        values: list[Any] = [*levels, *(meaning(code) for code in self.column.notation.gaps)]
        if types == {bool}:
            codes = zip((True, False), self._encode(kind, [True, False]), strict=True)
            return case(list(codes), gap, subject=exp.cast(self.raw, "boolean"))
        if time := time_kind(levels):
            x, values = self.let(self._float(time)), [v for v in values if time_kind([v])]
        else:
            values = [value for value in values if type(value) in (int, float, bool)]
            is_long = any(abs(value) > 2**53 for value in values)
            x = self.let(self.raw.copy() if is_long else self._float(None))
        coded = dict(zip(values, self._encode(kind, values), strict=True))
        exact = [(to_seconds(v) if time else v + 0, code) for v, code in coded.items()]
        near = [(self._is_near(x, v), code) for v, code in exact if not time and v % 1]
        other = (
            case([*near, (self.call("ABS", x) < 1e308, unseen)], gap)
            if near or unseen != gap
            else gap
        )
        return case(exact, other, subject=x)

    def ticks(self, answers: Sequence[Level], separator: str, blank: int) -> list[Sql]:
        def wrapped(text: Sql) -> Sql:
            for padded in f" {_BETWEEN}", f"{_BETWEEN} ":
                text = self.call("REPLACE", text, padded, _BETWEEN)
            return joined(exp.DPipe, [literal(_BETWEEN), text, literal(_BETWEEN)])

        text = self.let(self._tidy(self.call("REPLACE", self._text(), separator, _BETWEEN)))
        text = self.let(wrapped(text))
        lower, bare = self.let(self.call("LOWER", text)), self.call("REPLACE", text, _BETWEEN, "")
        gaps = {
            *self.column.notation.grammar.gaps_among_words,
            *self._spellings(self.column.notation.gaps),
            "",
        }
        is_blank = self.let(
            case([(text.is_(None), 1), (bare.isin(*map(literal, sorted(gaps))), 1)], 0)
        )
        ticks = []
        for answer in answers:
            spellings = (
                f"{_BETWEEN}{own}{_BETWEEN}" for own in _lowered(self._spellings([answer]))
            )
            found = [
                exp.StrPosition(this=lower.copy(), substr=literal(own)) > 0 for own in spellings
            ]
            ticks.append(case([(is_blank.eq(1), blank), (joined(exp.Or, found), 1)], 0))
        return ticks

    def _float(self, time: TimeKind | None) -> Sql:
        dialect = self.query.dialect
        if time not in dialect.floats:
            raise self.refuse(f"a {'time of day' if time == 'clock' else time}, in {dialect.name}")
        template = parse_one(dialect.floats[time], read=dialect.name)
        number = template.transform(
            lambda node: self.raw.copy() if isinstance(node, exp.Column) else node
        )
        return exp.paren(number if time else self._code_of_label(number))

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
        text = self.call("LOWER", self._tidy(self._text())) if by_spelling else None
        return case(list(by_spelling.items()), number, subject=text)

    def _is_near(self, x: Sql, value: float) -> Sql:
        if value % 1 == 0 or self.column.time:
            return x.eq(value)
        return self.call("ABS", x - value) <= abs(value) * _SINGLE_ERROR

    def _text(self) -> Sql:
        return exp.cast(self.raw, "text")

    def _tidy(self, text: Sql) -> Sql:
        for character in _SPACES + _INVISIBLE:
            old = exp.Chr(expressions=[literal(ord(character))]) if character < " " else character
            text = self.call("REPLACE", text, old, " " * (character in _SPACES))
        # Each space gets a mark, a mark and the space after it go, and then the last mark.
        for old, new in (" ", f" {_MARK}"), (f"{_MARK} ", ""), (_MARK, ""):
            text = self.call("REPLACE", text, old, new)
        return self.call("TRIM", text)

    def _spellings(self, levels: Iterable[Level]) -> list[str]:
        texts = [tidy(str(level)) for level in levels]
        if odd := [text for text in map(str, levels) if "\0" in text or not _is_unicode(text)]:
            raise self.refuse(f"a column with the level {odd[0]!r}")
        cased = [
            own
            for text in texts
            for own in (
                text,
                text.lower(),
                text.upper(),
                text.title(),
                text.capitalize(),
                text.casefold(),
            )
        ]
        ended = [
            own
            for text in cased
            for own in (text, text.removesuffix(".") or text, f"{text.removesuffix('.')}.")
        ]
        return list(
            dict.fromkeys(
                unicodedata.normalize(form, text) for text in ended for form in ("NFC", "NFD")
            )
        )

    def _code_of_text(self, kind: Levels) -> Sql:
        """By the cell as it is, then without stray spaces, and then in lower case."""
        gap, unseen, stated = (
            kind.n_codes,
            len(kind.levels),
            [*kind.levels, *self.column.notation.gaps, *dict(self.column.notation.labels).values()],
        )
        spellings, texts = self._spellings(stated), list(dict.fromkeys(map(str, stated)))
        lowered = _lowered(spellings)
        # In lower case a spelling may be a level or a gap of its own, and so stand for no other.
        odd = self._encode(kind, [f"{own.swapcase().removesuffix('.')}." for own in lowered])
        by_lower = {own: code for own, code in zip(lowered, odd, strict=True) if code != unseen}
        tidied = list(
            dict.fromkeys([*spellings, *sorted(self.column.notation.grammar.gaps_among_words), ""])
        )
        by_tidy = {
            own: code
            for own, code in zip(tidied, self._encode(kind, tidied), strict=True)
            if any(code != by_lower.get(lower, unseen) for lower in _lowered([own]))
        }
        exact = list(zip(texts, self._encode(kind, texts), strict=True))
        other: Any = unseen
        if by_lower or by_tidy:
            text = self._tidy(self._text())
            other = case(list(by_lower.items()), unseen, subject=self.call("LOWER", text))
            other = case(list(by_tidy.items()), other, subject=text)
        return case([(self.raw.is_(None), gap)], case(exact, other, subject=self._text()))

    def _encode(self, kind: Levels, values: Sequence[Level]) -> list[int]:
        distinct = list(dict.fromkeys(values))
        cells = Factor(self.column.name, np.arange(1, len(distinct) + 1, dtype=np.int32), distinct)
        codes = np.empty(len(distinct), np.int32)
        read = self.column._replace(kind=kind).interpret(cells, NO_HINTS)
        kind.encode(as_factor(read), codes)
        return list(map(dict(zip(distinct, codes.tolist(), strict=True)).__getitem__, values))


def _lowered(texts: Iterable[str]) -> list[str]:
    """As LOWER leaves them, which in some databases knows only ASCII."""
    return list(
        dict.fromkeys(
            own for text in texts for own in (text.lower(), text.encode().lower().decode())
        )
    )


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)
