"""What every kind of model writes: the clusters' order, and numbers by cluster and level."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.schema import Schema
from roughclust.cluster.training import check_size
from roughclust.persistence.fields import Fields

MOST_COUNT = 1e40
MOST_SHARE = 1 + 1e-6


def write_order(sizes: Floats, order: Indices) -> dict[str, Any]:
    return {"sizes": sizes.tolist(), "tie_order": np.argsort(order).tolist()}


def read_order(clusters: Fields, schema: Schema) -> tuple[Floats, Indices]:
    """The sizes by the user's numbers, and those numbers in the order of the fit."""
    k = len(clusters.get("sizes", list))
    check_size(schema, k)
    sizes, tie_order = (
        clusters.numbers("sizes", (k,), 0, MOST_COUNT),
        clusters.indices("tie_order", (k,), k),
    )
    clusters.require(sizes.sum() > 0, "sizes", "above zero in all")
    clusters.require(len(np.unique(tie_order)) == k, "tie_order", "each cluster once")
    return sizes, tie_order


def write_slots(
    schema: Schema, key: str, by_slot: Floats, columns: Sequence[dict[str, Any]]
) -> None:
    """[slot, cluster] as each column's [cluster][level], with the gap as the last level."""
    for i, column in enumerate(schema.coded):
        columns[column.position][key] = by_slot[slice(*schema.layout.starts[i : i + 2])].T.tolist()


def read_slots(schema: Schema, columns: Sequence[Fields], key: str, k: int, high: float) -> Floats:
    parts = [
        columns[column.position].numbers(key, (k, len(column.levels) + 1), 0, high).T
        for column in schema.coded
    ]
    return np.ascontiguousarray(np.concatenate([np.zeros((0, k)), *parts]))
