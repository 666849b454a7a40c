"""Exact silhouettes in linear time.

The distance between two rows is a sum over columns, so a row's mean distance to a cluster's rows
follows from that cluster's level counts and moments. No pair of rows is ever visited.
"""

from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine import passes
from roughclust._engine.centres import Centres, estimate
from roughclust._engine.model import Model
from roughclust._engine.rules import Rule, ShareRule
from roughclust._engine.statistics import Statistics
from roughclust._table.table import Table
from roughclust._workers import Workers, spans
from roughclust.bags.sparse import Bags
from roughclust.cluster.latent_rule import LatentClassRule
from roughclust.cluster.mixed import balanced_gamma

_CHUNK_DISTANCES = 2**20
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class _MeanDistance(ShareRule):
    """A row costs its mean distance to the rows that `members` counts."""

    members: Statistics

    def level_costs(self, centres: Centres) -> Floats:
        counts = self.members.level_counts()
        return (self.layout.per_slot(self.layout.per_column(counts)) - counts) / self._sizes

    def number_terms(self, centres: Centres) -> tuple[Floats, Floats]:
        """Σ (x − y)² over a cluster's y is count · (x − mean)² + Σ (y − mean)²."""
        weights = self.weights[self.layout.n_columns :, None] / self._sizes
        return (
            weights * self.members.moments[0],
            weights * self.members.squared_errors(centres.means),
        )

    @property
    def _sizes(self) -> Floats:
        return np.where(self.members.sizes > 0, self.members.sizes, 1)


def row_distance(model: Model) -> Rule:
    """The rule whose cost for a centre at one row is the model's distance from that row."""
    rule = model.rule
    if isinstance(rule, LatentClassRule):  # it has none, so that of its start serves
        return Rule(rule.layout, rule.weights, balanced_gamma(model.schema, Rule))
    return rule.prototypes


def row_silhouette(model: Model, table: Table, labels: Codes, workers: Workers) -> float:
    """The mean silhouette of rows that all have a cluster."""
    distance, k = row_distance(model), len(model.order)
    members = passes.count(table, labels, k, workers)
    rule = _MeanDistance(distance.layout, distance.weights, distance.gamma, members=members)
    costs, widths = rule.costs(estimate(members)), np.empty(table.n_rows)
    # With fractional weights a row is its own lightest copy, or else a cluster could weigh under 1.
    one_row = 1.0 if table.weights is None else min(1.0, float(table.weights.min()))
    for start, stop in spans(table.n_rows, max(_CHUNK_DISTANCES // k, 1)):
        means = passes.distances(table.take(np.arange(start, stop)), costs, workers)
        widths[start:stop] = silhouette_widths(means, labels[start:stop], members.sizes, one_row)
    return float(np.average(widths, weights=table.weights))


def mean_bag_distances(bags: Bags, weights: Floats, labels: Codes, sizes: Floats) -> Floats:
    """[bag, cluster] means of Σ w (1 − Σ min(p, q)) over the columns that both bags have.

    Once a value's shares are sorted, Σ min(p, q) over a cluster's q is the sum of those below p,
    plus p for each of the others. That takes O(entries × (k + log entries)).
    """
    layout, order = bags.layout, np.lexsort((bags.shares, bags.slots))
    owners = np.repeat(np.arange(len(bags)), np.diff(bags.starts))[order]
    slots, shares = bags.slots[order], bags.shares[order]
    first, last = (np.searchsorted(slots, slots, side) for side in ("left", "right"))
    columns = layout.per_slot(np.arange(layout.n_columns))[slots]
    means = np.zeros((len(bags), len(sizes)))
    for cluster in np.flatnonzero(sizes):
        is_member = labels[owners] == cluster
        sums, counts = (np.append(0, np.cumsum(x)) for x in (shares * is_member, is_member))
        overlaps = sums[:-1] - sums[first] + shares * (counts[last] - counts[:-1])
        holders = np.bincount(columns, shares * is_member)  # a bag's shares of a column sum to 1
        parts = weights[columns] * (shares * holders[columns] - overlaps)
        means[:, cluster] = np.bincount(owners, parts, len(bags)) / sizes[cluster]
    return np.where(means > _ROUNDING * weights.sum(), means, 0)


def silhouette_widths(means: Floats, labels: Codes, sizes: Floats, one_row: float = 1.0) -> Floats:
    """(b − a) / max(a, b), given mean distances as [row, cluster] that count the row itself.

    It is 0 for a row that is alone in its cluster, or has no other cluster to go to.
    """
    rows, others = np.arange(len(labels)), sizes[labels] - one_row
    is_alone = others <= 1e-9 * one_row
    within = means[rows, labels] * sizes[labels] / np.where(is_alone, 1, others)
    means = np.where(sizes > 0, means, np.inf)
    means[rows, labels] = np.inf
    nearest = means.min(axis=1)
    larger = np.maximum(within, nearest)
    is_defined = ~is_alone & (larger > 0) & (larger < np.inf)
    return np.divide(nearest - within, larger, out=np.zeros(len(rows)), where=is_defined)
