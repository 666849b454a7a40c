"""Finding the rows to blame when a table cannot be read, and the reason for each.

A cell is at fault if it could not be scored alone. The search only calls the usual reader on ever
smaller pieces of a column, so it knows every reason that the reader knows, for any kind of column.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Indices
from roughclust._columns.kinds import Column
from roughclust._columns.schema import Schema
from roughclust._reading.encoding import encode_values
from roughclust._sources import Frame
from roughclust._sources.subsets import take_cells, take_rows, with_columns_read
from roughclust._sources.values import Factor, Numbers
from roughclust._workers import Workers, spans

# A piece that fails is cut into this many. One bad cell then costs little more than reading the
# column once, and a column of bad cells little more than one attempt for each.
_FAN_OUT = 16

CellError = ValueError | TypeError


class Faults(NamedTuple):
    """The rows of a frame that cannot be read.

    Attributes:
        frame: The same table, from which any rows can be taken quickly.
        codes: [row]: the position in `errors` of the error of the row's first bad cell, or −1.
        errors: One for each distinct bad cell.
        batches: The other rows, in sets that can be read together. There is one set, unless cells
            that are each good contradict each other, as "5 kg" and "5" do.
    """

    frame: Frame
    codes: Codes
    errors: list[CellError]
    batches: list[Indices]


class _Piece(NamedTuple):
    """Some cells that can be read together, or one cell with its error."""

    n_cells: int
    error: CellError | None


def find_faults(schema: Schema, frame: Frame, model_name: str, first_only: bool) -> Faults:
    """Search every input column for cells that cannot be read.

    A fault of the whole table, such as an absent column, is raised, with `model_name` in its
    message. With `first_only`, the search of each column ends at its first bad row.
    """
    frame = schema.with_all_keys(frame)
    frame = with_columns_read(frame, schema.locate(frame, model_name))
    positions = schema.positions_in(frame, model_name)
    codes, errors = np.full(frame.n_rows, -1, np.int32), list[CellError]()
    batch_keys = []
    for column in schema.inputs:
        cells = _Cells.of(schema, column, frame, [positions[name] for name in column.names_read])
        if not cells.error():
            continue
        first_rows, distinct_of_row = _distinct_rows(cells.frame)
        distinct = cells.take(first_rows)
        pieces = list(_until_first_error(distinct) if first_only else _pieces(distinct))
        piece_of_distinct = np.repeat(np.arange(len(pieces)), [piece.n_cells for piece in pieces])
        is_bad = np.array([piece.error is not None for piece in pieces])
        piece_codes = np.where(is_bad, len(errors) + is_bad.cumsum() - 1, -1)
        codes = np.where(codes < 0, piece_codes[piece_of_distinct[distinct_of_row]], codes).astype(
            np.int32
        )
        errors += [piece.error for piece in pieces if piece.error]
        # Good cells that fail when they are read together must stay in their separate pieces.
        may_conflict = not (first_only or is_bad.all())
        if may_conflict and distinct.take(np.flatnonzero(~is_bad[piece_of_distinct])).error():
            batch_keys.append(piece_of_distinct[distinct_of_row])
    return Faults(frame, codes, errors, _split_by(np.flatnonzero(codes < 0), batch_keys))


class _Cells(NamedTuple):
    """Some rows of one column in use: a frame of only the user's columns that it reads."""

    schema: Schema  # of that column alone
    frame: Frame

    @classmethod
    def of(cls, schema: Schema, column: Column, frame: Frame, positions: list[int]) -> "_Cells":
        narrow = replace(
            frame,
            names=[frame.names[position] for position in positions],
            column=list(map(frame.column, positions)).__getitem__,
            hints=frame.hints_at(positions[0]),
        )
        return cls(schema.alone(column), narrow)

    def take(self, rows: Indices) -> "_Cells":
        """Copy these rows at once, so that a piece of them costs nothing for the other rows."""
        columns = [take_cells(self.frame.column(p), rows) for p in range(len(self.frame.names))]
        return _Cells(self.schema, replace(take_rows(self.frame, rows), column=columns.__getitem__))

    def error(self) -> CellError | None:
        """Return the error of reading and encoding the cells, if there is one."""
        (column,), frame, workers = self.schema.in_use, self.frame, Workers()
        try:
            cells = column.kind.combine(frame.read(range(len(frame.names)), workers))
            values = column.interpret(cells, frame.hints)
            encode_values(self.schema, [values], frame.n_rows, None, workers)
        except (ValueError, TypeError) as error:
            return error.with_traceback(None)  # A traceback would keep every piece in memory.
        return None


def _distinct_rows(frame: Frame) -> tuple[Indices, Indices]:
    """Return the first row of each distinct cell in order, and each row's position among those.

    Every row counts as distinct if the cells cannot be compared.
    """
    cells = frame.column(0)
    if len(frame.names) > 1 or not isinstance(cells, Factor | Numbers):
        return np.arange(frame.n_rows), np.arange(frame.n_rows)
    keys = cells.codes if isinstance(cells, Factor) else cells.floats()
    _, first_rows, distinct_of_row = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    return first_rows[order], np.argsort(order)[distinct_of_row]


def _pieces(cells: _Cells) -> Iterator[_Piece]:
    """Cut the cells until each piece can be read or is one cell, and yield the pieces in order."""
    n_cells, error = cells.frame.n_rows, cells.error()
    if not error or n_cells <= 1:
        yield _Piece(n_cells, error)
        return
    for start, stop in spans(n_cells, -(-n_cells // _FAN_OUT)):
        yield from _pieces(cells.take(np.arange(start, stop)))


def _until_first_error(cells: _Cells) -> Iterator[_Piece]:
    """Yield the pieces up to the first bad cell, and then the rest as one that is not examined."""
    n_left = cells.frame.n_rows
    for piece in _pieces(cells):
        yield piece
        n_left -= piece.n_cells
        if piece.error:
            break
    yield _Piece(n_left, None)


def _split_by(rows: Indices, keys: Sequence[Indices]) -> list[Indices]:
    """Return the rows in sets that agree on all the keys, each of which is an array [row]."""
    if not keys:
        return [rows]
    sets = np.unique(np.stack(keys)[:, rows], axis=1, return_inverse=True)[1].ravel()
    return np.split(rows[np.argsort(sets, kind="stable")], np.bincount(sets).cumsum()[:-1])
