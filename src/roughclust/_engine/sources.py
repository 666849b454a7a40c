"""Where the driver's rows come from."""

from typing import Protocol

import numpy as np

from roughclust._arrays import Codes
from roughclust._engine import passes
from roughclust._engine.centres import Centres
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import Statistics
from roughclust._table.table import Table
from roughclust._workers import Workers


class Source(Protocol):
    """Rows that can be passed over many times. None of them is blank."""

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        """Count each row in its cheapest cluster."""

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        """Count each row in every cluster, by the rule's soft memberships."""

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Table:
        """Up to `count` rows of positive cost: the costliest first, and of equals the earliest."""


class TableSource:
    """A table in memory. It remembers its labels, to recount only the rows that move."""

    def __init__(self, table: Table, workers: Workers) -> None:
        self.table = table
        self.workers = workers
        weights = table.weights
        # Fractions would leave rounding behind, and an emptied cluster would not reach zero.
        self._counts_are_exact = weights is None or bool(
            weights.sum() < 2**53 and (weights == np.floor(weights)).all()
        )
        self._last: tuple[Codes, Statistics] | None = None

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        costs = rule.costs(centres)
        if self._last and len(self._last[1].sizes) == len(centres):
            labels, before = self._last
            statistics = passes.relabel(self.table, costs, labels, self.workers)
            np.add(statistics.matrix, before.matrix, out=statistics.matrix)
        else:
            labels = np.full(self.table.n_rows, -1, np.int32)
            statistics = passes.relabel(self.table, costs, labels, self.workers)
        if self._counts_are_exact:
            self._last = labels, statistics
        return statistics

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        assert rule.fuzziness is not None
        return passes.soft_count(self.table, rule.costs(centres), rule.fuzziness, self.workers)

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Table:
        least = passes.least_costs(self.table, rule.costs(centres), self.workers)
        threshold = np.partition(least, -min(count, len(least)))[-min(count, len(least))]
        rows = np.flatnonzero((least >= threshold) & (least > 0))
        return self.table.take(rows[np.argsort(-least[rows], kind="stable")[:count]])
