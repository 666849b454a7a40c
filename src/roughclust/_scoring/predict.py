"""A model's measures of new rows, wherever they are."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._engine.model import Model
from roughclust._engine.passes import PartPasses, Passes, passes_over
from roughclust._reading.weights import weight_column
from roughclust._sources import Frame, Input, open_batches, open_input
from roughclust._sources.base import RowFunction
from roughclust._table.bags import AnyTable
from roughclust._workers import Workers, spans

_CHUNK_MEMBERSHIPS = 2**20
_COLUMN_NAMES = {
    "labels": "cluster",
    "distances": "{model}{cluster}",
    "memberships": "cluster_{cluster}_probability",
    "log_likelihoods": "log_likelihood",
}

Measure = Callable[[Model, AnyTable, Workers], Array]  # such as `Model.labels`


def measure_rows(
    model: Model, measure: Measure, X: Any, sample_weight: Any, workers: Workers
) -> Any:
    name = _COLUMN_NAMES[measure.__name__]
    count = model.n_clusters if "{cluster}" in name else 1
    names = [name.format(model=model.name.lower(), cluster=c) for c in range(count)]
    return map_rows(model, partial(_measure, model, measure, sample_weight), X, names, workers)


def map_rows(
    model: Model, function: RowFunction, X: Any, names: list[str], workers: Workers
) -> Any:
    """An array with an entry for each row; for Dask and Spark, lazy columns of these names."""
    source = open_for(model, X)
    if source.is_in_memory:
        return function(source.frame, workers)
    return source.map_rows(function, model.schema.used_names, names, workers)


def open_for(model: Model, X: Any) -> Input:
    """An object's records may lie in any part, so those are all loaded."""
    source = open_input(X)
    return source if model.schema.group is None else open_input(source.frame)


def weights_of(model: Model, source: Input, sample_weight: Any) -> Any:
    """The given ones, or the fit's column if the table has it. Parts can have only a column."""
    if sample_weight is None and (fitted := model.schema.weights_for(None, None)) is not None:
        return model.schema.weights_for(source.head, None) if model.schema.group is None else fitted
    return sample_weight if source.is_in_memory else weight_column(sample_weight)


def measure_batches(
    model: Model, measure: Measure, batches: Any, n_jobs: int | None
) -> Iterator[Array]:
    function = by_part(model, measure)

    def run(frame: Frame) -> Array:
        with Workers(n_jobs) as workers:
            return function(frame, workers)

    return map(run, open_batches(batches).frames(model.schema.used_names))


def by_part(model: Model, measure: Measure) -> RowFunction:
    """The measure of any part of a table. It is small enough to send to any worker."""
    if model.schema.group is not None:
        raise TypeError(f"{model.name} needs all of an object's records, in one table in memory.")
    return partial(_measure, model, measure, None)


def open_passes(
    model: Model, X: Any, sample_weight: Any, workers: Workers
) -> tuple[Passes, AnyTable | None]:
    """Passes over the usable rows, and all the rows if they are in memory."""
    if not (source := open_for(model, X)).is_in_memory:
        return PartPasses(source.parts(workers), model.schema, sample_weight), None
    table = model.encode(source.frame, sample_weight, workers)
    return passes_over(model.schema.usable(table), workers), table


def _measure(
    model: Model, measure: Measure, sample_weight: Any, frame: Frame, workers: Workers
) -> Array:
    return measure(
        model,
        model.encode(frame, sample_weight if model.schema.group is not None else None, workers),
        workers,
    )


def posteriors_in_chunks(
    model: Model, table: AnyTable, workers: Workers
) -> Iterator[tuple[Indices, Floats]]:
    """Rows and their memberships, so that no array has all rows and all clusters."""
    for start, stop in spans(table.n_rows, max(_CHUNK_MEMBERSHIPS // model.n_clusters, 1)):
        rows = np.arange(start, stop)
        yield rows, model.memberships(table.take(rows), workers)
