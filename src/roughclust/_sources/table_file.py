"""The interface that text files, Parquet files and workbooks share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from roughclust._sources.base import Frame
from roughclust._sources.notation import Hints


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
        hints: The user's hints about the cells, with what the format adds to them.
        skipped: A phrase that tells the user of any title or question rows that were left out.
        frame: All the cells, for a format that is always read whole. Otherwise it is None.
    """

    header: list[str]
    names: list[str]
    hints: Hints
    skipped: str = ""
    frame: Frame | None = None

    @abstractmethod
    def tables(self) -> Iterator[Any]:
        """Yield the rows as Arrow tables. There is at least one table, though it may be empty."""
