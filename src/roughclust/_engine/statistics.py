"""What a pass learns about each cluster. The statistics of separate rows add up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._core import family, passes
from roughclust._core.categorical import CompiledCategorical
from roughclust._core.modes import column_modes
from roughclust._messages import Argument, Message, Parameter
from roughclust._table.table import Layout

# Statistics of this many entries take 256 MB, and a fit holds several at once.
MOST_CLUSTER_LEVELS = 2**25
# Soft memberships leave traces of weight everywhere. Less than this says nothing of a column.
NEGLIGIBLE = family.NEGLIGIBLE


class Moments(NamedTuple):
    """The weight, the sum and the sum of squares of the numbers present, each [number, cluster]."""

    seen: Floats
    sums: Floats
    squares: Floats


class ModeCounts(NamedTuple):
    """Each coded column's mode, which is the first of any that tie. All are [column, cluster]."""

    modes: Codes
    matches: Floats  # the count of the mode
    totals: Floats  # the count of all levels


@dataclass(frozen=True)
class Statistics:
    """Named views of the one float64 matrix that the kernels fill. Its columns are the clusters.

    A row counts with its weight, times u**f in a fuzzy pass and times u in a posterior pass, where
    u is its membership of the cluster.
    """

    layout: Layout
    matrix: Floats

    @staticmethod
    def height(layout: Layout) -> int:
        """Return the number of rows in the matrix, not counting any `products`."""
        n_item_counts = layout.n_columns * layout.has_items
        return passes.HEADER + layout.n_slots + 3 * layout.n_numbers + n_item_counts

    @classmethod
    def zeros(cls, layout: Layout, n_clusters: int) -> "Statistics":
        return cls(layout, np.zeros((cls.height(layout), n_clusters)))

    @property
    def n_clusters(self) -> int:
        return self.matrix.shape[1]

    @property
    def sizes(self) -> Floats:
        """The weight with which the rows count in each cluster."""
        return self.matrix[0]

    @property
    def mass(self) -> Floats:
        """The sum of each cluster's memberships u. Only a soft pass fills it."""
        return self.matrix[1]

    @property
    def confidence(self) -> Floats:
        """The sum of u over the rows whose first choice the cluster is, from a soft pass."""
        return self.matrix[2]

    @property
    def loss(self) -> Floats:
        """The sum of what each row adds to the objective, counted in its cheapest cluster.

        Only soft passes and passes over objects fill it.
        """
        return self.matrix[3]

    @property
    def counts(self) -> Floats:
        """The count of each level, and of each column's gaps, as [slot, cluster]."""
        return self.matrix[passes.HEADER : self._first_moment]

    @property
    def moment_rows(self) -> Floats:
        """The weight, sum and sum of squares of each number in turn, as [3 · number, cluster]."""
        return self.matrix[self._first_moment :][: 3 * self.layout.n_numbers]

    @property
    def moments(self) -> Moments:
        rows = self.moment_rows
        return Moments(rows[0::3], rows[1::3], rows[2::3])

    @property
    def n_items(self) -> Floats:
        """The sum of the objects' numbers of distinct values, as [column, cluster]."""
        return self.matrix[len(self.matrix) - self.layout.n_columns :]

    @property
    def products(self) -> Floats:
        """The sums that involve several columns at once, which only a soft pass adds.

        First come the cross-products within covariance blocks, and last the counts of joint codes.
        """
        return self.matrix[self.height(self.layout) :]

    @property
    def _first_moment(self) -> int:
        return passes.HEADER + self.layout.n_slots

    def of_column(self, index: int) -> Floats:
        """Return one column's counts or its three moments, as [entry, cluster]."""
        if (number := index - self.layout.n_columns) < 0:
            return self.counts[self.layout.slots(index)]
        return self.matrix[self._first_moment + 3 * number :][:3]

    def of_slots(self, layout: Layout, slots: Indices) -> "Statistics":
        """Return the statistics of some coded columns alone, which have this layout."""
        return Statistics(layout, np.vstack([self.matrix[: passes.HEADER], self.counts[slots]]))

    def of_numbers(self, layout: Layout, numbers: Indices) -> "Statistics":
        """Return the statistics of some numeric columns alone, which have this layout."""
        rows = (self._first_moment + 3 * numbers[:, None] + np.arange(3)).ravel()
        return Statistics(layout, np.vstack([self.matrix[: passes.HEADER], self.matrix[rows]]))

    def without_products(self) -> "Statistics":
        return Statistics(self.layout, self.matrix[: self.height(self.layout)])

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.layout, self.matrix + other.matrix)

    def __mul__(self, factor: float) -> "Statistics":
        return self if factor == 1 else Statistics(self.layout, self.matrix * factor)

    def take(self, clusters: Indices) -> "Statistics":
        return Statistics(self.layout, self.matrix.take(clusters, axis=1))

    def followed_by(self, other: "Statistics") -> "Statistics":
        """Return the clusters of both, side by side, with `products` if both have them."""
        height = min(len(self.matrix), len(other.matrix))
        return Statistics(self.layout, np.hstack([self.matrix[:height], other.matrix[:height]]))

    def pooled(self) -> "Statistics":
        """Return the statistics of all clusters as one."""
        return Statistics(self.layout, self.matrix.sum(axis=1, keepdims=True))

    @cached_property
    def mode_counts(self) -> ModeCounts:
        shape = self.layout.n_columns, self.n_clusters
        result = ModeCounts(np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape))
        column_modes(self.counts, self.layout.starts, self.layout.skip_missing, *result)
        return result

    def level_counts(self) -> Floats:
        """Return a copy of `counts` in which the gaps that are skipped count nothing."""
        counts = self.counts.copy()
        counts[self.layout.skipped_slots] = 0
        return counts

    def modes(self, fallback: Codes | None = None) -> Codes:
        """Return the commonest levels as [column, cluster].

        A cluster with no value in a column takes the fallback's mode, or else the whole table's.
        """
        modes, _, totals = self.mode_counts
        has_value = totals > NEGLIGIBLE
        if has_value.all():
            return modes
        fallback = self.pooled().mode_counts.modes if fallback is None else fallback
        return np.where(has_value, modes, fallback)

    def means(self, fallback: Floats | None = None) -> Floats:
        """Return the means as [number, cluster], and fill in for empty clusters as `modes` does."""
        seen, sums, _ = self.moments
        has_value = seen > NEGLIGIBLE
        if has_value.all():
            return sums / seen
        if fallback is None:
            fallback = self.pooled().means(np.zeros((1, 1)))
        return np.where(has_value, sums / np.where(has_value, seen, 1), fallback)

    def shares(self, smoothing: Floats | float = 0.0) -> Floats:
        """Return each level's share of its column, as [slot, cluster].

        Each cluster first gains `smoothing` rows that have the whole table's shares. `smoothing` is
        one number, or one for each column. A cluster with no value in a column takes those shares.
        """
        layout = self.layout
        if not layout.n_columns:
            return self.counts
        pseudo_counts = np.full(layout.n_columns, smoothing, np.float64)
        kernel = CompiledCategorical(layout.starts, layout.skip_missing, pseudo_counts)
        return kernel.update(*map(np.ascontiguousarray, (self.sizes, self.counts)))

    def squared_errors(self, means: Floats) -> Floats:
        """Return the sum of (x − mean)² over the numbers present, as [number, cluster]."""
        seen, sums, squares = self.moments
        return np.maximum(squares - means * (2 * sums - seen * means), 0)


def check_size(schema: Schema, n_clusters: int) -> None:
    """Refuse a fit whose statistics would be too large, before any work is done."""
    height = Statistics.height(schema.layout)
    if n_clusters * height > MOST_CLUSTER_LEVELS:
        largest = max(schema.used, key=lambda column: column.kind.n_codes)
        raise ValueError(
            Message(
                f"{n_clusters:,} clusters × {height:,} levels is above the limit of "
                f"{MOST_CLUSTER_LEVELS:,}. Lower ",
                Parameter("n_clusters"),
                ", or group or ",
                Argument("ignore"),
                f" the largest column, {largest.name!r} ({largest.kind.n_codes:,} levels).",
            )
        )
