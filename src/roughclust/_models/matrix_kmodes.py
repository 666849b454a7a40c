"""k-mw-modes: K-modes for objects that have many records each."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Codes, Floats
from roughclust._checks import RandomState, check_number, is_auto
from roughclust._engine.bags import BagRule
from roughclust._engine.model import Model
from roughclust._models.base import Clusterer, model_of
from roughclust._public import public
from roughclust._search.bag_draws import BagDraws
from roughclust._search.item_columns import balancing_weights, wide_coverage
from roughclust._search.training import Training
from roughclust._table.bags import Bags
from roughclust._table.encoding import decode_bag, find_groups
from roughclust._table.inputs import open_input
from roughclust._table.kinds import Reading
from roughclust._table.selectors import Selector
from roughclust._uses.explain import Explanation, explain
from roughclust._workers import Workers


# scikit-learn would give a transform the index of its records.
@public()
class MatrixKModes(Clusterer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Clusters objects that have many records each, such as customers by their purchases.

    An object is the share p of each value among its records. Its distance from a centre q is
    Σ ½ |p − q| over columns and values. A centre keeps, for each column, the values of highest
    mean share: as many as its members have on average. A pass costs O(k × (cells + levels)).
    This is k-mw-modes, as in Tian, Cao and Yu, "An initial cluster center selection algorithm
    for categorical matrix data".

    Args:
        n_clusters: The number of clusters.
        group: The name or position of the column that says which object a row belongs to.
        init: "auto" tries IC2SACMD and greedy random starts, on a sample if there are many
            objects, and refines the best. Otherwise "ic2sacmd", "random", "greedy", a seeder of
            rows or its name ("cao", "bai"), which sees each object's modes, or a list of centres
            like `cluster_centers_`.
        coverage: A centre keeps more values, until they hold this share of a column's weight.
            0 is the published rule. "auto" is 0.9 for item columns, of which an object has several
            values but under a tenth, and 0 for others; with a named `init` it is 0 for all.
        feature_weights: As in `KModes`. Without it, and without a named `init`, item columns
            weigh more than others, whose noise would otherwise drown them.
        n_init, max_iter, categorical, numeric, ignore, missing, n_bins, random_state, n_jobs,
            verbose: As in `KModes`.

    Attributes:
        groups_: The objects' ids, sorted.
        labels_: The cluster of each of `groups_`, numbered by size; −1 for an object with no
            usable cell.
        cluster_centers_: For each cluster, `{column: {value: weight}}`, heaviest value first.
        cost_: The sum of the objects' distances from their centres.
        n_iter_, feature_weights_, schema_: As in `KModes`.
    """

    _rule_types = (BagRule,)
    _draws_type = BagDraws
    group: Hashable
    coverage: float | str

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        group: Hashable = None,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        coverage: float | str = "auto",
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the objects of a long table, whose rows are records in any order.

        `y` is not used. A record of weight 2 counts as two records of its object, so a weight can
        be a quantity. Objects count equally, however many records they have.
        """
        return super().fit(X, y, sample_weight)

    def groups(self, X: Any) -> Array:
        """The sorted ids of a table's objects: the order of `predict` and `transform`."""
        with Workers(self.n_jobs) as workers:
            groups = find_groups(self.schema_, open_input(X).frame, workers)
        assert groups
        return groups.ids

    def predict(self, X: Any, sample_weight: Any = None) -> Codes:
        """The cluster of each of `groups(X)`, or −1 if the object has no usable cell."""
        return self._measure(Model.labels, X, sample_weight)

    def transform(self, X: Any, sample_weight: Any = None) -> Floats:
        """The distance of each of `groups(X)` from each centre; 0 if it has no usable cell."""
        return self._measure(Model.distances, X, sample_weight)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """The distance of each of `groups_` from each centre, after a fit."""
        return self.fit(X, y, sample_weight).transform(X, sample_weight)

    def explain(self, X: Any, sample_weight: Any = None) -> Explanation:
        """For each of `groups(X)`, each column's part in its choice over the runner-up."""
        with Workers(self.n_jobs) as workers:
            return explain(model_of(self), X, sample_weight, workers)

    @property
    def cluster_centers_(self) -> list[dict[Hashable, dict[Any, float]]]:
        """For each cluster, `{column: {value: weight}}`. A column's weights sum to 1."""
        model = model_of(self)
        assert model.centres.shares is not None
        return [decode_bag(model.schema, shares) for shares in model.centres.shares.T[model.order]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _reading(self) -> Reading:
        if self.group is None:
            raise ValueError(
                "MatrixKModes needs group=, the column that says which object each row belongs "
                "to. If each row is an object, use KModes."
            )
        if isinstance(self.group, list):
            raise ValueError(
                f"group must be one column, not {self.group!r}. Join them into one id."
            )
        return super()._reading()

    def _weigh_columns(self, training: Training) -> Floats:
        weights = super()._weigh_columns(training)
        if self.feature_weights is None and not self._is_as_published:
            assert isinstance(training.usable, Bags)
            balancing = balancing_weights(training.usable, int(self.n_clusters))
            schema = training.schema
            means = schema.by_column(balancing) / np.bincount(schema.sources)
            weights[[column.position for column in schema.in_use]] *= means
        return weights

    def _rule(self, training: Training, weights: Floats) -> BagRule:
        assert isinstance(training.usable, Bags)
        if not is_auto(self.coverage):
            coverage = np.full(len(weights), check_number("coverage", self.coverage, 0, 1))
        else:
            coverage = wide_coverage(training.usable) * (not self._is_as_published)
        return BagRule(training.schema.layout, weights, coverage=coverage)
