"""Reads the group column, which says which object each record belongs to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Array, Codes, Indices
from roughclust._core.lookups import recode
from roughclust._sources.base import Frame
from roughclust._sources.cells import LevelIndex, plain_value, sort_levels
from roughclust._sources.values import Factor, Numbers, Values, as_factor, objects
from roughclust._workers import Workers, spans

_CHUNK_ROWS = 2**16


@dataclass(frozen=True)
class Groups:
    """The objects of a table, numbered by sorted id so that the records' order does not matter."""

    ids: Array  # [object], as the user's own values
    owners: Codes  # [record]: the number of its object


def read_groups(frame: Frame, position: int, workers: Workers) -> Groups:
    """Read the column at `position` as the objects' ids. A record without an id is an error."""
    column = frame.column(position)
    (values,) = frame.read([position], workers)
    keys = _exact_times(column, values) if isinstance(values, Numbers) and values.time else values
    factor = as_factor(keys)
    if not factor.codes.all():
        raise ValueError(
            f"The group column {factor.name!r} has no id in {np.sum(factor.codes == 0):,} of "
            f"{len(factor):,} rows, first in row {factor.codes.argmin()}. Fill those in, or drop "
            "the rows."
        )
    examples = _example_rows(factor)
    ids = _original_cells(column, examples, values)
    # `order` lists the levels from the least id to the greatest.
    if isinstance(keys, Numbers):
        order = np.argsort(keys.cells[examples])
    elif set(map(type, texts := ids.tolist())) == {str}:
        if frame.hints.is_file and all(type(plain_value(text)) is int for text in texts):
            texts = list(map(int, texts))  # a text file has no types, and 9 sorts before 10
            ids = objects(texts)
        order = np.array(sorted(range(len(texts)), key=texts.__getitem__))
    else:
        order = np.array(LevelIndex(keys.levels).codes(sort_levels(keys.levels)), np.int64)
    ranks = np.zeros(len(order) + 1, np.int32)  # each code's object; code 0 does not occur
    ranks[order + 1] = np.arange(len(order))
    owners = np.empty(len(factor), np.int32)  # not in place: a report reads the same cells again
    recode(factor.codes, ranks.tolist(), owners)
    return Groups(ids[order], owners)


def _example_rows(factor: Factor) -> Indices:
    """Return, for each level, one row that has it."""
    rows = np.zeros(len(factor.levels) + 1, np.int64)
    for start, stop in spans(len(factor), _CHUNK_ROWS):
        rows[factor.codes[start:stop]] = np.arange(start, stop)
    return rows[1:]


def _exact_times(column: Any, seconds: Numbers) -> Numbers:
    """Return the times as whole ticks, since float seconds would merge ids nanoseconds apart.

    `column` is the user's own, and `seconds` is that column as it was read.
    """
    if np.isnan(seconds.floats()).any():
        return seconds
    if seconds.time == "instant" and not isinstance(column, np.ndarray):
        import narwhals.stable.v2 as nw

        series = nw.from_native(column, series_only=True)
        if isinstance(series.dtype, nw.Datetime):
            # Counted from the epoch, which needs no zones. On Windows, Arrow may know none.
            unit = "ms" if series.dtype.time_unit == "s" else series.dtype.time_unit
            return Numbers(seconds.name, np.asarray(series.dt.timestamp(unit), np.int64))
    cells = np.asarray(column)
    return Numbers(
        seconds.name, cells.astype(np.int64) if cells.dtype.kind in "mM" else seconds.cells
    )


def _original_cells(column: Any, rows: Indices, values: Values) -> Array:
    """Return the cells of these rows as the user's column has them.

    The `values` will not do, since reading turns UUIDs into text and converts time zones to UTC.
    """
    if isinstance(column, np.ndarray):
        return np.asarray(column)[rows]
    import narwhals.stable.v2 as nw

    cells = nw.from_native(column, series_only=True)[rows]
    is_plain = isinstance(values, Numbers) and values.time not in ("date", "instant", "clock")
    return np.asarray(cells.to_native()) if is_plain else objects(cells.to_list())
