"""Workbooks of Excel and OpenDocument. python-calamine splits a sheet into cells."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from roughclust._arrays import LARGEST_EXACT
from roughclust._messages import Argument, Message
from roughclust._sources.frames import frame_of_columns
from roughclust._sources.headings import (
    HEAD_ROWS,
    Heading,
    column_names,
    find_heading,
    repeated_header_error,
)
from roughclust._sources.metadata import declared_labels
from roughclust._sources.notation import Hints
from roughclust._sources.sheet_size import check_sheet_size, is_open_document
from roughclust._sources.table_file import BLANK_ROWS_NOTICE, FileOptions, TableFile
from roughclust._sources.values import objects

_SHORT_SHEET_ROWS = 100  # a first sheet of up to so many rows may be a cover, or notes
_COVER_ROWS = 20  # a single column of fewer rows is no table


class _Merged(NamedTuple):
    """A rectangle of merged cells. Only its first cell holds the value."""

    rows: range
    columns: range


class _Sheet(NamedTuple):
    """A sheet's cells as [row][column], from A1 on. An empty cell is ""."""

    name: str
    rows: list[list[Any]]
    merged: Sequence[_Merged] = ()
    empty_before: Sequence[str] = ()  # the names of the sheets that were passed over
    larger: str | None = None  # the name of a later sheet that is more likely the table


class Workbook(TableFile):
    """One sheet of a workbook, which is read whole.

    A column may mix types, which Arrow cannot hold. So models read the cells from `frame`, and
    `tables` serves only to write them out again.
    """

    def __init__(self, path: str, options: FileOptions, hints: Hints) -> None:
        sheet = _read_sheet(path, options.sheet)
        self.hints = hints
        try:
            self._read_table(sheet, options)
        except ValueError as error:
            raise ValueError(Message(str(error), _larger_sheet_hint(sheet, " It was"))) from None
        n_rows = len(self.columns[0])
        if sheet.larger and (not n_rows or (len(self.columns) == 1 and n_rows < _COVER_ROWS)):
            raise ValueError(Message("There is no table.", _larger_sheet_hint(sheet, " It was")))
        if sheet.larger:
            self.notices = [*self.notices, _larger_sheet_hint(sheet, "the table was")]
        elif sheet.empty_before:
            notice = f"read sheet {sheet.name!r}, since {sheet.empty_before[0]!r} is empty."
            self.notices = [*self.notices, notice]
        cells = dict(zip(self.names, map(objects, self.columns), strict=True))
        self.frame = frame_of_columns(cells, n_rows, is_named=True)  # type: ignore[arg-type]

    def tables(self) -> Iterator[Any]:
        yield pa.table(list(map(_as_arrow, self.columns)), self.names)

    def _read_table(self, sheet: _Sheet, options: FileOptions) -> None:
        """Find the header and the cells. A blank row keeps its place if data follow it."""
        rows = sheet.rows
        filled = [i for i in range(options.skip or 0, len(rows)) if not _is_blank(rows[i])]
        by_column = enumerate(zip(*(rows[i] for i in filled), strict=True))
        used_columns = [j for j, cells in by_column if not _is_blank(cells)]
        # Merged cells are filled in later, or a merged title would look like a header.
        head = [
            [_text(rows[i][j]).strip() for j in used_columns] for i in islice(filled, HEAD_ROWS)
        ]
        heading = find_heading(head, options)
        _fill_merged(sheet)
        start = filled[heading.start - 1] + 1 if heading.start else filled[0]
        if heading.start and not heading.labels:
            heading, start = _with_merged_header(heading, start, sheet, used_columns)
        body = rows[start : filled[-1] + 1]
        columns = [[row[j] for row in body] for j in used_columns]
        # A column may hold nothing but a title that stands beside the table.
        kept = [j for j, cells in enumerate(columns) if heading.header[j] or not _is_blank(cells)]
        self.header = [heading.header[j] for j in kept]
        self.names = column_names(self.header)
        has_blank_rows = len(body) > sum(i >= start for i in filled)
        self.notices = [*heading.notices, *[BLANK_ROWS_NOTICE] * has_blank_rows]
        self.declared = declared_labels([heading.labels[j] for j in kept if heading.labels])
        self.columns = [_plain_cells(columns[j]) for j in kept]
        refuses_copies = heading.forbids_copies(len(kept))
        if refuses_copies and tuple(self.header) in zip(*self.columns, strict=True):
            raise repeated_header_error(self.header)


def _larger_sheet_hint(sheet: _Sheet, subject: str) -> str:
    """Return the sentences that point to a larger sheet, or "" if there is none.

    They start with the `subject`, such as "the table was".
    """
    if not sheet.larger:
        return ""
    return Message(
        f"{subject} read from sheet {sheet.name!r}, but the later sheet {sheet.larger!r} is "
        "larger. To read that, pass ",
        Argument("sheet", sheet.larger),
        ".",
    )


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def _fill_merged(sheet: _Sheet) -> None:
    """Copy the value of each rectangle of merged cells into all of them."""
    for rows, columns in sheet.merged:
        value = sheet.rows[rows[0]][columns[0]]
        for row in sheet.rows[rows.start : rows.stop]:
            row[columns.start : columns.stop] = [value] * len(row[columns.start : columns.stop])


def _with_merged_header(
    heading: Heading, start: int, sheet: _Sheet, used_columns: list[int]
) -> tuple[Heading, int]:
    """Return the heading and the first row of data, where merged cells make a taller header.

    A column's label then joins its cells in all rows of the header, as in "Spend - 2024".
    """
    spans = [merged.rows for merged in sheet.merged if start - 1 in merged.rows]
    if not spans:
        return heading, start
    top, stop = min(span.start for span in spans), max(span.stop for span in spans)
    texts = ((_text(row[j]).strip() for row in sheet.rows[top:stop]) for j in used_columns)
    labels = [" - ".join(filter(None, dict.fromkeys(column))) for column in texts]
    labels = ["" if a == b else a for a, b in zip(labels, heading.header, strict=True)]
    return heading._replace(labels=labels), stop


def _read_sheet(path: str, wanted: str | int | None) -> _Sheet:
    """Return the given sheet, or else the first visible one that has cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    check_sheet_size(path, None)
    has_merged = not is_open_document(path)  # python-calamine cannot list those of that format

    def load(name: str) -> Any:
        check_sheet_size(path, name)
        return book.get_sheet_by_name(name, load_merged_cells=has_merged)

    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if wanted is not None:
                names = [_sheet_name(wanted, book.sheet_names)]
            for i, name in enumerate(names):
                sheet = load(name)
                if rows := sheet.to_python(skip_empty_area=False, preserve_errors=True):
                    corners = sheet.merged_cell_ranges if has_merged else []
                    merged = [
                        _Merged(range(top, bottom + 1), range(left, right + 1))
                        for (top, left), (bottom, right) in corners
                        if top < len(rows) and left < len(rows[0])
                    ]
                    later = names[i + 1 :] if sheet.height <= _SHORT_SHEET_ROWS else []
                    return _Sheet(
                        name, rows, merged, names[:i], _find_taller(later, load, sheet.height)
                    )
            return _Sheet("", [])
    except CalamineError as error:
        raise ValueError(
            f"It is a zip archive, or a workbook that cannot be read: {error}. Unpack an archive."
        ) from None


def _sheet_name(wanted: str | int, names: list[str]) -> str:
    """Return the name of the sheet that the user gave by name or by position."""
    if isinstance(wanted, int) and -len(names) <= wanted < len(names):
        return names[wanted]
    if wanted not in names:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"It has no sheet {wanted!r}. Its sheets are {listed}.")
    return str(wanted)


def _find_taller(names: list[str], load: Any, height: int) -> str | None:
    """Return the first of these sheets that has more than twice this many rows, if any."""
    from python_calamine import CalamineError

    for name in names:
        with suppress(ValueError, CalamineError):  # a fault matters only in the sheet that is read
            if load(name).height > 2 * height:
                return name
    return None


def _plain_cells(cells: list[Any]) -> list[Any]:
    """Return a column with None for empty cells, and errors such as #DIV/0! as in a CSV file."""
    from python_calamine import CellError

    return [None if c == "" else c.value if type(c) is CellError else c for c in cells]


def _text(cell: Any) -> str:
    """Return a cell as the workbook shows it. It stores only floats, but shows 2024.0 as 2024."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(getattr(cell, "value", cell))  # an error has its text as its value


def _as_arrow(cells: list[Any]) -> Any:
    """Return a column as an Arrow array: of its own type if it has one, and otherwise of text."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        are_whole = all(
            cell is None or (cell % 1 == 0 and abs(cell) < LARGEST_EXACT) for cell in cells
        )
        return pa.array(cells, pa.float64()).cast(pa.int64() if are_whole else pa.float64())
    if len(types) == 1:
        return pa.array(cells)
    return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())
