"""A refit, which keeps the old columns, the old clusters and their numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from roughclust._arrays import Codes, Floats, Indices
from roughclust._checks import make_generator, warn
from roughclust._columns.schema import Schema
from roughclust._engine.driver import Run
from roughclust._engine.model import Model
from roughclust._engine.passes import passes_over
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.fit import Fitted, column_weights, measured, run_search
from roughclust._fit.labels import cross_table
from roughclust._fit.plan import FitPlan
from roughclust._fit.search import Search
from roughclust._fit.starts import Starts
from roughclust._fit.training import Training, read_training
from roughclust._reading import earlier
from roughclust._reading.encoding import gather
from roughclust._scoring.predict import weights_of
from roughclust._sources import open_input
from roughclust._sources.row_weights import RowWeights
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning

# The numbers' units are taken to have changed if assuming so cuts the scatter below this share.
_MUCH_CHEAPER = 0.9


@dataclass(frozen=True)
class RefitSearch(Search):
    """A search that makes no starts, and hands the method the old model's clusters instead."""

    statistics: Statistics  # of those clusters among the new rows
    labels: Codes  # of `training.table`, in the order of the fit

    is_refit = True

    def best_hard_run(self, rule: Rule) -> Run:
        return self.refine(rule, rule.update(self.statistics))

    def on_sample(self, starts: Starts) -> Run:
        return Run(starts.rule, starts.rule.update(self.statistics), self.statistics, 0, True)


def refit(plan: FitPlan, old: Model, X: Any, sample_weight: Any, workers: Workers) -> Fitted:
    """Fit the plan to new rows, starting from the clusters that the old model gives them."""
    source, k = open_input(X), old.n_clusters
    sample_weight = weights_of(old, source, sample_weight)
    training = read_training(
        source, plan.reading, sample_weight, k, workers, plan.random_state, fitted=old.schema
    )

    weights = column_weights(plan, training)
    rule = plan.method.rule(training, weights[training.schema.used_positions])
    old_labels, statistics = old_clusters(old, training, rule)
    labels = np.where(old_labels < 0, -1, old.order[old_labels]).astype(np.int32)
    rng = make_generator(plan.random_state)
    search = RefitSearch(training, k, "auto", 1, plan.limits, rng, statistics, labels)
    model = run_search(plan, search, rule, weights)

    order = match_clusters(
        old_labels, model.labels(training.table, workers), training.table.weights, k
    )
    schema = earlier.with_fitted_reasons(old.schema, model.schema, RowWeights.of(sample_weight))
    return measured(replace(model, order=order, schema=schema, names=old.names), training)


def old_clusters(old: Model, training: Training, rule: Rule) -> tuple[Codes, Statistics]:
    """Return the old model's labels of the new rows, and their statistics in its fit's order.

    Numbers are read in the old units, unless reading them on their new scales fits much better:
    then incomes have become cents, say, and the richest cluster is still the richest.
    """
    typed, workers = training.typed, training.workers

    def clusters_under(schema: Schema) -> tuple[Codes, Statistics]:
        labels = old.labels(
            gather(schema, typed.encode_under(schema, workers), typed.groups, workers), workers
        )
        statistics = passes_over(training.table, workers).count(labels, old.n_clusters)
        return labels, statistics.take(np.argsort(old.order))

    as_fitted = clusters_under(old.schema)
    if not (as_fitted[0] >= 0).any():
        raise ValueError("No new row has a value that the model knows. Use fit, not refit.")
    columns = [
        before._replace(kind=before.kind.in_new_units(now.kind))
        for before, now in zip(old.schema.columns, typed.schema.columns, strict=True)
    ]
    if tuple(columns) == old.schema.columns:
        return as_fitted
    rescaled = clusters_under(old.schema.with_columns(columns))
    in_new_units = rule.scatter(training.table, rescaled[1])
    in_old_units = rule.scatter(training.table, as_fitted[1])
    return rescaled if in_new_units < _MUCH_CHEAPER * in_old_units else as_fitted


def match_clusters(old: Codes, new: Codes, weights: Floats | None, n_clusters: int) -> Indices:
    """Return the new cluster that takes each old one's number, so that most rows keep theirs."""
    shared = cross_table(old, new, weights, n_clusters)[1:, 1:]
    order = linear_sum_assignment(shared, maximize=True)[1]
    kept = shared[np.arange(n_clusters), order]
    if len(changed := np.flatnonzero(2 * kept <= shared.sum(axis=0)[order])):
        warn(
            f"After the refit, most rows of cluster {', '.join(map(str, changed))} were in other "
            "clusters before, so that number has a new meaning. See describe().",
            FitWarning,
        )
    return order
