"""What a model adds if it takes `group=`, and so can cluster objects of many records."""

from collections.abc import Hashable
from typing import Any

from roughclust._arrays import Array, Codes, Floats
from roughclust._columns.kinds import Reading
from roughclust._engine.model import Model
from roughclust._models.base import Clusterer, model_of, unwrapped_if_unlike_rows
from roughclust._reading.encoding import decode_bag, find_groups
from roughclust._scoring.explain import Explanation, explain
from roughclust._scoring.outliers import OutlierExplanation, explain_outliers, outlier_scores
from roughclust._scoring.predict import DISTANCES, LABELS
from roughclust._sources import open_input
from roughclust._workers import Workers


@unwrapped_if_unlike_rows
class GroupingClusterer(Clusterer):
    """With a `group`, results go by `groups(X)`, and `sample_weight` is each record's quantity."""

    group: Hashable

    def groups(self, X: Any) -> Array:
        """The sorted ids of a table's objects: the order of `predict` and the other scores."""
        with Workers(self.n_jobs) as workers:
            groups = find_groups(self.schema_, open_input(X).frame, workers)
        if groups is None:
            raise TypeError("This model clusters rows. Fit it with group= to cluster objects.")
        return groups.ids

    def predict(self, X: Any, sample_weight: Any = None) -> Codes:
        """The cluster of each row, or of each of `groups(X)`; −1 if it has no usable cell.

        `sample_weight` is each record's quantity, and is used only with a `group`.
        """
        return self._measure(LABELS, X, sample_weight)

    def transform(self, X: Any, sample_weight: Any = None) -> Floats:
        """The cost of each row, or of each of `groups(X)`, in each cluster."""
        return self._measure(DISTANCES, X, sample_weight)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """`transform` of the training table, after a fit."""
        return self.fit(X, y, sample_weight).transform(X, sample_weight)

    def explain(self, X: Any, sample_weight: Any = None) -> Explanation:
        """Each column's part in each row's, or object's, choice over the runner-up."""
        with Workers(self.n_jobs) as workers:
            return explain(model_of(self), X, sample_weight, workers)

    def outlier_scores(self, X: Any, sample_weight: Any = None) -> Floats:
        """How odd each row, or each of `groups(X)`, is: about 0 on average, and higher if odder."""
        with Workers(self.n_jobs) as workers:
            return outlier_scores(model_of(self), X, sample_weight, workers)

    def explain_outliers(self, X: Any, sample_weight: Any = None) -> OutlierExplanation:
        """Each column's part in `outlier_scores`. It prints the oddest rows, or objects."""
        with Workers(self.n_jobs) as workers:
            return explain_outliers(model_of(self), X, sample_weight, workers)

    @property
    def cluster_centers_(self) -> Any:
        """A row for each cluster; with a `group`, `{column: {value: share}}` for each."""
        if (model := model_of(self)).schema.group is None:
            return super().cluster_centers_
        centres = model.rule.shares(model.centres).T[model.order]
        return [decode_bag(model.schema, shares) for shares in centres]

    def _reading(self) -> Reading:
        if isinstance(self.group, list):
            raise ValueError(
                f"group must be one column, not {self.group!r}. Join them into one id."
            )
        return super()._reading()

    def _can_use(self, model: Model) -> bool:
        return isinstance(model.rule.membership, self._membership)
