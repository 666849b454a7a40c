"""The group column: which object each record belongs to."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from roughclust._arrays import Array, Codes, Indices
from roughclust._core.encoding import recode
from roughclust._table.frames import Frame, objects
from roughclust._table.levels import LevelIndex, sort_levels
from roughclust._table.values import Factor, Numbers, Values, as_factor
from roughclust._workers import Workers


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
    examples = np.zeros(len(factor.levels) + 1, np.int64)
    examples[factor.codes] = np.arange(len(factor))
    examples = examples[1:]
    if isinstance(keys, Factor):
        levels = list(keys.levels)
        order = np.array(LevelIndex(levels).codes(sort_levels(levels)), np.int64)
    else:
        order = np.argsort(keys.cells[examples])
    ranks, owners = np.zeros(len(order) + 1, np.int32), np.empty(len(factor), np.int32)
    ranks[order + 1] = np.arange(len(order))
    recode(factor.codes, ranks.tolist(), owners)
    return Groups(_own_values(column, examples[order], values), owners)


def _exact_times(column: Any, seconds: Numbers) -> Numbers:
    """Times as whole ticks: float seconds would merge ids that are nanoseconds apart."""
    cells = np.asarray(getattr(column, "values", column))
    ticks = cells.astype(np.int64) if cells.dtype.kind in "mM" else seconds.cells
    return Numbers(seconds.name, ticks, np.isnan(seconds.floats()))


def _own_values(column: Any, rows: Indices, values: Values) -> Array:
    """Cells of the user's column itself, since reading turns UUIDs to text and zones to UTC."""
    if isinstance(column, np.ndarray):
        return np.asarray(column)[rows]
    cells = nw.from_native(column, series_only=True)[rows]
    is_plain = isinstance(values, Numbers) and values.time not in ("date", "instant")
    return np.asarray(cells.to_native()) if is_plain else objects(cells.to_list())
