"""Spark DataFrames. Their rows go through `mapInArrow`, on one thread a task.

Only pickled results come back to the driver. Columns go under plain names, since Spark reads a dot
in a name as a path.
"""

import pickle
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from roughclust._sources.base import (
    Convert,
    Frame,
    Input,
    Merge,
    Names,
    Parts,
    Result,
    RowFunction,
)
from roughclust._sources.batches import Stream, joined
from roughclust._sources.frames import frame_of_columns, open_frame
from roughclust._sources.notation import Hints
from roughclust._workers import Workers

_PICKLES = "number long, pickled binary"
_PART_BITS = 20  # of a part's number, below those of its partition
_FAN_IN_BITS = 4

Numbered = Iterator[tuple[int, Any]]


class SparkFrame(Input):
    """Its naive times stand in the session's time zone, as Spark and `toPandas` have it."""

    def __init__(self, lazy: Any, hints: Hints) -> None:
        zone = hints.zone or lazy.sparkSession.conf.get("spark.sql.session.timeZone")
        self.names, self.hints = lazy.columns, hints._replace(zone=zone)
        self.plain = lazy.toDF(*(f"c{p}" for p in range(len(self.names))))

    @staticmethod
    def takes(X: Any) -> bool:
        return "pyspark" in sys.modules and hasattr(type(X), "mapInArrow")

    @property
    def head(self) -> Frame:
        rows = self.plain.limit(100).mapInArrow(partial(_send, _tables), _PICKLES).collect()
        tables = (pickle.loads(row.pickled) for row in rows)
        return (
            _open(self.names, self.hints, table)
            if (table := next(tables, None))
            else self._no_rows()
        )

    def parts(self, workers: Workers) -> Parts:
        from pyspark.sql import functions

        last = self.plain.select(functions.spark_partition_id().alias("id")).agg({"id": "max"})
        if (last := last.first()[0]) is None:
            return Stream(lambda _: [open_frame([])], workers)
        return _Partitions(self.plain, self.names, self.hints, last + 1)

    def map_rows(
        self, function: RowFunction, columns: Names, names: Sequence[str], workers: Workers
    ) -> Any:
        """The frame, with these further columns."""
        from pyspark.sql import types

        for name in names:
            if name.lower() in map(str.lower, self.names):
                raise ValueError(
                    f"The frame already has a column {name!r}. Rename it, or pass another as "
                    "column= to predict_spark."
                )
        is_label = function(self._no_rows(), Workers()).dtype.kind == "i"  # which fails here first
        kind = types.IntegerType() if is_label else types.DoubleType()
        added = [types.StructField(f"new{i}", kind, nullable=False) for i in range(len(names))]
        task = partial(_widen, function, partial(_open, self.names, self.hints))
        widened = self.plain.mapInArrow(task, types.StructType([*self.plain.schema.fields, *added]))
        return widened.toDF(*self.names, *names)

    def _no_rows(self) -> Frame:
        return frame_of_columns(dict.fromkeys(self.names, np.zeros(0)), 0, is_named=True)


class _Partitions:
    """`rows` are the table's, or without `names` they are pickled parts."""

    is_sequential: ClassVar[bool] = False

    def __init__(self, rows: Any, names: list[str] | None, hints: Hints, count: int) -> None:
        self.rows, self.names, self.hints, self.count = rows, names, hints, count

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        task = partial(_measure, self._reader(self.names), measure, merge)
        results = self.rows.mapInArrow(partial(_send, task), _PICKLES)
        bits = _PART_BITS
        while self.count >> (bits - _PART_BITS) > 1 << _FAN_IN_BITS:  # a fixed tree
            bits += _FAN_IN_BITS
            results = results.repartition((results.number / (1 << bits)).cast("long"))
            task = partial(_merge_runs, merge, bits)
            results = results.sortWithinPartitions("number").mapInArrow(
                partial(_send, task), _PICKLES
            )
        return reduce(merge, (_unpickle(row.pickled) for row in sorted(results.collect())))

    def map(self, convert: Convert, columns: Names) -> Parts:
        assert self.names is not None
        kept = [p for p, name in enumerate(self.names) if columns is None or name in columns]
        task = partial(_convert, self._reader([self.names[p] for p in kept]), convert)
        rows = self.rows.select(*(f"c{p}" for p in kept)).mapInArrow(partial(_send, task), _PICKLES)
        parts = _Partitions(rows.persist(), None, self.hints, self.count)
        weakref.finalize(parts, _release, rows)
        return parts

    def _reader(self, names: list[str] | None) -> Callable[[Any], Numbered]:
        return _received if names is None else partial(_frames, names, self.hints)


def _release(rows: Any) -> None:
    with suppress(Exception):  # the session may have ended
        rows.unpersist()


def _open(names: Sequence[str], hints: Hints, table: Any) -> Frame:
    import pyarrow as pa

    return open_frame(pa.table(table).rename_columns(names), hints)


def _tables(batches: Iterable[Any]) -> Numbered:
    from pyspark import TaskContext

    return enumerate(joined(batches), TaskContext.get().partitionId() << _PART_BITS)


def _frames(names: Sequence[str], hints: Hints, batches: Iterable[Any]) -> Numbered:
    return ((number, _open(names, hints, table)) for number, table in _tables(batches))


def _send(task: Callable[[Any], Numbered], batches: Iterable[Any]) -> Iterator[Any]:
    """An error about the table travels as a result, so that the driver raises it as it is."""
    import pyarrow as pa

    def batch(number: int, result: Any) -> Any:
        return pa.record_batch({"number": [number], "pickled": [pickle.dumps(result)]})

    try:
        yield from (batch(*numbered) for numbered in task(batches))
    except (ValueError, TypeError) as error:
        yield batch(-1, error)


def _received(batches: Iterable[Any]) -> Numbered:
    for batch in batches:
        for number, pickled in zip(*batch.columns, strict=True):
            yield number.as_py(), _unpickle(pickled.as_py())


def _unpickle(pickled: bytes) -> Any:
    if isinstance(result := pickle.loads(pickled), Exception):
        raise result
    return result


def _convert(read: Callable[[Any], Numbered], convert: Convert, batches: Any) -> Numbered:
    return ((number, convert(part, Workers())) for number, part in read(batches))


def _measure(read: Callable[[Any], Numbered], measure: Any, merge: Any, batches: Any) -> Numbered:
    results = ((number, measure(number, part, Workers())) for number, part in read(batches))
    return _merged(results, merge, _PART_BITS)


def _merge_runs(merge: Any, bits: int, batches: Any) -> Numbered:
    return _merged(_received(batches), merge, bits)


def _merged(results: Numbered, merge: Any, bits: int) -> Numbered:
    """One result for each run of numbers that differ only in their low bits."""
    for high, run in groupby(results, lambda numbered: numbered[0] >> bits):
        yield high << bits, reduce(merge, (result for _, result in run))


def _widen(function: RowFunction, open_part: Any, batches: Iterable[Any]) -> Iterator[Any]:
    import pyarrow as pa

    for batch in batches:
        result = function(open_part(batch), Workers())
        for i, cells in enumerate(map(pa.array, np.atleast_2d(result.T))):
            batch = batch.append_column(pa.field(f"new{i}", cells.type, nullable=False), cells)
        yield batch
