"""The search of a refit, which keeps the old columns, the old clusters and their numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from roughclust._arrays import Codes, Floats, Indices
from roughclust._checks import warn
from roughclust._columns.schema import Schema
from roughclust._engine.driver import Run
from roughclust._engine.model import Model
from roughclust._engine.passes import passes_over
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.search import Search
from roughclust._fit.starts import Draws
from roughclust._fit.training import Training
from roughclust._reading.encoding import gather
from roughclust.exceptions import FitWarning

# Units are taken to have changed if the old clusters then fit at below this share of the cost.
_MUCH_CHEAPER = 0.9


@dataclass(frozen=True)
class WarmSearch(Search):
    """`init="auto"`, with known clusters in place of the starts. Each model goes on as usual."""

    statistics: Statistics
    labels: Codes  # of `training.table`, in the order of the fit

    explores = False

    def best_run(self, rule: Rule) -> Run:
        return self.refine(rule, rule.update(self.statistics))

    def on_sample(self, draws: Draws) -> Run:
        return Run(draws.rule, draws.rule.update(self.statistics), self.statistics, 0, True)


def old_clusters(old: Model, training: Training, rule: Rule) -> tuple[Codes, Statistics]:
    """The old model's labels of the new rows, and their statistics in the old fit's order.

    Numbers are read in the old units, unless reading them on their new scales fits much better:
    then incomes have become cents, say, and the richest cluster is still the richest.
    """
    typed, workers = training.typed, training.workers

    def under(schema: Schema) -> tuple[Codes, Statistics]:
        labels = old.labels(
            gather(schema, typed.encode_under(schema, workers), typed.groups, workers), workers
        )
        statistics = passes_over(training.table, workers).count(labels, old.n_clusters)
        return labels, statistics.take(np.argsort(old.order))

    as_fitted = under(old.schema)
    if not (as_fitted[0] >= 0).any():
        raise ValueError("No new row has a value that the model knows. Use fit, not refit.")
    columns = [
        before._replace(kind=before.kind.in_new_units(now.kind))
        for before, now in zip(old.schema.columns, typed.schema.columns, strict=True)
    ]
    if tuple(columns) == old.schema.columns:
        return as_fitted
    rescaled = under(old.schema.with_columns(columns))
    now, before = (rule.scatter(training.table, found[1]) for found in (rescaled, as_fitted))
    return rescaled if now < _MUCH_CHEAPER * before else as_fitted


def match_clusters(old: Codes, new: Codes, weights: Floats | None, n_clusters: int) -> Indices:
    """For each old cluster, the new one that takes its number, so that most rows keep theirs."""
    pairs = (old.astype(np.int64) + 1) * (n_clusters + 1) + new + 1
    shared = np.bincount(pairs, weights, (n_clusters + 1) ** 2).reshape(n_clusters + 1, -1)[1:, 1:]
    order = linear_sum_assignment(shared, maximize=True)[1]
    kept = shared[np.arange(n_clusters), order]
    if len(changed := np.flatnonzero(2 * kept <= shared.sum(axis=0)[order])):
        warn(
            f"After the refit, most rows of cluster {', '.join(map(str, changed))} were in other "
            "clusters before, so that number has a new meaning. See describe().",
            FitWarning,
        )
    return order
