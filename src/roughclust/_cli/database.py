"""DuckDB, kept to local files and bounded memory. Queries call the columns c0, c1 and so on."""

import glob
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import duckdb
import pyarrow.parquet as pq

from roughclust._workers import Workers

_BATCH_CELLS = 2**20
_MOST_THREADS = 4  # each holds a row group in memory


def literal(text: str) -> str:
    """The user's text as an SQL value. Nothing of theirs reaches a query in another way."""
    return "('" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "')"


def file_literal(path: str | Path) -> str:
    """Exactly this local file, which DuckDB could otherwise take for a pattern or a URL."""
    return literal(glob.escape(os.path.abspath(path)))


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection
    folder: Path  # for scratch files

    def rows(self, query: str) -> list[Any]:
        return self.connection.execute(query).fetchall()

    def batches(self, expressions: Sequence[str], source: str) -> Iterator[Any]:
        """Arrow record batches, in the order of the rows. There is at least one."""
        with self.connection.cursor() as cursor:
            rows = cursor.sql(f"SELECT {_numbered(expressions)} FROM {source}")
            reader = rows.to_arrow_reader(max(_BATCH_CELLS // len(expressions), 1024))
            is_empty = True
            for batch in reader:
                is_empty = False
                yield batch
            if is_empty:
                yield reader.schema.empty_table()

    def alias(self, path: str) -> Path:
        """A plain name for the user's file: DuckDB takes a backslash in one for a separator."""
        if os.name == "nt":  # where it is one, and links need privileges
            return Path(path)
        link = self.folder / ("input.gz" if path.lower().endswith(".gz") else "input")
        link.symlink_to(os.path.realpath(path))
        return link

    def store(self, name: str, batches: Iterable[Any]) -> str:
        """Put rows in a scratch file, and return the source that reads it."""
        write_parquet(batches, self.folder / name)
        return parquet_source(self.folder / name)


def write_parquet(batches: Iterable[Any], file: Path | BinaryIO) -> None:
    """One batch at a time. DuckDB's own writer may hold all rows to keep their order."""
    first = next(batches := iter(batches))
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write(first)
        for batch in batches:
            writer.write(batch)


def parquet_source(path: str | Path) -> str:
    return f"read_parquet({file_literal(path)}, hive_partitioning = false)"


def _numbered(expressions: Sequence[str]) -> str:
    return ", ".join(f"{expression} AS c{i}" for i, expression in enumerate(expressions))


@contextmanager
def open_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="roughclust-") as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "temp_directory": os.path.join(folder, "spill"),
            "threads": min(Workers(None).count, _MOST_THREADS),
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
            connection.execute("SET GLOBAL parquet_metadata_cache = true")  # for queries by column
            yield Database(connection, Path(folder))
