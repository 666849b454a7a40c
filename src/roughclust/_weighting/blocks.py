"""The partition of a table by its categorical columns, and what each column adds to it."""

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.partitions import Partitioner
from roughclust._table.table import Table
from roughclust._workers import Workers, spans

_CELLS_PER_TASK = 2**22
_COLUMN_GROUPS = 4  # Each group costs one partition of all rows: see `_losses_in_group`.


class Blocks:
    """The partition U/A of rough set theory: blocks of rows that agree on every coded column.

    A block is known by its first row. `first_rows` has that row for each row. `masses` has a
    block's weight at its first row, and 0 at its other rows.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.partitioner = Partitioner(table.rows())
        self.first_rows = self.partitioner.first_rows()
        masses = np.bincount(self.first_rows, table.weights, table.n_rows)
        self.masses = masses.astype(np.float64, copy=False)

    def entropy(self) -> float:
        """Return E(A) = −Σ p log₂ p, where p is a block's share of the weight."""
        shares = self.masses[self.masses > 0] / self.masses.sum()
        return abs(float(np.sum(shares * np.log2(shares))))

    def entropy_losses(self, workers: Workers) -> Floats:
        """Return E(A) − E(A∖a) for each column a. It is exactly 0 if no blocks merge without a."""
        n_columns = self.table.layout.n_columns
        groups = spans(n_columns, max(1, -(-n_columns // _COLUMN_GROUPS)))
        losses = [self._losses_in_group(start, stop, workers) for start, stop in groups]
        return np.concatenate([np.zeros(0), *losses]) / self.masses.sum()

    def _losses_in_group(self, start: int, stop: int, workers: Workers) -> Floats:
        """Return the losses of the columns from `start` to `stop`, times the total weight.

        Only blocks that merge without all of these columns can merge without one of them, so the
        other blocks are dropped first.
        """
        coarse = self.partitioner.first_rows(start, stop)
        may_merge = coarse != self.first_rows
        may_merge[coarse[may_merge]] = True
        rows = np.flatnonzero(may_merge & (self.masses > 0))
        if not len(rows):
            return np.zeros(stop - start)
        partitioner = Partitioner(self.table.take(rows).with_weights(self.masses[rows]).rows())
        losses = workers.map(
            lambda span: partitioner.entropy_losses(start + span[0], start + span[1]),
            spans(stop - start, max(1, _CELLS_PER_TASK // len(rows))),
            len(rows) * (stop - start),
        )
        return np.concatenate(losses)
