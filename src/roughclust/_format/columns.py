"""Spreads the engine's arrays over the entries of their columns in a model file, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Array
from roughclust._columns.kinds import Column
from roughclust._engine.families.base import Saved
from roughclust._fields import Fields

Entries = dict[str, Any]  # a JSON object that is being written; `Fields` is one that is being read


def entries_of(columns: Sequence[Entries], column: Column) -> Entries:
    """Return the dict in which to write about one column of the encoded table.

    `columns` has a dict for each of the user's columns. A part, such as one answer, has its own
    dict in that column's "parts", which is made on first use.
    """
    if column.part is None:
        return columns[column.position]
    parts = columns[column.position].setdefault("parts", [])
    parts += [{} for _ in range(len(parts), column.part + 1)]
    return parts[column.part]


def fields_of(columns: Sequence[Fields], column: Column) -> Fields:
    """Return the fields of one column of the encoded table, from where `entries_of` put them."""
    fields = columns[column.position]
    if column.part is None:
        return fields
    parts = fields.get("parts", list)
    fields.require(column.part < len(parts), "parts", "one for each level")
    return Fields(parts[column.part], f"{fields.where}parts[{column.part}].")


def write_array(
    key: str, saved: Saved, array: Array, columns: Sequence[Column], entries: Sequence[Entries]
) -> None:
    """Write each column's slice of an array under `key` in its entries.

    An array of [column, cluster] gives slices of [cluster], and one of [slot, cluster] gives slices
    of [cluster, code].
    """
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
        codes = [f.indices(key, (k,), c.n_modelled_levels) for c, f in pairs]
        return np.array(codes, np.int32).reshape(-1, k)
    if saved.per == "column":
        rows = [f.numbers(key, (k,), saved.low, saved.high) for f in fields]
        return np.array(rows).reshape(-1, k)
    parts = [f.numbers(key, (k, c.kind.n_codes + 1), saved.low, saved.high).T for c, f in pairs]
    return np.ascontiguousarray(np.concatenate([np.zeros((0, k)), *parts]))
