"""Files as sources of rows. A small file is loaded, and a large one is streamed."""

import codecs
import errno
import glob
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
from roughclust._sources.frames import frame_of_arrow
from roughclust._sources.metadata import with_declared, with_hints, with_platform
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import FileOptions, TableFile, codec_name, open_bytes
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

MOST_LOADED_BYTES = 512 * 2**20  # of Arrow tables; a larger file is streamed
_WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # a zip archive (.xlsx), and .xls
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_SNIFFED_BYTES = 2**16
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 26), *range(28, 32)])  # which text does not use


class FileReadError(ValueError):
    """A file cannot be read. The message already names the file."""


class File(Batches):
    """A file, or a folder or glob of Parquet files.

    `content` is the reader for its format, and `paths` lists the files that hold the rows.
    """

    def __init__(self, path: FilePath, options: FileOptions, hints: Hints) -> None:
        self.path, self.options = os.fspath(path), options
        with self._named_errors():
            self.paths = _find_files(self.path)
            self.content = _open_table_file(self.path, self.paths, options, hints)
        self.hints = self.content.hints
        for notice in self.content.notices:
            warn(Message(f"In {self.path!r}, ", notice), ReadingWarning)
        self._loaded: Any = None
        self._is_large = False

    def __repr__(self) -> str:
        return f"read({self.path!r})"

    @property
    def is_in_memory(self) -> bool:
        """Whether the file is small enough to load. The first call finds out by loading it."""
        if self.content.frame is None and self._loaded is None and not self._is_large:
            self._load(MOST_LOADED_BYTES)
        return not self._is_large

    @property
    def frame(self) -> Frame:
        if self.content.frame is None and self._loaded is None:
            self._load(None)
        return self.frame_of(self._loaded)

    @property
    def head(self) -> Frame:
        return self.frame if self.is_in_memory else super().head

    def frame_of(self, table: Any) -> Frame:
        """Return one of `tables()` as a frame, with all that is declared about its columns.

        A format that is read whole has a frame already, and `table` is then ignored. Results for
        the frame come in pandas if that is installed.
        """
        frame = with_declared(self.content.frame or frame_of_arrow(table), self.content.declared)
        library = "pandas" if find_spec("pandas") else "pyarrow"
        frame = with_hints(with_platform(frame), self.hints)
        return replace(frame, library=library, is_of_records=self.content.is_of_records)

    @property
    def no_rows(self) -> Frame:
        """A frame with all the columns, for which no row need be read."""
        return self.frame_of(None if self.content.frame else next(self.tables()))

    def tables(self) -> Iterator[Any]:
        """Yield the rows as one or more Arrow tables, with their cells as the file has them."""
        if self._loaded is not None:
            yield self._loaded
            return
        with self._named_errors():
            yield from self.content.tables()

    def frames(self, columns: Names) -> Iterator[Frame]:
        if self.content.frame is not None:
            return iter([self.frame])
        return (self.frame_of(table) for table in self.tables() if len(table))

    def parts(self, workers: Workers) -> Parts:
        return ReadOnce(self.frames, workers)

    def _load(self, most_bytes: int | None) -> None:
        """Load all the rows, or mark the file as large as soon as they exceed `most_bytes`."""
        import pyarrow as pa

        tables = []
        n_bytes = n_rows = 0
        for table in self.tables():
            tables.append(table)
            if most_bytes and len(table):
                n_bytes, n_rows = n_bytes + table.nbytes, n_rows + len(table)
                # If the number of rows is known, the first ones show how large the whole is.
                if n_bytes * max(self.content.n_rows / n_rows, 1) > most_bytes:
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


def _find_files(path: str) -> list[str]:
    """Return the file at this path, or else the files in this folder or of this glob.

    They are sorted by name, as pandas, polars and DuckDB read them. Names that start with a dot or
    an underscore, such as Spark's _SUCCESS, belong to no table.
    """
    if os.path.isfile(path):
        return [path]
    if os.path.isdir(path):
        if os.path.isdir(os.path.join(path, "_delta_log")):
            raise ValueError(
                "It is a Delta table, whose files also hold deleted rows. Pass it as a frame, a "
                "query or a pyarrow dataset."
            )
        below = glob.glob("**", root_dir=path, recursive=True)
        paths = [os.path.join(path, p) for p in below if not _is_hidden(*p.split(os.sep))]
    elif os.path.exists(path):
        raise ValueError("It is a pipe or a device. Save its rows to a file.")
    elif matches := glob.glob(path, recursive=True):
        paths = [p for p in matches if not _is_hidden(os.path.basename(p))]
    else:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    # Sorting with Windows' backslash would put month=10 before month=1.
    return sorted(filter(os.path.isfile, paths), key=lambda name: name.replace(os.sep, "/"))


def _is_hidden(*names: str) -> bool:
    """Return whether a name starts with an underscore, and is no partition such as _key=1."""
    return any(name.startswith("_") and "=" not in name for name in names)


def _open_table_file(path: str, paths: list[str], options: FileOptions, hints: Hints) -> TableFile:
    """Open the file in the format that its first bytes show, or else its suffix."""
    check_extra("pyarrow", "cli", f"Reading {path!r}")
    from roughclust._sources.json_lines import JsonLines
    from roughclust._sources.parquet_files import ParquetFiles, is_parquet
    from roughclust._sources.statistics_files import StatisticsFile, find_format
    from roughclust._sources.text_files import TextFile
    from roughclust._sources.workbooks import Workbook

    hints = hints._replace(is_file=True)
    if paths != [path] or is_parquet(path):
        return ParquetFiles(path, paths, hints)
    with open_bytes(path) as file:
        start = file.read(_SNIFFED_BYTES)
    if start.startswith(_WORKBOOK_SIGNATURES):
        check_extra("python_calamine", "cli", f"Reading {path!r}")
        return Workbook(path, options, hints)
    if statistics_format := find_format(path, start):
        check_extra("pyreadstat", "cli", f"Reading {path!r}")
        return StatisticsFile(path, statistics_format, options, hints)
    if _is_binary(start, options):
        raise ValueError(
            "It is a binary file of an unknown format. Save it as CSV, JSON Lines, Parquet, or a "
            "file of Excel, SPSS, Stata or SAS."
        )
    if path.lower().removesuffix(".gz").endswith(_JSON_SUFFIXES) or start.startswith(b'{"'):
        return JsonLines(path, options, hints)
    return TextFile(path, options, hints)


def _is_binary(start: bytes, options: FileOptions) -> bool:
    """Return whether the first bytes hold both zeros and control codes, as text does not.

    UTF-16 and UTF-32 are the exceptions. They are known by the encoding that the user gave, or by
    the byte order mark of UTF-16.
    """
    has_mark = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if has_mark or codec_name(options.encoding).startswith(("utf-16", "utf-32")):
        return False
    control_bytes = _CONTROL_BYTES.replace((options.separator or "\0").encode(), b"")
    return b"\0" in start.rstrip(b"\0") and start.translate(None, control_bytes) != start
