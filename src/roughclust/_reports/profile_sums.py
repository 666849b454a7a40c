"""The sums by label from which a profile is computed. Those of a table's parts add up."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._columns.schema import Schema
from roughclust._engine.memberships import Posterior
from roughclust._engine.model import Model
from roughclust._engine.passes import TablePasses
from roughclust._engine.statistics import Statistics
from roughclust._reading.beside import under_fitted_names
from roughclust._reading.encoding import encode_keeping_values, encode_records
from roughclust._reading.weights import WeightTotals, raw_weights
from roughclust._reports.segments import Segments
from roughclust._scoring.predict import posteriors_in_chunks
from roughclust._sources import Frame
from roughclust._sources.values import Numbers, Values
from roughclust._table.bags import AnyTable
from roughclust._table.measures import Summary, summarise
from roughclust._table.table import Table
from roughclust._workers import Workers


class NumberSums(NamedTuple):
    """A column's summary under the rows' weights, its summary under their draws, and its range."""

    plain: Summary
    by_draws: Summary
    least: float
    most: float

    def merge(self, other: "NumberSums") -> "NumberSums":
        ends = min(self.least, other.least), max(self.most, other.most)
        return NumberSums(self.plain.merge(other.plain), self.by_draws.merge(other.by_draws), *ends)


class Sums(NamedTuple):
    """All sums by label of some rows.

    Attributes:
        counts: The statistics under the rows' weights.
        draws: The same under their draws, by which variances weigh a row. A row's draws are its
            weight if that is a count, and else the weight's square.
        numbers: The sums of each column that has numbers, by its index in `Schema.used`.
        posteriors: The weighted sums of the posteriors, as [label, class]. It is empty unless the
            classes are latent.
        n_blank: The number of rows or objects that have no label.
        weights: The totals of the rows' weights.
    """

    counts: Statistics
    draws: Statistics
    numbers: dict[int, NumberSums]
    posteriors: Floats
    n_blank: int
    weights: WeightTotals

    def merge(self, other: "Sums") -> "Sums":
        return Sums(
            self.counts + other.counts,
            self.draws + other.draws,
            {i: sums.merge(other.numbers[i]) for i, sums in self.numbers.items()},
            self.posteriors + other.posteriors,
            self.n_blank + other.n_blank,
            self.weights.merge(other.weights),
        )


def sums_of(segments: Segments) -> Sums:
    """Return the sums of the whole table. If that is in parts, the medians are the sample's."""
    model, schema, workers = segments.model, segments.typed.schema, segments.workers
    table = segments.table.with_weights(segments.weights)
    totals = WeightTotals.of(segments.weights, segments.weight)
    are_counts = model.schema.group is not None or totals.are_counts
    cells = schema, segments.typed.values, table, segments.labels
    in_memory = _sums(
        model, segments.scored, segments.scored_labels, *cells, totals, are_counts, workers
    )
    if not segments.parts:
        return in_memory
    measure = partial(_sum_part, model, segments.labeller or model, schema, segments.weight)
    whole = segments.parts.fold(measure, Sums.merge)
    # The parts were summed under the weights as given. Turn those into units of one row.
    unit, are_counts, numbers = whole.weights.unit, whole.weights.are_counts, {}
    for i, (plain, by_draws, *ends) in whole.numbers.items():
        sampled = in_memory.numbers[i].plain
        medians = np.where(sampled.seen > 0, sampled.medians, plain.means)
        plain = plain._replace(seen=plain.seen / unit, medians=medians)
        by_draws = plain if are_counts else by_draws._replace(seen=by_draws.seen / unit**2)
        numbers[i] = NumberSums(plain, by_draws, *ends)
    draws = whole.counts if are_counts else whole.draws * unit**-2
    return whole._replace(counts=whole.counts * (1 / unit), draws=draws, numbers=numbers)


def as_numbers(
    schema: Schema, values: Mapping[int, Values], table: Table, index: int
) -> Numbers | None:
    """Return the numbers of the encoded column at this index, or None if it has only levels."""
    column = schema.used[index]
    if column.kind.is_measured:
        return column.kind.measurements(values[column.position])
    if (numbers := column.kind.numbers) is None:
        return None
    return Numbers(column.name, np.append(numbers, np.nan)[table.column(index)])


def _sum_part(
    model: Model,
    labeller: Model,
    schema: Schema,
    weight: Any,
    _: int,
    frame: Frame,
    workers: Workers,
) -> Sums:
    """Return the sums of one part of a table, under the labels that `labeller` gives."""
    weights = raw_weights(frame, weight, workers)
    frame = under_fitted_names(model.schema, frame)
    scored = encode_records(model.schema, frame, workers).table.with_weights(weights)
    scored_labels = labeller.labels(scored, workers)
    table, values = encode_keeping_values(schema, frame, weights, workers)
    labels = np.where(weights > 0, scored_labels, -1)
    cells, totals = (schema, values, table, labels), WeightTotals.of(weights, weight)
    return _sums(model, scored, scored_labels, *cells, totals, weight is None, workers)


def _sums(
    model: Model,
    scored: AnyTable,
    scored_labels: Codes,
    schema: Schema,
    values: Mapping[int, Values],
    table: Table,
    labels: Codes,
    totals: WeightTotals,
    are_counts: bool,
    workers: Workers,
) -> Sums:
    """Return the sums of some rows, which come in two encodings, as in `Segments`.

    `scored` and `scored_labels` are the rows or objects as the model reads them. `schema`,
    `values`, `table` and `labels` are the rows as the report reads them.
    """
    assert table.weights is not None
    k, weightings = (
        model.n_clusters,
        [table.weights] + [np.square(table.weights)] * (not are_counts),
    )
    counts = [
        TablePasses(table.with_weights(row_weights), workers).count(labels, k)
        for row_weights in weightings
    ]
    numbers = {}
    for i in range(table.width):
        if (cells := as_numbers(schema, values, table, i)) is not None:
            summaries = [summarise(cells, labels, row_weights, k) for row_weights in weightings]
            numbers[i] = NumberSums(summaries[0], summaries[-1], *cells.range()[:2])
    is_latent = isinstance(model.rule.membership, Posterior)
    by_label = np.zeros((k + 1, k * is_latent))
    for rows, posteriors in posteriors_in_chunks(model, scored, workers) if is_latent else ():
        weights = 1.0 if scored.weights is None else scored.weights[rows, None]
        np.add.at(by_label, scored_labels[rows], posteriors * weights)
    n_blank = int(np.count_nonzero(scored_labels < 0))
    return Sums(counts[0], counts[-1], numbers, by_label[:k], n_blank, totals)
