"""Outlier scores: how surprising a row's cells are, given the counts that the fit kept.

Surprise in a row's own cluster finds odd combinations, and surprise in the whole table finds rare
values. Both are measured from their usual size, so a gap, which has neither, is usual.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Floats
from roughclust._engine.bundles import Bundles
from roughclust._engine.centres import Centres, estimate
from roughclust._engine.densities import DensityRule, ItemDensityRule
from roughclust._engine.model import Model
from roughclust._engine.passes import passes_over
from roughclust._engine.statistics import Statistics
from roughclust._reading.encoding import (
    encode_keeping_values,
    find_groups,
    gather,
    weights_under,
)
from roughclust._render import Grid, Report, show, show_number
from roughclust._scoring.explain import printed_rows
from roughclust._scoring.measure import by_object
from roughclust._scoring.predict import map_rows
from roughclust._sources import Frame, open_input
from roughclust._table.bags import AnyTable
from roughclust._workers import Workers

_SIZE_POWER = 3  # a row in a cluster of half the size is as odd as one that is eight times rarer
_OVERALL = 0.75  # the weight of surprise in the whole table
_UNSEEN_ROWS = 0.5  # that each level is taken to have beyond its count
_PRINTED_COLUMNS = 5


@dataclass(frozen=True, repr=False, eq=False)
class OutlierExplanation(Report):
    """What makes rows odd.

    Attributes:
        columns: The names of the columns in use, in the table's order.
        parts: [row, column]: the column's part in the row's score. Above 0 it is odd.
        sizes: The part of the size of the cluster that suits the row best.
    """

    columns: tuple[Hashable, ...]
    parts: Floats
    sizes: Floats
    _oddest: Array
    _names: list[str]
    _cells: list[list[Any]]  # [column][printed row]

    @property
    def scores(self) -> Floats:
        """The sum of each row's parts and size, as from `outlier_scores`."""
        return self.parts.sum(axis=1) + self.sizes

    def _blocks(self) -> Iterator[str | Grid]:
        for place, name in enumerate(self._names):
            parts, size = self.parts[self._oddest[place]], self.sizes[self._oddest[place]]
            rows = [
                (show(self.columns[j]), show(self._cells[j][place]), f"{parts[j]:+.3g}")
                for j in np.argsort(-parts, kind="stable")[:_PRINTED_COLUMNS]
            ]
            rows += [("(cluster size)", "", f"{size:+.3g}")] * bool(size)
            title = f"{name}: score {show_number(parts.sum() + size, 3)}"
            yield Grid(title, ("column", "value", "part"), "<<>", rows)
        yield f"These are the oddest of {len(self.parts):,}. All are in .parts."


class _Yardstick(NamedTuple):
    """Some clusters, and the weight of a row's surprise in the best of them."""

    rule: DensityRule
    centres: Centres
    usual: Floats  # by column
    weight: float


class _Surprise(NamedTuple):
    """All that makes up the scores of some rows or objects.

    A score is the weighted sum of the row's least costs under the yardsticks, plus the corrections.
    """

    table: AnyTable
    yardsticks: list[_Yardstick]
    # For each of `schema.used`, by row or for all rows: the cost of a stray value, less the usual
    # cost of a cell that is present.
    corrections: list[Floats | float]


class _Cells(NamedTuple):
    """Rows or objects. The others are of each of `schema.used`, and 0 where there is none."""

    table: AnyTable
    strays: list[Any]  # how many times a row's cell is as rare as an unseen level
    gaps: list[Any]  # whether it has nothing else


def outlier_scores(model: Model, X: Any, sample_weight: Any, workers: Workers) -> Any:
    return map_rows(model, partial(_scores, model, sample_weight), X, ["outlier_score"], workers)


def _scores(model: Model, sample_weight: Any, frame: Frame, workers: Workers) -> Floats:
    table, yardsticks, corrections = _surprise(model, frame, sample_weight, workers)
    passes, scores = passes_over(table, workers), np.zeros(table.n_rows)
    for rule, centres, _, weight in yardsticks:
        scores += weight * passes.least_costs(rule.costs(centres))
    return scores + sum(corrections)


def explain_outliers(
    model: Model, X: Any, sample_weight: Any, workers: Workers
) -> OutlierExplanation:
    """Split each term of the scores by column."""
    schema, frame = model.schema, open_input(X).frame
    table, yardsticks, corrections = _surprise(model, frame, sample_weight, workers)
    parts, sizes = np.zeros((len(schema.in_use), table.n_rows)), np.zeros(table.n_rows)
    for source, correction in zip(schema.sources, corrections, strict=True):
        parts[source] += correction
    for rule, centres, _, weight in yardsticks:
        labels = passes_over(table, workers).label(rule.costs(centres))
        sizes += weight * rule.base_costs(centres)[labels]
        costs = rule.cell_costs(table, centres, labels[None].astype(np.int64))
        for source, (cost,) in zip(schema.sources, costs, strict=True):
            parts[source] += weight * cost
    oddest = np.argsort(-parts.sum(axis=0) - sizes, kind="stable")
    names = tuple(column.name for column in schema.in_use)
    return OutlierExplanation(
        names, parts.T, sizes, oddest, *printed_rows(schema, frame, table, oddest, workers)
    )


def _surprise(model: Model, frame: Frame, sample_weight: Any, workers: Workers) -> _Surprise:
    table, strays, gaps = _read(model, frame, sample_weight, workers)
    stray_costs, pools = _rare_costs(model)
    yardsticks = _yardsticks(model, pools)
    usual = np.sum([yardstick.weight * yardstick.usual for yardstick in yardsticks], axis=0)
    corrections = [stray_costs[j] * strays[j] - usual[j] * (1 - gaps[j]) for j in range(len(usual))]
    return _Surprise(table, yardsticks, corrections)


def _rare_costs(model: Model) -> tuple[Floats, Floats]:
    """By column: what a stray costs beyond its code, and what that adds to the usual cost.

    A pooled level is as rare as the rarest that was kept.
    """
    whole, (costs, shares) = model.statistics.pooled(), np.zeros((2, len(model.schema.used)))
    costs += np.log1p(model.n_rows / _UNSEEN_ROWS)
    for j, column in enumerate(model.schema.used):
        if (pool := column.kind.pool) is not None:
            counts = whole.of_column(j)[:-1, 0] + 1e-9
            costs[j], shares[j] = np.log(counts[pool] / counts.min()), counts[pool] / counts.sum()
    costs *= model.rule.weights * (1 + _OVERALL)
    return costs, costs * shares


def _read(model: Model, frame: Frame, sample_weight: Any, workers: Workers) -> _Cells:
    schema, layout = model.schema, model.schema.layout
    groups = find_groups(schema, frame, workers)
    weights = weights_under(schema, frame, sample_weight, workers) if groups else None
    records, values = encode_keeping_values(schema, frame, weights, workers, model.name)
    strays = []
    for j, column in enumerate(schema.used):
        (values[column.position],) = column.kind.prepare([values[column.position]], workers)
        found = column.kind.strays(values[column.position], records.column(j))
        strays.append(found if found is not None and found.any() else 0)
    if not groups:
        is_skipped = [*layout.skip_missing, *[True] * layout.n_numbers]
        gaps = (skips and records.is_gap(j) for j, skips in enumerate(is_skipped))
        return _Cells(records, strays, [gap if np.any(gap) else 0 for gap in gaps])
    bags, shares = gather(schema, records, groups, workers), by_object(weights, groups)
    by_bag = [np.bincount(groups.owners, shares * own, bags.n_rows) for own in strays]
    return _Cells(bags, by_bag, list(bags.totals.T == 0))  # type: ignore[union-attr]


def _yardsticks(model: Model, pools: Floats) -> list[_Yardstick]:
    statistics = model.statistics_in_rows
    rule: DensityRule = (ItemDensityRule if statistics.layout.has_items else DensityRule)(
        statistics.layout, model.rule.weights
    )
    whole, shares = statistics.pooled(), statistics.sizes / statistics.sizes.sum()
    whole.counts[:] += _UNSEEN_ROWS
    large = np.flatnonzero(shares)
    own = _estimate(statistics.take(large) + whole * (1 / model.n_rows))
    overall = _estimate(whole)
    # A column that is mostly one value has little variance, and any other would be wildly odd.
    assumed = np.array([column.kind.variance for column in model.schema.numeric])[:, None]
    overall = replace(overall, variances=np.maximum(np.asarray(overall.variances), assumed))
    correlations = model.centres.take(large).correlations
    # An object's surprise is that of one record, which sizes would drown.
    priors = shares[large] ** (0 if statistics.layout.has_items else _SIZE_POWER)
    own = replace(
        own,
        priors=priors / np.exp(np.average(np.log(priors), weights=shares[large])),
        correlations=correlations,
    )
    joint = replace(rule, bundles=getattr(model.rule, "bundles", Bundles()))
    return [
        _Yardstick(joint, own, np.average(joint.entropies(own), 1, shares[large]), 1.0),
        _Yardstick(rule, overall, rule.entropies(overall)[:, 0] + pools / _OVERALL, _OVERALL),
    ]


def _estimate(statistics: Statistics) -> Centres:
    layout, centres, counts = statistics.layout, estimate(statistics), statistics.level_counts()
    variances = statistics.squared_errors(centres.means) / np.maximum(statistics.moments[0], 1e-9)
    return replace(
        centres,
        shares=counts / layout.per_slot(layout.per_column(counts)),
        variances=np.maximum(variances, 1e-12),
        priors=np.ones(len(centres)),
    )
