"""The random starts: plain, Huang's and greedy. Each draws rows under a model's own distance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roughclust._arrays import Indices, Singles
from roughclust._core.seeding import add_greedy_seeds
from roughclust._engine import passes
from roughclust._engine.centres import Centres, centres_at_rows, estimate
from roughclust._engine.rules import Rule
from roughclust._table.table import Table
from roughclust._workers import Workers

# Candidates for each greedy seed. Noisy rows make poor centres, so it pays to try many.
_TRIALS = 16


@dataclass(frozen=True)
class Draws:
    """Random seeds from one table. Seeds repeat only if it has too few distinct rows."""

    table: Table
    rule: Rule
    rng: np.random.Generator
    workers: Workers

    @cached_property
    def overall(self) -> Centres:
        """The whole table's mode and mean, which fill the gaps of seeds."""
        return estimate(passes.count_all(self.table, self.workers))

    def centres_at(self, rows: Indices) -> Centres:
        return centres_at_rows(self.table, rows, self.overall)

    def random(self, n_clusters: int) -> Centres:
        """Distinct rows, drawn by weight."""
        n_drawn = 2 * n_clusters
        while True:
            drawn = self.centres_at(self._draw(min(n_drawn, self.table.n_rows), replace=False))
            _, firsts = np.unique(np.vstack([drawn.modes, drawn.means]), axis=1, return_index=True)
            if len(firsts) >= n_clusters or n_drawn >= self.table.n_rows:
                return drawn.take(np.resize(np.sort(firsts), n_clusters))
            n_drawn *= 8

    def huang(self, n_clusters: int) -> Centres:
        """Draw each column's value by its frequency, then move to the nearest unused row."""
        table, rows = self.table, []
        is_used = np.zeros(table.n_rows, bool)
        for _ in range(n_clusters):
            donors = self._draw(table.width, replace=True)
            cells = self._centre_of_cells(donors)
            distances = self._distances(cells)
            rows.append(int(np.where(is_used, np.inf, distances).argmin()))
            is_used |= self._distances(self.centres_at(np.array(rows[-1:]))) == 0
        return self.centres_at(np.array(rows))

    def _centre_of_cells(self, donors: Indices) -> Centres:
        """One centre that takes each column's value from another row."""
        table = self.table
        cell = Table.zeros(table.layout, 1)
        for source, target in zip(table.arrays, cell.arrays, strict=True):
            target[:, 0] = source[np.arange(len(source)), donors[: len(source)]]
            donors = donors[len(source) :]
        return centres_at_rows(cell, np.zeros(1, np.int64), self.overall)

    def greedy(self, n_clusters: int) -> Centres:
        """A random row, and then each time the candidate that lowers the total cost most."""
        first = self._draw(1, replace=True)
        return self.centres_at(
            np.append(first, self.greedy_rows(self.centres_at(first), n_clusters - 1))
        )

    def greedy_rows(self, centres: Centres, count: int) -> Indices:
        """The rows that greedy seeding would add to these centres."""
        draws = np.sort(self.rng.random((count, _TRIALS)))
        overall = self.rule.prototypes.costs(self.overall)
        return add_greedy_seeds(self.table.rows(), overall, self._distances(centres), draws)

    def _distances(self, centres: Centres) -> Singles:
        return passes.least_costs(self.table, self.rule.prototypes.costs(centres), self.workers)

    def _draw(self, count: int, replace: bool) -> Indices:
        weights = self.table.weights
        chances = None if weights is None else np.maximum(weights / weights.sum(), 1e-300)
        return self.rng.choice(self.table.n_rows, count, replace, chances)
