"""The partition of a table by its categorical columns, and what each column adds to it."""

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.partitions import Partitioner
from roughclust._table.table import Table
from roughclust._workers import Workers, spans

_CELLS_A_TASK = 2**22


class Blocks:
    """The blocks of rows that agree on every categorical column."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.partitioner = Partitioner(table.rows())
        self.first_rows = self.partitioner.first_rows()
        self.masses = np.bincount(self.first_rows, table.weights).astype(np.float64)  # by first row

    def entropy(self) -> float:
        """−Σ p log₂ p over the blocks' shares."""
        shares = self.masses[self.masses > 0] / self.masses.sum()
        return abs(float(np.sum(shares * np.log2(shares))))

    def entropy_losses(self, workers: Workers) -> Floats:
        """The bits lost without each column: exactly 0 if no blocks merge."""
        table, partitioner = self.table, self.partitioner
        firsts = np.flatnonzero(self.masses)
        if len(firsts) < table.n_rows:
            table = table.take(firsts).with_weights(self.masses[firsts])
            partitioner = Partitioner(table.rows())
        n_columns = table.layout.n_columns
        losses = workers.map(
            lambda span: partitioner.entropy_losses(*span),
            spans(n_columns, max(1, _CELLS_A_TASK // table.n_rows)),
            table.n_rows * n_columns,
        )
        return np.concatenate([np.zeros(0), *losses]) / self.masses.sum()
