"""The group column: which object each record belongs to."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from roughclust._arrays import Array, Codes, Indices
from roughclust._core.encoding import recode
from roughclust._sources.base import Frame
from roughclust._sources.cells import LevelIndex, plain_value, sort_levels
from roughclust._sources.values import Factor, Numbers, Values, as_factor, objects
from roughclust._workers import Workers, spans

_CHUNK_ROWS = 2**16


@dataclass(frozen=True)
class Groups:
    """Objects are numbered by their sorted `ids`, so the order of the records does not matter."""

    ids: Array
    owners: Codes  # each record's object


def read_groups(frame: Frame, position: int, workers: Workers) -> Groups:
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
    examples = _a_row_of_each(factor)
    ids = _own_values(column, examples, values)
    if isinstance(keys, Numbers):
        order = np.argsort(keys.cells[examples])
    elif set(map(type, texts := ids.tolist())) == {str}:
        if frame.hints.is_file and all(type(plain_value(text)) is int for text in texts):
            ids = objects(texts := list(map(int, texts)))
        order = np.array(sorted(range(len(texts)), key=texts.__getitem__))
    else:
        order = np.array(LevelIndex(keys.levels).codes(sort_levels(keys.levels)), np.int64)
    ranks, owners = np.zeros(len(order) + 1, np.int32), factor.codes.astype(np.int32, copy=False)
    ranks[order + 1] = np.arange(len(order))
    recode(factor.codes, ranks.tolist(), owners)
    return Groups(ids[order], owners)


def _a_row_of_each(factor: Factor) -> Indices:
    rows = np.zeros(len(factor.levels) + 1, np.int64)
    for start, stop in spans(len(factor), _CHUNK_ROWS):
        rows[factor.codes[start:stop]] = np.arange(start, stop)
    return rows[1:]


def _exact_times(column: Any, seconds: Numbers) -> Numbers:
    """Times as whole ticks: float seconds would merge ids that are nanoseconds apart."""
    if np.isnan(seconds.floats()).any():
        return seconds
    if seconds.time == "instant" and not isinstance(column, np.ndarray):
        series = nw.from_native(column, series_only=True)
        if isinstance(series.dtype, nw.Datetime):
            column = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_native()
    cells = np.asarray(column)
    return Numbers(
        seconds.name, cells.astype(np.int64) if cells.dtype.kind in "mM" else seconds.cells
    )


def _own_values(column: Any, rows: Indices, values: Values) -> Array:
    """Cells of the user's column itself, since reading turns UUIDs to text and zones to UTC."""
    if isinstance(column, np.ndarray):
        return np.asarray(column)[rows]
    cells = nw.from_native(column, series_only=True)[rows]
    is_plain = isinstance(values, Numbers) and values.time not in ("date", "instant", "clock")
    return np.asarray(cells.to_native()) if is_plain else objects(cells.to_list())
