"""Spark DataFrames, whose rows go through `mapInArrow` on one thread a task."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from roughclust._table.inputs.base import RowFunction
from roughclust._table.inputs.frames import frame_of_columns, open_frame
from roughclust._workers import Workers


def with_labels(frame: Any, column: str, label: RowFunction) -> Any:
    """The frame, lazily, with one more column."""
    try:
        from pyspark.sql.types import IntegerType, StructField, StructType
    except ImportError:
        raise ImportError("predict_spark needs pyspark: pip install 'roughclust[spark]'") from None
    if column.lower() in map(str.lower, frame.columns):
        raise ValueError(f"The frame already has a column {column!r}. Pass another as column=.")
    no_rows = frame_of_columns(dict.fromkeys(frame.columns, np.zeros(0)), 0, is_named=True)
    label(no_rows, Workers())  # fail here, and not in every task
    schema = StructType([*frame.schema.fields, StructField(column, IntegerType(), nullable=False)])
    return frame.mapInArrow(partial(_label_batches, label, column), schema)


def _label_batches(label: RowFunction, column: str, batches: Iterator[Any]) -> Iterator[Any]:
    import pyarrow as pa

    field = pa.field(column, pa.int32(), nullable=False)
    for batch in batches:
        yield batch.append_column(field, pa.array(label(open_frame(batch), Workers())))
