"""What every row model shares: scikit-learn's contract around one fitted `Model`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    ClusterMixin,
)

from roughclust._arrays import Codes, Floats
from roughclust._checks import (
    RandomState,
    check_count,
    check_number,
    is_auto,
    make_generator,
    warn,
)
from roughclust._engine.driver import Limits, Run
from roughclust._engine.model import Model
from roughclust._engine.rules import Rule
from roughclust._table.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.feature_weights import resolve_weights
from roughclust.cluster.lifecycle import Lifecycle
from roughclust.cluster.reporting import Reporting
from roughclust.cluster.starts import Starts, gives_centres, resolve_init
from roughclust.cluster.training import Training, read_training
from roughclust.exceptions import FitWarning


class RowClusterer(ClusterMixin, Reporting, Lifecycle):
    """The base of the models that label rows. A subclass supplies its rule.

    Its own parameters are those of the categorical-only models; `KModes` documents them.
    """

    rule_type: ClassVar[type[Rule]] = Rule

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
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
        """Cluster the rows of a pandas, polars or Arrow table, an array or a list of rows.

        `y` is not used. A row of weight 2 counts as two rows, and one of weight 0 is only labelled.

        `X` may also be a Dask DataFrame, a pyarrow dataset, or a function that returns a new
        iterator of frames. Such a fit keeps no `labels_`; use `predict` or `predict_batches`.
        """
        n_clusters = check_count("n_clusters", self.n_clusters)
        resolve_init(self.init)
        with Workers(self.n_jobs, self.verbose) as workers:
            training = read_training(
                X, self._reading(), sample_weight, n_clusters, workers, self.random_state
            )
            self._fit(training, resolve_weights(self.feature_weights, training.dataset, workers))
            self._label_training(training, X)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Codes:
        """Fit, and return each row's cluster."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _rule(self, training: Training, weights: Floats) -> Rule:
        return self.rule_type(training.table.layout, weights)

    def _best_run(self, starts: Starts, rule: Rule) -> Run:
        return starts.best_run(rule)

    def _fit(self, training: Training, feature_weights: Floats) -> None:
        """Fit to rows that are already encoded. Leaves them unlabelled."""
        starts = Starts(
            training,
            int(self.n_clusters),
            resolve_init(self.init),
            None if is_auto(self.n_init) else check_count("n_init", self.n_init),
            Limits(check_count("max_iter", self.max_iter), check_number("tol", self.tol)),
            make_generator(self.random_state),
        )
        weights = feature_weights[[column.position for column in training.schema.used]]
        run = self._best_run(starts, self._rule(training, weights))
        self._keep(training, run, renumber=not gives_centres(starts.init))
        self.feature_weights_ = feature_weights

    def _keep(self, training: Training, run: Run, renumber: bool) -> None:
        """Make a run the fitted model."""
        is_hard, unit = run.rule.fuzziness is None, training.dataset.weight_unit
        statistics = run.statistics if is_hard else training.source.assign(run.rule, run.centres)
        sizes = statistics.sizes
        order = np.argsort(-sizes, kind="stable") if renumber else np.arange(len(sizes))
        self._model = Model(training.schema, run.rule, run.centres, statistics * unit, order)
        self.cost_, self.n_iter_ = run.cost * unit, run.n_iter
        if not run.converged:
            warn(f"The fit stopped at max_iter={self.max_iter}. Raise max_iter.", FitWarning)
        if not sizes.all():
            warn(
                f"Only {np.count_nonzero(sizes)} of {len(sizes)} clusters are any row's first "
                "choice. Lower n_clusters.",
                FitWarning,
            )

    def _label_training(self, training: Training, X: Any) -> None:
        """A table in parts gets no labels: they would grow with its rows."""
        if training.is_sample:
            for name in ("labels_", "memberships_"):
                if hasattr(self, name):
                    delattr(self, name)
        elif training.dataset.kept is None:
            self._label(training.table, training.workers)
        else:
            self._label(self._encode(X, training.workers, warns=False), training.workers)

    def _label(self, table: Table, workers: Workers) -> None:
        self.labels_ = self._model.labels(table, workers)
