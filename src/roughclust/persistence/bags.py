"""The fitted model of `MatrixKModes` in a model file. It holds no group ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._table.schema import Schema
from roughclust.bags.model import BagModel
from roughclust.persistence.clusters import (
    MOST_COUNT,
    MOST_SHARE,
    read_order,
    read_slots,
    write_order,
    write_slots,
)
from roughclust.persistence.fields import Fields


def write_bag_model(model: BagModel, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The "clusters" object. Adds each cluster's part to the entries of the columns in use."""
    schema, order = model.schema, model.order
    write_slots(schema, "shares", model.centres[order].T, columns)
    write_slots(schema, "counts", model.totals[order].T, columns)
    return {
        "costs": "bags",
        "group": schema[model.group].position,
        **write_order(model.sizes[order], order),
        "distances": model.costs[order].tolist(),
    }


def read_bag_model(document: Fields, schema: Schema, weights: Floats) -> BagModel:
    clusters, columns = document.child("clusters"), document.children("columns")
    clusters.choice("costs", ["bags"])
    document.require(not schema.numeric, "columns", "levels or bins")
    group = schema.columns[int(clusters.indices("group", (), len(schema)))]
    clusters.require(group.role == "ignored", "group", "a column that is not in use")
    sizes, tie_order = read_order(clusters, schema)
    centres, totals = (
        np.ascontiguousarray(read_slots(schema, columns, key, len(sizes), high).T[tie_order])
        for key, high in (("shares", MOST_SHARE), ("counts", MOST_COUNT))
    )
    costs = clusters.numbers("distances", sizes.shape, 0, MOST_COUNT)[tie_order]
    order = np.argsort(tie_order)
    return BagModel(schema, group.name, weights, centres, totals, sizes[tie_order], costs, order)
