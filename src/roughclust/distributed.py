"""Scoring in Spark under a name of your choice. Every model's `fit` takes a Spark DataFrame."""

from typing import Any

from roughclust._models.base import model_of
from roughclust._scoring.predict import LABELS, by_part
from roughclust._sources import SparkFrame, open_input
from roughclust._workers import Workers

__all__ = ["predict_spark"]


def predict_spark(model: Any, frame: Any, column: str = "cluster") -> Any:
    """The Spark DataFrame, lazily, with each row's cluster in one more column.

    Rows go through `mapInArrow`, on one thread a task. Executors need roughclust and pyarrow.
    Times without a zone stand in the session's, `spark.sql.session.timeZone`.
    """
    label = by_part(model_of(model), LABELS)
    if not isinstance(source := open_input(frame), SparkFrame):
        raise TypeError(f"predict_spark needs a Spark DataFrame, not {type(frame).__name__}.")
    return source.map_rows(label, None, [column], Workers())
