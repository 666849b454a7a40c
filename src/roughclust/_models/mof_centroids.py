"""MOFcentroids: NSGA-II over fuzzy centroids."""

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.rules import Rule
from roughclust._fit.evolution.population import Population, cluster_costs, least_distances
from roughclust._models.evolving import EvolvingClusterer
from roughclust._models.fuzzy_centroids import FuzzyCentroidRule
from roughclust._models.krepresentatives import RepresentativeRule
from roughclust._public import public


@public()
class MOFCentroids(EvolvingClusterer):
    """Evolves `FuzzyCentroids` solutions that trade compactness against separation.

    NSGA-II minimises F = Σ u^f D and the Xie-Beni index F / (rows × the least distance between
    two centres). A child takes one fuzzy step with chance 0.8, and a tenth of its rows get random
    memberships. The model adopts the member of the front whose largest memberships sum highest;
    `adopt` takes another. A generation costs O(population × k × sample rows × columns), and all
    rows are passed over only at the end. From Zhou, Zhu and Zhang, "Multiobjective clustering
    algorithm with fuzzy centroids for categorical data".
    """

    _rule_types = (FuzzyCentroidRule,)
    _hard_rule_type = RepresentativeRule

    def _objectives(self, rule: Rule, population: Population) -> Floats:
        costs = cluster_costs(rule, population).sum(axis=1)
        gaps = least_distances(rule, population)
        # Xie-Beni times the number of rows, which changes no rank and no relative gain.
        index = np.divide(costs, gaps, out=np.full(len(costs), np.inf), where=gaps > 0)
        return np.column_stack([costs, index])
