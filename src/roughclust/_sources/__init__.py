"""The sources of rows: data frames, arrays, files, queries, streams, Dask and Spark.

Only this package knows one container from another. `open_input` wraps any of them as an `Input`.
"""

from os import PathLike
from typing import Any

from roughclust._checks import check_choice, check_count
from roughclust._sources.base import Frame, Input, NotInMemoryError, Parts
from roughclust._sources.batches import Batches
from roughclust._sources.dask_frames import DaskFrame
from roughclust._sources.files import File
from roughclust._sources.frames import InMemory, is_one_shot, open_frame, to_native
from roughclust._sources.grammar import DECIMAL_MARKS
from roughclust._sources.metadata import check_labelled_names, user_labels
from roughclust._sources.notation import DATE_ORDERS, NO_HINTS, Hints, gap_values
from roughclust._sources.queries import Query
from roughclust._sources.spark_frames import SparkFrame
from roughclust._sources.table_file import FileOptions
from roughclust._sources.watch import Watched
from roughclust._sources.zones import find_zone

__all__ = [
    "Batches",
    "Frame",
    "Input",
    "NotInMemoryError",
    "Parts",
    "SparkFrame",
    "Watched",
    "is_distributed",
    "is_one_shot",
    "open_batches",
    "open_input",
    "read",
]


def open_input(X: Any, hints: Hints = NO_HINTS) -> Input:
    """Wrap any supported table, or the path of a file, as an `Input`."""
    if isinstance(X, Input):
        return X
    if isinstance(X, str | PathLike):
        return File(X, FileOptions(), hints)
    X = to_native(X)
    for source in (DaskFrame, SparkFrame, Query, Batches):
        if source.takes(X):
            return source(X, hints)
    return InMemory(open_frame(X, hints))


def is_distributed(X: Any) -> bool:
    """Return whether X is a Dask or Spark DataFrame."""
    X = to_native(X)
    return isinstance(X, DaskFrame | SparkFrame) or DaskFrame.takes(X) or SparkFrame.takes(X)


def open_batches(X: Any) -> Batches:
    """Wrap X as batches for a single pass, so that even a one-shot iterator of frames will do."""
    is_source = isinstance(X, Input | str | PathLike) or Query.takes(X)
    source = open_input(X) if is_source else Batches(X)
    return source if isinstance(source, Batches) else Batches([source.frame])


def read(
    source: Any,
    *,
    separator: str | None = None,
    encoding: str = "utf-8",
    skip: int | None = None,
    header: bool = True,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    gaps: Any = (),
    zone: str | None = None,
    labels: Any = None,
    value_labels: Any = None,
) -> Input:
    """Return a table with options for reading it, which any method takes in place of a frame.

    A plain path needs no `read`. Files need the `cli` extra. The options from `decimal` on also
    apply to a frame or any other source. A fit saves all of those but `zone`.

    Args:
        source: The path of a file of CSV, JSON Lines, Parquet, Excel, SPSS, Stata or SAS, a folder
            or glob of Parquet files, or any other table.
        separator: The character between cells. By default it is the tab, semicolon, bar or comma
            that fits the rows.
        encoding: The encoding of a text file, such as "cp1252". Files of SPSS, Stata and SAS name
            their own.
        skip: The number of lines above the header. By default a title is found and skipped.
        header: Whether the columns have names. Otherwise they are column1, column2 and so on.
        sheet: A workbook's sheet, by name or position. By default the first that has cells.
        decimal: The decimal mark, "." or ",". It is needed only where the cells leave it open.
        dates: "day-first", "month-first" or "year-first", for dates such as 01/02/2024.
        gaps: Values that mean missing in any column, besides the usual spellings.
        zone: The time zone of the times that have none, such as "Europe/Paris". Scoring needs it
            if a column has a zone and had none at fit, or the reverse. It is not saved.
        labels: The text by which reports show a column, as in {"q1": "How often ...?"}.
        value_labels: What a column's codes stand for, as in {"q1": {1: "Never", 2: "Often"}}.
            Both replace what a file declares of those columns.

    Example:
        >>> import roughclust as rc
        >>> prices = rc.read({"price": ["1.200", "1.250", "9.000"]}, decimal=",")
        >>> rc.KPrototypes(2).fit(prices).cluster_centers_.round().tolist()
        [[1225.0], [9000.0]]
    """
    hints = Hints(
        decimal and check_choice("decimal", decimal, DECIMAL_MARKS),
        dates and check_choice("dates", dates, DATE_ORDERS),
        gap_values(gaps),
        zone,
        by_column=user_labels(labels, value_labels),
    )
    if zone is not None:
        find_zone(zone)
    skip = None if skip is None else check_count("skip", skip, least=0)
    options = FileOptions(separator, encoding, skip, header, sheet)
    if isinstance(source, str | PathLike):
        table: Input = File(source, options, hints)
    elif options != FileOptions() or isinstance(source, Input):
        raise ValueError("separator, encoding, skip, header and sheet need the path of a file.")
    else:
        table = open_input(source, hints)
    if hints.by_column:
        check_labelled_names(table.no_rows if isinstance(table, File) else table.head)
    return table
