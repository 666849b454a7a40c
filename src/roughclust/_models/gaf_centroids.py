"""GAFcentroids: a genetic algorithm over fuzzy centroids, with one objective."""

from roughclust._fit.evolution.nsga import roulette
from roughclust._fit.evolution.objectives import compactness
from roughclust._models.evolving import EvolvingClusterer
from roughclust._public import public


@public("roughclust.multiobjective")
class GAFCentroids(EvolvingClusterer):
    """`MOFCentroids` with the compactness Σ u^f D as the only objective.

    Its front therefore has one member. Parents are drawn by roulette, in proportion to 0.9^rank. It
    is one of the rivals in the MOFcentroids paper.

    Args:
        patience: The fit ends after this many stalled generations in a row. "auto" is 10.
    """

    _objectives = compactness
    _select = roulette
    _usual_patience = 10
