"""Files whose cells have types: Parquet, and workbooks."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roughclust._sources.batches import batch_rows
from roughclust._sources.frames import frame_of_columns
from roughclust._sources.headings import HEAD_ROWS, column_names, find_heading, show_row
from roughclust._sources.notation import Hints
from roughclust._sources.table_file import FileOptions, TableFile
from roughclust._sources.values import objects

_NANOSECOND_YEARS = datetime(1678, 1, 1), datetime(2262, 1, 1)  # what int64 nanoseconds can hold


class ParquetFile(TableFile):
    """A Parquet file, which is read in batches."""

    def __init__(self, path: str, hints: Hints) -> None:
        self.path, self.hints = path, hints._replace(is_file=True)
        with self._open("us") as file:
            self.header = file.schema_arrow.names
            legacy = [column.path for column in file.schema if column.physical_type == "INT96"]
            # INT96 times have nanoseconds and any year, but an Arrow column cannot have both.
            batches = file.iter_batches(columns=legacy) if legacy else ()
            self.int96_unit = "us" if any(map(_needs_far_years, batches)) else "ns"
        self.names = column_names(self.header)

    def tables(self) -> Iterator[Any]:
        with self._open(self.int96_unit) as file:
            yield file.schema_arrow.empty_table().rename_columns(self.names)
            try:
                for batch in file.iter_batches(batch_rows(len(self.names))):
                    yield pa.table(batch).rename_columns(self.names)
            except OSError as error:
                raise ValueError(f"It is damaged: {error}") from None

    def _open(self, unit: str) -> Any:
        return pq.ParquetFile(
            pa.OSFile(self.path),
            pre_buffer=False,
            coerce_int96_timestamp_unit=unit,
            page_checksum_verification=True,
        )


def _needs_far_years(batch: Any) -> bool:
    """Return whether these INT96 times may lie outside the years that nanoseconds can hold."""
    first, last = _NANOSECOND_YEARS
    for column in batch.columns:
        if not pa.types.is_timestamp(column.type):  # the times are nested, and go unchecked
            return True
        times = column.cast("timestamp[us]")
        if pc.any(pc.or_(pc.less(times, first), pc.greater(times, last))).as_py():
            return True
    return False


class Workbook(TableFile):
    """One sheet of a workbook, which is read whole.

    A column may mix types, which Arrow cannot hold. So models read the cells from `frame`, and
    `tables` serves only to write them out again.
    """

    def __init__(self, path: str, options: FileOptions, hints: Hints) -> None:
        rows = _read_sheet(path, options.sheet)[options.skip :]
        rows = [row for row in rows if any(str(cell).strip() for cell in row)]
        columns = [cells for cells in zip(*rows, strict=True) if any(cell != "" for cell in cells)]
        head = [
            [_text(cell).strip() for cell in row]
            for row in zip(*(cells[:HEAD_ROWS] for cells in columns), strict=True)
        ]
        self.header, start, self.skipped = find_heading(head, options)
        # A column may hold nothing but a title that stands beside the table.
        kept = [
            i
            for i, cells in enumerate(columns)
            if self.header[i] or any(cell != "" for cell in cells[start:])
        ]
        self.header = [self.header[i] for i in kept]
        self.names = column_names(self.header)
        self.hints = hints._replace(is_file=True)
        self.columns = [[None if cell == "" else cell for cell in columns[i][start:]] for i in kept]
        if (
            options.header
            and len(kept) > 1
            and tuple(self.header) in zip(*self.columns, strict=True)
        ):
            raise ValueError(
                f"The header, {show_row(self.header)}, occurs again below. Remove the copies."
            )
        cells = dict(zip(self.names, map(objects, self.columns), strict=True))
        self.frame = frame_of_columns(cells, len(rows) - start, is_named=True)  # type: ignore[arg-type]

    def tables(self) -> Iterator[Any]:
        yield pa.table(list(map(_as_arrow, self.columns)), self.names)


def _read_sheet(path: str, sheet: str | int | None) -> list[list[Any]]:
    """Return the rows of the given sheet, or else of the first visible one that has cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if isinstance(sheet, int) and -len(names) <= sheet < len(names):
                sheet = names[sheet]
            if sheet is not None and sheet not in names:
                raise ValueError(
                    f"It has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, names))}."
                )
            visible = [
                s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            ]
            for name in visible if sheet is None else [str(sheet)]:
                if rows := book.get_sheet_by_name(name).to_python(skip_empty_area=False):
                    return rows
            return []
    except CalamineError as error:
        raise ValueError(
            f"It is a zip archive, or a workbook that cannot be read: {error}. Unpack an archive."
        ) from None


def _text(cell: Any) -> str:
    """Return a cell as the workbook shows it. It stores only floats, but shows 2024.0 as 2024."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _as_arrow(cells: list[Any]) -> Any:
    """Return a column as an Arrow array: of its own type if it has one, and otherwise of text."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        are_whole = all(cell is None or (cell % 1 == 0 and abs(cell) < 2**53) for cell in cells)
        return pa.array(cells, pa.float64()).cast(pa.int64() if are_whole else pa.float64())
    if len(types) == 1:
        return pa.array(cells)
    return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())
