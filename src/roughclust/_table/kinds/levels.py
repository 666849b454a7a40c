"""Levels: values that are only ever equal or different."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._core.encoding import recode
from roughclust._fields import Fields, read_value, write_value
from roughclust._table.cells import Level, LevelIndex, TimeKind, sort_levels
from roughclust._table.kinds.base import Kind, NewCells, Unseen
from roughclust._table.kinds.evidence import Evidence
from roughclust._table.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._table.values import Factor, Numbers, Values, factorize
from roughclust._workers import Workers

_TYPES = [(str, "text"), (bool, "booleans"), (date, "dates"), (timedelta, "durations")]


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
        key = levels, type(levels[0]), type(levels[-1])
        return known.get(key) or known.setdefault(key, cls(levels)), evidence.why

    @property
    def n_codes(self) -> int:
        return len(self.levels)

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
