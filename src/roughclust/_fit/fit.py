"""From a plan and a table to a model: read, weigh the columns, search, and measure."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Codes, Floats
from roughclust._checks import is_auto, make_generator, warn
from roughclust._columns.schema import Schema
from roughclust._engine.driver import Run
from roughclust._engine.model import Model
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._fit import logs
from roughclust._fit.plan import FitPlan
from roughclust._fit.search import Search
from roughclust._fit.starts import gives_centres
from roughclust._fit.training import Training, read_training
from roughclust._inference.identification import unidentified
from roughclust._messages import Message, Parameter
from roughclust._scoring.measure import measure_training_table, with_measures_of_all_parts
from roughclust._stages import DEBUG, INFO, Stage
from roughclust._table.bags import AnyTable
from roughclust._weighting.column_weights import resolve_weights
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning


class Fitted(NamedTuple):
    """A model, and what the fit knows of the training rows, which the model does not keep."""

    model: Model
    table: AnyTable | None  # the rows or objects to label; None if they were read in parts
    labels: Codes | None = None  # of `table`, if the fit has computed them already
    group_ids: Array | None = None  # the objects' ids, under `group=`


def fit(plan: FitPlan, X: Any, sample_weight: Any, workers: Workers) -> Fitted:
    """Fit the plan to any source of rows."""
    if plan.reading.shares_votes:  # then no seeder or weighting of the papers needs the raw levels
        plan = replace(plan, reading=replace(plan.reading, keeps_levels=False))
    training = read(plan, X, sample_weight, workers)
    return measured(search_model(plan, training, column_weights(plan, training)), training)


def read(
    plan: FitPlan, X: Any, sample_weight: Any, workers: Workers, fitted: Schema | None = None
) -> Training:
    """Read and encode the table as the plan says, for fits of up to the plan's `n_clusters`.

    Given the schema of a `fitted` model, the table keeps that model's columns and their roles.
    """
    return read_training(
        X,
        plan.reading,
        sample_weight,
        plan.n_clusters,
        workers,
        plan.random_state,
        fitted=fitted,
        is_order_free=is_auto(plan.init),
    )


def column_weights(plan: FitPlan, training: Training) -> Floats:
    """Return a weight for each of the user's columns."""
    with Stage("weigh") as stage:
        weights = resolve_weights(plan.feature_weights, training.typed, training.workers)
        weights = plan.method.adjust_weights(weights, training)
        stage.decisions = lambda: logs.of_weights(weights[training.schema.used_positions])
    return weights


def search_model(plan: FitPlan, training: Training, weights: Floats) -> Model:
    """Search the training rows, and return the best model, which is not yet `measured`.

    `weights` has a weight for each of the user's columns. The clusters are numbered by size, unless
    the user gave the centres.
    """
    rng = make_generator(plan.random_state)
    search = Search(
        training, plan.n_clusters, plan.init, plan.n_init, plan.limits, rng, is_trial=plan.is_trial
    )
    rule = plan.method.rule(training, weights[training.schema.used_positions])
    model = run_search(plan, search, rule, weights)
    if gives_centres(plan.init):
        return model
    return replace(model, order=np.argsort(-model.statistics.sizes, kind="stable"))


def run_search(plan: FitPlan, search: Search, rule: Rule, weights: Floats) -> Model:
    """Return the best model that the search finds, with the clusters in the order of the fit."""
    with Stage("search", DEBUG if plan.is_trial else INFO) as stage:
        run = plan.method.best_run(search, rule)
        model = model_of_run(plan, run, search.training, weights)
        stage.decisions = lambda: logs.of_search(model, run.converged)
    return model


def model_of_run(plan: FitPlan, run: Run, training: Training, weights: Floats) -> Model:
    """Return the run as a model whose clusters keep their order.

    It warns if the run did not converge, left a cluster empty, or has an unidentified mixture.
    """
    rule, schema, unit = run.rule, training.schema, training.typed.weight_unit
    statistics = run.by_label(training.passes)
    sizes = statistics.sizes
    if not run.converged:
        warn(f"The fit stopped at max_iter={plan.limits.max_iter}. Raise max_iter.", FitWarning)
    if not sizes.all():
        problem = (
            f"Only {np.count_nonzero(sizes)} of {len(sizes)} clusters are any row's first choice."
        )
        warn(Message(f"{problem} Lower ", Parameter("n_clusters"), "."), FitWarning)
    if rule.is_mixture and (warning := unidentified(rule, statistics)):
        warn(warning, FitWarning)
    return Model(
        plan.name,
        schema,
        weights,
        rule,
        run.centres,
        statistics * unit,
        np.arange(len(sizes)),
        run.cost * unit,
        run.n_iter,
        training.effective_rows(statistics),
        run.front,
        objective=run.objective * unit if rule.is_mixture else None,
        starts=run.starts,
    )


def measured(model: Model, training: Training) -> Fitted:
    """Label the training rows, and add the clusters' averages in the user's units for reports."""
    with Stage("label") as stage:
        stage.decisions = lambda: logs.of_labels(model)
        typed, passes, workers = training.typed, training.passes, training.workers
        labels = None
        if isinstance(passes, TablePasses) and passes.table is training.table:
            labels = passes.take_labels(model.rule, model.centres)  # which saves a pass
        if labels is None:
            labels = model.labels(training.table, workers)
        else:
            labels = model.renumbered(labels, training.table)
        model = replace(model, measures=measure_training_table(model, typed, labels, workers))
        if training.parts:
            model = with_measures_of_all_parts(
                model, training.parts, typed.reading.weight, typed.n_rows
            )
        table = training.rows_to_label()
        group_ids = typed.groups.ids if typed.groups else None
        return Fitted(model, table, labels if table is training.table else None, group_ids)
