"""Spark DataFrames. Their rows go through `mapInArrow`, and each task has one thread.

Only pickled results come back to the driver. Inside Spark the columns have the plain names c0, c1
and so on, since Spark reads a dot in a name as a path.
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
    TableFunction,
    needed_positions,
)
from roughclust._sources.batches import Stream, join_small_batches
from roughclust._sources.frames import frame_of_columns, open_frame
from roughclust._sources.notation import Hints
from roughclust._workers import Workers

_PICKLES_SCHEMA = "number long, pickled binary"
# A part's number has its partition in the high bits, and its place there in these low ones.
_PART_BITS = 20
_FAN_IN_BITS = 4  # each round of merging joins 2**4 results into one
# A trial run without rows finds the types of a result. Its input columns have this type, which no
# new column has, so those that were copied from the input can be recognised.
_TRIAL_TYPE = np.float32

Numbered = Iterator[tuple[int, Any]]  # pairs of a part's number, and the part or its result


class SparkFrame(Input):
    """A Spark DataFrame. Naive times are in the session's time zone, as `toPandas` has them."""

    def __init__(self, lazy: Any, hints: Hints) -> None:
        zone = hints.zone or lazy.sparkSession.conf.get("spark.sql.session.timeZone")
        self.names, self.hints = lazy.columns, hints._replace(zone=zone)
        self.renamed = lazy.toDF(*_plain_names(range(len(self.names))))

    @staticmethod
    def takes(X: Any) -> bool:
        return "pyspark" in sys.modules and hasattr(type(X), "mapInArrow")

    @property
    def head(self) -> Frame:
        rows = (
            self.renamed.limit(100)
            .mapInArrow(partial(_as_pickles, _numbered_tables), _PICKLES_SCHEMA)
            .collect()
        )
        tables = (pickle.loads(row.pickled) for row in rows)
        table = next(tables, None)
        return _open(self.names, self.hints, table) if table else self._no_rows()

    def parts(self, workers: Workers) -> Parts:
        from pyspark.sql import functions

        partition_ids = self.renamed.select(functions.spark_partition_id().alias("id"))
        last = partition_ids.agg({"id": "max"}).first()[0]
        if last is None:  # there are no rows
            return Stream(lambda _: [open_frame([])], workers)
        return _Partitions(self.renamed, self.names, self.hints, last + 1)

    def map_rows(
        self, function: RowFunction, columns: Names, names: Sequence[str], workers: Workers
    ) -> Any:
        """Return the lazy frame with the function's results in further columns of these names."""
        from pyspark.sql import types

        for name in names:
            if name.lower() in map(str.lower, self.names):
                raise ValueError(
                    f"The frame already has a column {name!r}. Rename it, or pass another as "
                    "column= to predict_spark."
                )
        # A trial without rows gives the type, and reports a missing column before any job starts.
        is_label = function(self._no_rows(), Workers()).dtype.kind == "i"
        kind = types.IntegerType() if is_label else types.DoubleType()
        added = [types.StructField(f"new{i}", kind, nullable=False) for i in range(len(names))]
        task = partial(_append_results, function, partial(_open, self.names, self.hints))
        widened = self.renamed.mapInArrow(
            task, types.StructType([*self.renamed.schema.fields, *added])
        )
        return widened.toDF(*self.names, *names)

    def build_table(self, function: TableFunction, columns: Names, workers: Workers) -> Any:
        from pyspark.sql import types

        # The trial gives a mapping of arrays. Columns that it copied keep their types in Spark.
        trial, fields = function(self._no_rows(), 0, Workers()), self.renamed.schema.fields
        new_types = {"i": types.IntegerType(), "f": types.DoubleType(), "O": types.StringType()}
        kinds = [
            fields[self.names.index(name)].dataType
            if cells.dtype == _TRIAL_TYPE
            else new_types[cells.dtype.kind]
            for name, cells in trial.items()
        ]
        schema = types.StructType(
            list(map(types.StructField, _plain_names(range(len(kinds))), kinds))
        )
        needed = needed_positions(self.names, columns)
        open_part = partial(_open, [self.names[p] for p in needed], self.hints)
        rows = self.renamed.select(*_plain_names(needed))
        return rows.mapInArrow(partial(_build_parts, function, open_part), schema).toDF(*trial)

    def _no_rows(self) -> Frame:
        """Return a frame with all the columns and no rows, for a trial run on the driver."""
        columns = dict.fromkeys(self.names, np.zeros(0, _TRIAL_TYPE))
        return frame_of_columns(columns, 0, is_named=True)


class _Partitions:
    """The parts of a Spark DataFrame.

    At first `rows` holds the table's own rows, whose columns have these `names`. After `map`, each
    of its rows is a pickled part, and `names` is None.
    """

    is_sequential: ClassVar[bool] = False

    def __init__(self, rows: Any, names: list[str] | None, hints: Hints, n_partitions: int) -> None:
        self.rows, self.names, self.hints, self.n_partitions = rows, names, hints, n_partitions

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        task = partial(_measure, self._reader(self.names), measure, merge)
        results = self.rows.mapInArrow(partial(_as_pickles, task), _PICKLES_SCHEMA)
        bits = _PART_BITS
        # Results merge in a fixed tree, so that sums round alike wherever they run.
        while (self.n_partitions >> (bits - _PART_BITS)) > (1 << _FAN_IN_BITS):
            bits += _FAN_IN_BITS
            results = results.repartition((results.number / (1 << bits)).cast("long"))
            task = partial(_merge_pickles, merge, bits)
            results = results.sortWithinPartitions("number").mapInArrow(
                partial(_as_pickles, task), _PICKLES_SCHEMA
            )
        return reduce(merge, (_unpickle(row.pickled) for row in sorted(results.collect())))

    def map(self, convert: Convert, columns: Names) -> Parts:
        assert self.names is not None
        kept = needed_positions(self.names, columns)
        task = partial(_convert, self._reader([self.names[p] for p in kept]), convert)
        rows = self.rows.select(*_plain_names(kept)).mapInArrow(
            partial(_as_pickles, task), _PICKLES_SCHEMA
        )
        parts = _Partitions(rows.persist(), None, self.hints, self.n_partitions)
        weakref.finalize(parts, _release, rows)
        return parts

    def _reader(self, names: list[str] | None) -> Callable[[Any], Numbered]:
        """Return the function that turns a task's Arrow batches into numbered parts."""
        return _from_pickles if names is None else partial(_numbered_frames, names, self.hints)


def _plain_names(positions: Iterable[int]) -> list[str]:
    """Return the names that the columns at these positions have inside Spark."""
    return [f"c{position}" for position in positions]


def _release(rows: Any) -> None:
    """Free the cached parts, once nothing refers to them."""
    with suppress(Exception):  # the session may have ended
        rows.unpersist()


def _open(names: Sequence[str], hints: Hints, table: Any) -> Frame:
    """Open an Arrow table or batch as a frame, under the real names of its columns."""
    import pyarrow as pa

    return open_frame(pa.table(table).rename_columns(names), hints)


def _numbered_tables(batches: Iterable[Any]) -> Numbered:
    """Join a task's batches into parts, and number them uniquely across all partitions."""
    from pyspark import TaskContext

    return enumerate(join_small_batches(batches), TaskContext.get().partitionId() << _PART_BITS)


def _numbered_frames(names: Sequence[str], hints: Hints, batches: Iterable[Any]) -> Numbered:
    return ((number, _open(names, hints, table)) for number, table in _numbered_tables(batches))


def _as_pickles(task: Callable[[Any], Numbered], batches: Iterable[Any]) -> Iterator[Any]:
    """Run the task, and yield its numbered results as Arrow batches of pickles.

    An error about the table travels as a result too, so that the driver can raise it unchanged.
    """
    import pyarrow as pa

    def batch(number: int, result: Any) -> Any:
        return pa.record_batch({"number": [number], "pickled": [pickle.dumps(result)]})

    try:
        yield from (batch(*numbered) for numbered in task(batches))
    except (ValueError, TypeError) as error:
        yield batch(-1, error)


def _from_pickles(batches: Iterable[Any]) -> Numbered:
    """Yield the numbered objects that `_as_pickles` packed into these batches."""
    for batch in batches:
        for number, pickled in zip(*batch.columns, strict=True):
            yield number.as_py(), _unpickle(pickled.as_py())


def _unpickle(pickled: bytes) -> Any:
    """Return a task's result, or raise the error that the task sent in its place."""
    if isinstance(result := pickle.loads(pickled), Exception):
        raise result
    return result


def _convert(read: Callable[[Any], Numbered], convert: Convert, batches: Any) -> Numbered:
    return ((number, convert(part, Workers())) for number, part in read(batches))


def _measure(read: Callable[[Any], Numbered], measure: Any, merge: Any, batches: Any) -> Numbered:
    """Measure the parts of one partition, and merge their results into one."""
    results = ((number, measure(number, part, Workers())) for number, part in read(batches))
    return _merge_neighbours(results, merge, _PART_BITS)


def _merge_pickles(merge: Any, bits: int, batches: Any) -> Numbered:
    return _merge_neighbours(_from_pickles(batches), merge, bits)


def _merge_neighbours(results: Numbered, merge: Any, bits: int) -> Numbered:
    """Merge each run of results whose numbers differ only in their lowest `bits`."""
    for high, run in groupby(results, lambda numbered: numbered[0] >> bits):
        yield high << bits, reduce(merge, (result for _, result in run))


def _build_parts(function: TableFunction, open_part: Any, batches: Iterable[Any]) -> Iterator[Any]:
    """Yield the function's table for each part, as batches whose columns have plain names."""
    for part in join_small_batches(batches):
        table = function(open_part(part), None, Workers())
        yield from table.rename_columns(_plain_names(range(table.num_columns))).to_batches()


def _append_results(function: RowFunction, open_part: Any, batches: Iterable[Any]) -> Iterator[Any]:
    """Yield each batch with the function's result, [row] or [row, column], in new columns."""
    import pyarrow as pa

    for batch in batches:
        result = function(open_part(batch), Workers())
        for i, cells in enumerate(map(pa.array, np.atleast_2d(result.T))):
            batch = batch.append_column(pa.field(f"new{i}", cells.type, nullable=False), cells)
        yield batch
