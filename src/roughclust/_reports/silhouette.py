"""Exact silhouettes in linear time.

The distance between two rows is a sum over columns, so a row's mean distance to a cluster's rows
follows from that cluster's level counts and moments. No pair of rows is ever visited.
"""

from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._core.costs import Costs
from roughclust._engine.model import Model
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._reports.separation import variation
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.table import Table
from roughclust._workers import Workers, spans

_CHUNK_DISTANCES = 2**20
_ROUNDING = 1e-9


class Separation(NamedTuple):
    """Two measures of how well clusters are separated."""

    silhouette: float  # the mean width
    explained: float  # the share of the rows' dispersion that lies between clusters


def separation(model: Model, table: AnyTable, labels: Codes, workers: Workers) -> Separation:
    """Return the silhouette and the explained dispersion of rows that all have a cluster.

    Both are in the model's distance between two rows, or between two objects.
    """
    if isinstance(table, Table):
        return _separation_of_rows(model, table, labels, workers)
    sizes = np.bincount(labels).astype(np.float64)
    means = _mean_bag_distances(table, model.rule.weights, labels, sizes)
    within, whole = means[np.arange(len(labels)), labels].sum(), (means @ sizes).mean()
    widths = _widths(means, labels, sizes)
    return Separation(float(widths.mean()), float(1 - within / whole) if whole else 0.0)


def mean_distances(model: Model, table: AnyTable, labels: Codes, workers: Workers) -> Floats:
    """Return the mean distance from each row to the rows of each cluster, as [row, cluster]."""
    if isinstance(table, Bags):
        sizes = np.bincount(labels, minlength=model.n_clusters).astype(np.float64)
        return _mean_bag_distances(table, model.rule.weights, labels, sizes)
    passes = TablePasses(table, workers)
    members = passes.count(labels, model.n_clusters)
    return passes.distances(_mean_distance_costs(model.rule.row_distance(model.schema), members))


def _mean_distance_costs(distance: Rule, members: Statistics) -> Costs:
    """Return costs under which a row costs its mean distance to the rows of each cluster."""
    layout, sizes = members.layout, np.where(members.sizes > 0, members.sizes, 1)
    terms = Terms(distance.column_weights, np.zeros(len(sizes), np.float32))
    counts, means = members.level_counts(), members.means()
    mismatches = layout.per_slot(layout.per_column(counts)) - counts
    terms.add_levels(np.arange(layout.n_slots), mismatches / sizes)
    # Σ (x − y)² over a cluster's y is count · (x − mean)² + Σ (y − mean)².
    precisions, offsets = members.moments.seen / sizes, members.squared_errors(means) / sizes
    terms.add_numbers(np.arange(layout.n_numbers), means, precisions, offsets)
    return terms.for_kernels()


def _separation_of_rows(model: Model, table: Table, labels: Codes, workers: Workers) -> Separation:
    distance, k = model.rule.row_distance(model.schema), model.n_clusters
    members = TablePasses(table, workers).count(labels, k)
    costs, widths = _mean_distance_costs(distance, members), np.empty(table.n_rows)
    # A row's distance to itself is left out of its cluster's mean with this weight. It is below 1
    # under fractional weights, where a whole cluster could weigh less than 1.
    one_row = 1.0 if table.weights is None else min(1.0, float(table.weights.min()))
    for start, stop in spans(table.n_rows, max(_CHUNK_DISTANCES // k, 1)):
        means = TablePasses(table.take(np.arange(start, stop)), workers).distances(costs)
        widths[start:stop] = _widths(means, labels[start:stop], members.sizes, one_row)
    weights = distance.weights.copy()
    weights[: distance.layout.n_columns] *= distance.gamma / 2  # one-hot, a mismatch adds 2
    between, whole = (float(weights @ part) for part in variation(members))
    mean = float(np.average(widths, weights=table.weights))
    return Separation(mean, between / whole if whole else 0.0)


def _mean_bag_distances(bags: Bags, weights: Floats, labels: Codes, sizes: Floats) -> Floats:
    """Return [bag, cluster] means of Σ w (1 − Σ min(p, q)) over the columns that both bags have.

    Once a value's shares are sorted, Σ min(p, q) over a cluster's q is the sum of those below p,
    plus p for each of the others. That takes O(entries × (k + log entries)).
    """
    layout, order = bags.layout, np.lexsort((bags.shares, bags.slots))
    owners = bags.owners()[order]
    slots, shares = bags.slots[order], bags.shares[order]
    first, last = (np.searchsorted(slots, slots, side) for side in ("left", "right"))
    columns = layout.per_slot(np.arange(layout.n_columns))[slots]
    means = np.zeros((bags.n_rows, len(sizes)))
    for cluster in np.flatnonzero(sizes):
        is_member = labels[owners] == cluster
        sums, counts = (np.append(0, np.cumsum(x)) for x in (shares * is_member, is_member))
        overlaps = sums[:-1] - sums[first] + shares * (counts[last] - counts[:-1])
        holders = np.bincount(columns, shares * is_member)  # a bag's shares of a column sum to 1
        parts = weights[columns] * (shares * holders[columns] - overlaps)
        means[:, cluster] = np.bincount(owners, parts, bags.n_rows) / sizes[cluster]
    return np.where(means > _ROUNDING * weights.sum(), means, 0)


def _widths(means: Floats, labels: Codes, sizes: Floats, one_row: float = 1.0) -> Floats:
    """Return (b − a) / max(a, b), given [row, cluster] mean distances that count the row itself.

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
