"""A Parquet file, or a folder or glob of them, which is read in batches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roughclust._sources.batches import batch_rows
from roughclust._sources.headings import column_names
from roughclust._sources.limits import LONG_TEXT_BYTES, check_expansion, check_width
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import TableFile

_NANOSECOND_YEARS = datetime(1678, 1, 1), datetime(2262, 1, 1)  # what int64 nanoseconds can hold
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"  # the folder of the rows whose key is null
_BATCH_TEXT_BYTES = 2**26  # about the most text in one batch
_PROBED_ROWS = 2**10  # the rows in a batch, while looking for a column's dictionary
_COUNTED_ROWS = 2**20  # the rows in a batch, while adding up the lengths of texts


class _Part(NamedTuple):
    """One file, with what its footer says, and the keys in its path, as in year=2024."""

    path: str
    schema: Any
    keys: dict[str, str | None]
    n_rows: int
    row_text_bytes: float  # about the most that the texts of one row take
    has_far_years: bool  # whether its INT96 times may lie outside `_NANOSECOND_YEARS`


class ParquetFiles(TableFile):
    """The rows of one or more Parquet files. A column that a file lacks has gaps in its rows."""

    def __init__(self, source: str, paths: list[str], hints: Hints) -> None:
        self.source, self.hints = source, hints
        others = [path for path in paths if not is_parquet(path)]
        if len(others) == len(paths):
            raise ValueError("It has no Parquet file. A folder or a glob must be of those.")
        if others:
            self.notices = [f"skipped the files that are not Parquet, such as {others[0]!r}."]
        self.parts = [self._inspect(path) for path in paths if path not in others]
        self.n_rows = sum(part.n_rows for part in self.parts)
        # INT96 times have nanoseconds and any year, but an Arrow column cannot have both.
        self.int96_unit = "us" if any(part.has_far_years for part in self.parts) else "ns"
        schemas = [
            self._schema(part.path) if self.int96_unit == "us" else part.schema
            for part in self.parts
        ]
        self.schema = _joint_schema(schemas, [key for part in self.parts for key in part.keys])
        self.header = self.schema.names
        self.names = column_names(self.header)
        fields = map(pa.Field.with_name, self.schema, self.names)
        self.named_schema = pa.schema(fields, self.schema.metadata)

    def tables(self) -> Iterator[Any]:
        # Unlike `empty_table`, this imports no pandas.
        yield pa.Table.from_batches([], self.named_schema)
        for part in self.parts:
            most_rows = max(int(_BATCH_TEXT_BYTES / max(part.row_text_bytes, 1)), 1)
            with self._open(part.path, self.int96_unit) as file:
                for batch in file.iter_batches(min(batch_rows(len(self.names)), most_rows)):
                    yield pa.table(self._columns(batch, part), schema=self.named_schema)

    def _columns(self, batch: Any, part: _Part) -> list[Any]:
        """Return the columns of one file's batch, in the types that all files share."""
        if batch.schema.equals(self.schema) and not part.keys:
            return batch.columns
        stored = dict(zip(batch.schema.names, batch.columns, strict=True))
        return [
            stored[field.name].cast(field.type)
            if field.name in stored and field.name not in part.keys
            else pa.repeat(pa.scalar(part.keys.get(field.name), field.type), len(batch))
            for field in self.schema
        ]

    def _inspect(self, path: str) -> _Part:
        """Check one file against the limits, and return what is needed to read it."""
        with self._open(path, "us") as file:
            check_width(file.metadata.num_columns)
            row_text_bytes = self._measure_texts(path, file.metadata)
            legacy = [column.path for column in file.schema if column.physical_type == "INT96"]
            batches = file.iter_batches(columns=legacy) if legacy else ()
            has_far_years = any(map(_needs_far_years, batches))
            n_rows, schema = file.metadata.num_rows, file.schema_arrow
        schema = self._schema(path, "ns") if legacy else schema
        return _Part(path, schema, self._keys(path), n_rows, row_text_bytes, has_far_years)

    def _schema(self, path: str, unit: str = "us") -> Any:
        """Return a file's schema, with its INT96 times in this unit."""
        with self._open(path, unit) as file:
            return file.schema_arrow

    def _keys(self, path: str) -> dict[str, str | None]:
        """Return the partition keys, as text, of the folders below the one that the user gave."""
        given = PurePath(self.source).parts
        folders = [folder for folder in PurePath(path).parts[:-1] if folder not in given]
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        return {unquote(key): None if text == _NO_KEY else unquote(text) for key, text in pairs}

    def _measure_texts(self, path: str, metadata: Any) -> float:
        """Refuse texts that expand past the limit, and return the bytes that they take in a row.

        The footer gives the size of a text column's pages, but a dictionary page holds a text only
        once. So where a dictionary has long texts, their lengths are added up over the rows,
        without expanding them.
        """
        file_bytes = os.path.getsize(path)
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        chunks = [list(_text_chunks(group)) for group in groups]
        n_bytes = sum(chunk.total_uncompressed_size for group in chunks for chunk in group)
        check_expansion("its texts", n_bytes, file_bytes)
        page_bytes_a_row, most_row_bytes = n_bytes / max(metadata.num_rows, 1), 0
        coded = [[c.path_in_schema for c in group if _has_dictionary(c)] for group in chunks]
        with self._open(path, "us", read_dictionary=list(set().union(*coded))) as file:
            for group, names in enumerate(coded):
                longest = {name: _longest_entry(file, group, name) for name in names}
                most_row_bytes = max(most_row_bytes, sum(longest.values()))
                long_names = [name for name in names if longest[name] > LONG_TEXT_BYTES]
                n_bytes += sum(_expanded_bytes(file, group, name) for name in long_names)
                check_expansion("its texts", n_bytes, file_bytes)
        return page_bytes_a_row + most_row_bytes

    @contextmanager
    def _open(self, path: str, unit: str, **options: Any) -> Iterator[Any]:
        """Open a file with its INT96 times in this unit, and turn pyarrow's errors into ours.

        pyarrow gets a file of its own type, so that its threads hold no Python object at exit.
        """
        try:
            with pq.ParquetFile(
                pa.OSFile(path),
                pre_buffer=False,
                coerce_int96_timestamp_unit=unit,
                page_checksum_verification=True,
                **options,
            ) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            subject = "It" if path == self.source else f"Its file {path!r}"
            raise ValueError(f"{subject} is damaged, or cannot be read: {error}") from None


def is_parquet(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1" or path.lower().endswith(".parquet")


def _joint_schema(schemas: list[Any], keys: list[str]) -> Any:
    """Return the schema that holds the columns of all files, and then the keys of their paths."""
    schema = schemas[0]
    if not all(map(schema.equals, schemas)):
        try:
            joint = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"Its files disagree about a column: {error}") from None
        schema = pa.schema([field.with_nullable(True) for field in joint], joint.metadata)
    fields = [field for field in schema if field.name not in keys]
    fields += [pa.field(key, pa.string()) for key in dict.fromkeys(keys)]
    return pa.schema(fields, schema.metadata)


def _text_chunks(group: Any) -> Iterator[Any]:
    """Return the metadata of a row group's columns of text or bytes."""
    chunks = map(group.column, range(group.num_columns))
    return (chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY")


def _has_dictionary(chunk: Any) -> bool:
    """Return whether a row group's column has a dictionary of texts."""
    return chunk.num_values > 0 and any("DICTIONARY" in encoding for encoding in chunk.encodings)


def _entry_lengths(batch: Any) -> tuple[Any, Any]:
    """Return the length of each text in a one-column batch's dictionary, and the cells' indices."""
    column: Any = batch.column(0) if batch.num_columns else None
    while hasattr(column, "values"):  # lists of texts
        column = column.values
    if not isinstance(column, pa.DictionaryArray):
        return pa.array([0]), pa.array([0])
    return pc.binary_length(column.dictionary), column.indices


def _longest_entry(file: Any, group: int, name: str) -> int:
    """Return the length in bytes of the longest text in a row group's dictionary for a column.

    The first batch that has a value comes with the whole dictionary, so no more are read.
    """
    batches = file.iter_batches(_PROBED_ROWS, [group], [name], use_threads=False)
    dictionaries = (_entry_lengths(batch)[0] for batch in batches)
    return next((pc.max(lengths).as_py() or 0 for lengths in dictionaries if len(lengths)), 0)


def _expanded_bytes(file: Any, group: int, name: str) -> int:
    """Return the bytes that a row group's dictionary column would take as plain texts."""
    batches = file.iter_batches(_COUNTED_ROWS, [group], [name], use_threads=False)
    return sum(pc.sum(pc.take(*_entry_lengths(batch))).as_py() or 0 for batch in batches)


def _needs_far_years(batch: Any) -> bool:
    """Return whether these INT96 times may lie outside the years that nanoseconds can hold."""
    first, last = _NANOSECOND_YEARS
    for column in batch.columns:
        if not pa.types.is_timestamp(column.type):  # the times are nested, and go unchecked
            return True
        times = column.cast("timestamp[us]")
        if pc.any(pc.or_(pc.less(times, first), pc.greater(times, last))).as_py():
            return True
    return False
