"""What the seeders share whose seeds are the modes of groups of rows, not single rows."""

import numpy as np

from roughclust._arrays import Codes, Indices
from roughclust._engine.centres import Seeds
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._reading.information import InformationTable
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.seeding.base import Seeder


class GroupSeeder(Seeder):
    """A seeder that finds a group of rows for each cluster.

    A model starts from the groups' modes. `select` gives the nearest distinct rows to those modes.
    """

    def group(self, codes: Table, n_clusters: int, workers: Workers) -> list[Indices]:
        """Return the rows of each group. There are fewer than asked if the method finds no more."""
        raise NotImplementedError

    def choose_groups(
        self, table: InformationTable, n_clusters: int, workers: Workers
    ) -> list[Indices]:
        return self.group(_in_order_met(table.codes), n_clusters, workers)

    def choose(self, table: InformationTable, n_clusters: int, workers: Workers) -> Indices:
        codes = _in_order_met(table.codes)
        groups = self.group(codes, n_clusters, workers)
        is_free, rows = np.ones(table.n_rows, bool), list[int]()
        while len(rows) < n_clusters and is_free.any():
            group = codes.take(groups[len(rows) % len(groups)])
            mode = TablePasses(group, workers).count_all().modes()[:, 0]
            rows.append(int(np.where(is_free, mismatches(codes, mode, workers), np.inf).argmin()))
            is_free &= mismatches(codes, row_at(codes, rows[-1]), workers) > 0
        return np.array(rows, np.int64)


def _in_order_met(table: Table) -> Table:
    """Number the levels as they are met, so that a tied mode does not depend on the container."""
    ordered, rows = Table.zeros(table.layout, table.n_rows, table.weights), np.arange(table.n_rows)
    for j, highest in enumerate(table.layout.missing_codes):
        first_rows = np.full(highest + 1, table.n_rows)
        np.minimum.at(first_rows, table.column(j), rows)
        ordered.column(j)[:] = first_rows.argsort().argsort()[table.column(j)]
    return ordered


def row_at(table: Table, row: int) -> Codes:
    """Return one row's code in each column."""
    return table.codes(slice(row, row + 1))[:, 0]


def mismatches(table: Table, mode: Codes, workers: Workers) -> Codes:
    """Return in how many columns each row differs from the mode."""
    rule = Rule.of_distance(table.layout, np.ones(table.width))
    costs = rule.costs(rule.start(Seeds(mode[:, None], np.zeros((0, 1)))))
    return TablePasses(table, workers).least_costs(costs).astype(np.int32)
