"""Reads a pyarrow dataset one batch at a time."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

_BATCH_CELLS = 2**22


def is_arrow_dataset(X: Any) -> bool:
    datasets = sys.modules.get("pyarrow.dataset")
    return bool(datasets and isinstance(X, datasets.Dataset))


def read_dataset_batches(dataset: Any, columns: Sequence[Hashable] | None) -> Iterator[Any]:
    """pyarrow's own scan decodes up to a gigabyte ahead, so Parquet files are read directly."""
    import pyarrow.dataset as ds

    fields = [field for field in dataset.schema if columns is None or field.name in columns]
    batch_rows = max(_BATCH_CELLS // max(len(fields), 1), 1024)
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
