"""Merging latent classes, from their statistics alone."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.families.levels import x_log_x
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics


def merge_down(rule: Rule, statistics: Statistics, n_clusters: int) -> Statistics:
    """Keep merging the two classes that lose the least likelihood, until so many are left."""
    matrix, k = statistics.matrix.copy(), statistics.n_clusters
    costs, losses, left = _least_costs(rule, matrix), np.full((k, k), np.inf), np.arange(k)

    def rate(cluster: int, others: Indices) -> None:
        merged = _least_costs(rule, matrix[:, others] + matrix[:, cluster, None])
        losses[cluster, others] = losses[others, cluster] = merged - costs[others] - costs[cluster]

    for cluster in range(1, k):
        rate(cluster, left[:cluster])
    while len(left) > n_clusters:
        kept, gone = divmod(int(losses.argmin()), k)
        matrix[:, kept] += matrix[:, gone]
        costs[kept] = _least_costs(rule, matrix[:, kept, None])[0]
        losses[gone] = losses[:, gone] = np.inf
        left = left[left != gone]
        rate(kept, left[left != kept])
    return Statistics(rule.layout, matrix).take(left)


def _least_costs(rule: Rule, matrix: Floats) -> Floats:
    """Return minus each class's log-likelihood at its own estimates, up to terms that add up."""
    statistics = Statistics(rule.layout, matrix)
    by_column = np.empty((len(rule.weights), statistics.n_clusters))
    for family in rule.families:
        by_column[family.columns] = family.least_costs(family.own(statistics))
    return (by_column * rule.weights[:, None]).sum(axis=0) - x_log_x(statistics.sizes)
