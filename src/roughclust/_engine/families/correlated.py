"""The multivariate Gaussian, for numbers that are correlated within a latent class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._core.correlated import CompiledCorrelated
from roughclust._core.family import CompiledFamily
from roughclust._engine.centres import Parameters
from roughclust._engine.covariance import CovarianceBlock, pairs_of
from roughclust._engine.families.base import FitContext, Saved
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._fields import Fields
from roughclust._table.table import Layout, Table


@dataclass(frozen=True, eq=False)
class CorrelatedGaussian(Gaussian):
    """Numbers in `blocks`, each of which has a covariance matrix in each class.

    A block lists positions among this family's columns. A column in no block costs nothing. It is
    the twin of a column in a block, which counts for both. Beside "means" and "variances", the
    parameter "correlations" has each block's lower triangle, row by row, as [pair, cluster].

    Two priors shrink a class's matrix. One adds `smoothing` rows with the whole table's
    covariances. The other adds `smoothing` · (numbers + 2) rows with a matrix that is common to all
    classes. Each pair of columns also adds `price` to the penalty, so that the objective can choose
    between sets of blocks.
    """

    name = "correlated-gaussian"

    blocks: Sequence[Indices] = field(default=(), kw_only=True)
    price: float = field(default=0.0, kw_only=True)

    @classmethod
    def accepts(cls, columns: Indices, context: FitContext) -> Mask:
        """Take only the numbers that `together=` joins. The search finds other blocks later."""
        return np.isin(columns, [j for group in context.numbers_together for j in group])

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        """Return the family with one block for each group of numbers in `together=`."""
        blocks = [columns.searchsorted(numbers) for numbers in context.numbers_together]
        return replace(super().for_fit(columns, context), blocks=blocks)

    @cached_property
    def n_pairs(self) -> int:
        return sum(len(block) * (len(block) - 1) // 2 for block in self.blocks)

    def select(self, statistics: Statistics) -> Statistics:
        moments = super().select(statistics.without_products())
        return Statistics(moments.layout, np.vstack([moments.matrix, statistics.products]))

    @cached_property
    def compiled(self) -> CompiledFamily:
        return CompiledCorrelated(self.smoothing, self.floors, self.blocks, self.price)

    def sums(self, statistics: Statistics) -> tuple[Floats, Floats]:
        sizes, moments = super().sums(statistics)
        return sizes, np.concatenate([moments, statistics.products[: self.compiled.n_products]])

    def covariance_blocks(self, parameters: Parameters) -> Iterator[CovarianceBlock]:
        """Yield each block's means and covariance matrices, built from the parameters."""
        pairs = parameters["correlations"].T
        for block in self.blocks:
            rows, columns = pairs_of(len(block))
            matrices = np.tile(np.eye(len(block)), (len(pairs), 1, 1))
            matrices[:, rows, columns] = matrices[:, columns, rows] = pairs[:, : len(rows)]
            pairs = pairs[:, len(rows) :]  # those of the remaining blocks
            deviations = np.sqrt(parameters["variances"][block].T)
            covariances = matrices * deviations[:, :, None] * deviations[:, None]
            yield CovarianceBlock(self.numbers[block], parameters["means"][block], covariances)

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        for block in self.covariance_blocks(parameters):
            terms.add_block(block)

    def n_parameters(self, statistics: Statistics) -> int:
        n_members = sum(map(len, self.blocks))
        return (2 * n_members + self.n_pairs) * statistics.n_clusters

    def draw(
        self, parameters: Parameters, classes: Indices, table: Table, rng: "np.random.Generator"
    ) -> Array:
        cells = super().draw(parameters, classes, table, rng)
        for places, block in zip(self.blocks, self.covariance_blocks(parameters), strict=True):
            for c, root in enumerate(np.linalg.cholesky(block.covariances)):
                rows = np.flatnonzero(classes == c)
                errors = root @ rng.standard_normal((len(places), len(rows)))
                cells[np.ix_(places, rows)] = block.means[:, [c]] + errors
        return cells

    @property
    def saved(self) -> dict[str, Saved]:
        most = float(np.nextafter(1, 0))  # at 1, a block's matrix has no inverse
        return super().saved | {"correlations": Saved("family", -most, most, self.n_pairs)}

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {"blocks": [block.tolist() for block in self.blocks]}

    @classmethod
    def read(
        cls, table_layout: Layout, columns: Indices, fields: Fields, by_column: Sequence[Fields]
    ) -> Self:
        listed = fields.get("blocks", list)
        are_lists = all(type(block) is list and len(block) > 1 for block in listed)
        fields.require(are_lists, "blocks", "lists of two or more columns")
        blocks = [
            Fields({"blocks": block}, fields.where).indices("blocks", (len(block),), len(columns))
            for block in listed
        ]
        members = sorted(position for block in blocks for position in block.tolist())
        fields.require(len(set(members)) == len(members), "blocks", "of no column twice")
        return cls(table_layout, columns, blocks=blocks)
