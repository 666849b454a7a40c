"""Applies a fitted model to each row, wherever the rows are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Array
from roughclust._engine.model import Model
from roughclust._table.encode import encode_frame, locate_columns, warn_of_unmatched
from roughclust._table.frames import open_frame
from roughclust._table.partitions import is_batched, is_dask, read_batches
from roughclust._table.table import Table
from roughclust._workers import Workers

Measure = Callable[[Model, Table, Workers], Array]


@dataclass(frozen=True)
class Scorer:
    """One measure of a row, such as `Model.labels`. Small enough to send to any worker."""

    model: Model
    measure: Measure
    owner: str  # the estimator's name, for errors
    n_jobs: int | None = 1

    def __call__(self, X: Any) -> Any:
        """An array with an entry for each row; for a Dask DataFrame, a lazy series or frame."""
        if is_dask(X):
            scorer = Scorer(self.model, self.measure, self.owner)
            locate_columns(self.model.schema, open_frame(X._meta), self.owner)
            return X.map_partitions(scorer._as_pandas, meta=scorer._as_pandas(X._meta))
        if is_batched(X):
            return np.concatenate([self.of_frame([]), *self.of_batches(X)])
        return self.of_frame(X)

    def of_frame(self, X: Any) -> Array:
        with Workers(self.n_jobs) as workers:
            table, unseen = encode_frame(self.model.schema, X, workers, self.owner)
            warn_of_unmatched(unseen)
            return self.measure(self.model, table, workers)

    def of_batches(self, source: Any) -> Iterator[Array]:
        return map(self.of_frame, read_batches(source, self.model.schema.used_names))

    def _as_pandas(self, frame: Any) -> Any:
        import pandas as pd

        result = self.of_frame(frame)
        if result.ndim > 1:
            return pd.DataFrame(result, frame.index)
        return pd.Series(result, frame.index, name="cluster" if result.dtype.kind == "i" else None)
