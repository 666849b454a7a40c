"""The one base class: scikit-learn's contract around a `Model`.

It inherits scoring from `_scorer`, and its other methods from `reporting` and `saving`.
Other packages use only the functions below it, and so never reach into an estimator.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import wraps
from inspect import unwrap
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from roughclust._arrays import Array, Codes, Floats
from roughclust._checks import RandomState, check_count, check_number, is_auto
from roughclust._columns.kinds import Reading
from roughclust._engine.driver import Limits
from roughclust._engine.model import Model
from roughclust._estimator import ClusterTransformer
from roughclust._fit.distances import RowDistances
from roughclust._fit.fit import Fitted, fit
from roughclust._fit.plan import FitPlan, Method
from roughclust._fit.refit import refit
from roughclust._fit.search import starts_type
from roughclust._fit.starts import gives_centres
from roughclust._models.reporting import Reports
from roughclust._models.saving import Saves
from roughclust._public import PUBLIC
from roughclust._reading.encoding import decode_rows
from roughclust._scoring.predict import DISTANCES, LABELS, Measure, open_passes
from roughclust._sources import is_distributed
from roughclust._sources.selectors import Selector
from roughclust._version import __version__
from roughclust._workers import Workers

_USUAL_TOL = 1e-8  # for tol="auto"
Estimator = TypeVar("Estimator", bound=type)


def guard_set_output(cls: Estimator) -> Estimator:
    """Make `transform` and `fit_transform` bypass `set_output` for objects and distributed tables.

    scikit-learn's wrapper would collect a lazy result, and give objects the index of their records.
    """

    def guarded(wrapped: Any) -> Any:
        @wraps(wrapped)
        def method(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
            is_plain = getattr(self, "group", None) is not None or is_distributed(X)
            return (unwrap(wrapped) if is_plain else wrapped)(self, X, *arguments, **options)

        return method

    for name in "transform", "fit_transform":
        setattr(cls, name, guarded(getattr(cls, name)))
    return cls


@guard_set_output
class Clusterer(Reports, Saves, ClusterTransformer):
    """The base of every model. A subclass has its parameters and supplies its `Method`.

    Parameters are stored as given and checked at fit, as scikit-learn requires. A public
    subclass's `help()` gets the entries below that it does not replace.

    Args:
        n_clusters: The number of clusters.
        init: "auto" tries several greedy random starts, on a sample if the table is large, and
            refines the best. It may also be a seeder, a seeder's name ("ini-weight", "ikp-odd",
            "cao", "wu", "bai", "khan-ahmad"), a kind of random start ("huang", "random",
            "greedy"), or a table of centres like `cluster_centers_`.
        n_init: The number of random starts. "auto" is 10; with `init="auto"` it ends sooner if
            three starts agree. A seeder or given centres run once.
        max_iter: The most updates in one run.
        feature_weights: The weight of each column in a row's cost. None gives each a weight of 1,
            which columns that say the same thing share. It may also be "equal", "entropy",
            "neighborhood", a weighting, a mapping from some columns to their weights, or a weight
            for each column. With a seeder or a named `init`, None means "equal".
        tol: The fit ends when an update would move the centres by a mean square of at most
            this, in units of each column's variance.
        scale: "auto" standardises each numeric column after pulling in its extreme values.
            "standard" and "minmax" are the plain forms, and None keeps the user's units.
        use: The columns to cluster on, as names, positions or a mask. None is all of them.
            `profile` and `report` still show the others.
        categorical: Columns whose values are levels, given in the same way. Other roles are
            inferred, and `roughclust.audit` shows them. A role also holds in the reports for a
            column that is left out.
        numeric: Columns of numbers or times, given in the same way. In a column that is mapped to
            "coerce", as in {"age": "coerce"}, text that spells no number or time is a gap.
        ignore: Columns to leave out. `profile` and `report` still show them.
        ordered: A mapping from column to its levels from low to high, or just the columns if they
            are numbers or ordered categoricals.
        multi: The columns with several answers in a cell, or a mapping from each to its separator.
        gaps: Values that mean missing, such as [98, 99], or a mapping from column to such a list.
            None finds such codes, and [] keeps every value. Blanks are always gaps.
        missing: "skip" leaves gaps out of every cost and centre. "level" makes a categorical
            gap a level of its own. A mapping says so by column.
        n_bins: The number of bins for a continuous column.
        random_state: Seeds samples and random starts. None gives a new result each time.
        n_jobs: The most threads. None respects CPU quotas and `OMP_NUM_THREADS`.
        verbose: Whether to show progress bars.

    Attributes:
        labels_: Each row's cluster, or −1 for a row with no usable cell. Cluster 0 is the largest,
            unless `init` gave the centres, or `refit` kept the old numbers.
        cluster_centers_: The centres, in the user's values and kind of table.
        cluster_names_: The names from `name_clusters`, or else suggested ones.
        cost_: The weighted sum of the rows' costs.
        n_iter_: The number of iterations of the best run.
        feature_weights_: The weight of each column, in the table's order.
        schema_: Each column's role, the reason for it, its levels and its missing share.
        metadata_: What was given to `save`, if the model was loaded. Otherwise it is empty.
        package_version_: The release that fitted the model or wrote its file, if that is known.

    Example:
        >>> import roughclust as rc
        >>> plans = {"plan": list("AAAABB"), "pays": list("cccdee"), "via": list("xxxxyy")}
        >>> rc.KModes(2).fit(plans).labels_.tolist()
        [0, 0, 0, 0, 1, 1]
    """

    _row_measures: ClassVar[dict[str, Measure]] = {"labels_": LABELS}  # kept of the training rows

    n_clusters: int
    init: Any
    n_init: int | str
    max_iter: int
    feature_weights: Any
    use: Selector
    categorical: Selector
    numeric: Selector
    ignore: Selector
    ordered: Any
    multi: Any
    missing: Any
    random_state: RandomState
    verbose: int
    labels_: Codes

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of a file, a pandas, polars or Arrow table, an array or a list of rows.

        `y` is not used. `sample_weight` has the weights, or names their column. A row of weight 2
        counts as two rows, and one of weight 0 is only labelled. Weights that are not whole numbers
        are survey weights, and are scaled to a mean of 1. Large whole numbers could be either: say
        which with `roughclust.survey_weights` or `roughclust.frequencies`. A named column also
        weighs `refit`, `check`, `bic` and the reports, wherever their table has it.

        `X` may also be a Spark or Dask DataFrame, a polars LazyFrame, a DuckDB relation, a pyarrow
        dataset, or a function that returns a new iterator of frames. Such a fit keeps no `labels_`;
        use `predict` or `predict_batches`.
        """
        with Workers(self.n_jobs, self.verbose) as workers:
            return self._keep(fit(plan_of(self), X, sample_weight, workers), workers)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Codes:
        """Fit, and return each row's cluster."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def refit(self, X: Any, sample_weight: Any = None) -> Self:
        """Return a new model of these rows, in which each cluster number keeps its meaning.

        It starts from the clusters that this model gives the rows, and columns keep their roles.
        Levels, scales and weights are learned afresh. It warns if a cluster did not survive.
        """
        old = model_of(self)
        new = clone(self).set_params(n_clusters=old.n_clusters)
        with Workers(new.n_jobs, new.verbose) as workers:
            return new._keep(refit(plan_of(new), old, X, sample_weight, workers), workers)

    def transform(self, X: Any) -> Floats:
        """Return each row's cost in each cluster, as [row, cluster]."""
        return self._measure(DISTANCES, X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the cost of these rows, so that higher is better.

        The cost falls as clusters are added, so use `roughclust.choose_k` to choose their number.
        """
        model = model_of(self)
        with Workers(self.n_jobs) as workers:
            statistics = model.count(open_passes(model, X, sample_weight, workers)[0])
        return -model.rule.cost(model.centres, statistics)

    @property
    def cluster_centers_(self) -> Any:
        """A row for each cluster, in the user's values and kind of table."""
        model = model_of(self)
        typical = model.rule.typical(model.centres).take(model.order)
        return decode_rows(model.schema, typical.modes, typical.means)

    @property
    def cost_(self) -> float:
        """The weighted sum of the training rows' costs."""
        return model_of(self).cost

    @property
    def n_iter_(self) -> int:
        """The number of iterations of the best run."""
        return model_of(self).n_iter

    @property
    def feature_weights_(self) -> Floats:
        """The weight of each column, in the table's order."""
        return model_of(self).column_weights.copy()

    @property
    def n_features_in_(self) -> int:
        """The number of columns at fit, used or not."""
        return len(self.schema_)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns at fit, if all are text."""
        if not all(isinstance(name, str) for name in self.schema_):
            raise AttributeError("feature_names_in_ needs a table whose columns have text names.")
        return np.array(list(self.schema_), object)

    @property
    def _n_features_out(self) -> int:
        return model_of(self).n_clusters

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the `locals()` of a constructor, whose signature scikit-learn reads."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _plan(self) -> FitPlan:
        return plan_of(self)

    def _method(self) -> Method:
        """Return the kind of clustering, with its own parameters checked."""
        return RowDistances()

    def _reading(self) -> Reading:
        """Return how the table is to be read."""
        weights = self.feature_weights
        is_by_name = isinstance(weights, Mapping) or hasattr(weights, "to_dict")
        has_default_weights = weights is None or is_by_name  # for some columns, at least
        return replace(
            Reading.of_parameters(vars(self)),
            weighted=list(dict(weights)) if is_by_name else None,
            shares_votes=has_default_weights and not self._is_as_published,
            caps_quantities=self.gaps is None and not self._is_as_published,
        )

    @property
    def _is_as_published(self) -> bool:
        """Whether it runs as in its paper, with no column weight that was not asked for."""
        return not (is_auto(self.init) or gives_centres(self.init))

    def _keep(self, fitted: Fitted, workers: Workers) -> Self:
        """Store a fit's model, and set `labels_` and the like if its rows are in memory.

        Such attributes of an earlier fit are removed.
        """
        model, table, labels, group_ids = fitted
        attributes: dict[str, Any] = {"labels_": labels, "groups_": group_ids}
        for name, measure in self._row_measures.items():
            if attributes.get(name) is None:
                attributes[name] = None if table is None else measure.compute(model, table, workers)
        for name in attributes:
            self.__dict__.pop(name, None)
        self.__dict__.update({name: x for name, x in attributes.items() if x is not None})
        self._model, self.package_version_, self.metadata_ = model, __version__, {}
        return self


def model_of(estimator: Any) -> Model:
    """Return a fitted estimator's `Model`. Anything else raises a TypeError or NotFittedError."""
    if not isinstance(estimator, Clusterer):
        raise TypeError(f"This needs a fitted roughclust model, not {type(estimator).__name__}.")
    return estimator._fitted()


def plan_of(estimator: Clusterer) -> FitPlan:
    """Check the estimator's parameters, and return what they say."""
    reading, n_init, tol = estimator._reading(), estimator.n_init, getattr(estimator, "tol", 0.0)
    return FitPlan(
        name=type(estimator).__name__,
        method=estimator._method(),
        n_clusters=check_count("n_clusters", estimator.n_clusters),
        reading=reading,
        init=starts_type(reading.group is not None).resolve(estimator.init),
        n_init=None if is_auto(n_init) else check_count("n_init", n_init),
        limits=Limits(
            check_count("max_iter", estimator.max_iter),
            _USUAL_TOL if is_auto(tol) else check_number("tol", tol),
        ),
        feature_weights=estimator.feature_weights,
        random_state=estimator.random_state,
    )


def keep_fit(estimator: Clusterer, fitted: Fitted, workers: Workers) -> Clusterer:
    """Store a model that was fitted elsewhere in the estimator, and return that estimator."""
    return estimator._keep(fitted, workers)


def model_types() -> dict[str, type[Clusterer]]:
    """Return the estimators that a file or the command can name."""
    return {name: cls for name, cls in PUBLIC.items() if issubclass(cls, Clusterer)}
