"""Fuzzy K-modes, with Ng's variant."""

from typing import Any

from roughclust._checks import RandomState, check_choice
from roughclust._engine.families.distances import LevelDistance, Modes, NgModes
from roughclust._models.fuzzy import FuzzyClusterer
from roughclust._public import public
from roughclust._sources.selectors import Selector


@public()
class FuzzyKModes(FuzzyClusterer):
    """Fuzzy clusters around modes.

    A row's cost D in a cluster is its number of mismatches with the mode. With f for `fuzziness`,
    its memberships u are proportional to D^(−1/(f − 1)). A column's mode is the level whose rows
    have the largest Σ u^f. From Huang and Ng, "A fuzzy k-modes algorithm for clustering categorical
    data".

    Args:
        variant: "huang", or "ng", in which a match costs 1 − the mode's share of its cluster.
        fuzziness: The exponent f, above 1 and at most 50. A higher one gives softer memberships.
            "auto" takes 1.1, and halves its distance to 1 until the centres stay apart. A number at
            which the clusters collapse gives a warning.
    """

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
        use: Selector = None,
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

    def _distances(self) -> tuple[type[LevelDistance], type[LevelDistance]]:
        is_ng = check_choice("variant", self.variant, ["huang", "ng"]) == "ng"
        return NgModes if is_ng else Modes, Modes
