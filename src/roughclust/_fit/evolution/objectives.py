"""What each evolutionary model minimises. All return [solution, objective]."""

import numpy as np
from scipy.spatial.distance import pdist

from roughclust._arrays import Codes, Floats
from roughclust._engine.rule import Rule
from roughclust._fit.evolution.population import Population

# Above this many clusters, one call for each solution is quicker than one for each cluster.
_FEW_CLUSTERS = 4


def compactness(rule: Rule, population: Population) -> Floats:
    """Return the one objective of GAFcentroids, F = Σ u^f D."""
    return _cluster_costs(rule, population).sum(axis=1, keepdims=True)


def compactness_and_xie_beni(rule: Rule, population: Population) -> Floats:
    """Return the objectives of MOFcentroids.

    The second is the Xie-Beni index times the number of rows, which changes no rank and no relative
    gain.
    """
    costs, distances = _cluster_costs(rule, population).sum(axis=1), _separations(rule, population)
    index = np.divide(costs, distances, out=np.full(len(costs), np.inf), where=distances > 0)
    return np.column_stack([costs, index])


def compactness_and_fuzzy_separation(rule: Rule, population: Population) -> Floats:
    """Return the objectives of NSGA-FMC: Σ_c (Σ u^f D / Σ u), and 1 over the fuzzy separation."""
    k, masses = population.k, population.statistics.mass.reshape(-1, population.k)
    costs = (_cluster_costs(rule, population) / np.maximum(masses, 1e-300)).sum(axis=1)
    modes = population.centres.families[0]["modes"].T.reshape(len(population), k, -1)
    separation = np.sum([_fuzzy_separation(rule, modes, c) for c in range(k)], axis=0)
    inverse = np.divide(1, separation, out=np.full(len(modes), np.inf), where=separation > 0)
    return np.column_stack([costs, inverse])


def _cluster_costs(rule: Rule, population: Population) -> Floats:
    """Return Σ u^f D as [solution, cluster]."""
    costs = rule.terms(population.centres).total_costs(population.statistics)
    return costs.sum(axis=0).reshape(-1, population.k)


def _separations(rule: Rule, population: Population) -> Floats:
    """Return `Rule.separation` of each solution, for all of them at once."""
    shares, k = population.centres.families[0]["shares"], population.k
    points = (shares.T * rule.layout.per_slot(rule.weights / 2)).reshape(len(population), k, -1)
    if k > _FEW_CLUSTERS:
        return np.array([pdist(solution, "cityblock").min() for solution in points])
    least = np.full(len(population), np.inf)
    for c in range(1, k):
        distances = np.abs(points[:, :c] - points[:, c, None]).sum(axis=2)
        least = np.minimum(least, distances.min(axis=1))
    return least


def _fuzzy_separation(rule: Rule, modes: Codes, cluster: int) -> Floats:
    """Return Σ μ^f D from one cluster's mode to the others, given [solution, cluster, column]."""
    differs = np.delete(modes, cluster, axis=1) != modes[:, cluster, None]
    distances = np.einsum("scj,j->sc", differs, rule.weights)
    least = distances.min(axis=1, keepdims=True, initial=np.inf)
    ratios = np.divide(least, distances, out=np.ones(distances.shape), where=distances > least)
    memberships = ratios ** (1 / (rule.fuzziness - 1))
    memberships /= memberships.sum(axis=1, keepdims=True)
    return (memberships**rule.fuzziness * distances).sum(axis=1)
