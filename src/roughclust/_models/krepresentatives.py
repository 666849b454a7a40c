"""K-representatives: one-hot K-means without the one-hot matrix."""

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.centres import Centres
from roughclust._engine.rules import ShareRule
from roughclust._models.kprototypes import KPrototypes
from roughclust._public import public


class RepresentativeRule(ShareRule):
    name = "representatives"
    mismatch = 2.0

    def level_costs(self, centres: Centres) -> Floats:
        """‖one-hot(v) − p‖² = 1 − 2 p_v + Σ p²"""
        assert centres.shares is not None
        norms = self.layout.per_slot(self.layout.per_column(np.square(centres.shares)))
        return np.maximum(1 - 2 * centres.shares + norms, 0)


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

    _rule_types = (RepresentativeRule,)
