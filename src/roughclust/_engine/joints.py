"""Joint codes: the cells of a few columns, read as one code that the kernels can look up.

The combinations of the columns' codes form a **grid**, with an axis for each column. A number's
code is its bin. The last entry along an axis is that column's gap. A row's joint code is its
position in the flattened grid. To the kernels it is one more column, whose slots follow those of
the table's own columns.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Array, Codes, Floats, Indices, Mask
from roughclust._core.categorical import LEAST_PROBABILITY
from roughclust._core.rows import Rows
from roughclust._engine.statistics import NEGLIGIBLE
from roughclust._table.table import Table

# Every pass fills and reads a whole grid for each cluster. This admits eight yes/no columns, or two
# of 99 levels.
MOST_COMBINATIONS = 10_000
MOST_BINS = 4  # for a number in a grid. The residuals in `summary` use quartiles too.


@dataclass(frozen=True, eq=False)
class Grid:
    """The axes of a grid: first those of some coded columns, and then those of any numbers."""

    coded: Indices  # positions in the encoded table
    n_levels: tuple[int, ...]  # of each coded column, not counting its gaps
    edges: dict[int, Floats]  # by a number's position: the ascending scaled edges between its bins

    @property
    def columns(self) -> list[int]:
        """The position in the encoded table of each axis's column."""
        return [*self.coded.tolist(), *self.edges]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        n_bins = (len(edges) + 1 for edges in self.edges.values())
        return tuple(length + 1 for length in (*self.n_levels, *n_bins))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def codes(self, table: Table) -> Codes:
        """Return each row's joint code."""
        codes = np.zeros(table.n_rows, np.int32)
        for column, length in zip(self.columns, self.shape, strict=True):
            cells = table.column(column)
            if column in self.edges:
                cells = np.where(
                    np.isnan(cells), length - 1, self.edges[column].searchsorted(cells)
                )
            codes *= length
            codes += cells
        return codes

    def sum_levels(self, values: Floats) -> Floats:
        """Sum [*grid, cluster] values over the axes of the coded columns, keeping those axes."""
        return values.sum(axis=tuple(range(len(self.coded))), keepdims=True)


class Joint(NamedTuple):
    """The joint distribution of a grid's columns in each cluster.

    It gives the probability of a row's levels, given the bins of its numbers. The numbers keep the
    costs that their own family gives them. A combination that holds a skipped gap has the share 0,
    and a row with such a gap has the summed share of all the combinations that it could be.
    """

    grid: Grid
    shares: Floats  # [*grid, cluster]
    skips: Mask  # for each axis, whether its gaps are skipped

    def marginals(self) -> list[Floats]:
        """Return each coded column's own shares, as [code, cluster]."""
        axes = set(range(len(self.skips)))
        return [self.shares.sum(axis=tuple(axes - {axis})) for axis in range(len(self.grid.coded))]

    def interactions(self) -> Floats:
        """Return what each row costs beyond its cells' own costs, as [joint code, cluster].

        That is minus the pointwise mutual information, which is 0 if only one cell is present.
        """
        bin_shares = self._with_gaps(self.grid.sum_levels(self.shares))
        costs = share_costs(self._with_gaps(self.shares) / np.maximum(bin_shares, NEGLIGIBLE))
        for axis, shares in enumerate(self.marginals()):
            marginal_costs = share_costs(shares)
            marginal_costs[-1] *= not self.skips[axis]
            costs -= marginal_costs.reshape(
                len(marginal_costs), *[1] * (len(self.skips) - axis - 1), -1
            )
        n_cells, n_coded = self._n_present(len(self.skips)), self._n_present(len(self.grid.coded))
        costs[(n_cells < 2) | (n_coded < 1)] = 0
        return costs.reshape(-1, costs.shape[-1])

    def completed(self, counts: Floats) -> Floats:
        """Return [joint code, cluster] counts with the gaps filled in, as in EM's E step.

        A row with gaps is divided among the combinations that it could be, in proportion to their
        shares. A row with nothing but gaps is left out.
        """
        n_cells = self._n_present(len(self.skips))[..., None]
        shares = np.maximum(self.shares, LEAST_PROBABILITY) * (n_cells == len(self.skips))
        ratios = counts.reshape(shares.shape) * (n_cells > 0) / self._with_gaps(shares)
        for axis in np.flatnonzero(self.skips).tolist():
            along = ratios.swapaxes(0, axis)
            along[:-1] += along[-1]
        return (shares * ratios).reshape(counts.shape)

    def cell_parts(self, table: Table, clusters: Indices) -> list[Floats]:
        """Return each coded column's part of each row's interaction in `clusters[..., row]`.

        The cells that are present have equal parts.
        """
        codes, coded = self.grid.codes(table), self.grid.coded.tolist()
        n_coded = self._n_present(len(coded)).ravel()[codes]
        parts = self.interactions()[codes, clusters] / n_coded.clip(1)
        is_skipped = (self.skips[axis] & table.is_gap(j) for axis, j in enumerate(coded))
        return [np.where(is_gap, 0.0, parts) for is_gap in is_skipped]

    def entropies(self) -> Floats:
        """Return each coded cell's mean cost in a cluster's own rows, as [column, cluster].

        That is the entropy of its column, with an equal part of the mean interaction.
        """
        interactions = self.interactions()
        mean = (self.shares.reshape(interactions.shape) * interactions).sum(axis=0)
        entropies = [(shares * share_costs(shares)).sum(axis=0) for shares in self.marginals()]
        return np.array(entropies) + mean / len(entropies)

    def _with_gaps(self, shares: Floats) -> Floats:
        """Return a copy in which each skipped gap holds the sum along its axis."""
        filled = shares.copy()
        for axis in np.flatnonzero(self.skips).tolist():
            along = filled.swapaxes(0, axis)
            along[-1] += along[:-1].sum(axis=0)
        return filled

    def _n_present(self, n_axes: int) -> Array:
        """Return, for each entry of the grid, how many of its first `n_axes` cells are present."""
        counts = np.full(self.shares.shape[:-1], n_axes)
        for axis in np.flatnonzero(self.skips[:n_axes]).tolist():
            counts.swapaxes(0, axis)[-1] -= 1
        return counts


def share_costs(shares: Floats) -> Floats:
    """Return minus the logarithms of the shares, kept finite."""
    return -np.log(np.maximum(shares, LEAST_PROBABILITY))


def rows_with_joint_codes(table: Table, grids: Sequence[Grid]) -> Rows:
    """Return the kernels' view of the table, with a further wide column for each grid's codes."""
    wide = np.pad(table.wide, [(0, len(grids)), (0, 0)])
    for column, grid in zip(wide[len(table.wide) :], grids, strict=True):
        column[: table.n_rows] = grid.codes(table)
    ends = table.layout.n_slots + np.cumsum([grid.size for grid in grids])
    starts = np.append(table.layout.starts, ends)
    return Rows(table.narrow, wide, table.numbers, starts, table.weights, table.n_rows)
