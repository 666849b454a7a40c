"""CSV and TSV files, plain or gzipped. pyarrow splits them into cells, and all cells stay text."""

import csv
import os
import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from roughclust._arrays import Indices
from roughclust._checks import warn
from roughclust._sources.batches import batch_rows
from roughclust._sources.headings import (
    HEAD_ROWS,
    DataAsHeaderError,
    Heading,
    column_names,
    find_heading,
    repeated_header_error,
    show_row,
)
from roughclust._sources.limits import MOST_ROW_BYTES, check_width
from roughclust._sources.metadata import declared_labels
from roughclust._sources.notation import Hints
from roughclust._sources.scored_tables import arrow_texts
from roughclust._sources.table_file import (
    BLANK_ROWS_NOTICE,
    FileOptions,
    TableFile,
    codec_name,
    is_gzipped,
    read_lines,
)
from roughclust.exceptions import ReadingWarning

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
        self.encoding = codec_name(options.encoding)
        skip = options.skip or 0
        lines = self._first_lines(skip)
        separators = self._separators(lines, options, hints)
        with _long_cells():
            self.separator, heading, rows, end_lines = _find_table(lines, separators, options)
            n_heading_lines = end_lines[heading.start - 1] if heading.start else 0
            heading_rows = list(csv.reader(lines[:n_heading_lines], delimiter=self.separator))
        self.hints = hints._replace(has_semicolons=self.separator == ";")
        self.notices = heading.notices
        self.width = len(heading.header)
        self.n_lines_above = skip + n_heading_lines

        header = _without_empty_last_columns(heading.header, rows[heading.start :])
        self.names = column_names(header)
        self.declared = declared_labels(heading.labels[: len(header)])
        self.has_warned_of_blank_rows = False
        self.refuses_copies = heading.forbids_copies(len(header))
        untrimmed = {cell.strip(_PADDING): cell for row in heading_rows for cell in row} | {"": ""}
        self.header = [untrimmed.get(name, name) for name in header]

    def _first_lines(self, skip: int) -> list[str]:
        """Return enough lines after the first `skip` to find the separator and the header."""
        lines, n_characters = [], 0
        for line in islice(self._lines(), skip, skip + 5 * HEAD_ROWS):  # a row may span lines
            lines.append(line)
            n_characters += len(line)
            if n_characters > _HEAD_CHARACTERS and len(lines) > 1:
                break
        if lines and "\0" in lines[0].strip("\0"):  # as in UTF-16 that is read as UTF-8
            raise UnicodeError
        return lines

    def tables(self) -> Iterator[Any]:
        """Yield the rows as tables of text, in which empty cells are null.

        A row of empty cells keeps its place, unless only such rows follow it.
        """
        yield self._blank_rows(0)
        has_checked_quotes = False
        n_blank = 0  # the blank rows since the last filled one, which are held back
        for batch in self._batches():
            if not has_checked_quotes and any(map(_has_line_ends, batch.columns)):
                # pyarrow lets an unclosed quote swallow rows, so check all lines strictly.
                deque(self._checked_lines(), maxlen=0)
                has_checked_quotes = True
            table = self._named_columns(batch)
            filled = _filled_rows(table)
            if n_rows := int(filled.max(initial=-1)) + 1:
                if (n_blank or len(filled) < n_rows) and not self.has_warned_of_blank_rows:
                    self.has_warned_of_blank_rows = True
                    warn(f"In {self.path!r}, {BLANK_ROWS_NOTICE}", ReadingWarning)
                step = batch_rows(self.width)
                yield from (self._blank_rows(min(n, step)) for n in range(n_blank, 0, -step))
                yield table.slice(0, n_rows)
                n_blank = 0
            n_blank += len(table) - n_rows

    def _blank_rows(self, count: int) -> Any:
        return pa.table([pa.nulls(count, pa.string())] * len(self.names), self.names)

    def _batches(self) -> Iterator[Any]:
        """Yield pyarrow's batches of the lines below the header.

        pyarrow reads ahead on threads that may outlive the interpreter, and the process aborts if
        such a thread holds a Python object (apache/arrow, issue 34314). So it gets no Python file,
        decoder or handler of odd rows. What would need one is mended in a scratch copy instead.
        """
        if self.encoding == "utf-8":
            batches = self._split(self.path, self.n_lines_above)
        else:
            batches = self._split_copy(islice(self._lines(), self.n_lines_above, None))
        n_read = 0
        with suppress(pa.ArrowInvalid, OSError):
            for batch in batches:
                n_read += len(batch)
                yield batch
            return
        # pyarrow refused a line. Checking the lines either names the faulty one, or mends a blank
        # one. Reading then goes on after the rows that have been yielded.
        try:
            for batch in self._split_copy(self._checked_lines()):
                yield batch.slice(min(n_read, len(batch)))
                n_read = max(n_read - len(batch), 0)
        except pa.ArrowInvalid as error:
            raise ValueError(f"It cannot be read as CSV: {str(error)[:150]}") from None

    def _split_copy(self, lines: Iterable[str]) -> Iterator[Any]:
        """Write these lines to a scratch file in UTF-8, and yield its batches."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = os.path.join(folder, "rows.csv")
            with open(path, "w", encoding="utf-8", newline="") as copy:
                copy.writelines(lines)
            if os.path.getsize(path):
                yield from self._split(path, 0)

    def _split(self, path: str, n_skipped: int) -> Iterator[Any]:
        """Yield pyarrow's batches of a UTF-8 file, whose columns are text and named by position."""
        columns = list(map(str, range(self.width)))
        yield from pyarrow.csv.open_csv(
            pa.input_stream(pa.OSFile(path), "gzip" if is_gzipped(path) else None),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=MOST_ROW_BYTES,
                skip_rows=n_skipped,
                column_names=columns,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _named_columns(self, batch: Any) -> Any:
        """Return the batch's named columns.

        A cell beyond the named columns, or a second copy of the header, is an error.
        """
        n_names = len(self.names)
        if any(
            len(_find_rows(batch.select([i]), [""])) < len(batch)
            for i in range(n_names, self.width)
        ):
            raise ValueError(f"A row has more cells than the header's {n_names}. Name each column.")
        table = pa.table(batch.columns[:n_names], self.names)
        if self.refuses_copies and len(table) and len(_find_rows(table, self.header)):
            raise repeated_header_error(self.header)
        return table

    def _checked_lines(self) -> Iterator[str]:
        """Yield the lines below the header, and raise an error that names any faulty one.

        A line of spaces is left out, and a row of empty cells gets the right number of them.
        """
        pending: list[str] = []  # the lines of the row that is being read

        def remembered(line: str) -> str:
            pending.append(line)
            return line

        lines = map(remembered, islice(self._lines(), self.n_lines_above, None))
        line = self.n_lines_above + 1
        try:
            with _long_cells():
                for row in csv.reader(lines, delimiter=self.separator, strict=True):
                    if len(row) == self.width:
                        yield from pending
                    elif "".join(row).strip(_PADDING):
                        raise self._width_error(line, row)
                    elif len(row) > 1:
                        yield self.separator * (self.width - 1) + "\n"
                    line += len(pending)
                    pending.clear()
        except csv.Error:
            raise ValueError(
                f"Line {line} has a stray quote, or one that does not close. Quote the whole "
                "cell, and double the quotes in it."
            ) from None

    def _width_error(self, line: int, row: list[str]) -> ValueError:
        """Return the error for a row that has too many or too few cells."""
        if len(row) > self.width:
            amount, fix = "more", "Quote cells that hold the separator."
        else:
            amount, fix = "fewer", "Mend or remove it."
        return ValueError(
            f"Line {line} has {amount} cells than the header's {self.width}: {show_row(row)}. {fix}"
        )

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

    def _lines(self) -> Iterator[str]:
        return read_lines(self.path, self.encoding)


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit of 131,072 characters in a cell, which the format lacks."""
    old_limit = csv.field_size_limit(MOST_ROW_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(old_limit)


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
        """Return the share of the rows that have the commonest width above 1.

        Ties go to the separator that splits more rows at all.
        """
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
    with suppress(csv.Error):  # `_checked_lines` names the cause later
        for row in reader:
            check_width(len(row))
            if any(cells := [cell.strip(_PADDING) for cell in row]):
                rows.append(cells)
                end_lines.append(reader.line_num)
            if len(rows) == HEAD_ROWS:
                break
    return rows, end_lines


def _has_line_ends(column: Any) -> bool:
    """Return whether any cell of an Arrow array of strings spans several lines."""
    text = bytes(column.buffers()[2] or b"")
    return b"\n" in text or b"\r" in text


def _filled_rows(table: Any) -> Indices:
    """Return the positions of the rows that are not blank."""
    is_filled = np.ones(len(table), bool)
    if len(table):
        is_filled[_find_rows(table, [""] * table.num_columns).to_pylist()] = False
    return np.flatnonzero(is_filled)


def _find_rows(table: Any, cells: list[str]) -> Any:
    """Return the positions of the rows that consist of these cells, apart from padding."""
    rows = None
    for column, cell in zip(table.columns, cells, strict=True):
        column = column if rows is None else column.take(rows)
        blank, wanted = arrow_texts(["", cell.strip(_PADDING)])  # which imports no pandas
        trimmed = pc.coalesce(pc.utf8_trim(column, _PADDING), blank)
        matches = pc.indices_nonzero(pc.equal(trimmed, wanted))
        rows = matches if rows is None else rows.take(matches)
        if not len(rows):
            break
    return rows
