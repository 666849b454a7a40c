"""K-representatives: one-hot K-means without the one-hot matrix."""

from roughclust._engine.families.distances import Representatives
from roughclust._models.kprototypes import KPrototypes
from roughclust._public import public


@public()
class KRepresentatives(KPrototypes):
    """Clusters rows around each level's share and each number's mean.

    With p a cluster's shares in a column, level v costs gamma · (1 − 2 p_v + Σ p²), and a number
    (x − mean)². At gamma = 1 that is K-means on one-hot columns. A pass costs O(k × rows ×
    columns), however many levels there are. `cluster_centers_` shows the commonest levels.

    Args:
        gamma: The weight of the categorical columns. "auto" is 1.5 times the mean variance of
            the scaled numeric columns, or 1 if there are none.
    """

    _distance = Representatives
