"""Encodes rows under a fitted schema."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import warn
from roughclust._core.encoding import recode
from roughclust._core.scaling import number_range, scale_numbers
from roughclust._table.frames import Frame, open_frame
from roughclust._table.levels import infinity_error
from roughclust._table.schema import Column, Schema
from roughclust._table.selectors import suggest
from roughclust._table.table import Table
from roughclust._table.text import as_numbers
from roughclust._table.values import Factor, Numbers, Values, factorize
from roughclust._workers import Workers
from roughclust.exceptions import UnseenLevelsWarning

# A column "matches next to nothing" if this share of its cells is unseen, in enough of them.
_NEARLY_ALL = 0.9
_ENOUGH_CELLS = 5


@dataclass(frozen=True)
class Unseen:
    """The cells of one column whose levels were not seen at fit."""

    count: int
    share: float  # of the cells that are not missing
    example: object


def locate_columns(schema: Schema, frame: Frame, owner: str = "the model") -> list[int]:
    """The position in the frame of each column that the schema uses."""
    if not (schema.is_named and frame.is_named):
        if len(frame.names) != len(schema):
            raise ValueError(
                f"X has {len(frame.names)} features, but {owner} is expecting {len(schema)} "
                "features as input. Columns without names are matched by position."
            )
        return [column.position for column in schema.used]
    positions = {name: position for position, name in enumerate(frame.names)}
    if absent := [column.name for column in schema.used if column.name not in positions]:
        extras = [name for name in frame.names if name not in schema]
        raise ValueError(
            f"Columns used at fit are absent: {', '.join(map(repr, absent))}. Add them, as gaps "
            f"if their values are unknown.{suggest(absent[0], extras) if extras else ''}"
        )
    return [positions[column.name] for column in schema.used]


def encode_frame(
    schema: Schema, X: Any, workers: Workers, owner: str = "the model"
) -> tuple[Table, dict[Hashable, Unseen]]:
    frame = open_frame(X)
    if not frame.n_rows and not frame.names:  # as from a query or a file without rows
        return Table.zeros(schema.layout, 0), {}
    values = frame.read(locate_columns(schema, frame, owner), workers)
    for column, cells in zip(schema.used, values, strict=True):
        cells.name = column.name
    return encode_values(schema, values, frame.n_rows, None, workers)


def warn_of_unmatched(unseen: dict[Hashable, Unseen]) -> None:
    for name, cells in unseen.items():
        if cells.count >= _ENOUGH_CELLS and cells.share >= _NEARLY_ALL:
            warn(
                f"Column {name!r} matches next to nothing seen at fit: {cells.count:,} cells, "
                f"such as {cells.example!r}, score as missing. Check its spelling and type.",
                UnseenLevelsWarning,
            )


def encode_values(
    schema: Schema, values: Sequence[Values], n_rows: int, weights: Floats | None, workers: Workers
) -> tuple[Table, dict[Hashable, Unseen]]:
    """The table of the schema's used columns, and the cells whose levels are unseen."""
    columns, values = schema.used, list(values)
    pending = {
        i: cells
        for i, cells in enumerate(values)
        if isinstance(cells, Numbers) and columns[i].role == "categorical"
    }
    for i, factor in zip(pending, factorize(list(pending.values()), workers), strict=True):
        values[i] = factor
    table, indexes = Table.zeros(schema.layout, n_rows, weights), schema.level_indexes
    unseen = {}

    def encode(i: int) -> None:
        column, cells = columns[i], values[i]
        if column.scale:
            scale_numbers(
                checked_numbers(column, cells), column.scale, table.numbers[i - len(indexes)]
            )
        elif column.bins:
            table.column(i)[:] = column.bins.codes(checked_numbers(column, cells))
        elif isinstance(cells, Factor):
            missing, codes = len(column.levels), indexes[i].codes(cells.levels)
            out = table.column(i)
            recode(cells.codes, [missing, *codes], out)
            if missing in codes:
                present = int(np.count_nonzero(cells.codes))
                count = present - int(np.count_nonzero(out != missing))
                unseen[i] = Unseen(count, count / present, cells.levels[codes.index(missing)])

    workers.map(encode, range(len(columns)), n_rows * len(columns))
    return table, {columns[i].name: unseen[i] for i in sorted(unseen)}


def checked_numbers(column: Column, values: Values) -> Floats:
    """A numeric column's finite numbers, if they are of the kind that was fitted."""
    numbers = as_numbers(values)
    floats = numbers.floats()
    low, high, n_missing = number_range(floats)
    if n_missing == len(floats):
        return floats
    if low == -np.inf or high == np.inf:
        raise infinity_error(column.name)
    fitted, found = (_KINDS.get(time, "dates") for time in (column.time, numbers.time))
    if fitted != found:
        raise ValueError(
            f"Column {column.name!r} held {fitted} at fit, but now holds {found}. Convert it."
        )
    return floats


_KINDS: dict[str | None, str] = {None: "numbers", "duration": "durations"}


def blank_rows(schema: Schema, table: Table) -> Indices:
    """The rows with no usable cell. A gap is usable only as a level that the fit has seen."""
    rows: Any = slice(table.n_rows)
    for i, column in enumerate(schema.used):
        if column.scale:
            is_gap = np.isnan(table.numbers[i - len(schema.coded), rows])
        elif column.missing_share and not schema.layout.skip_missing:
            return np.zeros(0, np.int64)
        else:
            is_gap = table.column(i)[rows] == len(column.levels)
        rows = rows[is_gap] if i else np.flatnonzero(is_gap)
        if not len(rows):
            break
    return rows
