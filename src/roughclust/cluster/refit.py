"""`refit`, for models of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._arrays import Codes
from roughclust._checks import check_count, check_number, make_generator
from roughclust._engine import passes
from roughclust._engine.driver import Limits, Run
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import Statistics
from roughclust._lifecycle.warm import (
    in_fitted_columns,
    inherit,
    match_clusters,
    old_labels,
    successor,
)
from roughclust._table.partitions import is_batched, is_dask, read_batches
from roughclust._table.schema import Schema
from roughclust._workers import Workers
from roughclust.cluster.feature_weights import resolve_weights
from roughclust.cluster.starts import Starts
from roughclust.cluster.training import read_training
from roughclust.seeding.draws import Draws


@dataclass(frozen=True)
class WarmStarts(Starts):
    """`init="auto"`, with known clusters in place of the search. Each model goes on as usual."""

    statistics: Statistics

    def best_run(self, rule: Rule) -> Run:
        return self.refine(rule, rule.update(self.statistics))

    def search(self, draws: Draws) -> Run:
        return Run(draws.rule, draws.rule.update(self.statistics), self.statistics, 0, True)


def refit_rows(estimator: Any, X: Any, sample_weight: Any) -> Any:
    old, new = estimator._fitted, successor(estimator)
    k, X = len(old.order), _in_fitted_columns(old.schema, X)
    with Workers(new.n_jobs, new.verbose) as workers:
        training = read_training(X, new._reading(), sample_weight, k, workers, new.random_state)
        dataset, table = training.dataset, training.table
        new.feature_weights_ = resolve_weights(new.feature_weights, dataset, workers)
        weights = new.feature_weights_[[column.position for column in training.schema.used]]
        rule: Rule = new._rule(training, weights)

        def count(labels: Codes) -> Statistics:
            # In the order of the old fit, so that ties fall as they did.
            return passes.count(table, labels, k, workers).take(np.argsort(old.order))

        def cost(labels: Codes) -> float:
            statistics, plain = count(labels), rule.prototypes
            return plain.objective(plain.update(statistics), statistics)

        before, _ = old_labels(old.schema, dataset, lambda t: old.labels(t, workers), cost, workers)
        limits = Limits(check_count("max_iter", new.max_iter), check_number("tol", new.tol))
        rng = make_generator(new.random_state)
        starts = WarmStarts(training, k, "auto", 1, limits, rng, count(before))
        new._keep(training, new._best_run(starts, rule), renumber=False)
        order = match_clusters(before, new._model.labels(table, workers), table.weights, k)
        new._model = replace(new._model, order=order)
        new._label_training(training, X)
    inherit(estimator, new)
    return new


def _in_fitted_columns(schema: Schema, X: Any) -> Any:
    if is_dask(X):
        in_fitted_columns(schema, X._meta)  # raises if a column in use is absent
        return X.assign(**{str(name): None for name in schema if name not in X})[list(schema)]
    if is_batched(X):
        return lambda: (in_fitted_columns(schema, batch) for batch in read_batches(X))
    return X if isinstance(X, Iterator) else in_fitted_columns(schema, X)  # a fit refuses those
