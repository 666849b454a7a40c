"""One pass over a table in parts gives its schema, and a sample drawn across all of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.alike import Alike
from roughclust._columns.evidence import TableEvidence
from roughclust._columns.kinds import Reading
from roughclust._columns.reading import positions_to_read
from roughclust._columns.recognition import all_columns, recognise, remove_gap_codes
from roughclust._columns.schema import Schema
from roughclust._messages import Argument, Message
from roughclust._reading.census import MOST_LEVELS, Census, take_census
from roughclust._reading.typed_frame import TypedFrame, check_not_empty
from roughclust._reading.weights import WeightTotals, raw_weights
from roughclust._sources import Frame, Parts
from roughclust._sources.notation import Hints
from roughclust._sources.values import Values, concatenate
from roughclust._table.sampling import least_keys
from roughclust._text import read_columns
from roughclust._workers import Workers

Conform = Callable[[Frame], Frame] | None

SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10_000_000
_MOST_PIECES = 32


class Piece(NamedTuple):
    """Sampled rows, with their random keys."""

    keys: Floats
    columns: dict[Hashable, Values]
    weights: Floats


@dataclass(frozen=True)
class Survey:
    """Each row draws a random key, and the sample is the rows with the least, in their order."""

    names: Sequence[Hashable]
    is_named: bool
    library: str | None
    hints: Hints
    n_rows: int = 0  # of positive weight
    sample_size: int = 0
    census: dict[Hashable, Census] = field(default_factory=dict)
    pieces: tuple[Piece, ...] = ()
    weights: WeightTotals = field(default_factory=WeightTotals)

    def sample(self) -> Piece:
        keys = np.concatenate([piece.keys for piece in self.pieces])
        rows = least_keys(keys, self.sample_size)
        columns = {
            name: concatenate([piece.columns[name] for piece in self.pieces]).take(rows)
            for name in self.census
        }
        return Piece(keys[rows], columns, np.concatenate([p.weights for p in self.pieces])[rows])

    def merge(self, later: "Survey") -> "Survey":
        if not (self.n_rows and later.n_rows):
            return later if later.n_rows else self
        if odd := set(self.names) ^ set(later.names):
            raise ValueError(
                f"Column {min(odd, key=str)!r} is in some parts of the table and not in others. "
                "Give every part the same columns."
            )
        merged = replace(
            self,
            n_rows=self.n_rows + later.n_rows,
            census={name: old.merge(later.census[name]) for name, old in self.census.items()},
            pieces=self.pieces + later.pieces,
            weights=self.weights.merge(later.weights),
        )
        n_held = sum(len(piece.keys) for piece in merged.pieces)
        if n_held < 2 * self.sample_size and len(merged.pieces) < _MOST_PIECES:
            return merged
        return replace(merged, pieces=(merged.sample(),))


def _survey_part(
    reading: Reading,
    seed: int,
    least_sample: int,
    conform: Conform,
    so_far: list[Survey],
    number: int,
    frame: Frame,
    workers: Workers,
) -> Survey:
    """`so_far` may hold the survey of earlier parts, which tells what is no longer needed."""
    weights = raw_weights(frame, reading.weight, workers)
    frame = conform(frame) if conform else frame
    survey = Survey(frame.names, frame.is_named, frame.library, frame.hints)
    if not weights.any():
        return survey
    given = reading.given_roles(frame.names)
    positions = positions_to_read(len(frame.names), given)
    columns = frame.read(positions, workers)
    if not weights.all():
        kept = np.flatnonzero(weights)
        columns, weights = [column.take(kept) for column in columns], weights[kept]
    size = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // max(len(columns), 1)), least_sample)
    keys = np.random.default_rng([seed, number]).random(len(weights))
    rows = least_keys(keys, size)
    earlier = so_far[0] if so_far else survey
    if earlier.pieces and len(earlier.pieces[0].keys) >= size:
        rows = rows[keys[rows] < earlier.pieces[0].keys.max()]
    roles = [given.get(position) for position in positions]
    census = take_census(columns, roles, reading, earlier.census, workers)
    piece = Piece(keys[rows], {column.name: column.take(rows) for column in columns}, weights[rows])
    totals = WeightTotals.of(weights) if reading.weight else survey.weights
    return replace(
        survey,
        n_rows=len(weights),
        sample_size=size,
        census=census,
        pieces=(piece,),
        weights=totals,
    )


def survey_parts(
    parts: Parts, reading: Reading, seed: int, least_sample: int, conform: Conform
) -> Survey:
    so_far: list[Survey] = []

    def merge_and_remember(earlier: Survey, later: Survey) -> Survey:
        so_far[:] = [earlier.merge(later)]
        return so_far[0]

    merge = merge_and_remember if parts.is_sequential else Survey.merge
    survey = parts.fold(partial(_survey_part, reading, seed, least_sample, conform, so_far), merge)
    check_not_empty(survey.n_rows, len(survey.names))
    return survey


def read_survey(survey: Survey, reading: Reading, workers: Workers) -> TypedFrame:
    """The sample, under the whole table's schema."""
    (_, sample, weights), names, hints = survey.sample(), survey.names, survey.hints
    given, n_sampled = reading.given_roles(names), len(weights)
    census = {p: survey.census[names[p]] for p in positions_to_read(len(names), given)}
    values = {p: census[p].complete(sample[names[p]]) for p in census}
    notations = read_columns(
        values, reading.requests(names, given, hints), hints, None, keeps_unique=True
    )
    factors = remove_gap_codes(values, notations, given, reading, workers, Alike())
    weights, gap_levels = survey.weights.in_rows(weights), reading.gap_levels(names)
    # The cells that only the census found count next to nothing.
    n_extra = max(map(len, values.values()), default=n_sampled) - n_sampled
    padded = np.append(weights, np.full(n_extra, weights.min())) if reading.weight else None
    table = TableEvidence(reading, padded, survey.n_rows, False)
    columns = recognise(values, factors, given, gap_levels, table, workers, Alike())

    for p, column in columns.items():
        if (
            census[p].levels is None
            and p in given
            and given[p].parameter == "categorical"
            and given[p].is_stated
        ):
            raise ValueError(
                Message(
                    f"Column {column.name!r} has more than {MOST_LEVELS:,} levels, or numbers in "
                    "some parts and text in others. Give it one type, group its levels, or ",
                    Argument("ignore"),
                    " it.",
                )
            )
        values[p] = values[p].head(n_sampled)
        # The census knows nulls exactly. Gaps that are spelled out, and weights, are sampled.
        share = (
            census[p].n_missing / survey.n_rows
            + (values[p].n_missing - sample[column.name].n_missing) / n_sampled
        )
        if reading.weight and values[p].n_missing:
            share = float(np.average(values[p].is_gap(), weights=weights))
        columns[p] = column._replace(missing_share=min(share or column.missing_share, 1.0))
    every = all_columns(names, columns, values, notations, given, reading)
    schema = Schema(every, survey.is_named, survey.library)
    return TypedFrame(
        schema, values, n_sampled, weights if reading.weight else None, reading, zone=hints.zone
    )
