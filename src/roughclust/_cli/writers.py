"""Writes the input's rows with the added columns, as CSV, TSV or Parquet."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, starmap
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roughclust._arrays import Array
from roughclust._checks import warn
from roughclust._sources.scored_tables import CodedTexts, NewColumn, arrow_texts, as_arrow
from roughclust._sources.zones import find_zone, utc_offsets
from roughclust.exceptions import RoughclustWarning

SUFFIXES = (".csv", ".tsv", ".parquet")

# A spreadsheet runs a cell that starts like this. A signed number does too, but is harmless.
_FORMULA = r"^\s*[-+=@]"
_SIGNED_NUMBER = r"^\s*[-+]([\d.,:'’ \x{a0}\x{202f}\p{Sc}]*([eE][-+]?\d+)?%?|(?i:inf|infinity))\s*$"
_HARMLESS_FIRST_BYTES = bytes(byte for byte in range(256) if byte not in b"-+=@ \t\n\v\f\r")
_BATCH_ROWS = 2**16
# As Arrow's scalars, since pyarrow imports pandas to convert a Python string.
_NOTHING, _LINE_END, _QUOTE, _APOSTROPHE = arrow_texts(["", "\n", '"', "'"])


def write_labelled(
    header: list[str],
    added: list[str],
    parts: Iterator[tuple[Any, list[NewColumn]]],
    file: BinaryIO,
    options: Namespace,
) -> None:
    """Write the rows in the format that the suffix of --labels names.

    Each part is an Arrow table, and the cells [row] for each of the `added` columns. There must be
    at least one part.
    """

    def widened(table: Any, columns: list[NewColumn]) -> Any:
        for name, cells in zip(added, columns, strict=True):
            table = table.append_column(name, as_arrow(cells))
        return table

    tables = starmap(widened, parts)
    if not options.labels.lower().endswith(".parquet"):
        _write_csv([*header, *added], tables, file, options)
        return
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            if len(table):
                writer.write(table)


def _write_csv(
    header: list[str], tables: Iterator[Any], file: BinaryIO, options: Namespace
) -> None:
    """Write CSV or TSV, quoting only the cells that need it. pyarrow would quote all text."""
    separator = "\t" if options.labels.lower().endswith(".tsv") else ","
    (between_cells,), n_guarded = arrow_texts([separator]), 0
    batches = (
        batch.columns for table in tables for batch in table.to_batches(_BATCH_ROWS) if len(batch)
    )
    header_row = [arrow_texts([name]) for name in header]
    for columns in chain([header_row], batches):
        texts = []
        for cells in map(_as_text, columns):
            if not options.keep_formulas:
                cells, count = _guard_formulas(cells)
                n_guarded += count
            texts.append(_quoted(cells, separator))
        texts[-1] = pc.binary_join_element_wise(
            texts[-1], _NOTHING, _LINE_END, null_handling="replace"
        )
        lines = pc.binary_join_element_wise(*texts, between_cells, null_handling="replace")
        file.write(_bytes_of(lines)[0])
    if n_guarded:
        warn(
            f"Put an apostrophe before {n_guarded:,} cell{'s' * (n_guarded > 1)} that a "
            "spreadsheet would run as a formula. Parquet and --keep-formulas leave them unchanged.",
            RoughclustWarning,
        )


def _as_text(cells: Any) -> Any:
    """Return an Arrow array as strings, through Python for the types that Arrow cannot show."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_timestamp(kind) and kind.tz:
        return _instants_as_text(cells)
    if pa.types.is_duration(kind) or not (
        pa.types.is_primitive(kind)
        or pa.types.is_decimal(kind)
        or pa.types.is_string(kind)
        or pa.types.is_large_string(kind)
    ):
        return pa.array(map(_cell_text, cells.to_pylist()), pa.string())
    return cells.cast(pa.string())


def _instants_as_text(cells: Any) -> Any:
    """Return times with a zone in the format that Arrow would give them.

    The offsets come from Python's time zones, since Arrow may know none on Windows.
    """
    zone = cells.type.tz
    times = cells.cast(pa.timestamp(cells.type.unit)).to_numpy(zero_copy_only=False)
    seconds = (times.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    offsets = utc_offsets(seconds, find_zone(zone), True)
    clocks = pa.array(times + offsets.astype("timedelta64[s]")).cast(pa.string())
    minutes, codes = np.unique((offsets / 60).astype(int), return_inverse=True)
    ends = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}{abs(m) % 60:02}" for m in minutes]
    texts = as_arrow(CodedTexts(codes.astype(np.int32), ["Z"] if zone == "UTC" else ends))
    return pc.binary_join_element_wise(clocks, texts.cast(pa.string()), _NOTHING)


def _cell_text(cell: Any) -> str | None:
    """Return a Python value as the text of a CSV cell, or None for a null."""
    if isinstance(cell, bytes):  # how some programs store text in Parquet
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def _quoted(cells: Any, separator: str) -> Any:
    """Quote the cells that hold a quote, a line end or the separator."""
    text, _ = _bytes_of(cells)
    if not any(byte in text for byte in f'"\r\n{separator}'.encode()):
        return cells
    escaped = pc.replace_substring(cells, '"', '""')
    quoted = pc.binary_join_element_wise(_QUOTE, escaped, _QUOTE, _NOTHING)
    return pc.if_else(pc.match_substring_regex(cells, f'["\r\n{separator}]'), quoted, cells)


def _guard_formulas(cells: Any) -> tuple[Any, int]:
    """Return the cells with an apostrophe before each formula, and the number of formulas."""
    text, starts = _bytes_of(cells)
    first_bytes = np.frombuffer(text, np.uint8).take(starts).tobytes()
    if not first_bytes.translate(None, _HARMLESS_FIRST_BYTES):
        return cells, 0
    with suppress(pa.ArrowInvalid):
        cells.cast(pa.float64())  # proves that all are numbers, faster than the patterns
        return cells, 0
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _SIGNED_NUMBER))
    guarded = pc.if_else(
        is_formula, pc.binary_join_element_wise(_APOSTROPHE, cells, _NOTHING), cells
    )
    return guarded, pc.sum(is_formula).as_py() or 0


def _bytes_of(cells: Any) -> tuple[bytes, Array]:
    """Return the joined bytes of a string array, and where each cell that is not empty starts.

    Searching these bytes is much faster than matching a pattern against each cell.
    """
    _, offsets, text = cells.buffers()
    edges = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    starts, stops = edges[:-1], edges[1:]
    joined = text[edges[0] : edges[-1]].to_pybytes() if text else b""
    return joined, starts[starts < stops] - edges[0]
