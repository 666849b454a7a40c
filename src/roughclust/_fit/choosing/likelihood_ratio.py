"""The statistic of the bootstrap test: what one more latent class gains on a table.

The test keeps its level only if the real table is searched no harder than its replicates. So this
one short search serves both. Nearly all its time goes to compiled runs of EM, which threads share.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from roughclust._engine.driver import Limits
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.em import Em, Optimum
from roughclust._fit.latent.starts import blended
from roughclust._table.sampling import patterns
from roughclust._table.table import Table
from roughclust._workers import Workers

# Each start gets a short run of EM, and the best few go on.
_LEAST_STARTS, _STARTS_A_CLASS, _CONTINUED = 8, 2, 2
_SHORT, _LONG = Limits(20, 1e-6), Limits(300, 1e-6)
_CELLS_OF_ONE_PIECE = 1_000_000  # on which a long run takes well under a second
_TILT = 0.3  # the share of a new class that comes from one row, and not from the class it splits
# A new class takes these shares of the old one in turn, since it may be large or small.
_NEW_SHARES = 0.5, 0.1


class Abandoned(Exception):
    """Ends a thread's search, after an error or Ctrl-C in another thread."""


@dataclass(frozen=True)
class LikelihoodRatio:
    """Compares the classes of a null model with one more, under the null model's rule.

    `statistics` and `costs` are the null model's, on the real table. `row_weight` is the weight of
    a row that counts once. Setting `is_over` stops the searches of all threads.
    """

    rule: Rule
    statistics: Statistics
    costs: Any
    row_weight: float
    has_prior: bool
    is_over: Event

    def of(self, table: Table, rng: np.random.Generator) -> float:
        """Return twice the fall in the objective that one more class gives on this table.

        Without a prior, that is the usual likelihood ratio statistic.
        """
        passes = TablePasses(patterns(table), Workers())
        em = Em(passes, _LONG, self.row_weight, self.has_prior, table.n_rows)
        fewer = self._run(em, self.statistics, _LONG)
        shorts = [self._run(em, start, _SHORT) for start in self._starts(fewer, passes, rng)]
        shorts.sort(key=lambda run: run.objective)
        longs = (self._run(em, run.statistics, _LONG) for run in shorts[:_CONTINUED])
        more = min(longs, key=lambda run: run.objective)
        least = fewer.objective
        if fewer.k > 1:  # the search may have found a better optimum for the null model too
            merged = blended(em.merge_down(self.rule, more.statistics, fewer.k), self.has_prior)
            least = min(least, self._run(em, merged, _LONG).objective)
        return 2 * (least - more.objective) / self.row_weight

    def _run(self, em: Em, start: Statistics, limits: Limits) -> Optimum:
        """Run EM. A large table's run goes in pieces, since only the main thread sees Ctrl-C."""
        table = em.passes.table
        piece = limits if table.n_rows * len(self.rule.weights) <= _CELLS_OF_ONE_PIECE else _SHORT
        for _ in range(limits.max_iter // piece.max_iter):
            if self.is_over.is_set():
                raise Abandoned
            run = em.run_within(self.rule, start, piece)
            if run.converged:
                break
            start = run.statistics
        return run

    def _starts(
        self, fewer: Optimum, passes: TablePasses, rng: np.random.Generator
    ) -> Iterator[Statistics]:
        """Yield starts of k + 1 classes, each of which splits a new class off one of the run's.

        The new class is tilted towards a random row of its parent, and the parents take turns. In
        the last start it is tilted towards the row that fits worst.
        """
        table, k = passes.table, fewer.k
        row_costs = np.empty(table.n_rows, np.float32)
        labels = passes.label(self.costs, row_costs)
        parents = np.arange(max(_LEAST_STARTS, _STARTS_A_CLASS * k)) % k
        # A random row of each parent, or any row if the parent is no row's first choice.
        rows = (rng.random((len(parents), table.n_rows)) + (labels == parents[:, None])).argmax(1)
        rows = np.append(rows, row_costs.argmax())
        parents = np.append(parents, labels[rows[-1]])
        alone = TablePasses(table.take(rows).with_weights(None), passes.workers)
        singles = alone.count(np.arange(len(rows), dtype=np.int32), len(rows)).matrix

        old = blended(fewer.statistics, self.has_prior).without_products()
        split = old.take(parents)
        shares = np.resize(np.repeat(_NEW_SHARES, k), len(rows))
        shares[-1] = min(_NEW_SHARES)
        new = shares * (_TILT * split.sizes * singles + (1 - _TILT) * split.matrix)
        starts = np.empty((len(rows), len(new), k + 1))  # [start, entry, class]
        starts[:, :, :k], starts[:, :, k] = old.matrix, new.T
        starts[np.arange(len(rows)), :, parents] *= 1 - shares[:, None]
        return (Statistics(old.layout, matrix) for matrix in starts)
