"""A row's cost as a sum of the few primitives that the kernels know.

Every family of rows expresses its columns' costs through `Terms`. The passes, `explain` and SQL
read only the terms, and so work for any family.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roughclust._arrays import Array, Codes, Floats, Indices, Singles
from roughclust._core.cell_costs import level_cell_costs, number_cell_costs
from roughclust._core.costs import Costs
from roughclust._engine.covariance import CovarianceBlock
from roughclust._engine.joints import Joint
from roughclust._engine.statistics import Statistics
from roughclust._table.table import Layout, Table


@dataclass(frozen=True, eq=False)
class ColumnWeights:
    """The factors on the columns' costs, in the forms that the kernels take.

    The kernels work in float32, on costs that are divided by `unit`.
    """

    layout: Layout
    values: Floats  # for each coded column, and then for each number
    gamma: float = 1.0  # a further factor on the coded columns
    unit: float = 1.0

    @cached_property
    def by_slot(self) -> Floats:
        """The factor on each level as [slot, 1]. It is 0 for a gap that is skipped."""
        weights = self.layout.per_slot(self.gamma * self.values[: self.layout.n_columns])
        weights[self.layout.skipped_slots] = 0
        return weights[:, None]

    @property
    def by_number(self) -> Floats:
        """The factor on each numeric column as [number, 1]."""
        return self.values[self.layout.n_columns :, None]

    @cached_property
    def of_mismatches(self) -> tuple[Codes | None, float]:
        """The coded columns' weights as whole numbers, and what a weight of 1 costs.

        Whole numbers add up exactly, in any order. None stands for them if all weigh the same.
        """
        weights = self.values[: self.layout.n_columns] / self.unit
        if not len(weights) or (weights == weights[0]).all():
            return None, self.gamma * float(weights.max(initial=0))
        step = 2.0 ** (math.frexp(weights.sum())[1] - 30)  # so that their sum fits an int32
        whole = np.maximum(np.rint(weights / step), weights > 0)
        return whole.astype(np.int32), self.gamma * step


class Terms:
    """What each cell costs in each cluster. Families fill it in through the `add` methods.

    They give unweighted costs, and the column weights are applied here. A gap costs nothing, unless
    its column counts gaps as a level. The last axis of every array is the cluster.
    """

    def __init__(self, weights: ColumnWeights, base: Singles) -> None:
        self.weights, self.layout = weights, weights.layout
        self.base = base  # what any row costs in each cluster, in multiples of the unit
        self.blocks: list[CovarianceBlock] = []
        self.joints: list[Joint] = []  # whose interactions add to their columns' level costs
        self.log_odds: Floats | None = None  # of a `Regression`, whose intercepts are in `base`
        self._modes: Codes | None = None
        self._levels: Floats | None = None
        self._numbers = np.zeros((3, self.layout.n_numbers, len(base)))  # see `number_planes`

    def add_modes(self, modes: Codes) -> None:
        """Let a level cost 1 unless it is the mode. `modes` must cover all coded columns."""
        self._modes = modes

    def add_levels(self, slots: Indices, costs: Floats) -> None:
        """Let the levels in these slots have the costs [slot, cluster]."""
        if len(slots) == self.layout.n_slots:
            self._levels = costs
            return
        if self._levels is None:
            self._levels = np.zeros((self.layout.n_slots, len(self.base)))
        self._levels[slots] = costs

    def add_numbers(
        self, numbers: Indices, means: Floats, precisions: Floats | float, offsets: Floats | float
    ) -> None:
        """Let a value x of these numeric columns cost precision · (x − mean)² + offset."""
        for plane, values in zip(self._numbers, (means, precisions, offsets), strict=True):
            plane[numbers] = values

    def add_block(self, block: CovarianceBlock) -> None:
        """Let some numbers cost their negative joint Gaussian log density, without any weight."""
        self.blocks.append(block)
        self.add_numbers(block.numbers, block.means, 0.0, 0.0)

    def for_kernels(self) -> Costs:
        """Return the costs in the kernels' own layout, in multiples of the unit."""
        numbers = np.ascontiguousarray(self.number_planes().transpose(0, 2, 1))
        has_odds = self.log_odds is not None
        if self._levels is None and not (self.blocks or self.base.any() or has_odds):
            modes = np.zeros((0, len(self.base)), np.int32) if self._modes is None else self._modes
            gaps = self.layout.skipped_codes if self.layout.skip_missing.any() else None
            modes = np.ascontiguousarray(modes.T)
            return Costs.of_modes(modes, gaps, *self.weights.of_mismatches, numbers)
        levels = self.level_table()
        if self.joints:
            levels = np.vstack([levels, *self.joint_tables()])
        costs = Costs.of_table(levels, self.base, numbers)
        costs.joints, costs.log_odds = tuple(self.joints), self.log_odds
        if self.blocks:
            entries = np.hstack([block.kernel_entries() for block in self.blocks])
            costs.add_covariance_blocks([block.numbers for block in self.blocks], entries)
        return costs

    def level_table(self) -> Floats:
        """Return the weighted costs as [slot, cluster], in multiples of the unit."""
        return self._level_costs() * (self.weights.by_slot / self.weights.unit)

    def joint_tables(self) -> list[Floats]:
        """Return each joint's weighted costs as [joint code, cluster], in multiples of the unit."""
        return [j.interactions() * (self._weight_of(j) / self.weights.unit) for j in self.joints]

    def _weight_of(self, joint: Joint) -> float:
        return self.weights.gamma * float(self.weights.values[joint.grid.coded[0]])

    def rounded_level_table(self) -> Floats:
        """Return `level_table` as the kernels round it, which decides between near ties."""
        if self._modes is None:
            return self.level_table().astype(np.float32).astype(float)
        whole, mismatch = self.weights.of_mismatches
        weights = np.ones(self.layout.n_columns) if whole is None else whole.astype(float)
        table = self._level_costs() * self.layout.per_slot(np.float32(mismatch) * weights)[:, None]
        table[self.layout.skipped_slots] = 0
        return table

    def number_planes(self) -> Singles:
        """Return the means, precisions and offsets as [3, number, cluster], for the kernels."""
        planes = self._numbers.copy()
        if self.layout.n_numbers:
            planes[1:] *= self.weights.by_number / self.weights.unit
        return planes.astype(np.float32)

    def total_costs(self, statistics: Statistics) -> Floats:
        """Return the counted rows' [column, cluster] costs in float64, without blocks or joints."""
        (means, precisions, offsets), layout = self._numbers, self.layout
        numbers = statistics.squared_errors(means) * precisions + statistics.moments.seen * offsets
        if self._modes is None:
            levels = statistics.counts * self._level_costs() * self.weights.by_slot
            return np.concatenate([layout.per_column(levels), numbers * self.weights.by_number])
        slots, k = layout.starts[:-1, None] + self._modes, len(self.base)
        matches = statistics.counts.take(slots * k + np.arange(k))
        mismatches = np.maximum(statistics.mode_counts.totals - matches, 0)
        costs = np.concatenate([self.weights.gamma * mismatches, numbers])
        return costs * self.weights.values[:, None]

    def cell_costs(self, table: Table, clusters: Indices) -> Iterator[Floats]:
        """Yield, for each column, what each row's cell costs, as [turn, row].

        Each turn costs every row in one cluster, which is `clusters[turn, row]`. An explanation has
        two turns, for a row's own cluster and its runner-up. With the prior's cost, the cells'
        costs add up to the row's.
        """
        by_slot = np.ascontiguousarray(self._level_costs() * self.weights.by_slot)
        clusters = np.ascontiguousarray(clusters, np.int64)
        interactions = dict[int, Floats]()
        for joint in self.joints:
            parts = (self._weight_of(joint) * part for part in joint.cell_parts(table, clusters))
            interactions |= zip(joint.grid.coded.tolist(), parts, strict=True)
        for column in range(self.layout.n_columns):
            costs, by_code = np.empty(clusters.shape), by_slot[self.layout.slots(column)]
            level_cell_costs(table.column(column), clusters, by_code, costs)
            yield costs + interactions[column] if column in interactions else costs
        cells, in_blocks = table.numbers[:, : table.n_rows], dict[int, Floats]()
        for block in self.blocks:
            in_blocks |= zip(block.numbers.tolist(), block.cell_costs(cells, clusters), strict=True)
        for number, weight in enumerate(self.weights.by_number[:, 0]):
            if number in in_blocks:
                yield in_blocks[number]
                continue
            costs, terms = np.empty(clusters.shape), self._numbers[:, number].copy()
            number_cell_costs(cells[number], clusters, terms, weight, costs)
            yield costs

    def _level_costs(self) -> Floats:
        """Return the unweighted [slot, cluster] costs, whether they were given as modes or not."""
        if self._modes is not None:
            return 1 - one_hot(self.layout, self._modes)
        return np.zeros((0, len(self.base))) if self._levels is None else self._levels


def one_hot(layout: Layout, codes: Array) -> Floats:
    """Return the [slot, cluster] shares that are 1 at these [column, cluster] codes."""
    shares = np.zeros((layout.n_slots, codes.shape[1]))
    np.put_along_axis(shares, layout.starts[:-1, None] + codes, 1.0, axis=0)
    return shares
