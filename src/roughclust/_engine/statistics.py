"""What a pass learns about each cluster. Statistics of separate rows add up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._core import passes
from roughclust._core.modes import column_modes
from roughclust._messages import Argument, Message, Parameter
from roughclust._table.table import Layout

MOST_CLUSTER_LEVELS = 2**25


@dataclass(frozen=True)
class Statistics:
    """Views of one float64 matrix, whose last axis is the cluster.

    A row counts with its weight, times u**f in a fuzzy pass and u in a posterior pass.
    """

    layout: Layout
    matrix: Floats

    @staticmethod
    def height(layout: Layout) -> int:
        n_item_counts = layout.n_columns * layout.has_items
        return passes.HEADER + layout.n_slots + 3 * layout.n_numbers + n_item_counts

    @classmethod
    def zeros(cls, layout: Layout, n_clusters: int) -> "Statistics":
        return cls(layout, np.zeros((cls.height(layout), n_clusters)))

    @property
    def sizes(self) -> Floats:
        return self.matrix[0]

    @property
    def mass(self) -> Floats:
        """The sum of memberships. Soft passes only, as is the next."""
        return self.matrix[1]

    @property
    def confidence(self) -> Floats:
        """The sum of the largest memberships, of the rows for which this cluster is cheapest."""
        return self.matrix[2]

    @property
    def loss(self) -> Floats:
        """The same rows' least costs (fuzzy, and objects), or minus their log-likelihood."""
        return self.matrix[3]

    @property
    def counts(self) -> Floats:
        """[slot, cluster]"""
        return self.matrix[passes.HEADER : passes.HEADER + self.layout.n_slots]

    @property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """The count, sum and sum of squares of the numbers present, each [column, cluster]."""
        rows = self.matrix[passes.HEADER + self.layout.n_slots :][: 3 * self.layout.n_numbers]
        return rows[0::3], rows[1::3], rows[2::3]

    @property
    def n_items(self) -> Floats:
        """Of objects only: the sum of their numbers of distinct values, [column, cluster]."""
        return self.matrix[len(self.matrix) - self.layout.n_columns :]

    @property
    def products(self) -> Floats:
        """Of bundled numbers, from a soft pass: see `_core/vector/covariances.h`."""
        return self.matrix[self.height(self.layout) :]

    def of_column(self, index: int) -> Floats:
        """One column's counts or moments."""
        if (number := index - self.layout.n_columns) < 0:
            return self.counts[self.layout.slots(index)]
        return self.matrix[passes.HEADER + self.layout.n_slots + 3 * number :][:3]

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.layout, self.matrix + other.matrix)

    def __mul__(self, factor: float) -> "Statistics":
        return self if factor == 1 else Statistics(self.layout, self.matrix * factor)

    def take(self, clusters: Indices) -> "Statistics":
        return Statistics(self.layout, self.matrix.take(clusters, axis=1))

    def pooled(self) -> "Statistics":
        """All clusters as one."""
        return Statistics(self.layout, self.matrix.sum(axis=1, keepdims=True))

    @cached_property
    def modes(self) -> tuple[Codes, Floats, Floats]:
        """The first commonest level, its count, and the count of all levels: [column, cluster]."""
        shape = self.layout.n_columns, self.matrix.shape[1]
        modes, largest, totals = np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape)
        starts, skip_missing = self.layout.starts, self.layout.skip_missing
        column_modes(self.counts, starts, skip_missing, modes, largest, totals)
        return modes, largest, totals

    def level_counts(self) -> Floats:
        """The counts of the slots that are levels; zero for skipped gaps."""
        counts = self.counts.copy()
        counts[self.layout.skipped_slots] = 0
        return counts

    def squared_errors(self, means: Floats) -> Floats:
        """The sum of (x − mean)² over the numbers present: [column, cluster]."""
        seen, sums, squares = self.moments
        return np.maximum(squares - means * (2 * sums - seen * means), 0)


def check_size(schema: Schema, n_clusters: int) -> None:
    height = Statistics.height(schema.layout)
    if n_clusters * height > MOST_CLUSTER_LEVELS:
        largest = max(schema.used, key=lambda column: column.kind.n_codes)
        raise ValueError(
            Message(
                f"{n_clusters:,} clusters × {height:,} levels is above the limit of "
                f"{MOST_CLUSTER_LEVELS:,}. Lower",
                " ",
                Parameter("n_clusters"),
                ", or group or ",
                Argument("ignore"),
                f" the largest column, {largest.name!r} ({largest.kind.n_codes:,} levels).",
            )
        )
