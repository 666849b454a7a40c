"""Scoring in Spark. Streamed batches and Dask need nothing from here: pass them to `fit`."""

from typing import Any

from roughclust._engine.model import Model
from roughclust._models.base import model_of
from roughclust._table.inputs.spark_frames import with_labels
from roughclust._uses.scoring import by_part

__all__ = ["predict_spark"]


def predict_spark(model: Any, frame: Any, column: str = "cluster") -> Any:
    """The Spark DataFrame, lazily, with each row's cluster in one more column.

    Rows go through `mapInArrow`, on one thread a task. Executors need roughclust and pyarrow.
    """
    return with_labels(frame, column, by_part(model_of(model), Model.labels))
