"""CSV and TSV files, plain or gzipped. pyarrow splits them into cells, and all cells stay text."""

import codecs
import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from roughclust._messages import Argument, Message
from roughclust._sources.notation import Hints
from roughclust._sources.sheets import (
    HEAD_ROWS,
    DataAsHeaderError,
    Heading,
    Options,
    column_names,
    find_heading,
    show_row,
)

_BLOCK_BYTES = 2**24  # also the longest row
_HEAD_CHARACTERS = 2**22
_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\ufeff"
_NO_SEPARATOR = "\x1f"


class TextFile:
    def __init__(self, path: str, options: Options, hints: Hints) -> None:
        self.path, self.encoding = path, _codec(options.encoding)
        with open(path, "rb") as file:
            self.is_gzipped = file.read(2) == b"\x1f\x8b"
        with self._text() as text:
            lines = list(islice(text, options.skip or 0, (options.skip or 0) + 1))
            lines += text.readlines(_HEAD_CHARACTERS)[: 5 * HEAD_ROWS]
        if "\0" in "".join(lines[:1]).strip("\0"):
            raise UnicodeError
        self.separator, heading, rows, ends = _find_table(
            lines, self._separators(lines, options, hints), options
        )
        self.has_rows = heading.start < len(rows)
        self.n_lines_above = (options.skip or 0) + ([0, *ends][heading.start])
        self.width, self.skipped = len(heading.header), heading.skipped
        header, body = heading.header, rows[heading.start :]
        while (
            len(header) > 1 and not header[-1] and not any(any(r[len(header) - 1 :]) for r in body)
        ):
            header.pop()
        above = csv.reader(lines[: [0, *ends][heading.start]], delimiter=self.separator)
        as_typed = {cell.strip(_PADDING): cell for row in above for cell in row} | {"": ""}
        self.header = [as_typed.get(name, name) for name in header]
        self.names, self.has_header = column_names(header), options.header
        self.hints = hints._replace(is_file=True, has_semicolons=self.separator == ";")

    def tables(self) -> Iterator[Any]:
        """At least one. Empty cells are null, and blank rows are left out."""
        yield pa.table([pa.array([], pa.string())] * len(self.names), self.names)
        if not self.has_rows:
            return
        has_checked_quotes = False
        try:
            with self._bytes() as file:
                for batch in self._split(file):
                    if not has_checked_quotes and any(map(_has_line_ends, batch.columns)):
                        self._check_rows()  # pyarrow lets a quote that never closes swallow rows
                        has_checked_quotes = True
                    yield self._checked(batch)
        except pa.ArrowInvalid as error:
            self._check_rows()
            raise ValueError(f"It cannot be read as CSV: {str(error)[:150]}") from None

    def _split(self, file: IO[bytes]) -> Any:
        columns = list(map(str, range(self.width)))
        blank = _PADDING + self.separator
        return pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=self.n_lines_above,
                column_names=columns,
                encoding=self.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _checked(self, batch: Any) -> Any:
        n_names = len(self.names)
        if any(
            len(_rows_of(batch.select([i]), [""])) < len(batch) for i in range(n_names, self.width)
        ):
            raise ValueError(f"A row has more cells than the header's {n_names}. Name each column.")
        table = pa.table(batch.columns[:n_names], self.names)
        if self.has_header and n_names > 1 and len(_rows_of(table, self.header)):
            raise ValueError(
                Message(
                    f"The first row, {show_row(self.header)}, occurs again below. Remove the "
                    "copies of the header, or pass ",
                    Argument("header", False),
                    ".",
                )
            )
        if len(blank := _rows_of(table, [""] * n_names)):
            return table.filter(pc.invert(pc.is_in(pa.array(range(len(table)), blank.type), blank)))
        return table

    def _check_rows(self) -> None:
        """Read the whole file strictly, to name the line that is at fault."""
        with self._text() as text:
            reader = csv.reader(
                islice(text, self.n_lines_above, None), delimiter=self.separator, strict=True
            )
            line = self.n_lines_above + 1
            try:
                for row in reader:
                    if len(row) != self.width and "".join(row).strip(_PADDING):
                        more = len(row) > self.width
                        fix = (
                            "Quote cells that hold the separator." if more else "Mend or remove it."
                        )
                        raise ValueError(
                            f"Line {line} has {'more' if more else 'fewer'} cells than the "
                            f"header's {self.width}: {show_row(row)}. {fix}"
                        )
                    line = self.n_lines_above + reader.line_num + 1
            except csv.Error:
                raise ValueError(
                    f"Line {line} has a stray quote, or one that does not close within "
                    f"{csv.field_size_limit():,} characters. Quote the whole cell, and double the "
                    "quotes in it."
                ) from None

    def _separators(self, lines: list[str], options: Options, hints: Hints) -> str:
        """The candidates, in the order in which they win a tie."""
        if options.separator:
            separator = "\t" if options.separator == "\\t" else options.separator
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise ValueError(
                    f"separator must be one character, such as ';', not {separator!r}."
                )
            return separator
        is_tsv = self.path.lower().removesuffix(".gz").endswith(".tsv")
        # With a decimal comma, commas can separate only if the numbers are quoted.
        has_no_commas = is_tsv or (hints.decimal == "," and not any('"' in line for line in lines))
        return "\t;|" if has_no_commas else "\t;,|"

    def _bytes(self) -> Any:
        return gzip.open(self.path) if self.is_gzipped else open(self.path, "rb")

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with io.TextIOWrapper(self._bytes(), encoding, newline="") as text:
            yield text


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)  # refuses codecs that are not for text, such as zip
    except LookupError:
        raise ValueError(
            Message(Argument("encoding", encoding), " is not a known encoding.")
        ) from None
    return codecs.lookup(encoding).name


def _find_table(
    lines: list[str], separators: str, options: Options
) -> tuple[str, Heading, list[list[str]], list[int]]:
    """The separator that splits most of the first rows alike, and the table that it gives."""
    split = {separator: _first_rows(lines, separator) for separator in separators + _NO_SEPARATOR}

    def share_alike(separator: str) -> float:
        n_rows = len(rows := split[separator][0]) or 1
        if separator == _NO_SEPARATOR:
            return 0.0 if options.separator else (n_rows - 1) / (2 * n_rows)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return (max(widths.values(), default=0) + widths.total() / (n_rows + 1)) / n_rows

    separator = max(split, key=share_alike)
    rows, ends = split[separator]
    try:
        return separator, find_heading(rows, options), rows, ends
    except DataAsHeaderError:
        if options.separator or len(rows[0]) > 1 or separator == _NO_SEPARATOR:
            raise
    # What looked like a title is the name of one column, whose cells hold that character.
    return _find_table(lines, "", options)


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Those that are not blank, and the line at which each ends."""
    reader, rows, ends = csv.reader(lines, delimiter=separator), list[list[str]](), []
    with suppress(csv.Error):  # reading all rows names the cause
        for row in reader:
            if any(cells := [cell.strip(_PADDING) for cell in row]):
                rows.append(cells)
                ends.append(reader.line_num)
            if len(rows) == HEAD_ROWS:
                break
    return rows, ends


def _has_line_ends(column: Any) -> bool:
    text = column.buffers()[2].to_pybytes()
    return b"\n" in text or b"\r" in text


def _rows_of(table: Any, cells: list[str]) -> Any:
    """The positions of the rows that are these cells, but for padding."""
    rows = None
    for column, cell in zip(table.columns, cells, strict=True):
        column = column if rows is None else column.take(rows)
        found = pc.indices_nonzero(
            pc.equal(pc.utf8_trim(column, _PADDING).fill_null(""), cell.strip(_PADDING))
        )
        if not len(rows := found if rows is None else rows.take(found)):
            break
    return rows
