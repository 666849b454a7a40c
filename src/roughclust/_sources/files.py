"""Files: text, Parquet and workbooks. A small one is loaded, and a large one is streamed."""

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
from roughclust._sources.sheets import Options
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning

MOST_LOADED_BYTES = 512 * 2**20
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


class File(Batches):
    """`sheet` splits it into Arrow tables, and has the columns' `names` and their `header`."""

    def __init__(self, path: FilePath, options: Options, hints: Hints) -> None:
        self.path, self.options = os.fspath(path), options
        if not os.path.exists(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.path)
        with self._named_errors():
            self.sheet = _open_sheet(self.path, options, hints)
        self.hints = self.sheet.hints
        if self.sheet.skipped:
            warn(f"In {self.path!r}, skipped {self.sheet.skipped}.", ReadingWarning)
        self._loaded: Any = None
        self._is_large = False

    def __repr__(self) -> str:
        return f"read({self.path!r})"

    @property
    def is_in_memory(self) -> bool:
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
        frame = getattr(self.sheet, "frame", None) or open_frame(table)
        return replace(
            frame, hints=self.hints, library="pandas" if find_spec("pandas") else "pyarrow"
        )

    def tables(self) -> Iterator[Any]:
        """The rows with their cells as the file has them. There is at least one table."""
        if self._loaded is not None:
            yield self._loaded
            return
        with self._named_errors():
            yield from self.sheet.tables()

    def frames(self, columns: Names) -> Iterator[Frame]:
        return (self.frame_of(table) for table in self.tables() if len(table))

    def parts(self, workers: Workers) -> Parts:
        return ReadOnce(self.frames, workers)

    def _load(self, most_bytes: int | None) -> None:
        import pyarrow as pa

        tables, size = [], 0
        for table in self.tables():
            tables.append(table)
            if (
                most_bytes
                and (size := size + table.nbytes) > most_bytes
                and not hasattr(self.sheet, "frame")
            ):
                self._is_large = True
                return
        self._loaded = pa.concat_tables(tables)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise ValueError(
                Message(
                    f"{self.path!r} is not {self.options.encoding} text. Pass its ",
                    Argument("encoding"),
                    ", such as cp1252 or utf-16.",
                )
            ) from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{self.path!r} is a damaged gzip file: {error}.") from None
        except ValueError as error:
            raise ValueError(Message(f"{self.path!r}: ", str(error))) from None


def _open_sheet(path: str, options: Options, hints: Hints) -> Any:
    if not os.path.isfile(path):
        raise ValueError("It is a folder or a pipe. Give one file, or a pyarrow dataset.")
    with open(path, "rb") as file:
        start = file.read(4)
    for module in ["pyarrow", *["python_calamine"] * (start in _WORKBOOKS)]:
        check_extra(module, "cli", f"Reading {path!r}")
    from roughclust._sources.text_files import TextFile
    from roughclust._sources.typed_files import ParquetFile, Workbook

    if start in _WORKBOOKS:
        return Workbook(path, options, hints)
    if start == b"PAR1" or path.lower().endswith(".parquet"):
        return ParquetFile(path, hints)
    return TextFile(path, options, hints)
