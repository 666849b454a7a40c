"""NSGA-FMC: NSGA-II over fuzzy K-modes."""

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.rules import Rule
from roughclust._fit.evolution.population import Population, cluster_costs
from roughclust._models.evolving import EvolvingClusterer
from roughclust._public import public


@public("roughclust.multiobjective")
class NSGAFMC(EvolvingClusterer):
    """`MOFCentroids`' operators around modes, with fuzzy compactness and separation as objectives.

    It minimises Σ_c (Σ u^f D / Σ u) and 1 / Σ μ^f D(c, l), where μ is the membership of mode l in
    each other mode c (reconstructed). From Yang, Kuo, Chien and others, "Non-dominated sorting
    genetic algorithm using fuzzy membership chromosome for categorical data clustering".

    Args:
        population_size: The number of solutions. "auto" is 50.
    """

    _usual_population = 50
    _needs_mass = True

    def _objectives(self, rule: Rule, population: Population) -> Floats:
        masses = population.statistics.mass.reshape(-1, population.k)
        compactness = (cluster_costs(rule, population) / np.maximum(masses, 1e-300)).sum(axis=1)
        modes = population.centres.modes.T.reshape(len(population), population.k, -1)
        separation = np.sum(
            [_fuzzy_separation(rule, modes, c) for c in range(population.k)], axis=0
        )
        inverse = np.divide(1, separation, out=np.full(len(modes), np.inf), where=separation > 0)
        return np.column_stack([compactness, inverse])


def _fuzzy_separation(rule: Rule, modes: Codes, cluster: int) -> Floats:
    """Σ μ^f D from one cluster's mode to the others, for each solution of `modes`."""
    differs = np.delete(modes, cluster, axis=1) != modes[:, cluster, None]
    distances = np.einsum("scj,j->sc", differs, rule.weights)
    least = distances.min(axis=1, keepdims=True, initial=np.inf)
    ratios = np.divide(least, distances, out=np.ones(distances.shape), where=distances > least)
    memberships = ratios ** (1 / (rule.fuzziness - 1))
    memberships /= memberships.sum(axis=1, keepdims=True)
    return (memberships**rule.fuzziness * distances).sum(axis=1)
