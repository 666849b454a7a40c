"""The measures that objectives are made of, for a whole population at once."""

import numpy as np
from scipy.spatial.distance import pdist

from roughclust._arrays import Floats
from roughclust._engine.rules import Rule
from roughclust.multiobjective.population import Population

_FEW_CLUSTERS = 4


def cluster_costs(rule: Rule, population: Population) -> Floats:
    """Σ u^f D, as [solution, cluster]."""
    costs = rule.column_costs(population.centres, population.statistics)
    return costs.sum(axis=0).reshape(-1, population.k)


def least_distances(rule: Rule, population: Population) -> Floats:
    """`Rule.separation` of each solution."""
    shares, k = population.centres.shares, population.k
    assert shares is not None
    points = (shares.T * rule.layout.per_slot(rule.weights / 2)).reshape(len(population), k, -1)
    if k > _FEW_CLUSTERS:  # then a call for each solution is quicker than one for each cluster
        return np.array([pdist(solution, "cityblock").min() for solution in points])
    least = np.full(len(population), np.inf)
    for c in range(1, k):
        least = np.minimum(
            least, np.abs(points[:, :c] - points[:, c, None]).sum(axis=2).min(axis=1)
        )
    return least
