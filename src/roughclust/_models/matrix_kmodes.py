"""k-mw-modes: K-modes for objects that have many records each."""

from collections.abc import Hashable
from typing import Any

from roughclust._checks import RandomState, check_number, is_auto
from roughclust._columns.kinds import Reading
from roughclust._engine.model import Model
from roughclust._fit.distances import ObjectDistances
from roughclust._fit.plan import Method
from roughclust._messages import Argument, Message
from roughclust._models.grouping import GroupingClusterer
from roughclust._public import public
from roughclust._sources.selectors import Selector


@public()
class MatrixKModes(GroupingClusterer):
    """Clusters objects that have many records each, such as customers by their purchases.

    An object is the share p of each value among its records. Its distance from a centre q is
    Σ ½ |p − q| over columns and values. A centre keeps, for each column, the values of highest
    mean share: as many as its members have on average. A pass costs O(k × (cells + levels)).
    This is k-mw-modes, as in Tian, Cao and Yu, "An initial cluster center selection algorithm
    for categorical matrix data".

    Args:
        group: The name or position of the column that says which object a row belongs to.
        init: "auto" tries several greedy random starts, on a sample if there are many
            objects, and refines the best. Otherwise "ic2sacmd", "random", "greedy", a seeder of
            rows or its name ("cao", "bai"), which sees each object's modes, or a list of centres
            like `cluster_centers_`.
        coverage: A centre keeps more values, until they hold this share of a column's weight.
            0 is the published rule. "auto" is 0.9 for item columns, which have over 20 levels and
            several in each object, and 0 for others. With a named `init` it is 0 for all.
        feature_weights: "equal", "entropy", a mapping by column, or a weight for each column. With
            None, an item column weighs its effective number of values in an object, unless `init`
            is named.

    Attributes:
        groups_: The objects' ids, sorted.
        labels_: The cluster of each of `groups_`, numbered by size; −1 for an object with no
            usable cell.
        cluster_centers_: For each cluster, `{column: {value: weight}}`, heaviest value first.
        cost_: The sum of the objects' distances from their centres.

    Example:
        >>> import roughclust as rc
        >>> bought = {"who": list("aabbcc"), "item": ["tea", "milk", "tea", "milk", "glue", "saw"]}
        >>> model = rc.MatrixKModes(2, group="who").fit(bought)
        >>> dict(zip(model.groups_, model.labels_.tolist()))
        {'a': 0, 'b': 0, 'c': 1}
    """

    coverage: float | str
    n_bins: int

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _reading(self) -> Reading:
        if self.group is None:
            raise ValueError(
                Message(
                    "MatrixKModes needs ",
                    Argument("group"),
                    ", the column that says which object each row belongs to. If each row is an "
                    "object, use KModes.",
                )
            )
        return super()._reading()

    def _method(self) -> Method:
        coverage = 0.0 if self._is_as_published else None
        if not is_auto(self.coverage):
            coverage = check_number("coverage", self.coverage, 0, 1)
        return ObjectDistances(coverage, self.feature_weights is None and not self._is_as_published)

    def _can_use(self, model: Model) -> bool:
        return super()._can_use(model) and model.schema.group is not None
