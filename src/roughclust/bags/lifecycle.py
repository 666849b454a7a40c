"""`check` and `refit` for `MatrixKModes`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._checks import is_auto
from roughclust._engine.statistics import Statistics
from roughclust._lifecycle.check import count_labels, make_report
from roughclust._lifecycle.drift import Batch, Reference, absence, check_batch
from roughclust._lifecycle.findings import CheckReport, Finding
from roughclust._lifecycle.warm import (
    in_fitted_columns,
    inherit,
    match_clusters,
    old_labels,
    successor,
)
from roughclust._table.frames import Frame, open_frame
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.bags.model import BagModel
from roughclust.bags.readable import Centre, decode_centre
from roughclust.bags.sparse import Bags
from roughclust.bags.training import Objects, read_training
from roughclust.cluster.lifecycle import Lifecycle
from roughclust.cluster.starts import gives_centres


def check_bags(estimator: Any, X: Any, sample_weight: Any, tolerance: float) -> CheckReport:
    """Objects are the independent draws, so each one's records share a weight of 1."""
    model: BagModel = estimator._fitted
    schema = model.schema
    pooled = Statistics(schema.layout, np.zeros((Statistics.height(schema.layout), 1)))
    pooled.sizes[0], pooled.counts[:, 0] = model.sizes.sum(), model.totals.sum(axis=0)
    reference = Reference(schema, pooled, model.sizes[model.order])

    def examine(frame: Frame, weights: Floats, workers: Workers) -> Iterable[Finding]:
        if schema.is_named and frame.is_named and model.group not in frame.names:
            return [absence(model.group, schema, frame)]
        try:
            groups = estimator._groups(frame, workers)
        except (ValueError, TypeError) as error:
            return [Finding("type", model.group, str(error))]

        def count_clusters(table: Table) -> Floats:
            labels = _label(
                model, table.with_weights(weights), groups.owners, len(groups.ids), workers
            )
            return count_labels(labels, None, len(model.order))

        totals = np.bincount(groups.owners, weights)[groups.owners]
        shares = np.divide(weights, totals, out=np.zeros(len(weights)), where=totals > 0)
        batch = Batch(frame, shares, weights, count_clusters)
        return check_batch(reference, batch, tolerance, workers)

    return make_report(estimator, X, sample_weight, tolerance, examine)


def refit_bags(estimator: Any, X: Any, sample_weight: Any) -> Any:
    old: BagModel = estimator._fitted
    new, k, frame = successor(estimator), len(old.order), open_frame(X)
    with Workers(new.n_jobs) as workers:
        estimator._groups(frame, workers)  # raises if the group column is absent
        frame = in_fitted_columns(old.schema, frame)
        training = read_training(frame, old.group, new._reading(), sample_weight, k, workers)
        objects = training.objects

        def label(table: Table) -> Codes:
            table = table.with_weights(training.table.weights)
            return _label(old, table, training.owners, objects.count, workers)

        def cost(labels: Codes) -> float:
            return _scatter(objects.bags, labels[objects.usable] + 1)

        before, schema = old_labels(old.schema, training.dataset, label, cost, workers)
    # A named start keeps the published centres, which given ones would not.
    if is_auto(new.coverage) and not (is_auto(new.init) or gives_centres(new.init)):
        new.coverage = 0.0
    init = [_still_there(decode_centre(schema, c), training.dataset.schema) for c in old.centres]
    new.set_params(init=init, group=old.group).fit(frame, sample_weight=sample_weight)
    new._model = replace(new._model, order=match_clusters(before, new.labels_, None, k))
    new.labels_ = np.where(new.labels_ < 0, new.labels_, new._model.renumber(new.labels_))
    inherit(estimator, new)
    return new


def _scatter(bags: Bags, labels: Codes) -> float:
    """The squared distance of the bags' shares from their clusters' mean shares."""
    n_slots, sizes = bags.layout.n_slots, np.maximum(np.bincount(labels), 1)
    cells = np.repeat(labels.astype(np.int64), np.diff(bags.starts)) * n_slots + bags.slots
    totals = np.bincount(cells, bags.shares, len(sizes) * n_slots).reshape(-1, n_slots)
    return float(np.square(bags.shares).sum() - np.square(totals).sum(axis=1) @ (1 / sizes))


def _still_there(centre: Centre, schema: Schema) -> Centre:
    """The centre without the levels that the new table lacks."""
    kept = dict(centre)
    for column, index in zip(schema.coded, schema.level_indexes, strict=True):
        if not column.bins:
            kept[column.name] = {
                level: weight
                for level, weight in centre[column.name].items()
                if level is None or index.codes([level]) != [len(column.levels)]
            }
    return kept


def _label(model: BagModel, table: Table, owners: Codes, count: int, workers: Workers) -> Codes:
    objects = Objects.of_records(model.schema, table, owners, count, workers)
    return objects.spread(model.labels(objects.bags, workers))


class BagLifecycle(Lifecycle):
    """The methods that save, check and refit a fitted model of objects."""

    _check = check_bags
    _refit = refit_bags
