"""How many rows or objects a model was fitted on, which its weighted sizes do not tell."""

from typing import Any

import numpy as np


def remember_training_rows(estimator: Any, count: float) -> None:
    """For a model without `labels_`. The count holds until the estimator is fitted again."""
    estimator._training_rows = estimator.schema_, count


def count_training_rows(estimator: Any) -> int:
    schema, count = getattr(estimator, "_training_rows", (None, 0))
    if schema is estimator.schema_:
        return int(count)
    if hasattr(estimator, "labels_"):
        return max(int(np.count_nonzero(estimator.labels_ >= 0)), 1)
    return round(estimator._fitted.statistics.sizes.sum())  # batches have no weights
