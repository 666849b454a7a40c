"""The interface that all file formats share, and functions that open plain or gzipped text."""

import codecs
import gzip
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from roughclust._messages import Argument, Message
from roughclust._sources.base import Frame
from roughclust._sources.declared import Declared
from roughclust._sources.limits import MOST_ROW_BYTES, long_line_error
from roughclust._sources.notation import Hints

BLANK_ROWS_NOTICE = "blank rows among the data keep their place, as rows of gaps."


class FileOptions(NamedTuple):
    """The arguments of `read` that say how a file splits into cells."""

    separator: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool = True
    sheet: str | int | None = None


class TableFile(ABC):
    """The table in a file of one format.

    Attributes:
        header: The header's cells as the file has them, for writing the rows out again.
        names: The names of the columns, which are distinct and not empty.
        hints: The hints about the cells that it was opened with, and any that the format adds.
        notices: What the user should be told, such as that a title was skipped.
        declared: What the file says about its columns, by position.
        n_rows: The number of rows, if it is known before they are read, and otherwise 0.
        frame: All the cells, for a format that is always read whole. Otherwise it is None.
        is_of_records: Whether each row names its own cells, and so may lack some.
    """

    header: list[str]
    names: list[str]
    hints: Hints
    notices: Sequence[str] = ()
    declared: Mapping[int, Declared] = {}
    n_rows: int = 0
    frame: Frame | None = None
    is_of_records: bool = False

    @abstractmethod
    def tables(self) -> Iterator[Any]:
        """Yield the rows as Arrow tables. There is at least one table, though it may be empty."""


def is_gzipped(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: str) -> Any:
    """Open a plain or gzipped file."""
    return gzip.open(path) if is_gzipped(path) else open(path, "rb")


def read_lines(path: str, encoding: str) -> Iterator[str]:
    """Yield the lines of a text file with their ends, and refuse one that is past the limit."""
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    with io.TextIOWrapper(open_bytes(path), encoding, newline="") as text:
        while line := text.readline(MOST_ROW_BYTES):
            if len(line) == MOST_ROW_BYTES:
                raise long_line_error()
            yield line


def codec_name(encoding: str) -> str:
    """Return Python's standard name for an encoding, and refuse an unknown one."""
    try:
        "a".encode(encoding)  # refuses codecs that are not for text, such as zip
    except LookupError:
        raise ValueError(
            Message(Argument("encoding", encoding), " is not a known encoding.")
        ) from None
    return codecs.lookup(encoding).name
