"""GAFcentroids: a genetic algorithm over fuzzy centroids, with one objective."""

from roughclust._fit.evolution.nsga import roulette
from roughclust._fit.evolution.objectives import compactness
from roughclust._models.evolving import EvolvingClusterer
from roughclust._public import public


@public("roughclust.multiobjective")
class GAFCentroids(EvolvingClusterer):
    """`MOFCentroids` with F = Σ u^f D as the only objective, so its front has one member.

    Parents are drawn in proportion to 0.1 · 0.9^(rank − 1). The MOFcentroids paper compares
    with it.

    Args:
        patience: Stop after this many stalled generations running. "auto" is 10.
    """

    _objectives = compactness
    _select = roulette
    _usual_patience = 10
