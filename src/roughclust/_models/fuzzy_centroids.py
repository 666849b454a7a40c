"""Fuzzy centroids: fuzzy memberships around level shares."""

from roughclust._models.fuzzy import FuzzyClusterer
from roughclust._public import public


@public()
class FuzzyCentroids(FuzzyClusterer):
    """Fuzzy clusters whose centres hold each level's share ω, weighted by u^f.

    A row's cost is D = Σ (1 − ω), its memberships u are proportional to D^(−1/(f − 1)), and
    `cost_` is Σ u^f D. Measurements get bins. A pass costs O(k × rows × columns). From
    Kim, Lee and Lee, "Fuzzy clustering of categorical data using fuzzy centroids".
    """
