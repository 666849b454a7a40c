"""Takes some rows of a column or of a frame, whichever library holds them."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from roughclust._arrays import Indices
from roughclust._sources.base import Frame, no_matrix
from roughclust._sources.values import Factor, Numbers, Values, numbers_if_possible


def take_cells(column: Any, rows: Indices) -> Any:
    """Return these rows of `Values`, or of a column of NumPy, pandas, Arrow or polars."""
    return column.take(rows) if hasattr(column, "take") else column.gather(rows)


def take_rows(frame: Frame, rows: Indices) -> Frame:
    """Return a frame of these rows. Each column is taken when it is asked for."""

    def column(position: int) -> Any:
        return take_cells(frame.column(position), rows)

    return replace(frame, n_rows=len(rows), column=column, matrix=no_matrix, index=None)


def with_columns_read(frame: Frame, positions: Iterable[int]) -> Frame:
    """Return the frame with the columns at these positions already read as `Values`.

    Any subset of its rows can then be read without decoding the cells again. A column that cannot
    be read stays as it is.
    """
    already_read: dict[int, Values] = {}
    for position in positions:
        with suppress(ValueError, TypeError):
            already_read[position] = frame.reader(frame.names[position], frame.column(position))

    def column(position: int) -> Any:
        return already_read[position] if position in already_read else frame.column(position)

    def reader(name: Hashable, cells: Any) -> Values:
        if isinstance(cells, Factor):  # without its rows of text, it may now be all numbers
            return cells if cells.is_dictionary else numbers_if_possible(cells)
        return cells if isinstance(cells, Numbers) else frame.reader(name, cells)

    return replace(frame, column=column, reader=reader, matrix=no_matrix)
