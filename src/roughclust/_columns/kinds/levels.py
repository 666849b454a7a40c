"""Levels: values that are only ever equal or different."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from roughclust._arrays import Array, Floats, Mask
from roughclust._columns.evidence import Evidence, without_item_codes
from roughclust._columns.kinds.base import Kind, NewCells, Unseen, Verdict
from roughclust._columns.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._columns.kinds.sql_cell import Sql, SqlCell
from roughclust._core.lookups import recode
from roughclust._fields import Fields, read_value, write_value
from roughclust._messages import Argument, Message
from roughclust._sources.cells import Level, LevelIndex, TimeKind, sort_levels, time_kind
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import Factor, Numbers, Values, as_factor, as_factors
from roughclust._text import FEW_LEVELS, parsing, privacy, without_gaps, words
from roughclust._workers import Workers

OTHER = "(other)"
ONE_RARE = "1 rare level"  # a lone pooled level only loses its name, and the fit is the same
# Under `group=`, the greatest share of the records that may be pooled: in a column of many items,
# and in one of a few usual answers beside write-ins.
_MOST_POOLED_ITEMS = 0.01
_MOST_WRITE_INS = 0.5
_TYPES = [
    (frozenset, "lists"),
    (str, "text"),
    (bool, "booleans"),
    (date, "dates"),
    (timedelta, "durations"),
    (time, "clock times"),
]


class Without(NamedTuple):
    """The level of the rows that did not tick an answer, which reports show as "not ..."."""

    answer: Level

    def __str__(self) -> str:
        return f"not {self.answer}"


@dataclass(frozen=True)
class Levels(Kind):
    """Values without an order. A code is a position in `levels`."""

    role = "categorical"
    encoded_as = "codes"
    parameter = "categorical"
    other_roles: ClassVar[tuple[str, ...]] = ("numeric", "ordered")

    levels: tuple[Level, ...]  # sorted, unless they have an order of their own
    index: LevelIndex = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "index", LevelIndex(self.levels))

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        if not isinstance(evidence.cells, Factor):
            return None
        return Verdict.by_type(evidence, cls(sort_levels(evidence.cells.levels)))

    @property
    def n_codes(self) -> int:
        return len(self.levels)

    @cached_property
    def time_of_cells(self) -> TimeKind | None:
        return time_kind(self.levels) if self.levels else None

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        """Return the cells with each unseen value as the level or gap that it spells, if any."""
        if notation.gaps:
            values = without_gaps(values, notation.gaps)
        if isinstance(values, Numbers) or notation.matches_exactly:
            return values
        if len(self.levels) not in (codes := self.index.codes(values.levels)):
            return values
        has_words = str in map(type, self.levels)
        typed = (
            values.levels
            if has_words
            else parsing.parse_levels(values, notation, hints, time_kind(self.levels))
        )
        is_gap = words.is_gap_among_words if has_words else words.is_gap_among_values

        def respell(level: Level) -> Level | None:
            if not isinstance(level, str):
                return level
            if (text := words.tidy(level)) in self.index.exact:
                return text
            is_missing = is_gap(text, notation.grammar)
            return None if is_missing else self._by_fold.get(words.fold(text)) or text

        levels = zip(values.levels, typed, codes, strict=True)
        return values.relabelled(
            [level if code < len(self.levels) else respell(read) for level, read, code in levels]
        )

    @cached_property
    def _by_fold(self) -> dict[str, str | None]:
        """The level for each folded spelling, or None where several levels would match."""
        by_fold: dict[str, str | None] = {}
        for level in self.levels:
            if isinstance(level, str):
                folded = words.fold(level)
                by_fold[folded] = None if folded in by_fold else level
        return by_fold

    @classmethod
    def prepare(cls, columns: list[Values], workers: Workers) -> list[Values]:
        return list(as_factors(columns, workers))

    def codes_of(self, values: Sequence[Level]) -> list[int]:
        """Return each value's code. An unseen value has the code that follows the levels."""
        return self.index.codes(values)

    def encode(self, values: Values, out: Array) -> Unseen | None:
        assert isinstance(values, Factor)
        missing, codes = self.n_codes, self.codes_of(values.levels)
        recode(values.codes, [missing, *codes], out)
        if missing not in codes:
            return None
        counts = values.counts()
        unseen = counts * (np.array(codes) == missing)
        example, count = values.levels[int(unseen.argmax())], int(unseen.sum())
        is_private = privacy.is_private(example, unseen.max(), len(values))
        return Unseen(count, count / int(counts.sum()), example, is_private)

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        return [cell.code(self)]

    def decode(self, encoded: Array) -> list[Any]:
        return [self.levels[c] if c < len(self.levels) else None for c in encoded.tolist()]

    def cell_types(self) -> set[str]:
        return set(map(name_of_type, self.levels))

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        """Yield a finding for any unseen levels, and one if the known levels' shares moved."""
        old, counts, unseen = statistics[:-1], new.tally, new.unseen
        n_old, n_new = max(old.sum(), 1), counts.sum()
        if unseen:
            # Good–Turing: expect new levels as often as the training table had levels of one row.
            expected = old[old < 1.5 * new.heaviest].sum() / n_old
            share = counts[-1] / n_new
            is_problem = bool(share > expected and test.share_moved(expected, n_old, share, n_new))
            yield unseen.finding(new.name, is_problem, expected + test.tolerance)
            if is_problem:
                return  # the other levels' shares fell with it
        if move := test.most_moved(old, counts[:-1], n_new):
            change = show_change(old, counts / n_new, move.entry)
            message = f"The share of {new.quote(self.level_at(move.entry))} went from {change}."
            yield Finding("levels", new.name, message, True, move.share, test.tolerance)

    def write(self) -> dict[str, Any]:
        return {"levels": list(map(write_value, self.levels))}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        return cls(read_levels(fields))


@dataclass(frozen=True)
class TickBox(Levels):
    """A column of one value and blanks, in which a blank is an answer too: not ticked."""

    role = "tick box"
    counts_blanks = True

    needs_respondent: bool = True  # whether a blank is no answer in a row that has only gaps

    @property
    def gap_counts_alone(self) -> bool:
        return not self.needs_respondent

    def write(self) -> dict[str, Any]:
        return super().write() | {"needs_respondent": self.needs_respondent}

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        return cls(read_levels(fields), fields.get("needs_respondent", bool))

    def override(self, name: Hashable) -> str:
        return Message(Argument("missing", {name: "skip"}))

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        cells = evidence.cells
        if evidence.gap_is_level or not (isinstance(cells, Factor) and len(cells.levels) == 1):
            return None
        return Verdict(cells, cls(tuple(cells.levels)), "one value or blank")

    def level_at(self, code: int) -> Any:
        return Without(self.levels[0]) if code else self.levels[0]


class Pooled(Levels):
    """Levels of which the rare ones count as one and are not saved. New levels join those."""

    role = "pooled"
    other_roles = ("categorical",)

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        """Recognise a column that has private levels, or many levels of which some are rare.

        Under `group=`, only private levels are pooled. If many records have them, the column is
        `Trimmed` instead.
        """
        cells, given = evidence.cells, evidence.given
        if not isinstance(cells, Factor) or (given and given.is_stated):
            return None
        is_rare = evidence.private(cells)
        if evidence.table.has_objects:
            # The long tail of a catalogue, as one item, would be in every basket.
            rare_share = cells.counts()[is_rare].sum() / len(cells) if is_rare.any() else 0
            has_many_items = np.count_nonzero(~is_rare) > FEW_LEVELS
            most_pooled = _MOST_POOLED_ITEMS if has_many_items else _MOST_WRITE_INS
            if rare_share > most_pooled:
                is_private = without_item_codes(cells, is_rare)
                if not is_private.all():  # or no item would be left
                    return Trimmed.without(cells, is_private) if is_private.any() else None
        elif len(cells.levels) > FEW_LEVELS:
            is_rare |= evidence.rare(cells.counts(evidence.weights))
        if not is_rare.any():
            return None
        kept = np.flatnonzero(~is_rare).tolist()
        if not kept:  # on a refit, which keeps the column in use
            return Verdict(cells, cls(()), "only rare levels")
        levels, n_rare = sort_levels([cells.levels[i] for i in kept]), int(is_rare.sum())
        return Verdict(cells, cls(levels), f"{n_rare:,} rare levels" if n_rare > 1 else ONE_RARE)

    @property
    def n_codes(self) -> int:
        return len(self.levels) + 1

    @property
    def pool(self) -> int:
        return len(self.levels)

    def strays(self, values: Values, encoded: Array) -> Mask:
        return encoded == self.pool

    def decode(self, encoded: Array) -> list[Any]:
        names = [*self.levels, OTHER if str in map(type, self.levels) else None, None]
        return [names[code] for code in encoded.tolist()]

    def level_at(self, code: int) -> Any:
        return OTHER if code == len(self.levels) else super().level_at(code)

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        return cls(read_levels(fields) if fields.get("levels", list) else ())


class Trimmed(Levels):
    """The items of objects, without those that are private. These count as gaps, as new ones do.

    An item that only one or two records have says next to nothing about which objects are alike.
    """

    role = "trimmed"
    other_roles = ("categorical",)

    @classmethod
    def recognise(cls, evidence: Evidence) -> None:
        """`Pooled` chooses this kind, so it recognises nothing itself."""

    @classmethod
    def without(cls, cells: Factor, is_private: Mask) -> Verdict:
        """Return the verdict on a column whose levels in the mask `is_private` become gaps."""
        pairs = zip(cells.levels, is_private.tolist(), strict=True)
        kept = cells.relabelled([None if is_dropped else level for level, is_dropped in pairs])
        why = f"{np.count_nonzero(is_private):,} rare items are gaps"
        return Verdict(kept, cls(sort_levels(kept.levels)), why)

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        cells = as_factor(super().interpret(values, notation, hints))
        pairs = zip(cells.levels, self.codes_of(cells.levels), strict=True)
        return cells.relabelled([level if code < self.n_codes else None for level, code in pairs])


def name_of_type(level: Level) -> str:
    """Return what a message calls cells of this level's type, such as "text"."""
    return next((name for type_, name in _TYPES if isinstance(level, type_)), "numbers")


def read_levels(fields: Fields) -> tuple[Level, ...]:
    """Return the "levels" of a column in a model file, after checking them."""
    levels = tuple(map(read_value, fields.get("levels", list)))
    are_plain = not any(level is None or isinstance(level, tuple) for level in levels)
    fields.require(levels and are_plain, "levels", "one or more plain values")
    fields.require(len(set(levels)) == len(levels), "levels", "distinct")
    return levels
