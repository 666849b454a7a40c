"""`describe` and `explain` for objects that have many records each."""

from typing import Any

import numpy as np

from roughclust._arrays import Array
from roughclust._engine.statistics import Statistics
from roughclust._workers import Workers
from roughclust.bags.model import BagModel
from roughclust.bags.training import Objects
from roughclust.reporting.description import Description
from roughclust.reporting.explanation import PRINTED_ROWS, Explanation, find_runners_up
from roughclust.reporting.profiles import describe, level_at
from roughclust.reporting.render import show


def describe_objects(model: BagModel, top: int | None = 5) -> Description:
    """A level's share is its mean share of a member's records, so objects count equally."""
    layout = model.schema.layout
    statistics = Statistics(layout, np.zeros((Statistics.height(layout), len(model.order))))
    statistics.sizes[:], statistics.counts[:] = model.sizes, model.totals.T
    return describe(model.schema, statistics.take(model.order), model.weights, top, "object")


def explain_objects(model: BagModel, objects: Objects, ids: Array, workers: Workers) -> Explanation:
    """A distance is Σ w (1 − Σ min(p, q)), so a column's part is w times the gain in overlap."""
    bags, layout, used = objects.bags, model.schema.layout, model.schema.used
    labels = model.labels(bags, workers)
    runners_up = find_runners_up(labels, model.distances(bags, workers))
    owners = np.repeat(np.arange(len(bags)), np.diff(bags.starts))
    own, other = (
        np.minimum(bags.shares, model.centres[model.order[clusters][owners], bags.slots])
        for clusters in (labels, runners_up)
    )
    columns = layout.per_slot(np.arange(len(used)))[bags.slots]
    parts = np.zeros((objects.count, len(used)))
    np.add.at(parts, (objects.usable[owners], columns), model.weights[columns] * (own - other))

    printed = ids[:PRINTED_ROWS]
    cells: list[list[Any]] = [[None] * len(printed) for _ in used]
    entries = np.arange(bags.starts[np.searchsorted(objects.usable, len(printed))])
    for entry in entries[np.argsort(-bags.shares[entries], kind="stable")]:
        j, row = columns[entry], objects.usable[owners[entry]]
        if cells[j][row] is None:  # the commonest value stands for the column
            level = level_at(used[j], bags.slots[entry] - layout.starts[j])
            cells[j][row] = f"{show(level)} ({bags.shares[entry]:.0%})"
    places = np.argsort([column.position for column in used])
    return Explanation(
        objects.spread(labels),
        objects.spread(runners_up),
        tuple(used[j].name for j in places),
        parts[:, places],
        np.zeros(objects.count),
        [f"Object {show(name)}" for name in printed],
        [cells[j] for j in places],
    )
