"""Levels: values that are only ever equal or different."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._core.encoding import recode
from roughclust._fields import Fields, read_value, write_value
from roughclust._table.cells import Level, LevelIndex, TimeKind, sort_levels, time_kind
from roughclust._table.kinds import grammar
from roughclust._table.kinds.base import Kind, NewCells, Unseen
from roughclust._table.kinds.evidence import Evidence
from roughclust._table.kinds.grammar import words
from roughclust._table.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._table.notation import Hints, Notation
from roughclust._table.values import Factor, Numbers, Values, factorize
from roughclust._workers import Workers

_TYPES = [
    (str, "text"),
    (bool, "booleans"),
    (date, "dates"),
    (timedelta, "durations"),
    (time, "clock times"),
]


@dataclass(frozen=True)
class Levels(Kind):
    role = "categorical"
    lowers_to = "codes"
    parameter = "categorical"

    levels: tuple[Level, ...]  # sorted
    index: LevelIndex = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "index", LevelIndex(self.levels))

    @classmethod
    def recognise(cls, evidence: Evidence) -> tuple[Kind, str] | None:
        if not isinstance(evidence.cells, Factor):
            return None
        # The columns of a wide table mostly have the same levels. True is equal to 1.
        levels, known = sort_levels(evidence.cells.levels), evidence.table.known_kinds
        key: Any = levels, type(levels[0]), type(levels[-1])
        return known.get(key) or known.setdefault(key, cls(levels)), evidence.why

    @property
    def n_codes(self) -> int:
        return len(self.levels)

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        """A value that is no level becomes the one that it spells in another way, or a gap."""
        if notation.gaps:
            values = grammar.without_gaps(values, notation.gaps)
        if isinstance(values, Numbers) or notation.case == "exact":
            return values
        if len(self.levels) not in (codes := self.index.codes(values.levels)):
            return values
        has_words = isinstance(self.levels[-1], str)
        typed = (
            values.levels
            if has_words
            else grammar.read_levels(values, notation, hints, time_kind(self.levels))
        )
        is_gap = words.is_gap_among_words if has_words else words.is_gap_among_values

        def respell(level: Level) -> Level | None:
            if not isinstance(level, str):
                return level
            if (text := words.tidy(level)) in self.index.exact:
                return text
            return None if is_gap(text) else self._by_fold.get(words.fold(text)) or text

        levels = zip(values.levels, typed, codes, strict=True)
        return values.relabelled(
            [v if code < len(self.levels) else respell(t) for v, t, code in levels]
        )

    @cached_property
    def _by_fold(self) -> dict[str, str | None]:
        """None where several levels would match."""
        found: dict[str, str | None] = {}
        for level in self.levels:
            if isinstance(level, str):
                folded = words.fold(level)
                found[folded] = None if folded in found else level
        return found

    @classmethod
    def prepare(cls, columns: list[Values], workers: Workers) -> list[Values]:
        factors = iter(factorize([c for c in columns if isinstance(c, Numbers)], workers))
        return [next(factors) if isinstance(c, Numbers) else c for c in columns]

    def encode(self, values: Values, out: Array) -> Unseen | None:
        assert isinstance(values, Factor)
        missing, codes = len(self.levels), self.index.codes(values.levels)
        recode(values.codes, [missing, *codes], out)
        if missing not in codes:
            return None
        present = int(np.count_nonzero(values.codes))
        count = present - int(np.count_nonzero(out != missing))
        return Unseen(count, count / present, values.levels[codes.index(missing)])

    def decode(self, encoded: Array) -> list[Any]:
        return [self.levels[c] if c < len(self.levels) else None for c in encoded.tolist()]

    def cell_types(self) -> set[str]:
        return set(map(name_of_type, self.levels))

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        old, unseen = statistics[:-1], new.unseen
        counts = np.bincount(new.cells, new.weights, len(statistics)).astype(np.float64)
        n_old, n_new = max(old.sum(), 1), counts.sum()
        if unseen:
            # Good and Turing: new levels turn up as often as the training table's lone ones did.
            expected = old[old < 1.5 * new.weights.max()].sum() / n_old
            share = counts[-1] / n_new
            is_problem = bool(share > expected and test.share_moved(expected, n_old, share, n_new))
            message = (
                f"Levels not seen at fit, such as {unseen.example!r}, are in {unseen.n_cells:,} "
                f"cell{'s' * (unseen.n_cells > 1)} ({unseen.share:.1%}), and score as missing."
            )
            yield Finding("unseen", new.name, message, is_problem)
            if is_problem:
                return  # the other levels' shares fell with it
        if (moved := test.most_moved(old, counts[:-1], n_new)) is not None:
            change = show_change(old, counts / n_new, moved)
            message = f"The share of {self.levels[moved]!r} went from {change}."
            yield Finding("levels", new.name, message)

    def write(self) -> dict[str, Any]:
        return {"levels": list(map(write_value, self.levels))}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        return cls(read_levels(fields))


def name_of_type(level: Level) -> str:
    return next((name for type_, name in _TYPES if isinstance(level, type_)), "numbers")


def read_levels(fields: Fields) -> tuple[Level, ...]:
    levels = tuple(map(read_value, fields.get("levels", list)))
    are_plain = not any(level is None or isinstance(level, tuple) for level in levels)
    fields.require(levels and are_plain, "levels", "one or more plain values")
    fields.require(len(set(levels)) == len(levels), "levels", "distinct")
    return levels
