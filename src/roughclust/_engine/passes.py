"""Passes over rows in memory, which run in fixed chunks on any number of threads."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Array, Codes, Floats, Indices, Singles
from roughclust._core import passes as kernels
from roughclust._core.centre_selection import removal_losses
from roughclust._core.costs import Costs
from roughclust._core.regression import derivative_sums, prior_costs
from roughclust._core.rows import BLOCK, Rows
from roughclust._engine.centres import Centres
from roughclust._engine.joints import Grid, rows_with_joint_codes
from roughclust._engine.memberships import Hard, Soft
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.regression import RegressionSums
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.table import Table, aligned_zeros
from roughclust._workers import Workers, spans

_CHUNK_CELLS = 2**21
_MOST_CHUNK_WORK = 2**30  # cells × clusters; Ctrl-C is noticed between chunks
_MOST_PARTIAL_ENTRIES = 2**23  # in the statistics of chunks that wait to be added
_PIECE_ROWS = 16 * BLOCK  # A regression's costs for so many rows stay in cache.


class Passes(Protocol):
    """What the driver needs of a table, wherever its rows are. Every row has a usable cell."""

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        """Count each row in its cheapest cluster."""

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        """Count each row in every cluster, by the rule's soft memberships."""

    def costliest(self, rule: Rule, centres: Centres, count: int) -> AnyTable:
        """Return up to `count` rows of positive cost, in the order of `costliest_rows`."""


def passes_over(table: AnyTable, workers: Workers) -> "TablePasses | ObjectPasses":
    return ObjectPasses(table, workers) if isinstance(table, Bags) else TablePasses(table, workers)


def costliest_rows(costs: Array, count: int) -> Indices:
    """Return the positions of the `count` highest costs, highest first. Ties go to the earliest."""
    count = min(count, len(costs))
    rows = np.flatnonzero(costs >= np.partition(costs, -count)[-count])
    return rows[np.argsort(-costs[rows], kind="stable")[:count]]


def _n_joint_codes(costs: Costs) -> int:
    return sum(joint.grid.size for joint in costs.joints)


def _padded(n_clusters: int) -> int:
    """Return the width of a soft kernel's statistics, which fill whole vectors."""
    return -(-n_clusters // kernels.GROUP) * kernels.GROUP


def _pieces(start: int, stop: int) -> list[tuple[int, int]]:
    """Split a range of rows into ranges of at most `_PIECE_ROWS`."""
    return [(start + first, start + last) for first, last in spans(stop - start, _PIECE_ROWS)]


class TablePasses:
    """The `Passes` over rows in memory.

    `assign` remembers its labels, so that the next call recounts only the rows that move.
    `costliest` breaks ties by position or, with `is_order_free`, by the table's `order`.
    """

    def __init__(self, table: Table, workers: Workers, is_order_free: bool = False) -> None:
        self.table = table
        self.is_order_free = is_order_free
        self.workers = workers
        self._last: tuple[Codes, Statistics] | None = None  # from which `assign` recounts
        self._labelled: tuple[Rule, Centres, Codes] | None = None  # for `take_labels`
        self._joint_rows: tuple[list[Grid], Rows] | None = None

    @property
    def is_one_chunk(self) -> bool:
        """Whether the table is too small for threads to share a pass."""
        return self.table.n_rows * self.table.width <= _CHUNK_CELLS

    @cached_property
    def _counts_are_exact(self) -> bool:
        """Whether a row that moves can be subtracted from its old cluster without rounding.

        Fractional weights would leave a remainder, and an emptied cluster would not reach zero.
        """
        if (weights := self.table.weights) is None:
            return True
        return bool(weights.sum() < LARGEST_EXACT and (weights == np.floor(weights)).all())

    def assign_with_cost(self, rule: Rule, centres: Centres) -> tuple[Statistics, float]:
        """Make a hard pass of a mixture, and also return the rows' negative log-likelihood."""
        labels = np.full(self.table.n_rows, -1, np.int32)
        statistics = self.relabel(rule.costs(centres), labels, sums_losses=True)
        cost, statistics.loss[:] = float(statistics.loss.sum()), 0
        self._labelled = rule, centres, labels
        return statistics, cost

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        costs = rule.costs(centres)
        if self._last and len(self._last[1].sizes) == len(centres):
            labels, before = self._last
            statistics = self.relabel(costs, labels)
            np.add(statistics.matrix, before.matrix, out=statistics.matrix)
        else:
            labels = np.full(self.table.n_rows, -1, np.int32)
            statistics = self.relabel(costs, labels)
        self._labelled = rule, centres, labels
        if self._counts_are_exact:
            self._last = labels, statistics
        return statistics

    def take_labels(self, rule: Rule, centres: Centres) -> Codes | None:
        """Hand over the labels of the latest `assign`, if it was at exactly these centres."""
        if not (self._labelled and self._labelled[0] is rule and self._labelled[1] is centres):
            return None
        labels, self._labelled, self._last = self._labelled[2], None, None
        return labels

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        assert not isinstance(rule.membership, Hard)
        return self.soft_count(rule.costs(centres), rule.membership)

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Table:
        least = self.least_costs(rule.costs(centres))
        order = self.table.order if self.is_order_free else np.arange(self.table.n_rows)
        rows = order[costliest_rows(least[order], count)]
        return self.table.take(rows[least[rows] > 0])

    def label(self, costs: Costs, least: Singles | None = None) -> Codes:
        """Return each row's cheapest cluster. If `least` is given, it receives that cost."""
        labels = np.empty(self.table.n_rows, np.int32)
        kernel = partial(self._bound(kernels.assign, costs), labels, least, None)
        self.for_chunks(costs.n_clusters, kernel)
        return labels

    def least_costs(self, costs: Costs) -> Singles:
        least = np.empty(self.table.n_rows, np.float32)
        self.label(costs, least)
        return least

    def relabel(self, costs: Costs, labels: Codes, sums_losses: bool = False) -> Statistics:
        """Update the labels in place, and return the change that this makes to the statistics.

        A row whose old label is −1 has not been counted yet, and so is only added.
        """
        kernel = partial(self._bound(kernels.assign, costs), labels, None, sums_losses=sums_losses)
        matrix = self._sum_chunks(costs.n_clusters, kernel, _n_joint_codes(costs))
        return self._statistics(matrix, costs).without_products()

    def count(self, labels: Codes, n_clusters: int) -> Statistics:
        """Return the statistics of rows that have these labels."""
        kernel = partial(kernels.count, self.table.rows(), labels)
        return Statistics(self.table.layout, self._sum_chunks(n_clusters, kernel))

    def count_all(self) -> Statistics:
        """Return the statistics of the whole table as one cluster."""
        return self.count(np.zeros(self.table.n_rows, np.int32), 1)

    def soft_count(self, costs: Costs, membership: Soft) -> Statistics:
        """Return the statistics of the rows, each counted in every cluster by its memberships."""
        k = costs.n_clusters
        kernel = partial(self._bound(membership.kernel, costs), None, None)
        matrix = self._sum_chunks(_padded(k), kernel, costs.n_products + _n_joint_codes(costs))
        return self._statistics(np.ascontiguousarray(matrix[:, :k]), costs)

    def count_covariates(self) -> Statistics:
        """Return the statistics of the whole table's covariates as one cluster."""
        return TablePasses(self._covariates(), self.workers).count_all()

    def share_with_derivatives(self, rule: Rule, centres: Centres) -> RegressionSums:
        """Make a soft pass under a `Regression`, and also sum what Newton's method needs."""
        costs, covariates = rule.costs(centres), self._covariates().rows()
        rows, k, log_odds = self._rows(costs), costs.n_clusters, costs.log_odds
        assert log_odds is not None
        shape = len(log_odds), len(log_odds), k * (k - 1) // 2
        size = log_odds.size + math.prod(shape)
        # The derivatives are flattened into extra rows of the matrix, so that they add up with it.
        n_more = -(-size // _padded(k))

        def kernel(matrix: Floats, start: int, stop: int) -> None:
            statistics, flat = matrix[:-n_more], matrix[-n_more:].ravel()[:size]
            for span in _pieces(start, stop):
                row_costs, chances = prior_costs(covariates, log_odds, *span)
                posteriors = np.empty_like(chances)
                all_costs = costs.with_row_costs(row_costs, posteriors, span[0])
                kernels.posteriors(rows, all_costs, None, None, statistics, *span)
                sums = derivative_sums(covariates, chances, posteriors, *span)
                flat += np.concatenate(sums, axis=None)

        n_products = costs.n_products + _n_joint_codes(costs)
        matrix = self._sum_chunks(_padded(k), kernel, n_products + n_more)
        statistics = self._statistics(np.ascontiguousarray(matrix[:-n_more, :k]), costs)
        flat = matrix[-n_more:].ravel()
        gradient, products = flat[: log_odds.size], flat[log_odds.size : size]
        return RegressionSums(statistics, gradient.reshape(-1, k), products.reshape(shape))

    def distances(self, costs: Costs) -> Floats:
        out = np.empty((self.table.n_rows, costs.n_clusters))
        self.for_chunks(costs.n_clusters, partial(self._bound(kernels.distances, costs), out))
        return out

    def memberships(self, costs: Costs, membership: Soft) -> Floats:
        kernel = self._bound(membership.kernel, costs)
        out = np.empty((self.table.n_rows, costs.n_clusters))

        def run(start: int, stop: int) -> None:
            kernel(out, None, None, start, stop)
            chunk = out[start:stop]
            chunk /= np.einsum("ic->i", chunk)[:, None]  # the kernel's sums are 1 only in float32

        self.for_chunks(costs.n_clusters, run)
        return out

    def log_likelihoods(self, costs: Costs) -> Floats:
        losses = np.empty(self.table.n_rows)
        kernel = partial(self._bound(kernels.posteriors, costs), None, losses, None)
        self.for_chunks(costs.n_clusters, kernel)
        return -losses

    def removal_losses(self, costs: Costs) -> Floats:
        """Return, for each cluster, what its rows would cost more in their second-best clusters."""
        kernel = partial(removal_losses, self._rows(costs), costs)
        return np.sum(self.for_chunks(costs.n_clusters, kernel), axis=0)

    def for_chunks(self, n_clusters: int, kernel: Callable[[int, int], Any]) -> list[Any]:
        """Call the kernel with each chunk's start and stop, and return its results in order."""
        cells = self.table.n_rows * self.table.width
        return self.workers.map(lambda span: kernel(*span), self._chunks(n_clusters), cells)

    def _bound(self, kernel: Callable[..., None], costs: Costs) -> Callable[..., None]:
        """Return the kernel with the rows and the costs as its first arguments.

        The result takes the kernel's outputs, and then a start and a stop. With covariates, it
        first computes each row's prior costs, a piece of the range at a time.
        """
        rows, log_odds = self._rows(costs), costs.log_odds
        if log_odds is None:
            return partial(kernel, rows, costs)
        covariates = self._covariates().rows()

        def with_covariates(*arguments: Any, **options: Any) -> None:
            *outputs, start, stop = arguments
            for span in _pieces(start, stop):
                row_costs, _ = prior_costs(covariates, log_odds, *span)
                all_costs = costs.with_row_costs(row_costs, None, span[0])
                kernel(rows, all_costs, *outputs, *span, **options)

        return with_covariates

    def _covariates(self) -> Table:
        assert self.table.covariates
        return self.table.covariates.with_weights(self.table.weights)

    def _rows(self, costs: Costs) -> Rows:
        """Return the kernels' view of the table, with the joint codes that the costs look up."""
        if not costs.joints:
            return self.table.rows()
        grids = [joint.grid for joint in costs.joints]
        if not self._joint_rows or self._joint_rows[0] != grids:
            self._joint_rows = grids, rows_with_joint_codes(self.table, grids)
        return self._joint_rows[1]

    def _statistics(self, matrix: Floats, costs: Costs) -> Statistics:
        """Return a kernel's sums, with the counts of any joint codes completed and moved last."""
        if costs.joints:
            first = kernels.HEADER + self.table.layout.n_slots
            bounds = np.cumsum([first, *(joint.grid.size for joint in costs.joints)])
            levels, *counts, numbers = np.split(matrix, bounds)
            completed = (j.completed(c) for j, c in zip(costs.joints, counts, strict=True))
            matrix = np.vstack([levels, numbers, *completed])
        return Statistics(self.table.layout, matrix)

    def _chunks(self, n_clusters: int) -> list[tuple[int, int]]:
        """Return row ranges that depend on the problem alone, so threads change no rounding."""
        table = self.table
        cells = max(_CHUNK_CELLS, 8 * Statistics.height(table.layout) * n_clusters)
        rows = min(cells, _MOST_CHUNK_WORK // n_clusters) // max(table.width, 1)
        return spans(table.n_rows, max(rows // BLOCK, 1) * BLOCK)

    def _sum_chunks(
        self, width: int, kernel: Callable[[Floats, int, int], None], n_products: int = 0
    ) -> Floats:
        """Let the kernel fill a matrix of statistics for each chunk, and add these up in order."""
        shape = Statistics.height(self.table.layout) + n_products, width

        def run(span: tuple[int, int]) -> Floats:
            matrix = np.zeros(shape) if width % kernels.GROUP else aligned_zeros(shape, np.float64)
            kernel(matrix, *span)
            return matrix

        ranges = self._chunks(width) or [(0, 0)]
        if len(ranges) == 1:
            return run(ranges[0])
        total, cells = np.zeros(shape), self.table.n_rows * self.table.width
        n_at_once = max(_MOST_PARTIAL_ENTRIES // total.size, self.workers.count_for(cells))
        for start, stop in spans(len(ranges), n_at_once):
            for matrix in self.workers.map(run, ranges[start:stop], cells):
                total += matrix
        return total
