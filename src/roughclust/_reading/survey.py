"""The first pass over a table in parts, which gives its columns' profiles and a sample of its rows.

A table that is no longer than the sample is kept whole, in its own order. `part_sample.py` chooses
the rows of any other.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Reading
from roughclust._columns.profile import ColumnProfile, TableProfile, add_profiles, no_cells
from roughclust._columns.totals import Totals
from roughclust._columns.type_rules import may_be_levels
from roughclust._messages import Argument, Message
from roughclust._reading.notices import check_not_empty
from roughclust._reading.part_sample import Candidates, Sketch, hash_rows
from roughclust._reading.reader import profile_columns, read_table
from roughclust._reading.typed_frame import TypedFrame
from roughclust._reading.weights import WeightTotals, raw_weights
from roughclust._sources import Frame, Parts
from roughclust._sources.values import Numbers, factorize
from roughclust._workers import Workers

Conform = Callable[[Frame], Frame] | None  # gives each part the columns that the reader expects

SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10_000_000  # a wide table's sample has fewer rows, to stay within this
_MOST_PIECES = 32  # held before they are joined, since joining copies the whole sample
MOST_LEVELS = 250_000  # of a column that is named in categorical=
_MOST_UNNAMED_LEVELS = 1_000  # of any other column, where so many would be pooled or binned


class Piece(NamedTuple):
    """The profiles of one or more parts, whose cells are those of the candidates for the sample."""

    candidates: Candidates
    columns: dict[Hashable, ColumnProfile]


def _take(column: ColumnProfile, rows: Indices) -> ColumnProfile:
    """Return the profile with a copy of these rows' cells. Its totals are still those of all."""
    if column.is_ignored:
        return column
    return column.with_cells(column.cells.take(rows), column.notation)


@dataclass(frozen=True)
class Survey:
    """What is known of some parts of a table. The surveys of separate parts add up."""

    head: Frame  # the table's names and hints, without rows
    n_rows: int = 0  # of positive weight
    sample_size: int = 0
    pieces: tuple[Piece, ...] = ()
    weights: WeightTotals = WeightTotals()  # noqa: RUF009
    sketch: Sketch | None = None  # of all rows, if there are any

    def merge(self, later: "Survey") -> "Survey":
        """Return the survey of both sets of parts. Its pieces are joined once they grow large."""
        if not (self.sketch and later.sketch):
            return later if later.n_rows else self
        if odd := set(self.head.names) ^ set(later.head.names):
            raise ValueError(
                f"Column {min(odd, key=str)!r} is in some parts of the table and not in others. "
                "Give every part the same columns."
            )
        merged = replace(
            self,
            n_rows=self.n_rows + later.n_rows,
            pieces=self.pieces + later.pieces,
            weights=self.weights.merge(later.weights),
            sketch=self.sketch.merge(later.sketch),
        )
        n_held = sum(len(piece.candidates.keys) for piece in merged.pieces)
        is_small = n_held < 2 * self.sample_size and len(merged.pieces) < _MOST_PIECES
        return merged if is_small else merged.joined()

    def joined(self) -> "Survey":
        """Return the survey with one piece, which has no more rows than the sample will."""
        pieces = self.pieces
        candidates = Candidates.joined([piece.candidates for piece in pieces])
        rows = np.arange(len(candidates.keys))
        if self.n_rows > self.sample_size:
            rows, candidates = candidates.least(self.sample_size)
        columns = {  # one at a time, so that only one is held twice
            name: _take(add_profiles([piece.columns[name] for piece in pieces]), rows)
            for name in pieces[0].columns
        }
        return replace(self, pieces=(Piece(candidates, columns),))

    def drawn(self) -> tuple[list[ColumnProfile], Floats]:
        """Return the profiles of a `joined` survey with the sample's cells, and its raw weights."""
        ((candidates, columns),) = self.pieces
        if self.n_rows <= self.sample_size:
            return list(columns.values()), candidates.weights
        rows, weights = candidates.draw(self.sample_size, self.weights.are_counts)
        return [_take(column, rows) for column in columns.values()], weights

    def sample(self) -> tuple[Frame, Floats | None]:
        """Return the sampled rows, and their weights if the table has any.

        The survey must be `joined`. The columns that it did not read hold only gaps.
        """
        columns, weights = self.drawn()
        cells = [
            replace(no_cells(c.name), codes=np.zeros(len(weights), np.uint8))
            if c.is_ignored
            else c.cells
            for c in columns
        ]
        frame = self.head.with_values(cells, len(weights))
        return frame, self.weights.in_rows(weights) if self.weights.n_rows else None


def survey_parts(
    parts: Parts, reading: Reading, seed: int, least_sample: int = 0, conform: Conform = None
) -> Survey:
    """Return the joined survey of the parts. It takes one pass, or two if some rows repeat much.

    `least_sample` is the least size of the sample, however wide the table is.
    """
    so_far: list[Survey] = []  # in a stream, the survey of earlier parts saves work on later ones

    def merge_and_remember(earlier: Survey, later: Survey) -> Survey:
        so_far[:] = [earlier.merge(later)]
        return so_far[0]

    merge = merge_and_remember if parts.is_sequential else Survey.merge
    survey_part = partial(_survey_part, reading, seed, least_sample, conform, so_far)
    survey = parts.fold(partial(survey_part, None), merge)
    check_not_empty(survey.n_rows, len(survey.head.names))
    survey = survey.joined()
    assert survey.sketch
    has_all_rows = survey.pieces[0].candidates.bar == np.inf
    if has_all_rows or (excess := survey.sketch.excess()) is None:
        return survey
    so_far.clear()
    return parts.fold(partial(survey_part, excess), merge).joined()


def sample_parts(
    parts: Parts, weight: Hashable = None, seed: int = 0, least_rows: int = 0
) -> tuple[Frame, Floats | None]:
    """Return a seeded sample of a table in parts, and its weights if `weight` names a column.

    The sample has `SAMPLE_ROWS` rows, or fewer of a wide table, but `least_rows` if there are so
    many. None has weight 0. The column of weights, and any that cannot be read, hold only gaps.
    """
    reading = Reading(mixed=True, weight=weight, skips_unreadable=True)
    return survey_parts(parts, reading, seed, least_rows).sample()


def read_survey(survey: Survey, reading: Reading, workers: Workers) -> TypedFrame:
    """Return the sample, under the schema of the whole table."""
    (sampled, raw), head = survey.drawn(), survey.head
    columns = tuple(map(_completed, sampled))
    weights = survey.weights.in_rows(raw) if reading.weight else None
    table = TableProfile(columns, reading, head.hints, survey.n_rows, weights, len(raw))
    return read_table(table, head, workers, survey.weights.doubt(reading.weight))


def _completed(column: ColumnProfile) -> ColumnProfile:
    """Return the profile with added cells for the values that its sample lacks."""
    if not (totals := column.totals):
        return column
    if totals.counts is None and _keeps_all_levels(column):
        raise ValueError(
            Message(
                f"Column {column.name!r} has more than {MOST_LEVELS:,} levels, or numbers in "
                "some parts and text in others. Give it one type, group its levels, or ",
                Argument("ignore"),
                " it.",
            )
        )
    completed = column.with_cells(totals.complete(column.cells), column.notation)
    return completed._replace(totals=totals._replace(n_missing_in_sample=column.cells.n_missing))


def _survey_part(
    reading: Reading,
    seed: int,
    least_sample: int,
    conform: Conform,
    so_far: list[Survey],
    excess: Floats | None,
    _: int,
    frame: Frame,
    workers: Workers,
) -> Survey:
    """Return the survey of one part. The last three arguments come from `Parts.fold`.

    In a stream, `so_far` holds the survey of the earlier parts. It tells which rows can no longer
    enter the sample, and which columns have too many values to count. `excess` is that of the whole
    table's `Sketch` in a second pass, and None in the first.
    """
    weights = raw_weights(frame, reading.weight, workers)
    frame = conform(frame) if conform else frame
    head = frame.with_values([], 0)
    if not weights.any():
        return Survey(head)
    kept = None if weights.all() else np.flatnonzero(weights)
    weights = weights if kept is None else weights[kept]
    positions, instructions = range(len(frame.names)), reading.instructions(frame)
    columns = profile_columns(frame, positions, reading, instructions, workers, kept)
    n_read = len(columns) - sum(entry.is_ignored for entry in instructions.values())
    size = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // max(n_read, 1)), least_sample)

    earlier = so_far[0].pieces if so_far else ()
    hashes = hash_rows((c.cells for c in columns if not c.is_ignored), len(weights), seed)
    rows, candidates = np.arange(len(weights)), Candidates.of(hashes, weights, excess)
    bar = earlier[0].candidates.bar if earlier else np.inf
    if len(weights) > size or bar < np.inf:
        rows, candidates = candidates.least(size, bar)
    uncounted = {
        name
        for piece in earlier[:1] + earlier[-1:]
        for name, column in piece.columns.items()
        if column.totals and column.totals.counts is None
    }
    columns = with_totals(columns, reading, uncounted, workers)
    piece = Piece(candidates, {column.name: _take(column, rows) for column in columns})
    totals = WeightTotals.of(weights, reading.weight) if reading.weight else WeightTotals()
    return Survey(head, len(weights), size, (piece,), totals, Sketch.of(hashes))


def with_totals(
    columns: list[ColumnProfile], reading: Reading, uncounted: set[Hashable], workers: Workers
) -> list[ColumnProfile]:
    """Return the profiles of one part with their totals.

    The values of the columns that are named in `uncounted` are not counted.
    """
    as_levels = replace(reading, mixed=False)  # another part may show that numbers are codes
    countable = [
        cells
        for column in columns
        if isinstance(cells := column.cells, Numbers)
        and column.name not in uncounted
        and may_be_levels(column, as_levels)
        and not (cells.cells.dtype.kind == "f" and np.isinf(cells.cells).any())  # refused later
    ]
    factors = {factor.name: factor for factor in factorize(countable, workers)}

    def totals(column: ColumnProfile) -> Totals:
        factor = None if column.name in uncounted else factors.get(column.name, column.factor)
        most_levels = MOST_LEVELS if _keeps_all_levels(column) else _MOST_UNNAMED_LEVELS
        return Totals.of(column.cells, factor, most_levels)

    return [c if c.is_ignored else c._replace(totals=totals(c)) for c in columns]


def _keeps_all_levels(column: ColumnProfile) -> bool:
    """Say whether the user has named the column in `categorical`, so that no level is pooled."""
    given = column.given
    return given is not None and given.parameter == "categorical" and given.is_stated
