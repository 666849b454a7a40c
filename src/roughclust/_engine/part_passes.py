"""Passes over a table that is read in parts: a stream, or a Dask or Spark table."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from roughclust._columns.schema import Schema
from roughclust._engine.centres import Centres
from roughclust._engine.passes import TablePasses
from roughclust._engine.regression import RegressionSums
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._reading.encoding import encode_records
from roughclust._reading.weights import WeightTotals, raw_weights, weight_column
from roughclust._sources import Frame, Parts
from roughclust._sources.row_weights import RowWeights
from roughclust._table.table import Table
from roughclust._workers import Workers

Sums = TypeVar("Sums", Statistics, RegressionSums)


class _Counted(NamedTuple):
    """What a pass found in some parts, under the rows' weights as the user gave them."""

    statistics: Any  # `Statistics` or `RegressionSums`
    n_rows: int
    weights: WeightTotals

    def merge(self, other: "_Counted") -> "_Counted":
        return _Counted(
            self.statistics + other.statistics,
            self.n_rows + other.n_rows,
            self.weights.merge(other.weights),
        )


class PartPasses:
    """The `Passes` over a table in parts. Only centres and statistics travel between the parts."""

    def __init__(
        self, parts: Parts, schema: Schema, sample_weight: Any = None, is_order_free: bool = False
    ) -> None:
        self.is_order_free = is_order_free  # as in `TablePasses`
        weight, names = weight_column(sample_weight), schema.used_names
        names = [*names, RowWeights.of(weight).source] if names and weight else names
        self.weight = weight
        self.parts = parts.map(partial(_encode, schema, weight), names)
        self.n_rows: int | None = None  # known after the first pass

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        return self._pass(TablePasses.assign, rule, centres)

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        return self._pass(TablePasses.share, rule, centres)

    def share_with_derivatives(self, rule: Rule, centres: Centres) -> RegressionSums:
        return self._pass(TablePasses.share_with_derivatives, rule, centres)

    def count_covariates(self) -> Statistics:
        return self._pass(TablePasses.count_covariates)

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Table:
        pick = partial(_costliest_in_part, self.is_order_free, rule, centres, count)
        return self.parts.fold(pick, partial(_costliest_of_two, pick))

    def _pass(self, one_pass: Callable[..., Sums], *arguments: Any) -> Sums:
        """Add up the results of a method of `TablePasses` on each part."""
        measure = partial(_count_part, self.weight, one_pass, arguments)
        statistics, n_rows, weights = self.parts.fold(measure, _Counted.merge)
        self.n_rows = n_rows
        return statistics * (1 / weights.unit)


def _count_part(
    weight: Any,
    one_pass: Callable[..., Any],
    arguments: tuple[Any, ...],
    _: int,
    table: Table,
    workers: Workers,
) -> _Counted:
    """Run `one_pass` on one part, and total that part's rows and weights."""
    weights = WeightTotals() if table.weights is None else WeightTotals.of(table.weights, weight)
    return _Counted(one_pass(TablePasses(table, workers), *arguments), table.n_rows, weights)


def _costliest_in_part(
    is_order_free: bool,
    rule: Rule,
    centres: Centres,
    count: int,
    _: int,
    table: Table,
    workers: Workers,
) -> Table:
    passes = TablePasses(table, workers, is_order_free)
    return passes.costliest(rule, centres, count) if table.n_rows else table


def _costliest_of_two(pick: Callable[[int, Table, Workers], Table], a: Table, b: Table) -> Table:
    """Merge the costliest rows of two parts, by picking again among both."""
    return pick(0, a.followed_by(b), Workers())


def _encode(schema: Schema, weight: Any, frame: Frame, workers: Workers) -> Table:
    """Return the part's rows that have a usable cell and a weight above zero."""
    table = encode_records(schema, frame, workers).table
    if weight:
        weights = raw_weights(frame, weight, workers)
        table = table.with_weights(weights).take(np.flatnonzero(weights))
    return schema.usable(table)
