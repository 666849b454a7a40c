"""k-mw-modes: K-modes for objects that have many records each."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from roughclust._arrays import Array, Codes, Floats
from roughclust._checks import (
    RandomState,
    check_count,
    check_number,
    check_sample_weight,
    is_auto,
    make_generator,
    warn,
)
from roughclust._table.encode import encode_frame, warn_of_unmatched
from roughclust._table.frames import Frame, open_frame
from roughclust._table.selectors import Selector, suggest
from roughclust._workers import Workers
from roughclust.bags.groups import Groups, read_groups
from roughclust.bags.items import balancing_weights, with_wide_centres
from roughclust.bags.lifecycle import BagLifecycle
from roughclust.bags.model import BagModel
from roughclust.bags.readable import Centre, decode_centre
from roughclust.bags.reports import describe_objects, explain_objects
from roughclust.bags.space import Space, members_by_label
from roughclust.bags.starts import best_run, resolve_init
from roughclust.bags.training import Objects, Training, read_training
from roughclust.cluster.feature_weights import resolve_weights
from roughclust.cluster.fitted import Fitted
from roughclust.exceptions import FitWarning
from roughclust.reporting.description import Description
from roughclust.reporting.explanation import Explanation
from roughclust.seeding import Seeder


class MatrixKModes(ClusterMixin, Fitted[BagModel], BagLifecycle):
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
        missing: str = "skip",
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
        k, init = check_count("n_clusters", self.n_clusters), resolve_init(self.init)
        n_init = None if is_auto(self.n_init) else check_count("n_init", self.n_init)
        max_iter, rng = check_count("max_iter", self.max_iter), make_generator(self.random_state)
        coverage = None if is_auto(self.coverage) else check_number("coverage", self.coverage, 0, 1)
        is_given = not isinstance(init, str | Seeder)
        with Workers(self.n_jobs, self.verbose) as workers:
            training = read_training(X, self.group, self._reading(), sample_weight, k, workers)
            schema = training.dataset.schema
            space, feature_weights = self._space(training, coverage, init == "auto" or is_given)
            run = best_run(training, space, k, init, n_init, max_iter, rng)
            tallies = workers.map(
                space.bags.tally, members_by_label(run.labels, k), len(space.bags.slots)
            )
        sizes = np.bincount(run.labels).astype(np.float64)
        self._model = BagModel(
            schema,
            schema.columns[training.group].name,
            feature_weights[[column.position for column in schema.used]],
            run.centres,
            np.array([totals for totals, _ in tallies]),
            sizes,
            np.bincount(run.labels, run.least).astype(np.float64),
            np.arange(k) if is_given else np.argsort(-sizes, kind="stable"),
        )
        self.groups_ = training.groups.ids
        self.labels_ = training.objects.spread(self._model.renumber(run.labels))
        self.cost_, self.n_iter_, self.feature_weights_ = run.cost, run.n_iter, feature_weights
        if not run.converged:
            warn(f"The fit stopped at max_iter={max_iter}. Raise max_iter.", FitWarning)
        return self

    def groups(self, X: Any) -> Array:
        """The sorted ids of a table's objects: the order of `predict` and `transform`."""
        with Workers(self.n_jobs) as workers:
            return self._groups(open_frame(X), workers).ids

    def predict(self, X: Any, sample_weight: Any = None) -> Codes:
        """The cluster of each of `groups(X)`, or −1 if the object has no usable cell."""
        with Workers(self.n_jobs) as workers:
            objects = self._encode(X, sample_weight, workers)
            return objects.spread(self._fitted.labels(objects.bags, workers))

    def transform(self, X: Any, sample_weight: Any = None) -> Floats:
        """The distance of each of `groups(X)` from each centre; 0 if it has no usable cell."""
        with Workers(self.n_jobs) as workers:
            objects = self._encode(X, sample_weight, workers)
            distances = np.zeros((objects.count, len(self._fitted.order)))
            distances[objects.usable] = self._fitted.distances(objects.bags, workers)
        return distances

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """The distance of each of `groups_` from each centre, after a fit."""
        return self.fit(X, y, sample_weight).transform(X, sample_weight)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of the objects' distances from their nearest centres."""
        with Workers(self.n_jobs) as workers:
            return -self._fitted.cost(self._encode(X, sample_weight, workers).bags, workers)

    def describe(self, top: int | None = 5) -> Description:
        """Each cluster's size, up to `top` telling values, and how much each column separates."""
        return describe_objects(self._fitted, top)

    def explain(self, X: Any, sample_weight: Any = None) -> Explanation:
        """For each of `groups(X)`, each column's part in its choice over the runner-up."""
        with Workers(self.n_jobs) as workers:
            objects = self._encode(X, sample_weight, workers)
            return explain_objects(self._fitted, objects, self.groups(X), workers)

    @property
    def cluster_centers_(self) -> list[Centre]:
        """For each cluster, `{column: {value: weight}}`. A column's weights sum to 1."""
        model = self._fitted
        return [decode_centre(model.schema, model.centres[c]) for c in model.order]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _space(
        self, training: Training, coverage: float | None, suits_items: bool
    ) -> tuple[Space, Floats]:
        """The bags under this model's distance and centres, and the weight of each column."""
        dataset, bags, workers = training.dataset, training.objects.bags, training.workers
        used = [column.position for column in dataset.schema.used]
        weights = resolve_weights(self.feature_weights, dataset, workers)
        if suits_items and self.feature_weights is None:
            weights[used] = balancing_weights(bags, int(self.n_clusters))
        space = Space.of(bags, workers, weights[used])
        if coverage is not None:
            return replace(space, coverage=np.full(len(used), coverage)), weights
        return with_wide_centres(space) if suits_items else space, weights

    def _groups(self, frame: Frame, workers: Workers) -> Groups:
        schema, name = self.schema_, self._fitted.group
        if not frame.n_rows and not frame.names:
            return Groups(np.zeros(0, object), np.zeros(0, np.int32))
        if not (schema.is_named and frame.is_named) and len(frame.names) == len(schema):
            return read_groups(frame, schema[name].position, workers)
        if not (schema.is_named and name in frame.names):
            raise ValueError(
                f"The group column {name!r} is absent. Give the {len(schema)} columns of the "
                f"fit.{suggest(name, frame.names)}"
            )
        return read_groups(frame, frame.names.index(name), workers)

    def _encode(self, X: Any, sample_weight: Any, workers: Workers) -> Objects:
        frame = open_frame(X)
        table, unseen = encode_frame(self.schema_, frame, workers, type(self).__name__)
        groups = self._groups(frame, workers)
        warn_of_unmatched(unseen)
        table = table.with_weights(check_sample_weight(sample_weight, table.n_rows))
        return Objects.of_records(self.schema_, table, groups.owners, len(groups.ids), workers)
