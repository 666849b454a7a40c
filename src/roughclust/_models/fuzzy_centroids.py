"""Fuzzy centroids: fuzzy memberships around level shares."""

from roughclust._models.fuzzy import FuzzyClusterer
from roughclust._public import public


@public()
class FuzzyCentroids(FuzzyClusterer):
    """Fuzzy clusters whose centres hold the share of each level.

    A row's cost D in a cluster is the sum over its cells of 1 − the share of the cell's level. With
    f for `fuzziness`, its memberships u are proportional to D^(−1/(f − 1)), and it counts with the
    weight u^f in the shares. `cost_` is Σ u^f D. Continuous columns are cut into bins. A pass costs
    O(k × rows × columns). From Kim, Lee and Lee, "Fuzzy clustering of categorical data using fuzzy
    centroids".
    """
