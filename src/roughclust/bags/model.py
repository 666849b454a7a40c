"""A fitted model of bags: all that scoring and describing need, and no ids or records."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._table.schema import Schema
from roughclust._workers import Workers
from roughclust.bags.space import Space
from roughclust.bags.sparse import Bags


@dataclass(frozen=True)
class BagModel:
    """Clusters keep the order of the fit, in which ties go to the lowest.

    The user's cluster i is the fit's `order[i]`. Slots are those of `schema.layout`.
    """

    schema: Schema
    group: Hashable  # the name of the group column, whose role in the schema is "ignored"
    weights: Floats  # [column], in the order of `schema.used`
    centres: Floats  # [cluster, slot]: the shares of the kept values, and 0 for the others
    totals: Floats  # [cluster, slot]: the sum of the members' shares
    sizes: Floats  # [cluster]: the number of members
    costs: Floats  # [cluster]: the sum of the members' distances
    order: Indices

    def labels(self, bags: Bags, workers: Workers) -> Codes:
        labels, _ = Space.of(bags, workers, self.weights).assign(self.centres)
        return self.renumber(labels)

    def renumber(self, labels: Codes) -> Codes:
        """The user's numbers of the fit's clusters."""
        return np.argsort(self.order).astype(np.int32)[labels]

    def distances(self, bags: Bags, workers: Workers) -> Floats:
        return Space.of(bags, workers, self.weights).distances(self.centres[self.order])

    def cost(self, bags: Bags, workers: Workers) -> float:
        return float(Space.of(bags, workers, self.weights).assign(self.centres)[1].sum())
