"""The partition of a table by its categorical columns, and what each column adds to it."""

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.partitions import Partitioner
from roughclust._table.table import Table
from roughclust._workers import Workers, spans

_CELLS_A_TASK = 2**22
_GROUPS = 4


class Blocks:
    """The blocks of rows that agree on every categorical column."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.partitioner = Partitioner(table.rows())
        self.first_rows = self.partitioner.first_rows()
        # Each block's weight, at its first row.
        masses = np.bincount(self.first_rows, table.weights, table.n_rows)
        self.masses = masses.astype(np.float64, copy=False)

    def entropy(self) -> float:
        """−Σ p log₂ p over the blocks' shares."""
        shares = self.masses[self.masses > 0] / self.masses.sum()
        return abs(float(np.sum(shares * np.log2(shares))))

    def entropy_losses(self, workers: Workers) -> Floats:
        """The bits lost without each column: exactly 0 if no blocks merge."""
        n_columns = self.table.layout.n_columns
        groups = spans(n_columns, max(1, -(-n_columns // _GROUPS)))
        losses = [self._losses(start, stop, workers) for start, stop in groups]
        return np.concatenate([np.zeros(0), *losses]) / self.masses.sum()

    def _losses(self, start: int, stop: int, workers: Workers) -> Floats:
        """Only blocks that merge without all of these columns can merge without one of them."""
        coarse = self.partitioner.first_rows(start, stop)
        may_merge = coarse != self.first_rows
        may_merge[coarse[may_merge]] = True
        rows = np.flatnonzero(may_merge & (self.masses > 0))
        if not len(rows):
            return np.zeros(stop - start)
        partitioner = Partitioner(self.table.take(rows).with_weights(self.masses[rows]).rows())
        losses = workers.map(
            lambda span: partitioner.entropy_losses(start + span[0], start + span[1]),
            spans(stop - start, max(1, _CELLS_A_TASK // len(rows))),
            len(rows) * (stop - start),
        )
        return np.concatenate(losses)
