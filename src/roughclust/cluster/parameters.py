"""The parameters that all models share. `KModes` documents them."""

from typing import Any

from sklearn.base import BaseEstimator

from roughclust._checks import RandomState, check_choice, check_count
from roughclust._table.roles import Reading
from roughclust._table.selectors import Selector


class Parameters(BaseEstimator):
    """Parameters are stored as given and checked at fit, as scikit-learn requires."""

    n_clusters: int
    init: Any
    n_init: int | str
    max_iter: int
    feature_weights: Any
    categorical: Selector
    numeric: Selector
    ignore: Selector
    missing: str
    random_state: RandomState
    n_jobs: int | None
    verbose: int
    # Not every model has these two as parameters.
    n_bins: int = 10
    tol: float = 0.0

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the `locals()` of a constructor, whose signature scikit-learn reads."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _reading(self) -> Reading:
        return Reading(
            False,
            self.categorical,
            self.numeric,
            self.ignore,
            skip_missing=check_choice("missing", self.missing, ["skip", "level"]) == "skip",
            n_bins=check_count("n_bins", self.n_bins, least=2),
        )
