"""Merging latent classes, from their statistics alone."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.families.levels import x_log_x
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._workers import spans

_ENTRIES_AT_ONCE = 2**16  # of the statistics of pairs, which then stay in cache


def merge_down(rule: Rule, statistics: Statistics, n_clusters: int) -> Statistics:
    """Keep merging the two classes that lose the least likelihood, until so many are left."""
    matrix, k = statistics.matrix.copy(), statistics.n_clusters
    costs, losses, left = _least_costs(rule, matrix), np.full((k, k), np.inf), np.arange(k)

    def rate(these: Indices, those: Indices) -> None:
        merged = _least_costs(rule, matrix[:, these] + matrix[:, those])
        losses[these, those] = losses[those, these] = merged - costs[these] - costs[those]

    firsts, seconds = np.triu_indices(k, 1)
    for start, stop in spans(len(firsts), max(_ENTRIES_AT_ONCE // len(matrix), 1)):
        rate(firsts[start:stop], seconds[start:stop])
    while len(left) > n_clusters:
        kept, gone = divmod(int(losses.argmin()), k)
        matrix[:, kept] += matrix[:, gone]
        costs[kept] += costs[gone] + losses[kept, gone]
        losses[gone] = losses[:, gone] = np.inf
        left = left[left != gone]
        if len(left) > n_clusters:
            rate(np.array([kept]), left[left != kept])
    return Statistics(rule.layout, matrix).take(left)


def _least_costs(rule: Rule, matrix: Floats) -> Floats:
    """Return minus each class's log-likelihood at its own estimates, up to terms that add up."""
    statistics = Statistics(rule.layout, matrix)
    by_column = np.empty((len(rule.weights), statistics.n_clusters))
    for family in rule.families:
        by_column[family.columns] = family.least_costs(family.own(statistics))
    return (by_column * rule.weights[:, None]).sum(axis=0) - x_log_x(statistics.sizes)
