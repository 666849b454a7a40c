"""The methods that explain a fitted model."""

from typing import Any

from roughclust._workers import Workers
from roughclust.cluster.scoring import Scoring
from roughclust.reporting.description import Description
from roughclust.reporting.explanation import Explanation, explain
from roughclust.reporting.profiles import describe


class Reporting(Scoring):
    """The methods that explain a fitted model."""

    def describe(self, top: int | None = 5) -> Description:
        """Each cluster's size, telling levels and numbers, and how much each column separates.

        It reads only the fit's counts by label, so it needs no rows. `top` is the most levels to
        list for a cluster. None lists every level, telling or not.
        """
        model = self._fitted
        return describe(model.schema, model.statistics.take(model.order), model.rule.weights, top)

    def explain(self, rows: Any) -> Explanation:
        """Each column's part in each row's choice of its cluster over the runner-up.

        A row's parts add up to the difference of those two costs in `transform`.
        """
        with Workers(self.n_jobs) as workers:
            return explain(self._fitted, rows, self._encode(rows, workers), workers)
