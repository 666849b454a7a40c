"""GAFcentroids: a genetic algorithm over fuzzy centroids, with one objective."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.rules import Rule
from roughclust._fit.evolution.nsga import roulette
from roughclust._fit.evolution.population import Population, cluster_costs
from roughclust._models.evolving import EvolvingClusterer
from roughclust._models.fuzzy_centroids import FuzzyCentroidRule
from roughclust._models.krepresentatives import RepresentativeRule
from roughclust._public import public


@public("roughclust.multiobjective")
class GAFCentroids(EvolvingClusterer):
    """`MOFCentroids` with F = Σ u^f D as the only objective, so its front has one member.

    Parents are drawn in proportion to 0.1 · 0.9^(rank − 1). The MOFcentroids paper compares
    with it.

    Args:
        patience: Stop after this many stalled generations running. "auto" is 10.
    """

    _rule_types = (FuzzyCentroidRule,)
    _hard_rule_type = RepresentativeRule
    _usual_patience = 10

    def _objectives(self, rule: Rule, population: Population) -> Floats:
        return cluster_costs(rule, population).sum(axis=1, keepdims=True)

    def _select(self, size: int, rng: np.random.Generator) -> Indices:
        return roulette(size, rng)
