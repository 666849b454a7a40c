"""`check`, for models of rows and of objects."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._checks import check_number, check_sample_weight
from roughclust._engine.statistics import Statistics
from roughclust._lifecycle.drift import Batch, Reference, check_batch
from roughclust._lifecycle.findings import CheckReport, Finding
from roughclust._lifecycle.training_size import count_training_rows
from roughclust._table.encode import locate_columns
from roughclust._table.frames import Frame, open_frame
from roughclust._table.partitions import is_batched, is_dask
from roughclust._workers import Workers

TOLERANCE = 0.1

Examine = Callable[[Frame, Floats, Workers], Iterable[Finding]]


def check_rows(estimator: Any, X: Any, sample_weight: Any, tolerance: float) -> CheckReport:
    model = estimator._fitted
    statistics: Statistics = model.statistics
    statistics *= count_training_rows(estimator) / statistics.sizes.sum()
    reference = Reference(model.schema, statistics.pooled(), statistics.sizes[model.order])

    def examine(frame: Frame, weights: Floats, workers: Workers) -> Iterable[Finding]:
        if weights.any():  # Kish's effective number of rows
            weights = weights / weights.max()
            weights *= weights.sum() / np.square(weights).sum()
        batch = Batch(
            frame,
            weights,
            weights,
            lambda table: count_labels(model.labels(table, workers), weights, len(model.order)),
        )
        return check_batch(reference, batch, tolerance, workers)

    return make_report(estimator, X, sample_weight, tolerance, examine)


def make_report(
    estimator: Any, X: Any, sample_weight: Any, tolerance: float, examine: Examine
) -> CheckReport:
    """Faults of the table are findings. Only wrong arguments raise."""
    check_number("tolerance", tolerance, 0, 1)
    schema = estimator.schema_
    if is_dask(X) or is_batched(X):
        raise TypeError("check needs a table in memory. Give it a random sample of the rows.")
    try:
        frame = open_frame(X)
        if not frame.n_rows and not frame.names:
            return CheckReport(0, ())
        if not (schema.is_named and frame.is_named):
            locate_columns(schema, frame)
    except (ValueError, TypeError) as error:
        return CheckReport(0, (Finding("table", None, str(error)),))
    weights = check_sample_weight(sample_weight, frame.n_rows)
    with Workers(estimator.n_jobs) as workers:
        findings = examine(frame, np.ones(frame.n_rows) if weights is None else weights, workers)
        return CheckReport(frame.n_rows, tuple(findings))


def count_labels(labels: Codes, weights: Floats | None, n_clusters: int) -> Floats:
    return np.bincount(labels + 1, weights, n_clusters + 1)[1:].astype(np.float64)
