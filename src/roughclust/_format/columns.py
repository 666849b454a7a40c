"""Arrays of the engine, spread over the entries of their columns in a model file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Array
from roughclust._columns.kinds import Column
from roughclust._engine.families.base import Saved
from roughclust._fields import Fields

Entries = dict[str, Any]


def entries_of(columns: Sequence[Entries], column: Column) -> Entries:
    """Return the entries of one of the encoded table's columns, which may be a part of a user's."""
    if column.part is None:
        return columns[column.position]
    parts = columns[column.position].setdefault("parts", [])
    parts += [{} for _ in range(len(parts), column.part + 1)]
    return parts[column.part]


def fields_of(columns: Sequence[Fields], column: Column) -> Fields:
    """Return what `entries_of` wrote."""
    fields = columns[column.position]
    if column.part is None:
        return fields
    parts = fields.get("parts", list)
    fields.require(column.part < len(parts), "parts", "one for each level")
    return Fields(parts[column.part], f"{fields.where}parts[{column.part}].")


def write_array(
    key: str, saved: Saved, array: Array, columns: Sequence[Column], entries: Sequence[Entries]
) -> None:
    """Give each column its part of a [column, cluster] or [slot, cluster] array, by cluster."""
    parts: Any = array
    if saved.per == "slot":
        ends = np.cumsum([column.kind.n_codes + 1 for column in columns])
        parts = [part.T for part in np.split(array, ends)[:-1]]
    for column_entries, part in zip(entries, parts, strict=True):
        column_entries[key] = part


def read_array(
    key: str, saved: Saved, k: int, columns: Sequence[Column], fields: Sequence[Fields]
) -> Array:
    """Return the array that `write_array` spread, if all its entries are within their bounds."""
    pairs = zip(columns, fields, strict=True)
    if saved.per == "code":
        # The kernels take it on trust that no mode is the code of a skipped gap.
        codes = [f.indices(key, (k,), c.kind.n_codes + c.gap_is_level) for c, f in pairs]
        return np.array(codes, np.int32).reshape(-1, k)
    if saved.per == "column":
        return np.array([f.numbers(key, (k,), saved.low, saved.high) for f in fields]).reshape(
            -1, k
        )
    parts = [f.numbers(key, (k, c.kind.n_codes + 1), saved.low, saved.high).T for c, f in pairs]
    return np.ascontiguousarray(np.concatenate([np.zeros((0, k)), *parts]))
