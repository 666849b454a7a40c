"""MOFcentroids: NSGA-II over fuzzy centroids."""

from roughclust._fit.evolution.objectives import compactness_and_xie_beni
from roughclust._models.evolving import EvolvingClusterer
from roughclust._public import public


@public()
class MOFCentroids(EvolvingClusterer):
    """Evolves `FuzzyCentroids` solutions that trade compactness against separation.

    With u for a row's membership, D for its cost and f for `fuzziness`, NSGA-II minimises the
    compactness F = Σ u^f D and the Xie-Beni index F / (rows × the least distance between two
    centres). A child takes one fuzzy step with chance 0.8, and a tenth of its rows get random
    memberships. The model uses the member of the Pareto front with the highest mean largest
    membership, and `adopt` takes another.

    A generation costs O(population × k × sample rows × columns), and the whole table is passed over
    only at the end. From Zhou, Zhu and Zhang, "Multiobjective clustering algorithm with fuzzy
    centroids for categorical data".
    """

    _objectives = compactness_and_xie_beni
