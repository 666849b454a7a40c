"""A model's measures of new rows, wherever they are."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._engine.model import Model
from roughclust._engine.passes import PartPasses, Passes, passes_over
from roughclust._table.bags import AnyTable
from roughclust._table.inputs import Frame, open_batches, open_input
from roughclust._table.inputs.base import RowFunction
from roughclust._workers import Workers, spans

_CHUNK_MEMBERSHIPS = 2**20

Measure = Callable[[Model, AnyTable, Workers], Array]  # such as `Model.labels`


def measure_rows(
    model: Model, measure: Measure, X: Any, sample_weight: Any, workers: Workers
) -> Any:
    return map_rows(model, partial(_measure, model, measure, sample_weight), X, workers)


def map_rows(model: Model, function: RowFunction, X: Any, workers: Workers) -> Any:
    """An array with an entry for each row; for a Dask DataFrame, a lazy series or frame."""
    source = open_input(X)
    if source.is_in_memory or model.schema.group is not None:
        return function(source.frame, workers)
    return source.map_rows(function, model.schema.used_names, workers)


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
    source = open_input(X)
    if not (source.is_in_memory or model.schema.group is not None):
        return PartPasses(source.parts(workers), model.schema, sample_weight), None
    if model.schema.group is not None:
        sample_weight = model.quantities(source.frame, sample_weight)
    table = model.encode(source.frame, sample_weight, workers)
    return passes_over(model.schema.usable(table), workers), table


def _measure(
    model: Model, measure: Measure, sample_weight: Any, frame: Frame, workers: Workers
) -> Array:
    return measure(
        model, model.encode(frame, model.quantities(frame, sample_weight), workers), workers
    )


def posteriors_in_chunks(
    model: Model, table: AnyTable, workers: Workers
) -> Iterator[tuple[Indices, Floats]]:
    """Rows and their memberships, so that no array has all rows and all clusters."""
    for start, stop in spans(table.n_rows, max(_CHUNK_MEMBERSHIPS // model.n_clusters, 1)):
        rows = np.arange(start, stop)
        yield rows, model.memberships(table.take(rows), workers)
