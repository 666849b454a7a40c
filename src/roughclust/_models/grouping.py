"""What a model adds if it takes `group=`, and so can cluster objects of many records."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

from sklearn.utils.metadata_routing import UNUSED

from roughclust._arrays import Array, Floats
from roughclust._columns.kinds import Reading
from roughclust._engine.model import Model
from roughclust._models.base import Clusterer, guard_set_output, model_of
from roughclust._reading.encoding import decode_bag
from roughclust._scorer import ScoresObjects
from roughclust._scoring.explain import Explanation, explain
from roughclust._scoring.outliers import OutlierExplanation, explain_outliers, outlier_scores
from roughclust._scoring.predict import DISTANCES
from roughclust._workers import Workers


@guard_set_output
class GroupingClusterer(ScoresObjects, Clusterer):
    """The base of the models that take `group=`, and so can cluster objects of many records.

    With a `group`, results are in the order of `groups(X)`, and `sample_weight` is each record's
    quantity. That is why the scoring methods here take it too.
    """

    group: Hashable
    groups_: Array

    if TYPE_CHECKING:  # scikit-learn makes these from the signatures

        def set_predict_request(self, *, sample_weight: bool | str | None = ...) -> Self: ...
        def set_transform_request(self, *, sample_weight: bool | str | None = ...) -> Self: ...

    def transform(self, X: Any, sample_weight: Any = None) -> Floats:
        """Return the cost of each row, or of each of `groups(X)`, as [row, cluster]."""
        return self._measure(DISTANCES, X, sample_weight)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Fit, and return `transform` of the training table."""
        return self.fit(X, y, sample_weight).transform(X, sample_weight)

    def explain(self, X: Any, sample_weight: Any = None) -> Explanation:
        """Show each column's part in each row's, or object's, choice over the runner-up."""
        with Workers(self.n_jobs) as workers:
            return explain(model_of(self), X, sample_weight, workers)

    def outlier_scores(self, X: Any, sample_weight: Any = None) -> Floats:
        """Return how odd each row, or each of `groups(X)`, is. The average is about 0."""
        with Workers(self.n_jobs) as workers:
            return outlier_scores(model_of(self), X, sample_weight, workers)

    def explain_outliers(self, X: Any, sample_weight: Any = None) -> OutlierExplanation:
        """Split `outlier_scores` by column. The result prints the oddest rows, or objects."""
        with Workers(self.n_jobs) as workers:
            return explain_outliers(model_of(self), X, sample_weight, workers)

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests, in which scoring takes `sample_weight` only if asked to.

        scikit-learn joins the requests of `fit` with those of `transform` or `predict`. It would
        report a conflict if the weights were requested for the first and left open for the second.
        """
        requests = super().get_metadata_routing()
        for method in requests.transform, requests.predict:
            if not method.requests.get("sample_weight", True):
                method.add_request(param="sample_weight", alias=UNUSED)
        return requests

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
        """Accept a model of rows or of objects."""
        return isinstance(model.rule.membership, self._membership)
