"""Tables that are read again for each pass: functions of batches, and pyarrow datasets."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from roughclust._arrays import Array
from roughclust._table.inputs.base import (
    Convert,
    Frame,
    Input,
    Merge,
    Names,
    Parts,
    Result,
    RowFunction,
)
from roughclust._table.inputs.frames import open_frame
from roughclust._table.notation import NO_HINTS, Hints
from roughclust._workers import Workers

BATCH_CELLS = 2**22


class Batches(Input):
    """A dataset, a function that gives frames, or an iterable of them that is read once."""

    def __init__(self, source: Any, hints: Hints = NO_HINTS) -> None:
        self.source = source
        self.hints = hints

    @staticmethod
    def takes(X: Any) -> bool:
        return callable(X) or _is_dataset(X)

    def frames(self, columns: Names) -> Iterator[Frame]:
        """Only a dataset can skip columns."""
        if _is_dataset(self.source):
            return (open_frame(batch, self.hints) for batch in _read_dataset(self.source, columns))
        batches = self.source() if callable(self.source) else self.source
        if hasattr(batches, "shape"):
            raise TypeError("Expected an iterator of frames, but got one table. Wrap it in a list.")
        return (open_frame(batch, self.hints) for batch in batches)

    def parts(self, workers: Workers) -> Parts:
        return Stream(self.frames, workers)

    def map_rows(self, function: RowFunction, columns: Names, workers: Workers) -> Array:
        results = (function(frame, workers) for frame in self.frames(columns))
        return np.concatenate([function(open_frame([]), workers), *results])


class Stream:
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


def _is_dataset(X: Any) -> bool:
    datasets = sys.modules.get("pyarrow.dataset")
    return bool(datasets and isinstance(X, datasets.Dataset))


def _read_dataset(dataset: Any, columns: Names) -> Iterator[Any]:
    """pyarrow's own scan decodes up to a gigabyte ahead, so Parquet files are read directly."""
    import pyarrow.dataset as ds

    fields = [field for field in dataset.schema if columns is None or field.name in columns]
    batch_rows = max(BATCH_CELLS // max(len(fields), 1), 1024)
    try:
        is_parquet = isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat)
        fragments = dataset.get_fragments() if is_parquet else None
    except ValueError:  # it has a filter, which only the scan applies
        fragments = None
    if fragments is None:
        yield from dataset.to_batches(columns=[f.name for f in fields], batch_size=batch_rows)
        return
    for fragment in fragments:
        yield from _read_file(fragment, fields, batch_rows)


def _read_file(fragment: Any, fields: list[Any], batch_rows: int) -> Iterator[Any]:
    """A column that the file lacks is a partition key from its path, or else all gaps."""
    import pyarrow as pa
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

    keys = ds.get_partition_keys(fragment.partition_expression)
    with fragment.open() as stream, pq.ParquetFile(stream, pre_buffer=False) as file:
        stored = set(file.schema_arrow.names) & {field.name for field in fields}
        groups = [group.id for group in fragment.row_groups]
        for batch in file.iter_batches(batch_rows, groups, list(stored)) if groups else ():
            yield pa.table(
                {
                    field.name: batch[field.name].cast(field.type)
                    if field.name in stored
                    else pa.repeat(keys.get(field.name), len(batch)).cast(field.type)
                    for field in fields
                }
            )
