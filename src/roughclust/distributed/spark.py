"""Adds clusters to a Spark DataFrame."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from roughclust._engine.model import Model
from roughclust._engine.scorers import Scorer
from roughclust._table.encode import locate_columns
from roughclust._table.frames import frame_of_columns
from roughclust.cluster.scoring import Scoring


def predict_spark(model: Scoring, frame: Any, column: str = "cluster") -> Any:
    """The Spark DataFrame, lazily, with each row's cluster in one more column.

    Rows go through `mapInArrow`, on one thread a task. Executors need roughclust and pyarrow.
    """
    try:
        from pyspark.sql.types import IntegerType, StructField, StructType
    except ImportError:
        raise ImportError("predict_spark needs pyspark: pip install 'roughclust[spark]'") from None
    if column.lower() in map(str.lower, frame.columns):
        raise ValueError(f"The frame already has a column {column!r}. Pass another as column=.")
    scorer = replace(model._scorer(Model.labels), n_jobs=1)
    names = frame_of_columns(dict.fromkeys(frame.columns, np.zeros(0)), 0, is_named=True)
    locate_columns(model.schema_, names, scorer.owner)  # fail here, and not in every task
    schema = StructType([*frame.schema.fields, StructField(column, IntegerType(), nullable=False)])
    return frame.mapInArrow(partial(_label_batches, scorer, column), schema)


def _label_batches(scorer: Scorer, column: str, batches: Iterator[Any]) -> Iterator[Any]:
    import pyarrow as pa

    field = pa.field(column, pa.int32(), nullable=False)
    for batch in batches:
        yield batch.append_column(field, pa.array(scorer.of_frame(batch)))
