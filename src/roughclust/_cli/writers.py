"""Writes the input's rows, untouched, with their clusters."""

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
from roughclust.exceptions import RoughclustWarning

SUFFIXES = (".csv", ".tsv", ".parquet")

_FORMULA = r"^\s*[-+=@]"
_SIGNED_NUMBER = r"^\s*[-+]([\d.,:'’ \x{a0}\x{202f}\p{Sc}]*([eE][-+]?\d+)?%?|(?i:inf|infinity))\s*$"
_HARMLESS_FIRSTS = bytes(byte for byte in range(256) if byte not in b"-+=@ \t\n\v\f\r")
_BATCH_ROWS = 2**16


def write_labelled(
    header: list[str],
    added: list[str],
    parts: Iterator[tuple[Any, list[Array]]],
    file: BinaryIO,
    options: Namespace,
) -> None:
    """There is at least one part: an Arrow table, and its rows' cells in the added columns."""

    def widened(table: Any, columns: list[Array]) -> Any:
        for name, cells in zip(added, columns, strict=True):
            kind = pa.string() if cells.dtype == object else None
            table = table.append_column(name, pa.array(cells, kind, from_pandas=True))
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
    """pyarrow's own writer would quote every cell that is text."""
    separator, n_guarded = "\t" if options.labels.lower().endswith(".tsv") else ",", 0
    batches = (
        batch.columns for table in tables for batch in table.to_batches(_BATCH_ROWS) if len(batch)
    )
    for columns in chain([[pa.array([name]) for name in header]], batches):
        texts = []
        for cells in map(_as_text, columns):
            if not options.keep_formulas:
                cells, count = _without_formulas(cells)
                n_guarded += count
            texts.append(_quoted(cells, separator))
        texts[-1] = pc.binary_join_element_wise(texts[-1], "", "\n", null_handling="replace")
        file.write(
            _bytes_of(pc.binary_join_element_wise(*texts, separator, null_handling="replace"))[0]
        )
    if n_guarded:
        warn(
            f"Put an apostrophe before {n_guarded:,} cell{'s' * (n_guarded > 1)} that a "
            "spreadsheet would run as a formula. Parquet and --keep-formulas leave them unchanged.",
            RoughclustWarning,
        )


def _as_text(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_duration(kind) or not (
        pa.types.is_primitive(kind)
        or pa.types.is_decimal(kind)
        or pa.types.is_string(kind)
        or pa.types.is_large_string(kind)
    ):
        return pa.array(map(_show, cells.to_pylist()), pa.string())
    return cells.cast(pa.string())


def _show(cell: Any) -> str | None:
    if isinstance(cell, bytes):  # how some programs store text in Parquet
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def _quoted(cells: Any, separator: str) -> Any:
    if not any(map(_bytes_of(cells)[0].__contains__, f'"\r\n{separator}'.encode())):
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f'["\r\n{separator}]'), quoted, cells)


def _without_formulas(cells: Any) -> tuple[Any, int]:
    """The cells with an apostrophe before each formula, and the number of those."""
    text, starts = _bytes_of(cells)
    firsts = np.frombuffer(text, np.uint8).take(starts).tobytes()
    if not firsts.translate(None, _HARMLESS_FIRSTS):
        return cells, 0
    with suppress(pa.ArrowInvalid):
        cells.cast(pa.float64())  # which is quicker than the patterns
        return cells, 0
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _SIGNED_NUMBER))
    guarded = pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    return guarded, pc.sum(is_formula).as_py() or 0


def _bytes_of(cells: Any) -> tuple[bytes, Array]:
    """All the cells' text, and where each filled one starts. It is quicker than any pattern."""
    _, offsets, text = cells.buffers()
    ends = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    return text[ends[0] : ends[-1]].to_pybytes() if text else b"", ends[:-1][
        ends[:-1] < ends[1:]
    ] - ends[0]
