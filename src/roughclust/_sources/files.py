"""Files as sources of rows. A small file is loaded, and a large one is streamed."""

import errno
import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from roughclust._checks import check_extra, warn
from roughclust._files import FilePath
from roughclust._messages import Argument, Message
from roughclust._sources.base import Frame, Names, Parts
from roughclust._sources.batches import Batches, ReadOnce
from roughclust._sources.frames import open_frame
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import FileOptions, TableFile
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

MOST_LOADED_BYTES = 512 * 2**20  # of Arrow tables; a larger file is streamed
_WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # a zip archive (.xlsx), and .xls


class FileReadError(ValueError):
    """A file cannot be read. The message already names the file."""


class File(Batches):
    """A text file, Parquet file or workbook. `content` reads whichever format it has."""

    def __init__(self, path: FilePath, options: FileOptions, hints: Hints) -> None:
        self.path, self.options = os.fspath(path), options
        if not os.path.exists(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.path)
        with self._named_errors():
            self.content = _open_table_file(self.path, options, hints)
        self.hints = self.content.hints
        if self.content.skipped:
            warn(f"In {self.path!r}, skipped {self.content.skipped}.", ReadingWarning)
        self._loaded: Any = None
        self._is_large = False

    def __repr__(self) -> str:
        return f"read({self.path!r})"

    @property
    def is_in_memory(self) -> bool:
        """Whether the file is small enough to load. The first call finds out by loading it."""
        if self._loaded is None and not self._is_large:
            self._load(MOST_LOADED_BYTES)
        return not self._is_large

    @property
    def frame(self) -> Frame:
        if self._loaded is None:
            self._load(None)
        return self.frame_of(self._loaded)

    @property
    def head(self) -> Frame:
        return self.frame if self.is_in_memory else super().head

    def frame_of(self, table: Any) -> Frame:
        """Return one of `tables()` as a frame, whose results come in pandas if it is installed."""
        frame = self.content.frame or open_frame(table)
        library = "pandas" if find_spec("pandas") else "pyarrow"
        return replace(frame, hints=self.hints, library=library)

    def tables(self) -> Iterator[Any]:
        """Yield the rows as one or more Arrow tables, with their cells as the file has them."""
        if self._loaded is not None:
            yield self._loaded
            return
        with self._named_errors():
            yield from self.content.tables()

    def frames(self, columns: Names) -> Iterator[Frame]:
        return (self.frame_of(table) for table in self.tables() if len(table))

    def parts(self, workers: Workers) -> Parts:
        return ReadOnce(self.frames, workers)

    def _load(self, most_bytes: int | None) -> None:
        """Load all the rows, or mark the file as large as soon as they exceed `most_bytes`."""
        import pyarrow as pa

        can_stream = self.content.frame is None
        tables = []
        n_bytes = 0
        for table in self.tables():
            tables.append(table)
            if most_bytes and can_stream:
                n_bytes += table.nbytes
                if n_bytes > most_bytes:
                    self._is_large = True
                    return
        self._loaded = pa.concat_tables(tables)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        """Turn the errors of reading into ones that name the file."""
        try:
            yield
        except UnicodeError:
            raise FileReadError(
                Message(
                    f"{self.path!r} is not {self.options.encoding} text. Pass its ",
                    Argument("encoding"),
                    ", such as cp1252 or utf-16.",
                )
            ) from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise FileReadError(f"{self.path!r} is a damaged gzip file: {error}.") from None
        except ValueError as error:
            raise FileReadError(Message(f"{self.path!r}: ", str(error))) from None


def _open_table_file(path: str, options: FileOptions, hints: Hints) -> TableFile:
    """Open the file in the format that its first bytes show."""
    if not os.path.isfile(path):
        raise ValueError("It is a folder or a pipe. Give one file, or a pyarrow dataset.")
    with open(path, "rb") as file:
        signature = file.read(4)
    check_extra("pyarrow", "cli", f"Reading {path!r}")
    from roughclust._sources.text_files import TextFile
    from roughclust._sources.typed_files import ParquetFile, Workbook

    if signature in _WORKBOOK_SIGNATURES:
        check_extra("python_calamine", "cli", f"Reading {path!r}")
        return Workbook(path, options, hints)
    if signature == b"PAR1" or path.lower().endswith(".parquet"):
        return ParquetFile(path, hints)
    return TextFile(path, options, hints)
