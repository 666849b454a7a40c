"""Writes the input's rows with their clusters."""

import shutil
from argparse import Namespace
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from roughclust._checks import warn
from roughclust._cli.database import Database, write_parquet
from roughclust._cli.sheet import Sheet
from roughclust.exceptions import RoughclustWarning

SUFFIXES = (".csv", ".tsv", ".parquet")

_FORMULA = r"^\s*[-+=@]"
_SIGNED_NUMBER = r"^\s*[-+]([\d.,'’ \x{a0}\x{202f}]*([eE][-+]?\d+)?%?|(?i:inf|infinity))\s*$"


def write_labelled(
    database: Database,
    sheet: Sheet,
    batches: Iterable[tuple[list[Any], Any]],
    file: BinaryIO,
    options: Namespace,
) -> None:
    """Each batch is the columns as they were typed, and the rows' labels."""
    labelled = ([*cells, pa.array(labels, pa.int32())] for cells, labels in batches)
    if options.labels.lower().endswith(".parquet"):
        names = [*sheet.names, options.label_column]
        write_parquet((pa.table(_with_times(columns, sheet), names) for columns in labelled), file)
    else:
        _write_csv(database, [*sheet.header, options.label_column], labelled, file, options)


def _with_times(columns: list[Any], sheet: Sheet) -> list[Any]:
    """DuckDB drops a column's time zone and unit, and reads durations as integers."""
    for i, kind in enumerate(sheet.types):
        if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            columns[i] = columns[i].cast(kind)
    return columns


def _write_csv(
    database: Database,
    header: list[str],
    batches: Iterable[list[Any]],
    file: BinaryIO,
    options: Namespace,
) -> None:
    separator = "\t" if options.labels.lower().endswith(".tsv") else ","
    piece, n_guarded = database.folder / "piece.csv", 0

    def append(columns: list[Any]) -> None:
        nonlocal n_guarded
        for i, cells in enumerate(columns):
            if pa.types.is_binary(cells.type):  # how some programs store text in Parquet
                cells = pa.array(
                    [c and c.decode(errors="backslashreplace") for c in cells.to_pylist()], "string"
                )
            if pa.types.is_string(cells.type) and not options.keep_formulas:
                columns[i], count = _as_text(cells)
                n_guarded += count
        table = pa.table(columns, [f"c{i}" for i in range(len(columns))])
        database.connection.from_arrow(table).write_csv(str(piece), sep=separator, header=False)
        with piece.open("rb") as text:
            shutil.copyfileobj(text, file)

    append([pa.array([name or None], pa.string()) for name in header])
    for columns in batches:
        append(columns)
    if n_guarded:
        warn(
            f"Put an apostrophe before {n_guarded:,} cell{'s' * (n_guarded > 1)} that a "
            "spreadsheet would run as a formula. Parquet and --keep-formulas leave them unchanged.",
            RoughclustWarning,
        )


def _as_text(cells: Any) -> tuple[Any, int]:
    """The cells with an apostrophe before each formula, and the number of those."""
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(is_formula).as_py():
        return cells, 0
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _SIGNED_NUMBER))
    guarded = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    return guarded, pc.sum(is_formula).as_py()
