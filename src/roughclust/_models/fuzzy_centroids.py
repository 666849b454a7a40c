"""Fuzzy centroids: fuzzy memberships around level shares."""

from roughclust._arrays import Floats
from roughclust._engine.centres import Centres
from roughclust._engine.rules import ShareRule
from roughclust._models.fuzzy import FuzzyClusterer
from roughclust._models.krepresentatives import RepresentativeRule
from roughclust._public import public


class FuzzyCentroidRule(ShareRule):
    name = "fuzzy-centroids"

    def level_costs(self, centres: Centres) -> Floats:
        assert centres.shares is not None
        return 1 - centres.shares


@public()
class FuzzyCentroids(FuzzyClusterer):
    """Fuzzy clusters whose centres hold each level's share ω, weighted by u^f.

    A row's cost is D = Σ (1 − ω), its memberships u are proportional to D^(−1/(f − 1)), and
    `cost_` is Σ u^f D. Measurements get bins. A pass costs O(k × rows × columns). From
    Kim, Lee and Lee, "Fuzzy clustering of categorical data using fuzzy centroids".
    """

    _rule_types = (FuzzyCentroidRule,)
    _hard_rule_type = RepresentativeRule
    _usual_fuzziness = 1.2
