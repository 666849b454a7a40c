"""The parameter blocks of coded columns. Each is a log-linear model of the shares of its cells."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from roughclust._arrays import Floats, Indices, Mask
from roughclust._core.categorical import LEAST_PROBABILITY
from roughclust._engine.centres import Parameters
from roughclust._engine.families.items import ItemMultinomial
from roughclust._engine.families.joint import JointCategorical
from roughclust._engine.families.levels import Categorical
from roughclust._engine.families.ordinal import Ordinal
from roughclust._engine.joints import Grid, Joint
from roughclust._engine.statistics import NEGLIGIBLE, Statistics
from roughclust._inference.blocks import Block, Derivatives, Smoothing
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.table import Table


@dataclass
class LevelBlock(Block):
    """The log odds of a column's levels, or of the combinations of a joint table, in each class.

    A **cell** is a level or a combination that some class has. If the table has numbers, the odds
    are those within each **stratum**, which is a combination of their bins.
    """

    joint: Joint  # a single column is a grid with one axis
    pseudo_counts: Floats  # the counts that smoothing adds to each class, as [*grid, 1]
    weight: float = 1.0

    def __post_init__(self) -> None:
        grid = self.joint.grid
        shares = self.joint.shares.reshape(grid.size, -1)
        self.cells: Indices = np.flatnonzero(shares.max(axis=1) > LEAST_PROBABILITY)
        self.shares: Floats = np.maximum(shares[self.cells].T, LEAST_PROBABILITY)  # [class, cell]
        n_bins = int(np.prod(grid.shape[len(grid.coded) :]))
        # Each stratum's first cell is the reference for the log odds of its other cells.
        _, self._references, self._strata = np.unique(
            self.cells % n_bins, return_index=True, return_inverse=True
        )
        self.n_by_class = len(self.cells) - len(self._references)

    def design(self) -> Floats:
        """Return how each term moves the log share of each cell, as [cell, term]."""
        return np.delete(np.eye(len(self.cells)), self._references, axis=1)

    @cached_property
    def _gradients(self) -> Floats:
        """The gradient of each cell's log share within its stratum, as [class, cell, term]."""
        design = self.design()
        within = self.shares / self._stratum_sums(self.shares)
        means = (self._in_stratum.T * within[:, None]) @ design
        return design - means[:, self._strata]

    @cached_property
    def _in_stratum(self) -> Floats:
        """The one-hot matrix of each cell's stratum, as [cell, stratum]."""
        return np.eye(len(self._references))[self._strata]

    def _stratum_sums(self, values: Floats) -> Floats:
        """Replace each of the [class, cell] values by their sum over its stratum."""
        return (values @ self._in_stratum)[:, self._strata]

    def _expected_counts(self, counts: Floats) -> Floats:
        """Return the [class, cell] counts that the model expects, at the same stratum totals."""
        return self._stratum_sums(counts) * self.shares / self._stratum_sums(self.shares)

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        """Return the derivatives. A row with gaps has the mean gradient of its possible cells."""
        assert isinstance(table, Table)
        all_codes = self.joint.grid.codes(table)
        codes = np.flatnonzero(np.bincount(all_codes))
        counts = np.array([np.bincount(all_codes, of_class)[codes] for of_class in masses], float)
        chances = self._compatible_cells(codes) * self.shares[:, None]  # [class, code, cell]
        chances /= np.maximum(chances.sum(axis=2, keepdims=True), NEGLIGIBLE)
        gradients = chances @ self._gradients
        # The counts [class, cell], once each row with gaps is shared among its possible cells.
        completed = (counts[:, None] @ chances)[:, 0]
        shortfalls = self._expected_counts(completed) - completed
        if len(self.joint.skips) > 1:
            # These vanish at the maximum. Short of it, gaps could make a curvature negative.
            shortfalls = shortfalls.clip(0)
        curvatures = _outer_sums(self._gradients, shortfalls) + _outer_sums(gradients, counts)
        return Derivatives(gradients.take(codes.searchsorted(all_codes), axis=1), curvatures)

    def _compatible_cells(self, codes: Indices) -> Mask:
        """Return a mask [code, cell] of the cells that agree with each joint code, gaps aside."""
        shape, agrees = self.joint.grid.shape, np.ones((len(codes), len(self.cells)), bool)
        axes = np.unravel_index(codes, shape), np.unravel_index(self.cells, shape)
        for of_codes, of_cells, length, skips in zip(*axes, shape, self.joint.skips, strict=True):
            is_gap = (of_codes == length - 1) & skips
            agrees &= (of_codes[:, None] == of_cells) | is_gap[:, None]
        return agrees

    def smoothing(self) -> Smoothing:
        counts = np.broadcast_to(self.pseudo_counts.ravel()[self.cells], self.shares.shape)
        gradients = self._gradients
        products, curvatures = (
            _outer_sums(gradients, x) for x in (counts, self._expected_counts(counts))
        )
        return Smoothing((counts[:, None] @ gradients)[:, 0], products, curvatures)

    def share_gradients(self) -> Iterator[tuple[int, Floats]]:
        """Yield each coded column, and the gradients of its shares as [class, code, term]."""
        grid = self.joint.grid
        by_cell = self.shares[:, :, None] * self._gradients
        axes = grid.coded.tolist(), grid.shape, np.unravel_index(self.cells, grid.shape)
        for column, length, codes in zip(*axes, strict=False):  # the numbers' axes come last
            yield column, (np.arange(length)[:, None] == codes) @ by_cell


@dataclass
class OrdinalBlock(LevelBlock):
    """The block of an ordered column, whose log shares are height[level] + slope · score[level].

    All classes have the heights and the scores in common, and each has its own slope. The scores
    count as known. Gaps that are a level have a further parameter in each class.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._n_steps = int(np.count_nonzero(self.cells < self.joint.grid.n_levels[0]))
        if self._n_steps > 2:  # or else it is the categorical distribution
            self.n_shared, self.n_by_class = self._n_steps - 2, 1 + len(self.cells) - self._n_steps

    def design(self) -> Floats:
        if not self.n_shared:
            return super().design()
        # A model file has no scores, but the classes' log shares differ by multiples of them.
        logs = np.log(self.shares[:, : self._n_steps])
        logs -= logs.mean(axis=0)
        scores = np.linalg.svd(logs - logs.mean(axis=1, keepdims=True))[2][0]
        steps, gap = np.split(np.eye(len(self.cells)), [self._n_steps], axis=1)
        # Two heights are not free, since the shares sum to 1 and the slopes tilt the whole scale.
        heights = np.delete(steps, [scores.argmin(), scores.argmax()], axis=1)
        return np.column_stack([heights, steps @ scores, gap])


@dataclass
class ItemBlock(LevelBlock):
    """The log odds of one column's items, of which an object has several.

    `likeness` is the correlation between an object's records, as in `Bags.draws`.
    """

    likeness: Floats | float = field(default=1.0, kw_only=True)

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        assert isinstance(table, Bags)
        shape = table.n_rows, table.layout.n_slots
        draws = csr_array((table.draws(self.likeness), table.slots, table.starts), shape)
        counts = draws[:, table.layout.starts[self.joint.grid.coded[0]] + self.cells].toarray()
        curvatures = _outer_sums(self._gradients, self._expected_counts(masses @ counts))
        return Derivatives(counts @ self._gradients, curvatures)


def _outer_sums(gradients: Floats, counts: Floats) -> Floats:
    """Return each class's sum of count · gradient · gradientᵀ, as [class, term, term]."""
    return (gradients * counts[:, :, None]).transpose(0, 2, 1) @ gradients


def _block_fields(
    family: Categorical, parameters: Parameters, whole: Statistics, weights: Floats
) -> Iterator[tuple[Joint, Floats, float]]:
    """Yield the joint, pseudo-counts and weight of a `LevelBlock` for each column of a family."""
    layout, shares = family.layout, family.shares(parameters)
    pseudo_counts = layout.per_slot(family.pseudo_counts[:, None]) * family.select(whole).shares()
    for i, column in enumerate(family.columns.tolist()):
        grid, slots = Grid(np.array([column]), (int(layout.missing_codes[i]),), {}), layout.slots(i)
        skips = np.array([not shares[slots][-1].any()])
        yield Joint(grid, shares[slots], skips), pseudo_counts[slots], float(weights[column])


def categorical_blocks(
    family: Categorical, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    return [LevelBlock(*fields) for fields in _block_fields(family, parameters, whole, weights)]


def ordinal_blocks(
    family: Ordinal, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    return [OrdinalBlock(*fields) for fields in _block_fields(family, parameters, whole, weights)]


def item_blocks(
    family: ItemMultinomial, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    columns = _block_fields(family, parameters, whole, weights)
    return [ItemBlock(*fields, likeness=family.likeness) for fields in columns]


def joint_blocks(
    family: JointCategorical, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    """Return a block for each joint table. Its smoothing pulls towards independent columns."""
    overall = family.joints({"joint_shares": family.independent(family.select(whole).shares())})
    return [
        LevelBlock(joint, family.smoothing * prior.shares, float(weights[joint.grid.coded[0]]))
        for joint, prior in zip(family.joints(parameters), overall, strict=True)
    ]
