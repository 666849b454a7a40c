"""What the fuzzy models share: the fuzziness parameter and the memberships."""

from typing import Any, ClassVar

from roughclust._arrays import Floats
from roughclust._checks import RandomState, check_number, is_auto
from roughclust._engine.families.distances import Centroids, LevelDistance, Representatives
from roughclust._engine.memberships import Fuzzy
from roughclust._fit.fuzzy import FuzzyMethod
from roughclust._models.base import Clusterer, model_of
from roughclust._scoring.predict import LABELS, MEMBERSHIPS
from roughclust._sources.selectors import Selector


class FuzzyClusterer(Clusterer):
    """The base of the fuzzy models.

    Args:
        fuzziness: The exponent f, above 1 and at most 50. A higher one gives softer memberships.
            "auto" takes 1.2, and halves its distance to 1 until the centres stay apart and the
            memberships are far from uniform. If no f achieves that, the centres are those of a hard
            fit. A number at which the clusters collapse gives a warning.

    Attributes:
        memberships_: The training rows' memberships, as [row, cluster].
        fuzziness_: The exponent that was used.
    """

    _usual_fuzziness: ClassVar[float] = 1.2
    _membership = Fuzzy
    _row_measures: ClassVar = {"labels_": LABELS, "memberships_": MEMBERSHIPS}
    fuzziness: float | str
    tol: float
    n_bins: int
    memberships_: Floats

    def __init__(
        self,
        n_clusters: int = 8,
        *,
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

    def predict_proba(self, X: Any) -> Floats:
        """Return the memberships as [row, cluster]. A row's memberships sum to 1."""
        return self._measure(MEMBERSHIPS, X)

    @property
    def fuzziness_(self) -> float:
        """The exponent that the fit used."""
        return model_of(self).rule.fuzziness

    def _distances(self) -> tuple[type[LevelDistance], type[LevelDistance]]:
        """Return the model's distance, and that of the hard fit which starts `init="auto"`."""
        return Centroids, Representatives

    def _method(self) -> FuzzyMethod:
        if is_auto(self.fuzziness):
            return FuzzyMethod(*self._distances(), self._usual_fuzziness, is_tuned=True)
        fuzziness = check_number("fuzziness", self.fuzziness, 1, 50, strict=True)
        return FuzzyMethod(*self._distances(), fuzziness, is_tuned=False)
