"""Several answers in a cell, as a list or as text such as a;b;c. Each answer is ticked or not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from heapq import nsmallest
from itertools import chain
from typing import Any, Self
from zlib import crc32

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._columns.evidence import Evidence
from roughclust._columns.kinds.base import Kind, NewCells, Unseen, Verdict
from roughclust._columns.kinds.levels import Without, read_levels
from roughclust._columns.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._columns.kinds.sql_cell import Sql, SqlCell
from roughclust._columns.kinds.unused import Empty, Identifier
from roughclust._core.objects import encode_objects
from roughclust._fields import Fields, write_value
from roughclust._sources.cells import Level, TimeKind, plain_value, sort_levels
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import Factor, Values, as_factor, holds_sets, objects
from roughclust._text import FEW_LEVELS, meaning, names, privacy, without_gaps, words
from roughclust._text.answer_lists import Splitter, find_whole_answers
from roughclust._workers import Workers

MOST_ANSWERS = 256
_SEPARATORS = ";|,"
_SAMPLED_CELLS = 2_000  # distinct cells in which a separator is sought
# A separator is proven if these shares of the answers occur in varying places, and more than once.
_LEAST_MOVING = 0.25
_LEAST_COMMON = 0.8


@dataclass(slots=True)
class _IndexedSets(Factor):
    """A factor whose levels are sets of answers, with an index of the answers.

    Both dicts go by an answer's `meaning`, so its spellings count as one. `holders` has the codes
    of the sets that hold it, and `spellings` its commonest spelling.
    """

    holders: dict[Any, Indices] = field(default_factory=dict)
    spellings: dict[Any, Level] = field(default_factory=dict)


@dataclass(frozen=True)
class Answers(Kind):
    """A column whose cells each hold several answers. It is encoded as one flag for each."""

    role = "answers"
    encoded_as = "codes"
    parameter = "multi"
    other_roles = ("categorical",)

    levels: tuple[Level, ...]
    separator: str | None  # None if the cells were lists
    has_rare: bool  # whether rare answers were left out
    blank_is_none: bool  # whether an empty cell ticks nothing, and is no gap

    @classmethod
    def recognise(cls, evidence: Evidence) -> Verdict | None:
        """Recognise a column that is named in `multi`, holds lists, or has a proven separator.

        The verdict is `Empty` or `Identifier` instead if no answer can be kept.
        """
        cells, given = evidence.cells, evidence.given
        if given and given.parameter == "categorical" and evidence.table.has_objects:
            # A column that is categorical only because objects share its cells may hold answers.
            given = given if given.is_stated else None
        if not isinstance(cells, Factor) or (given and given.parameter != "multi"):
            return None
        separator, why = given.argument if given else None, evidence.why
        if separator is not None and not (isinstance(separator, str) and separator):
            raise ValueError(f"multi must map {cells.name!r} to a separator, such as ';'.")
        if holds_sets(cells):
            why = why if given else "lists"
        elif given:
            separator = separator or _likeliest_separator(cells)
        elif len(cells.levels) > 4 and (separator := _proven_separator(cells)):
            why = f"answers between {separator!r}"
        else:
            return None
        wholes = []
        if separator == ",":
            wholes = find_whole_answers(cells.levels, cells.counts(evidence.frequencies).tolist())
        splitter = Splitter(separator, wholes) if separator else None
        sets = _index_answers(_as_sets(cells, splitter, evidence.profile.notation.grammar))
        if not sets.levels:
            return Verdict(sets, Empty(), "no values")
        answers, n_distinct = _answers_to_keep(sets, evidence), len(sets.holders)
        is_personal = privacy.are_contacts(answers) or (
            n_distinct >= FEW_LEVELS and names.says_record(cells.name)
        )
        if not answers or (is_personal and not given):
            return Verdict(sets, Identifier(), "answers that are rare or personal")
        if n_rare := n_distinct - len(answers):
            why += f", without {n_rare:,} rare ones"
        kind = cls(sort_levels(answers), separator, n_rare > 0, bool(evidence.gap_is_level))
        return Verdict(sets, kind, why, given.stated_by if given else None)

    @property
    def argument(self) -> Any:
        return self.separator

    @cached_property
    def parts(self) -> Sequence[Kind]:
        return [Answer(self, i) for i in range(len(self.levels))]

    def join(self, parts: Sequence[list[Any]]) -> list[Any]:
        lists = [[a for a in row if a is not None] for row in zip(*parts, strict=True)]
        return [self.separator.join(map(str, row)) for row in lists] if self.separator else lists

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        factor = as_factor(without_gaps(values, notation.gaps))
        if self.separator:
            return _as_sets(factor, Splitter(self.separator, self.levels), notation.grammar)
        return _as_sets(factor, Splitter(_likeliest_separator(factor), ()), notation.grammar)

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        if not self.separator:
            raise cell.refuse("a column of lists. Join their answers as text, and fit again")
        return cell.ticks(self.levels, self.separator, 0 if self.blank_is_none else 2)

    def cell_types(self) -> set[str]:
        return {"lists", "text"}

    def write(self) -> dict[str, Any]:
        return {
            "levels": list(map(write_value, self.levels)),
            "separator": self.separator,
            "has_rare": self.has_rare,
        }

    @classmethod
    def read(cls, fields: Fields, time: TimeKind | None) -> Self:
        separator = fields.get("separator", str) or None if fields.has("separator") else None
        is_level = fields.choice("missing", ["skip", "level"]) == "level"
        return cls(read_levels(fields), separator, fields.get("has_rare", bool), is_level)


@dataclass(frozen=True)
class Answer(Kind):
    """One part of `Answers`, whose code is 1 where it is ticked."""

    role = "answers"
    encoded_as = "codes"

    whole: Answers
    place: int  # of its answer in `whole.levels`

    @property
    def n_codes(self) -> int:
        return 2

    def interpret(self, values: Values, notation: Notation, hints: Hints) -> Values:
        return self.whole.interpret(values, notation, hints)

    @classmethod
    def prepare(cls, columns: list[Values], workers: Workers) -> list[Values]:
        """Index each column of sets once, although all of its parts are given the same cells."""
        distinct = {id(cells): cells for cells in columns}
        indexed = {key: _index_answers(as_factor(cells)) for key, cells in distinct.items()}
        return [indexed[id(cells)] for cells in columns]

    def encode(self, values: Values, out: Array) -> Unseen | None:
        """Write this answer's flags. Only the first part reports the column's unseen answers."""
        assert isinstance(values, _IndexedSets)
        whole, codes = self.whole, np.zeros(len(values.levels) + 1, out.dtype)
        codes[0] = 0 if whole.blank_is_none else self.n_codes
        codes[values.holders.get(meaning(whole.levels[self.place]), [])] = 1
        out[:] = codes.take(values.codes)
        if self.place or whole.has_rare:
            return None
        known = set(map(meaning, whole.levels))
        if not (new := [key for key in values.holders if key not in known]):
            return None
        counts = np.append(0, values.counts())
        count = int(counts[np.unique(np.concatenate([values.holders[key] for key in new]))].sum())
        example, n_sharing = values.spellings[new[0]], counts[values.holders[new[0]]].sum()
        is_private = privacy.is_private(example, n_sharing, len(values))
        return Unseen(count, count / int(counts.sum()), example, is_private)

    def strays(self, values: Values, encoded: Array) -> Mask | None:
        """Mark the cells that hold an unseen answer. Only the first part does, for the column."""
        assert isinstance(values, _IndexedSets)
        if self.place or self.whole.has_rare:  # with rare answers left out, unseen ones are usual
            return None
        is_stray = np.zeros(len(values.levels) + 1, bool)
        for key in values.holders.keys() - set(map(meaning, self.whole.levels)):
            is_stray[values.holders[key]] = True
        return is_stray[values.codes]

    def decode(self, encoded: Array) -> list[Any]:
        return [self.whole.levels[self.place] if code == 1 else None for code in encoded.tolist()]

    def level_at(self, code: int) -> Any:
        answer = self.whole.levels[self.place]
        return (Without(answer), answer, None)[code]

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        if new.unseen:
            yield new.unseen.compare(new.name, statistics.sum(), test)
        old, counts = statistics[:2], new.tally[:2]
        if self.whole.blank_is_none:  # the fit counted blank cells as not ticked
            counts = counts + np.array([new.blank, 0])
        if move := test.most_moved(old, counts, counts.sum()):
            change = show_change(old, counts / counts.sum(), 1)
            message = f"The share of {new.quote(self.level_at(1))} went from {change}."
            yield Finding("levels", new.name, message, True, move.share, test.tolerance)


def _answers_to_keep(sets: _IndexedSets, evidence: Evidence) -> list[Level]:
    """Return the answers that get a flag each.

    Private answers never do. Of many answers, rare ones are left out too, as are any beyond the
    `MOST_ANSWERS` commonest.
    """

    def count_answers(weights: Floats | None) -> Array:
        by_code = np.append(0, sets.counts(weights))
        return np.array([by_code[codes].sum() for codes in sets.holders.values()])

    answers = list(sets.spellings.values())
    is_kept = ~evidence.private_among(answers, count_answers(evidence.frequencies))
    if len(answers) > FEW_LEVELS:
        totals = count_answers(evidence.weights)
        cutoff = np.sort(totals)[-MOST_ANSWERS - 1] if len(totals) > MOST_ANSWERS else 0
        is_kept &= ~evidence.rare(totals) & (totals > cutoff)
    return [answers[i] for i in np.flatnonzero(is_kept).tolist()]


def _as_sets(factor: Factor, splitter: Splitter | None, grammar: Grammar) -> Factor:
    """Return the column with each cell as the set of its answers."""

    @cache
    def read(answer: Any) -> Any:
        if not isinstance(answer, str):
            return answer
        number = plain_value(text := words.tidy(answer))
        if words.is_gap_among_words(text, grammar):
            return None
        return number if type(number) is int else text

    def answers(cell: Any) -> Any:
        if not isinstance(cell, frozenset):
            cell = splitter.split(cell) if splitter and isinstance(cell, str) else [cell]
        return frozenset(map(read, cell)) - {None} or None

    return factor.relabelled(list(map(answers, factor.levels)))


def _index_answers(sets: Factor) -> _IndexedSets:
    """Return a column of sets, together with the index of which sets hold each answer."""
    if isinstance(sets, _IndexedSets):
        return sets
    cells: Any = sets.levels
    answer_codes, distinct = encode_objects(objects(list(chain.from_iterable(cells))))
    set_codes = np.repeat(np.arange(1, len(cells) + 1), list(map(len, cells)))
    ends = np.cumsum(np.bincount(answer_codes, minlength=len(distinct) + 1))[1:-1]
    holders = np.split(set_codes[np.argsort(answer_codes, kind="stable")], ends) if distinct else []
    indexed, counts = _IndexedSets(sets.name, sets.codes, sets.levels), np.append(0, sets.counts())
    by_count: list[Any] = sorted(
        zip(distinct, holders, strict=True), key=lambda a: (-counts[a[1]].sum(), str(a[0]))
    )
    for answer, codes in by_count:
        indexed.spellings.setdefault(key := meaning(answer), answer)
        indexed.holders[key] = (
            np.union1d(indexed.holders[key], codes) if key in indexed.holders else codes
        )
    return indexed


def _likeliest_separator(factor: Factor) -> str:
    """Return the first of the usual separators that occurs in the cells."""
    text = "".join(cell for cell in factor.levels if isinstance(cell, str))
    return next((separator for separator in _SEPARATORS if separator in text), _SEPARATORS[0])


def _proven_separator(factor: Factor) -> str | None:
    """Return the separator between answers that recur in varying places, if there is one.

    An address has none, since its parts are in fixed places from one end.
    """
    text = "".join(cell for cell in factor.levels[:_SAMPLED_CELLS] if type(cell) is str)
    if not any(map(text.__contains__, _SEPARATORS)):
        return None
    # Cells are chosen by a hash, so that the order of the rows does not matter.
    texts = (cell for cell in factor.levels if type(cell) is str)
    cells = nsmallest(_SAMPLED_CELLS, texts, key=lambda cell: crc32(cell.encode(errors="replace")))
    text = "".join(cells)
    for separator in filter(text.__contains__, _SEPARATORS):
        lists = [[part.strip().lower() for part in cell.split(separator)] for cell in cells]
        counts = Counter(part for parts in lists for part in parts if part)
        # For each answer, the number of different places in which it occurs, from either end.
        from_start = Counter(a for a, _ in {(a, i) for p in lists for i, a in enumerate(p)})
        from_end = Counter(a for a, _ in {(a, i) for p in lists for i, a in enumerate(p[::-1])})
        n_moving = sum(n for a, n in counts.items() if min(from_start[a], from_end[a]) > 1)
        n_common = sum(n for n in counts.values() if n > 1)
        if (
            len(counts) < len(cells)
            and n_moving >= _LEAST_MOVING * counts.total()
            and n_common >= _LEAST_COMMON * counts.total()
        ):
            return separator
    return None
