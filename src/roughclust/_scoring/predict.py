"""Applying a model to new rows, whether they are in memory, in batches or on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from roughclust._arrays import Array, Codes, Floats, Indices
from roughclust._engine.model import Model
from roughclust._engine.part_passes import PartPasses
from roughclust._engine.passes import Passes, passes_over
from roughclust._reading.weights import weight_column
from roughclust._sources import Frame, Input, open_batches, open_input
from roughclust._sources.base import RowFunction
from roughclust._table.bags import AnyTable
from roughclust._workers import Workers, spans

Errors = Literal["raise", "label"]  # what becomes of a row with a cell that cannot be read
NO_PROBABILITIES = "has no probabilities. LatentClass and the fuzzy models do."
_CHUNK_MEMBERSHIPS = 2**20


class Measure(NamedTuple):
    """A quantity that a model computes for each row, and its columns' names in Dask and Spark."""

    compute: Callable[[Model, AnyTable, Workers], Array]
    column: str  # a template, which may name the `model` and the `cluster`
    is_by_cluster: bool = False


LABELS = Measure(Model.labels, "cluster")
DISTANCES = Measure(Model.distances, "{model}{cluster}", is_by_cluster=True)
MEMBERSHIPS = Measure(Model.memberships, "cluster_{cluster}_probability", is_by_cluster=True)
LOG_LIKELIHOODS = Measure(Model.log_likelihoods, "log_likelihood")


def measure_rows(
    model: Model, measure: Measure, X: Any, sample_weight: Any, workers: Workers
) -> Any:
    """Return the measure of each row of any source, as `map_rows` does."""
    clusters = range(model.n_clusters if measure.is_by_cluster else 1)
    names = [measure.column.format(model=model.name.lower(), cluster=c) for c in clusters]
    return map_rows(model, partial(_measure, model, measure, sample_weight), X, names, workers)


def map_rows(
    model: Model, function: RowFunction, X: Any, names: list[str], workers: Workers
) -> Any:
    """Apply the function to the rows of any source.

    The result is an array, or for Dask and Spark lazy columns that have these `names`.
    """
    source = open_for(model, X)
    if source.is_in_memory:
        return function(source.frame, workers)
    return source.map_rows(function, model.schema.used_names, names, workers)


def open_for(model: Model, X: Any) -> Input:
    """Open the rows to score. An object's records may lie in any part, so those are all loaded."""
    source = open_input(X)
    return source if model.schema.group is None else open_input(source.frame)


def weights_of(model: Model, source: Input, sample_weight: Any) -> Any:
    """Return the given weights, or else the fit's column of them if the table has it."""
    if sample_weight is None and (fitted := model.schema.weights_for(None, None)) is not None:
        return model.schema.weights_for(source.head, None) if model.schema.group is None else fitted
    sample_weight = model.schema.weights_for(None, sample_weight)
    return sample_weight if source.is_in_memory else weight_column(sample_weight)


def measure_batches(
    model: Model, measure: Measure, batches: Any, n_jobs: int | None
) -> Iterator[Array]:
    """Return an iterator over the measure of each batch. No thread outlives its batch."""
    function = by_part(model, measure)

    def run(frame: Frame) -> Array:
        with Workers(n_jobs) as workers:
            return function(frame, workers)

    return map(run, open_batches(batches).frames(model.schema.used_names))


def by_part(model: Model, measure: Measure) -> RowFunction:
    """Return a function that measures any part of a table, and can be sent to any worker."""
    if model.schema.group is not None:
        raise TypeError(f"{model.name} needs all of an object's records, in one table in memory.")
    return partial(_measure, model, measure, None)


def open_passes(
    model: Model, X: Any, sample_weight: Any, workers: Workers
) -> tuple[Passes, AnyTable | None]:
    """Return passes over the usable rows, and the table of all rows if they are in memory."""
    if sample_weight is not None:
        sample_weight = model.schema.weights_for(None, sample_weight)
    if not (source := open_for(model, X)).is_in_memory:
        return PartPasses(source.parts(workers), model.schema, sample_weight), None
    table = model.encode(source.frame, sample_weight, workers)
    return passes_over(model.schema.usable(table), workers), table


def _measure(
    model: Model, measure: Measure, sample_weight: Any, frame: Frame, workers: Workers
) -> Array:
    # Weights change only an object's score, in which they are its records' quantities.
    quantities = sample_weight if model.schema.group is not None else None
    return measure.compute(model, model.encode(frame, quantities, workers), workers)


def label_probabilities(model: Model, table: AnyTable, labels: Codes, workers: Workers) -> Floats:
    """Return each row's membership of its own cluster, or NaN if it has none."""
    probabilities = np.empty(table.n_rows)
    for rows, memberships in posteriors_in_chunks(model, table, workers):
        span = slice(rows[0], rows[-1] + 1)
        flat_positions = (rows - rows[0]) * model.n_clusters + labels[span]
        memberships.take(flat_positions, out=probabilities[span], mode="clip")
    probabilities[labels < 0] = np.nan
    return probabilities


def posteriors_in_chunks(
    model: Model, table: AnyTable, workers: Workers
) -> Iterator[tuple[Indices, Floats]]:
    """Yield some rows at a time with their memberships, so that no array holds them all."""
    for start, stop in spans(table.n_rows, max(_CHUNK_MEMBERSHIPS // model.n_clusters, 1)):
        rows = np.arange(start, stop)
        yield rows, model.memberships(table.take(rows), workers)
