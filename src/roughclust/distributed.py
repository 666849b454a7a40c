"""Labelling a Spark DataFrame. To fit on one, pass it to any model's `fit`."""

from typing import Any

from roughclust._models.base import model_of
from roughclust._scoring.predict import LABELS, by_part
from roughclust._sources import SparkFrame, open_input
from roughclust._workers import Workers

__all__ = ["predict_spark"]


def predict_spark(model: Any, frame: Any, column: str = "cluster") -> Any:
    """Return a lazy Spark DataFrame that has each row's cluster in a new `column`.

    Rows go through `mapInArrow`, on one thread for each task. Executors need roughclust and
    pyarrow. Times without a zone are read in the session's zone, `spark.sql.session.timeZone`.
    """
    label = by_part(model_of(model), LABELS)
    if not isinstance(source := open_input(frame), SparkFrame):
        raise TypeError(f"predict_spark needs a Spark DataFrame, not {type(frame).__name__}.")
    return source.map_rows(label, None, [column], Workers())
