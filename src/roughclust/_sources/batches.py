"""Tables that are read again for each pass: functions of batches, and pyarrow datasets."""

import pickle
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from roughclust._arrays import Array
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
from roughclust._sources.frames import open_frame
from roughclust._sources.notation import NO_HINTS, Hints
from roughclust._sources.scored_tables import join_tables
from roughclust._workers import Workers

BATCH_CELLS = 2**22  # the cells in a batch, where we choose its size


class Batches(Input):
    """Rows that come as a series of frames.

    The source is a pyarrow dataset, a function that returns a new iterable of frames on each call,
    or an iterable of frames that is read only once.
    """

    def __init__(self, source: Any, hints: Hints = NO_HINTS) -> None:
        self.source = source
        self.hints = hints

    @staticmethod
    def takes(X: Any) -> bool:
        """Return whether X is a source that can give its batches many times."""
        return callable(X) or _is_dataset(X)

    def frames(self, columns: Names) -> Iterator[Frame]:
        """Start a pass over the batches. Only a dataset can skip unwanted columns."""
        if _is_dataset(self.source):
            return (open_frame(batch, self.hints) for batch in _read_dataset(self.source, columns))
        batches = self.source() if callable(self.source) else self.source
        if hasattr(batches, "shape"):
            raise TypeError("Expected an iterator of frames, but got one table. Wrap it in a list.")
        return (open_frame(batch, self.hints) for batch in batches)

    @property
    def head(self) -> Frame:
        return next((frame for frame in self.frames(None) if frame.n_rows), open_frame([]))

    @property
    def no_rows(self) -> Frame:
        """A frame with all the columns, if they are known without reading any row."""
        return open_frame(self.source.schema.empty_table() if _is_dataset(self.source) else [])

    def parts(self, workers: Workers) -> Parts:
        return Stream(self.frames, workers)

    def map_rows(
        self, function: RowFunction, columns: Names, names: Sequence[str], workers: Workers
    ) -> Array:
        results = (function(frame, workers) for frame in self.frames(columns))
        no_rows = function(open_frame([]), workers)  # gives the shape if there is no batch
        return np.concatenate([no_rows, *results])

    def build_table(self, function: TableFunction, columns: Names, workers: Workers) -> Any:
        if self.is_in_memory:
            return super().build_table(function, columns, workers)
        tables, last_frame = [], None
        for frame, first_row in self._frames_with_offsets(columns):
            if not frame.is_void:
                tables.append(function(frame, first_row, workers))
                last_frame = frame
        return join_tables(last_frame, tables) if last_frame else function(self.no_rows, 0, workers)

    def build_each(
        self, function: TableFunction, columns: Names, n_jobs: int | None
    ) -> Iterator[Any]:
        """Yield the function's table for each batch.

        Each batch has workers of its own, so that no thread is alive while the caller's code runs.
        """
        for frame, first_row in self._frames_with_offsets(columns):
            with Workers(n_jobs) as workers:
                table = function(frame, first_row, workers)
            yield table

    def _frames_with_offsets(self, columns: Names) -> Iterator[tuple[Frame, int]]:
        """Yield each batch with the position of its first row."""
        first_row = 0
        for frame in self.frames(columns):
            yield frame, first_row
            first_row += frame.n_rows


class Stream:
    """Parts that are read one after another in this process. Each call of `read` starts a pass."""

    is_sequential: ClassVar[bool] = True

    def __init__(self, read: Callable[[Names], Iterable[Any]], workers: Workers) -> None:
        self.read = read
        self.workers = workers

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        parts = enumerate(self.workers.track(self.read(None), "batches"))
        results = (measure(number, part, self.workers) for number, part in parts)
        if (first := next(results, None)) is None:
            raise ValueError(
                "The source gave no batches. If it can be read only once, make the function "
                "open it anew on each call."
            )
        return reduce(merge, results, first)

    def map(self, convert: Convert, columns: Names) -> Parts:
        workers = self.workers
        return Stream(lambda _: (convert(part, workers) for part in self.read(columns)), workers)


class ReadOnce(Stream):
    """A stream that is costly to read, such as a text file or a query.

    A fit makes many passes, so `map` keeps the converted parts in an unnamed scratch file.
    """

    def map(self, convert: Convert, columns: Names) -> Parts:
        import tempfile  # here, since scoring needs none and it is slow to import

        scratch = tempfile.TemporaryFile()  # noqa: SIM115
        n_parts = 0
        for part in self.read(columns):
            pickle.dump(convert(part, self.workers), scratch)
            n_parts += 1

        def replay(_: Names) -> Iterator[Any]:
            scratch.seek(0)
            return (pickle.load(scratch) for _ in range(n_parts))

        stream = Stream(replay, self.workers)
        weakref.finalize(stream, scratch.close)
        return stream


def _is_dataset(X: Any) -> bool:
    datasets = sys.modules.get("pyarrow.dataset")
    return bool(datasets and isinstance(X, datasets.Dataset))


def _read_dataset(dataset: Any, columns: Names) -> Iterator[Any]:
    """Yield the wanted columns of a pyarrow dataset as Arrow tables.

    pyarrow's own scan decodes at least a whole row group ahead, so Parquet files are read directly.
    """
    import pyarrow as pa

    all_names = dataset.schema.names
    names = [all_names[position] for position in needed_positions(all_names, columns)]
    try:
        fragments = dataset.get_fragments() if _is_plain_parquet(dataset) else None
    except ValueError:  # it has a filter, which only its own scan applies
        fragments = None
    if fragments is None:
        size = batch_rows(len(names))
        yield from join_small_batches(
            dataset.to_batches(
                columns=names, batch_size=size, batch_readahead=1, fragment_readahead=1
            )
        )
        return
    schema = pa.schema(map(dataset.schema.field, names), dataset.schema.metadata)
    for fragment in fragments:
        yield from _read_fragment(fragment, schema, dataset.format)


def _is_plain_parquet(dataset: Any) -> bool:
    """Return whether the dataset consists of Parquet files that are not encrypted."""
    import pyarrow.dataset as ds

    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        return False
    options = dataset.format.default_fragment_scan_options
    keys = ("parquet_decryption_config", "decryption_properties")
    return all(getattr(options, key, None) is None for key in keys)


def _read_fragment(fragment: Any, schema: Any, file_format: Any) -> Iterator[Any]:
    """Yield the columns of this schema from one Parquet file, under the options of its dataset.

    As in pyarrow's scan, a partition key in the file's path, such as year=2024, overrides a stored
    column, and a column that the file lacks is all gaps.
    """
    import pyarrow as pa
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

    keys = ds.get_partition_keys(fragment.partition_expression)
    checks_pages = file_format.default_fragment_scan_options.page_checksum_verification
    with pq.ParquetFile(
        fragment.open(),
        pre_buffer=False,
        coerce_int96_timestamp_unit=file_format.read_options.coerce_int96_timestamp_unit,
        page_checksum_verification=checks_pages,
    ) as file:
        stored = set(schema.names) & set(file.schema_arrow.names) - set(keys)
        groups = [group.id for group in fragment.row_groups if group.num_rows]
        if not groups:
            yield schema.empty_table()
            return
        for batch in file.iter_batches(batch_rows(len(schema)), groups, list(stored)):
            columns = (
                batch[name] if name in stored else pa.repeat(keys.get(name), len(batch))
                for name in schema.names
            )
            yield pa.table(list(map(_cast, columns, schema.types)), schema=schema)


def _cast(column: Any, arrow_type: Any) -> Any:
    """Cast an Arrow array to this type, which may be a dictionary type."""
    import pyarrow as pa

    if pa.types.is_dictionary(arrow_type) and not pa.types.is_dictionary(column.type):
        column = column.cast(arrow_type.value_type).dictionary_encode()
    return column if column.type == arrow_type else column.cast(arrow_type)


def join_small_batches(batches: Iterable[Any]) -> Iterator[Any]:
    """Join small Arrow batches into larger tables, since each part has a fixed cost in Python."""
    import pyarrow as pa

    pending: list[Any] = []
    n_rows = 0
    for batch in batches:
        pending.append(batch)
        n_rows += len(batch)
        if 2 * n_rows > batch_rows(batch.num_columns):
            yield pa.Table.from_batches(pending)
            pending, n_rows = [], 0
    if pending:
        yield pa.Table.from_batches(pending)


def batch_rows(n_columns: int) -> int:
    """Return the number of rows in a batch that has this many columns."""
    return max(BATCH_CELLS // max(n_columns, 1), 1024)
