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
from roughclust._sources.headings import (
    HEAD_ROWS,
    DataAsHeaderError,
    Heading,
    column_names,
    find_heading,
    show_row,
)
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import FileOptions, TableFile

_BLOCK_BYTES = 2**24  # also the longest row
_HEAD_CHARACTERS = 2**22  # about the most that is read to find the header
_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\ufeff"
_NO_SEPARATOR = "\x1f"  # a control character, which leaves a file of one column unsplit


class TextFile(TableFile):
    """A delimited text file. Opening it reads the first lines, for the separator and the header.

    `width` is the number of cells in a row. It exceeds the number of names if rows end in
    separators.
    """

    def __init__(self, path: str, options: FileOptions, hints: Hints) -> None:
        self.path = path
        self.encoding = _codec(options.encoding)
        self.has_header = options.header
        with open(path, "rb") as file:
            self.is_gzipped = file.read(2) == b"\x1f\x8b"
        skip = options.skip or 0
        lines = self._first_lines(skip)
        separators = self._separators(lines, options, hints)
        self.separator, heading, rows, end_lines = _find_table(lines, separators, options)
        self.hints = hints._replace(is_file=True, has_semicolons=self.separator == ";")
        self.skipped = heading.skipped
        self.width = len(heading.header)
        self.has_rows = heading.start < len(rows)
        n_heading_lines = end_lines[heading.start - 1] if heading.start else 0
        self.n_lines_above = skip + n_heading_lines

        header = _without_empty_last_columns(heading.header, rows[heading.start :])
        self.names = column_names(header)
        heading_rows = csv.reader(lines[:n_heading_lines], delimiter=self.separator)
        untrimmed = {cell.strip(_PADDING): cell for row in heading_rows for cell in row} | {"": ""}
        self.header = [untrimmed.get(name, name) for name in header]

    def _first_lines(self, skip: int) -> list[str]:
        with self._text() as text:
            lines = list(islice(text, skip, skip + 1))
            lines += text.readlines(_HEAD_CHARACTERS)[: 5 * HEAD_ROWS]  # a row may span lines
        if lines and "\0" in lines[0].strip("\0"):  # as in UTF-16 that is read as UTF-8
            raise UnicodeError
        return lines

    def tables(self) -> Iterator[Any]:
        """Yield the rows as tables of text. Empty cells are null, and blank rows are left out."""
        yield pa.table([pa.array([], pa.string())] * len(self.names), self.names)
        if not self.has_rows:
            return
        has_checked_quotes = False
        try:
            with self._bytes() as file:
                for batch in self._split(file):
                    if not has_checked_quotes and any(map(_has_line_ends, batch.columns)):
                        self._check_lines()  # pyarrow lets a quote that never closes swallow rows
                        has_checked_quotes = True
                    yield self._clean_batch(batch)
        except pa.ArrowInvalid as error:
            self._check_lines()
            raise ValueError(f"It cannot be read as CSV: {str(error)[:150]}") from None

    def _split(self, file: IO[bytes]) -> Any:
        """Return pyarrow's reader of the lines below the header."""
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

    def _clean_batch(self, batch: Any) -> Any:
        """Return the batch's named columns without blank rows.

        A cell beyond the named columns, or a second copy of the header, is an error.
        """
        n_names = len(self.names)
        if any(
            len(_find_rows(batch.select([i]), [""])) < len(batch)
            for i in range(n_names, self.width)
        ):
            raise ValueError(f"A row has more cells than the header's {n_names}. Name each column.")
        table = pa.table(batch.columns[:n_names], self.names)
        if self.has_header and n_names > 1 and len(_find_rows(table, self.header)):
            raise ValueError(
                Message(
                    f"The first row, {show_row(self.header)}, occurs again below. Remove the "
                    "copies of the header, or pass ",
                    Argument("header", False),
                    ".",
                )
            )
        if len(blank := _find_rows(table, [""] * n_names)):
            return table.filter(pc.invert(pc.is_in(pa.array(range(len(table)), blank.type), blank)))
        return table

    def _check_lines(self) -> None:
        """Read the whole file strictly, to name the line that is at fault."""
        with self._text() as text:
            reader = csv.reader(
                islice(text, self.n_lines_above, None), delimiter=self.separator, strict=True
            )
            line = self.n_lines_above + 1
            try:
                for row in reader:
                    if len(row) != self.width and "".join(row).strip(_PADDING):
                        if len(row) > self.width:
                            amount, fix = "more", "Quote cells that hold the separator."
                        else:
                            amount, fix = "fewer", "Mend or remove it."
                        raise ValueError(
                            f"Line {line} has {amount} cells than the "
                            f"header's {self.width}: {show_row(row)}. {fix}"
                        )
                    line = self.n_lines_above + reader.line_num + 1
            except csv.Error:
                raise ValueError(
                    f"Line {line} has a stray quote, or one that does not close within "
                    f"{csv.field_size_limit():,} characters. Quote the whole cell, and double the "
                    "quotes in it."
                ) from None

    def _separators(self, lines: list[str], options: FileOptions, hints: Hints) -> str:
        """Return the characters that may be the separator, in the order in which they win ties."""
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


def _without_empty_last_columns(header: list[str], rows: list[list[str]]) -> list[str]:
    """Drop the columns at the end that have neither a name nor a cell in these rows."""
    last = len(header) - 1
    while last > 0 and not header[last] and not any(any(row[last:]) for row in rows):
        last -= 1
    return header[: last + 1]


def _find_table(
    lines: list[str], separators: str, options: FileOptions
) -> tuple[str, Heading, list[list[str]], list[int]]:
    """Choose the separator that splits the most of the first rows into equally many cells.

    Return it, the heading that it gives, and the result of `_first_rows` for it.
    """
    split = {separator: _first_rows(lines, separator) for separator in separators + _NO_SEPARATOR}

    def regularity(separator: str) -> float:
        """Return the share of rows of the usual width. The rows split at all break a tie."""
        rows, _ = split[separator]
        n_rows = len(rows) or 1
        if separator == _NO_SEPARATOR:  # it wins unless another splits about half of the rows
            return 0.0 if options.separator else (n_rows - 1) / (2 * n_rows)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return (max(widths.values(), default=0) + widths.total() / (n_rows + 1)) / n_rows

    separator = max(split, key=regularity)
    rows, end_lines = split[separator]
    try:
        return separator, find_heading(rows, options), rows, end_lines
    except DataAsHeaderError:
        if options.separator or len(rows[0]) > 1 or separator == _NO_SEPARATOR:
            raise
    # What looked like a title is the name of one column, whose cells hold that character.
    return _find_table(lines, "", options)


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows that are not blank, trimmed, and the line at which each ends."""
    reader = csv.reader(lines, delimiter=separator)
    rows: list[list[str]] = []
    end_lines = []
    with suppress(csv.Error):  # `_check_lines` names the cause later
        for row in reader:
            if any(cells := [cell.strip(_PADDING) for cell in row]):
                rows.append(cells)
                end_lines.append(reader.line_num)
            if len(rows) == HEAD_ROWS:
                break
    return rows, end_lines


def _has_line_ends(column: Any) -> bool:
    text = column.buffers()[2].to_pybytes()
    return b"\n" in text or b"\r" in text


def _find_rows(table: Any, cells: list[str]) -> Any:
    """Return the positions of the rows that consist of these cells, apart from padding."""
    rows = None
    for column, cell in zip(table.columns, cells, strict=True):
        column = column if rows is None else column.take(rows)
        matches = pc.indices_nonzero(
            pc.equal(pc.utf8_trim(column, _PADDING).fill_null(""), cell.strip(_PADDING))
        )
        rows = matches if rows is None else rows.take(matches)
        if not len(rows):
            break
    return rows
