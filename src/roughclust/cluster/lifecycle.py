"""The methods that save, check and refit a fitted model."""

from typing import Any, Self

from roughclust._files import FilePath
from roughclust._lifecycle.check import TOLERANCE, check_rows
from roughclust._lifecycle.findings import CheckReport
from roughclust.cluster.parameters import Parameters
from roughclust.cluster.refit import refit_rows


class Lifecycle(Parameters):
    """The methods that save, check and refit a fitted model."""

    # A model of objects has its own.
    _check = check_rows
    _refit = refit_rows

    def save(self, path: FilePath) -> None:
        """Write the model as JSON that `roughclust.load` reads. It holds no rows and no code."""
        from roughclust.persistence import save  # which imports every model

        save(self, path)

    def check(
        self, X: Any, sample_weight: Any = None, *, tolerance: float = TOLERANCE
    ) -> CheckReport:
        """How new rows differ from the training table. Gate a pipeline on the report's `ok`.

        Absent columns and unreadable types are problems. So is a shift in unseen levels, gaps,
        levels, numbers or cluster sizes, if it is beyond chance and moves more than the share
        `tolerance` of the rows. Costs about two `predict` calls.
        """
        return self._check(X, sample_weight, tolerance)

    def refit(self, X: Any, sample_weight: Any = None) -> Self:
        """A new model of these rows, in which each cluster number keeps its meaning.

        It starts from the clusters that this model gives the rows, and columns keep their roles.
        Levels, scales and weights are learned afresh. Warns if a cluster did not survive.
        """
        return self._refit(X, sample_weight)
