"""Measuring each cluster's numbers in the user's units, which `describe` and `check` need.

A model's centres hold only scaled or binned numbers, so a fit keeps these `Measures` beside them.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Mask
from roughclust._engine.model import Measures, Model
from roughclust._reading.encoding import encode_keeping_values
from roughclust._reading.typed_frame import TypedFrame
from roughclust._reading.weights import WeightTotals, raw_weights
from roughclust._scoring.ranges import Ranges, merge_ranges, ranges_of, rounded_outwards
from roughclust._sources import Frame, Input, Parts
from roughclust._sources.groups import Groups
from roughclust._sources.values import Numbers, Values
from roughclust._table.measures import Summary, summarise
from roughclust._workers import Workers

Summaries = dict[int, Summary]  # by column position


class _PartMeasures(NamedTuple):
    """The measures of some parts of a table, under the rows' weights as the user gave them."""

    summaries: Summaries
    totals: WeightTotals
    heaviest: float  # the largest weight of a row
    ranges: Ranges

    def merge(self, other: "_PartMeasures") -> "_PartMeasures":
        summaries = self.summaries or other.summaries  # a part without rows has none
        if self.summaries and other.summaries:
            summaries = {p: s.merge(other.summaries[p]) for p, s in self.summaries.items()}
        return _PartMeasures(
            summaries,
            self.totals.merge(other.totals),
            max(self.heaviest, other.heaviest),
            merge_ranges(self.ranges, other.ranges),
        )


def measure_training_table(
    model: Model, typed: TypedFrame, labels: Codes, workers: Workers
) -> Measures:
    """Measure a training table in memory, or a sample, given the labels of its rows or objects."""
    weights = typed.weights
    summaries = _summarise(model, typed.values, labels, weights, typed.groups, workers)
    are_counts = weights is None or typed.groups or WeightTotals.of(weights).are_counts
    heaviest = 1.0 if are_counts or weights is None else float(weights.max())
    ranges = rounded_outwards(ranges_of(typed.values, summaries, None))
    return Measures(_scaled(summaries, typed.weight_unit), heaviest, ranges=ranges)


def with_measures(model: Model, source: Input, sample_weight: Any, workers: Workers) -> Model:
    """Return the model with the measures of these rows, which it labels itself."""
    # Imported here, since it brings in all the reading rules, which scoring does not need.
    from roughclust._reading.survey import sample_parts

    parts = None if source.is_in_memory else source.parts(workers)
    frame, weights = sample_parts(parts, sample_weight) if parts else (source.frame, sample_weight)
    summaries, totals, heaviest, ranges = _measure_part(model, weights, 0, frame, workers)
    heaviest = 1.0 if totals.are_counts else heaviest / totals.unit
    summaries, ranges = _scaled(summaries, 1 / totals.unit), rounded_outwards(ranges)
    model = replace(model, measures=Measures(summaries, heaviest, ranges=ranges))
    return with_measures_of_all_parts(model, parts, sample_weight, frame.n_rows) if parts else model


def with_measures_of_all_parts(
    model: Model, parts: Parts, sample_weight: Any, n_sampled: int
) -> Model:
    """Return the model with the means, spreads and ranges of all rows, from one more pass.

    Medians do not add up over parts, so they remain those of the sample of `n_sampled` rows.
    """
    if not model.measures.summaries:
        return model
    measure = partial(_measure_part, model, sample_weight)
    summaries, totals, _, ranges = parts.fold(measure, _PartMeasures.merge)
    exact = {
        position: summary._replace(medians=model.measures.summaries[position].medians)
        for position, summary in _scaled(summaries, 1 / totals.unit).items()
    }
    for position, summary in exact.items():  # a cluster may have no number in the sample
        is_unsampled = model.measures.summaries[position].seen == 0
        summary.medians[is_unsampled] = summary.means[is_unsampled]
    sample_size = n_sampled if totals.n_rows > n_sampled else None
    heaviest, ranges = model.measures.heaviest, rounded_outwards(ranges)
    return replace(model, measures=Measures(exact, heaviest, sample_size, ranges=ranges))


def by_object(weights: Floats | None, groups: Groups, is_known: Mask | bool = True) -> Floats:
    """Return a weight for each record, such that each object's known records sum to 1."""
    shares = is_known * (np.ones(len(groups.owners)) if weights is None else weights)
    totals = np.bincount(groups.owners, shares)[groups.owners]
    return np.divide(shares, totals, out=np.zeros(len(shares)), where=totals > 0)


def _summarise(
    model: Model,
    values: Mapping[int, Values],
    labels: Codes,
    weights: Floats | None,
    groups: Groups | None,
    workers: Workers,
) -> Summaries:
    """Return each measured column's summary by cluster. An object counts once in it."""
    columns = (model.schema.column_at(position) for position in values)
    measured = [column for column in columns if column.kind.is_measured]
    labels = labels[groups.owners] if groups else labels

    def of_column(column: Any) -> Summary:
        cells: Numbers = column.kind.measurements(values[column.position])
        shares = by_object(weights, groups, ~cells.is_gap()) if groups else weights
        return summarise(cells, labels, shares, model.n_clusters)

    summaries = workers.map(of_column, measured, len(labels) * len(measured))
    return {column.position: summary for column, summary in zip(measured, summaries, strict=True)}


def _measure_part(
    model: Model, sample_weight: Any, _: int, frame: Frame, workers: Workers
) -> _PartMeasures:
    """Label one part's rows, and measure those that have any weight."""
    if not frame.n_rows:
        return _PartMeasures({}, WeightTotals(), 0.0, {})
    table, values = encode_keeping_values(model.schema, frame, None, workers)
    weights = raw_weights(frame, sample_weight, workers)
    labels = np.where(weights > 0, model.labels(table, workers), -1)
    summaries = _summarise(
        model, values, labels, None if sample_weight is None else weights, None, workers
    )
    ranges = ranges_of(values, summaries, weights)
    totals = WeightTotals.of(weights, sample_weight)
    return _PartMeasures(summaries, totals, float(weights.max()), ranges)


def _scaled(summaries: Summaries, unit: float) -> Summaries:
    """Return the summaries with their weights of rows multiplied by `unit`."""
    return {position: s._replace(seen=s.seen * unit) for position, s in summaries.items()}
