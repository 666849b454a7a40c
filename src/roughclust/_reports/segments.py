"""A table, or a sample of it, with its rows' clusters. Profiles, rules and reports read this."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats, Mask
from roughclust._columns.kinds import Reading
from roughclust._engine.model import Model
from roughclust._reading.beside import reading_beside, under_fitted_names
from roughclust._reading.encoding import find_groups, weights_under
from roughclust._reading.reader import read_frame
from roughclust._reading.survey import read_survey, survey_parts
from roughclust._reading.typed_frame import TypedFrame
from roughclust._scoring.measure import by_object
from roughclust._scoring.predict import open_for, weights_of
from roughclust._sources import Frame, Parts, Watched
from roughclust._sources.row_weights import RowWeights, frequencies, survey_weights
from roughclust._table.bags import AnyTable
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning


@dataclass(frozen=True)
class Segments:
    """A table's rows with their clusters, both as the model reads them and as a report does.

    A report never bins numbers, counts levels that the fit did not see, and may have columns that
    were not clustered on. It keeps only the rows that have a cluster and a weight above 0.

    Attributes:
        model: The fitted model.
        scored: All rows or objects, as the model reads them.
        scored_labels: The cluster of each of those, or −1.
        typed: The rows as the report reads them.
        table: `typed`, encoded.
        labels: The cluster of each row of `table`.
        weights: The weight of each row of `table`. Those of an object's records sum to 1.
        workers: The threads of the call.
        weight: The `sample_weight` of the call.
        smoothing: The fit's smoothing, if the classes are latent.
        head: Some rows, with the columns as the source has them.
        rows: The frame that `scored` was read from, and its `sample_weight`.
        parts: The parts of the whole table, if the rows above are only a sample of it.
        labeller: The model that gave the labels, if that is not `model`.
    """

    model: Model
    scored: AnyTable
    scored_labels: Codes
    typed: TypedFrame
    table: Table
    labels: Codes
    weights: Floats
    workers: Workers
    weight: Any
    smoothing: float
    head: Frame
    rows: tuple[Frame, Any]
    parts: Parts | None = None
    labeller: Model | None = None

    def by_answers_alone(self) -> "Segments":
        """Return the same rows, with labels that do not depend on any covariate."""
        labeller = self.model.without_covariates()
        labels = labeller.labels(self.scored, self.workers)
        _, kept = _weights_of_labelled(labels, self.scored.weights)
        return replace(self, labeller=labeller, scored_labels=labels, labels=labels[kept])

    def is_used(self, name: Hashable) -> bool:
        """Say whether the model clusters on this column."""
        return name in self.model.schema and bool(self.model.schema[name].kind.encoded_as)


def read_segments(
    model: Model,
    X: Any,
    sample_weight: Any,
    gaps: Any,
    smoothing: float,
    workers: Workers,
    takes_outside: bool = True,
) -> Segments:
    """Read a table once, and label its rows. Of a table in parts, only a sample is kept.

    `reading_beside` says how each column is read, and what `gaps` and `takes_outside` mean.
    """
    source, schema = open_for(model, X), model.schema
    sample_weight, head = weights_of(model, source, sample_weight), source.head
    if not head.is_void:
        schema.locate(head, model.name)
    weight_column = RowWeights.of(sample_weight).column
    position = None if weight_column is None else head.find(weight_column)
    head = under_fitted_names(schema, head)
    weight_name = None if position is None else head.names[position]
    reading = reading_beside(schema, head, weight_name, gaps, takes_outside)
    with warnings.catch_warnings(action="ignore", category=ReadingWarning):  # they become notes
        if source.is_in_memory:
            return _of_frame(model, head.with_cache(), sample_weight, reading, smoothing, workers)
        reading = replace(reading, weight=sample_weight)
        return _of_parts(model, head, Watched(source.parts(workers)), reading, smoothing, workers)


def _of_frame(
    model: Model,
    frame: Frame,
    sample_weight: Any,
    reading: Reading,
    smoothing: float,
    workers: Workers,
) -> Segments:
    """Return the segments of a table in memory. An object's records all get its label."""
    weights = weights_under(model.schema, frame, sample_weight, workers)
    scored = model.encode(frame, sample_weight, workers)
    labels = scored_labels = model.labels(scored, workers)
    if groups := find_groups(model.schema, frame, workers):
        labels, weights = labels[groups.owners], by_object(weights, groups)
    weights, kept = _weights_of_labelled(labels, weights)
    # The weights decide which levels are rare, as in a fit. The report's sums apply them later.
    with_meaning = survey_weights if (weights % 1).any() else frequencies
    typed = read_frame(frame, reading, kept if groups else with_meaning(weights), workers)
    typed = replace(typed, weights=None)
    table = typed.encode(workers)
    labelled = scored, scored_labels, typed, table, labels[kept], weights[kept]
    rows = frame, sample_weight
    return Segments(model, *labelled, workers, sample_weight, smoothing, frame, rows)


def _of_parts(
    model: Model, head: Frame, parts: Parts, reading: Reading, smoothing: float, workers: Workers
) -> Segments:
    """Return the segments of a sample of a table in parts, which one survey of the parts draws."""
    survey = survey_parts(parts, reading, 0, conform=partial(under_fitted_names, model.schema))
    typed = read_survey(survey, reading, workers)
    sample = survey.sample()
    scored = model.encode(*sample, workers)
    scored_labels = model.labels(scored, workers)
    weights, kept = _weights_of_labelled(scored_labels, typed.weights)
    rows = np.flatnonzero(kept)
    values = {position: cells.take(rows) for position, cells in typed.values.items()}
    typed = replace(typed, values=values, n_rows=len(rows), weights=None)
    table = typed.encode(workers)
    labelled = scored, scored_labels, typed, table, scored_labels[kept], weights[kept]
    return Segments(model, *labelled, workers, reading.weight, smoothing, head, sample, parts)


def _weights_of_labelled(labels: Codes, weights: Floats | None) -> tuple[Floats, Mask]:
    """Return each row's weight, which is 0 without a cluster, and the mask of those above 0."""
    weights = np.where(labels >= 0, 1.0 if weights is None else weights, 0.0)
    if not weights.any():
        raise ValueError("No row of the table has both a cluster and a weight above zero.")
    return weights, weights > 0
