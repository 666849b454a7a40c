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
    `cost_` is Σ u^f D. Numbers are read as in `KModes`. A pass costs O(k × rows × columns). From
    Kim, Lee and Lee, "Fuzzy clustering of categorical data using fuzzy centroids".

    Args:
        fuzziness: The exponent f, above 1. "auto" takes 1.2, and halves its distance to 1 until
            the centres stay apart and memberships are far from uniform. If no fit does, the
            centres are those of a hard fit. A given value at which they collapse warns.
        tol: As in `KPrototypes`, for the shares.
        n_clusters, init, n_init, max_iter, feature_weights, categorical, numeric, ignore,
            missing, n_bins, random_state, n_jobs, verbose: As in `KModes`.

    Attributes:
        memberships_: The training rows' memberships, as [row, cluster].
        fuzziness_: The exponent that was used. The others are as in `KModes`.
    """

    _rule_types = (FuzzyCentroidRule,)
    _hard_rule_type = RepresentativeRule
    _usual_fuzziness = 1.2
