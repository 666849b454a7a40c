"""K-prototypes, with IKP-ODD as one of its starts."""

from typing import Any, ClassVar

from roughclust._checks import RandomState, check_number, is_auto
from roughclust._engine.families.distances import LevelDistance, Modes
from roughclust._fit.distances import RowDistances
from roughclust._fit.plan import Method
from roughclust._models.base import Clusterer, model_of
from roughclust._public import public
from roughclust._sources.selectors import Selector


@public()
class KPrototypes(Clusterer):
    """Clusters mixed rows around modes and means, at a cost of Σ (x − c)² + gamma · mismatches.

    Numbers, decimals and dates are numeric. A pass costs O(k × rows × columns). From Huang,
    "Extensions to the k-means algorithm for clustering large data sets with categorical values".

    Args:
        gamma: The cost of one mismatch. "auto" is 1.5 times the mean variance of the
            scaled numeric columns, or 1 if there are none.

    Attributes:
        gamma_: The gamma that was used.
    """

    _distance: ClassVar[type[LevelDistance]] = Modes
    gamma: float | str
    scale: str | None
    tol: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-8,
        scale: str | None = "auto",
        gamma: float | str = "auto",
        feature_weights: Any = None,
        use: Selector = None,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        ordered: Any = None,
        multi: Any = None,
        gaps: Any = None,
        missing: Any = "skip",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    @property
    def gamma_(self) -> float:
        """The weight of the categorical columns that the fit used."""
        return model_of(self).rule.gamma

    def _method(self) -> Method:
        gamma = None if is_auto(self.gamma) else check_number("gamma", self.gamma, 0, 1e24)
        return RowDistances(self._distance, gamma)
