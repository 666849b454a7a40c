"""Fuzzy K-modes, with Ng's variant."""

from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_choice
from roughclust._engine.centres import Centres
from roughclust._engine.rules import Rule, ShareRule
from roughclust._fit.training import Training
from roughclust._models.fuzzy import FuzzyClusterer
from roughclust._public import public
from roughclust._sources.selectors import Selector


class NgRule(ShareRule):
    name = "ng"

    def level_costs(self, centres: Centres) -> Floats:
        """A match costs 1 − the mode's share, and a mismatch 1."""
        assert centres.shares is not None
        slots = self.layout.starts[:-1, None] + centres.modes
        costs = np.ones(centres.shares.shape)
        np.put_along_axis(costs, slots, 1 - np.take_along_axis(centres.shares, slots, 0), 0)
        return costs


@public()
class FuzzyKModes(FuzzyClusterer):
    """Fuzzy clusters around modes: a mode is the level with the largest Σ u^f.

    A row's cost is its number of mismatches. From Huang and Ng, "A fuzzy k-modes algorithm for
    clustering categorical data".

    Args:
        variant: "huang", or "ng", in which a match costs 1 − the mode's share of its cluster.
        fuzziness: The exponent f, above 1. "auto" takes 1.1, and halves its distance to 1 until
            the centres stay apart. A given value at which they collapse warns.
    """

    _rule_types = (Rule, NgRule)
    _usual_fuzziness = 1.1
    variant: str

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        variant: str = "huang",
        fuzziness: float | str = "auto",
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-6,
        feature_weights: Any = None,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        ordered: Any = None,
        multi: Any = None,
        gaps: Any = None,
        missing: Any = "skip",
        n_bins: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    def _rule(self, training: Training, weights: Floats) -> Rule:
        rule = super()._rule(training, weights)
        if check_choice("variant", self.variant, ["huang", "ng"]) == "huang":
            return rule
        return NgRule(rule.layout, weights, membership=rule.membership)
