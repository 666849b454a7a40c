"""An input file as rows of cells, before their types are known."""

import errno
import io
import os
import re
import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roughclust._checks import warn
from roughclust._cli.database import Database, file_literal, literal, parquet_source
from roughclust._cli.spellings import tidy, trimmed
from roughclust.exceptions import RoughclustWarning

_HEAD_ROWS = 200
_HEAD_BYTES = 2**22
_DATA = re.compile(r"[-+]?\d[-\d.,/: ]*")


@dataclass(frozen=True)
class Sheet:
    """`source` is SQL for the rows. `separator` is None for Parquet, whose cells have types.

    From CSV, column c0 has the cells as they were typed and t0 has them tidied, and each row has
    its `position`.
    """

    source: str
    header: list[str]  # as typed
    names: list[str]
    separator: str | None = None
    types: Sequence[Any] = ()  # of a Parquet file's columns, in Arrow


def open_sheet(database: Database, options: Namespace) -> Sheet:
    path = options.file
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    if not os.path.isfile(path):
        raise ValueError("It is a folder or a pipe. Give one CSV or Parquet file.")
    with open(path, "rb") as file:
        start = file.read(4)
    if start == b"PK\3\4":
        raise ValueError("It is a workbook or a zip archive. Save the table as CSV or Parquet.")
    alias = database.alias(path)
    if start == b"PAR1" or path.lower().endswith(".parquet"):
        with open(path, "rb") as file:
            schema = pq.read_schema(file)
        names = schema.names  # DuckDB renames those that differ only in case
        aliases = ", ".join(f"c{i}" for i in range(len(names)))
        return Sheet(f"{parquet_source(alias)} AS t({aliases})", names, names, types=schema.types)
    try:
        try:
            text = alias if options.encoding == "utf-8" else _copy(alias, database, options, "")
            return _open_csv(database, text, options)
        except duckdb.InvalidInputException as error:
            # Its strict mode takes one kind of line end only, and its lax mode drops text.
            if "state machine reached an invalid state" not in str(error):
                raise
            return _open_csv(database, _copy(alias, database, options, None), options)
    except (duckdb.InvalidInputException, UnicodeError) as error:
        raise ValueError(_explain(error, options.encoding)) from None


def _copy(source: Path, database: Database, options: Namespace, newline: str | None) -> Path:
    """The file in UTF-8. DuckDB would download an extension for most other encodings."""
    path = database.folder / "text.csv"
    with (
        io.TextIOWrapper(pa.input_stream(source), options.encoding, newline=newline) as text,
        path.open("w", encoding="utf-8", newline="") as copy,
    ):
        shutil.copyfileobj(text, copy)
    return path


def _explain(error: Exception, encoding: str) -> str:
    message = str(error)
    if isinstance(error, UnicodeError) or "Invalid unicode" in message:
        return f"It is not {encoding} text. Pass its --encoding, such as cp1252 or utf-16."
    where = f"Line {found[1]}" if (found := re.search(r"on Line: (\d+)", message)) else "A line"
    if "Expected Number of Columns" in message:
        return f"{where} has more cells than the header. Quote cells that hold the separator."
    if "unterminated quote" in message:
        return f"{where} has a stray quote. Quote the whole cell, and double the quotes in it."
    if "Maximum line size" in message:
        return f"{where} is longer than the limit of 2 MB, or has a quote that never closes."
    return f"It cannot be read as CSV. Try --separator, --encoding or --skip. ({message[:150]})"


def _open_csv(database: Database, path: Path, options: Namespace) -> Sheet:
    dialect = (
        f"{file_literal(path)}, header = false, skip = {options.skip or 0}, quote = '\"', "
        "escape = '\"', comment = '', null_padding = true, parallel = false"
    )
    separator, width = _measure(database, path, dialect, options)
    columns = [f"c{i}" for i in range(width)]
    # DuckDB keeps the text that it has read until it meets this limit.
    database.rows(f"SET memory_limit = '{192 + width}MB'")
    # No bare cell is a line end, so NULL marks just the cells that a short row lacks.
    lines = (
        f"read_csv({dialect}, delim = {literal(separator)}, auto_detect = false, "
        f"columns = {dict.fromkeys(columns, 'VARCHAR')}, nullstr = chr(10), "
        "allow_quoted_nulls = false, hive_partitioning = false"
    )
    # The strict mode silently drops all that follows such a quote, and the lax mode makes it a row.
    counts = (f"SELECT count(*) FROM {lines}, strict_mode = {mode})" for mode in (True, False))
    if database.rows(next(counts)) != database.rows(next(counts)):
        raise ValueError("A row starts with a quote that never closes. Close it, or remove it.")
    cells = database.store("cells", _filled_rows(database, f"{lines})", columns, options.gap))
    database.rows("RESET memory_limit")
    head = database.rows(f"SELECT {', '.join(columns)} FROM {cells} LIMIT {_HEAD_ROWS}")
    if not head:
        raise ValueError("It is empty." if not options.skip else "Nothing is left after --skip.")
    n_titles = 0 if options.no_header or options.skip is not None else _count_titles(head)
    header = [cell for cell in head[n_titles] if cell is not None]
    if options.no_header:
        header = [f"column{i + 1}" for i in range(len(header))]
    elif options.skip is None:
        _check_header(header, head[n_titles + 1 :])
    if n_titles:
        warn(f"Skipped the title above the header, from {_show(head[0])}.", RoughclustWarning)
    source = f"(FROM {cells} WHERE position >= {n_titles + (not options.no_header)})"
    while len(header) > 1 and not tidy(header[-1]) and _is_empty(database, source, len(header) - 1):
        header.pop()
    _check_lengths(database, source, len(header), width)
    names = [tidy(cell) or f"column{i + 1}" for i, cell in enumerate(header)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(
                f"Column {name!r} occurs more than once in the header. Rename a copy, or --skip "
                "the line if the names are below it."
            )
    return Sheet(source, header, names, separator)


def _filled_rows(
    database: Database, source: str, columns: list[str], gaps: list[str]
) -> Iterator[Any]:
    """The rows that are not blank, in the columns that `Sheet` describes."""
    names, start = [*columns, *(f"t{i}" for i in range(len(columns))), "position"], 0
    for batch in database.batches(columns + [f"nfc_normalize({c})" for c in columns], source):
        texts = pc.binary_join_element_wise(
            *batch.columns[: len(columns)], "", null_handling="replace"
        )
        batch = batch.filter(pc.is_valid(trimmed(texts, [])))
        typed, tidied = batch.columns[: len(columns)], batch.columns[len(columns) :]
        positions = np.arange(start, start := start + len(batch))
        yield pa.table([*typed, *(trimmed(cells, gaps) for cells in tidied), positions], names)


def _measure(database: Database, path: Path, dialect: str, options: Namespace) -> tuple[str, int]:
    """The separator, and a number of columns that the header does not exceed."""
    with pa.input_stream(path) as stream:
        lines = stream.read(_HEAD_BYTES).splitlines()[options.skip :][:_HEAD_ROWS]
    lines = [re.sub(rb'"[^"]*"', b"", line) for line in lines if line.strip()]
    separator, width = options.separator, 1
    if not separator:
        with suppress(duckdb.InvalidInputException):  # reading the rows names the cause
            query = f"FROM sniff_csv({dialect}, all_varchar = true, strict_mode = false)"
            [(separator, width)] = database.rows(f"SELECT Delimiter, len(Columns) {query}")
        if width == 1:  # DuckDB also says so whenever one line is unlike the others
            spread = {s: sum(s.encode() in line for line in lines) for s in ",;\t|"}
            common = [s for s, count in spread.items() if 2 * count > len(lines)]
            separator = max(common, key=spread.__getitem__, default=separator or ",")
    return separator, max([width, *(line.count(separator.encode()) + 1 for line in lines)])


def _count_titles(head: list[Any]) -> int:
    """The rows at the top that fill at most half of the table's width."""
    filled = [[bool(tidy(cell or "")) for cell in row] for row in head]
    width = max(map(sum, filled))
    # pandas leaves the name of its index empty.
    return next(i for i, row in enumerate(filled) if 2 * sum(row) > width or row == [False, True])


def _check_header(header: list[str], rows: list[Any]) -> None:
    named = [i for i, cell in enumerate(header) if tidy(cell)]
    if any(list(row[: len(header)]) == header for row in rows) and len(named) > 1:
        raise ValueError(
            f"The first row, {_show(header)}, occurs again below. Remove the copies of the header, "
            "or pass --no-header."
        )
    n_like_data = sum(
        bool(_DATA.fullmatch(tidy(header[i]))) or any(row[i] == header[i] for row in rows)
        for i in named
    )
    if 2 * n_like_data > len(named):
        raise ValueError(
            f"The header looks like a row of data: {_show(header)}. Pass --no-header, or --skip "
            "with the number of lines above the header, even if that is 0."
        )


def _is_empty(database: Database, source: str, i: int) -> bool:
    return not database.rows(f"SELECT 1 FROM {source} WHERE t{i} NOTNULL LIMIT 1")


def _check_lengths(database: Database, source: str, n_names: int, width: int) -> None:
    rows = f"SELECT {', '.join(f'c{i}' for i in range(width))} FROM {source}"
    for row in database.rows(f"{rows} WHERE c{n_names - 1} IS NULL LIMIT 1"):
        raise ValueError(
            f"The row {_show(row)} has fewer cells than the header's {n_names}, or a quote that "
            "never closes. Mend it, or remove it if it is not data."
        )
    for i in range(n_names, width):
        for row in database.rows(f"{rows} WHERE t{i} NOTNULL LIMIT 1"):
            raise ValueError(
                f"The row {_show(row)} has more cells than the header's {n_names}. Quote cells "
                "that hold the separator, such as numbers with commas."
            )


def _show(row: Any) -> str:
    text = ", ".join(cell for cell in row if cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
