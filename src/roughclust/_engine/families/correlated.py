"""The multivariate Gaussian, for numbers that are correlated within a latent class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._engine.centres import Parameters
from roughclust._engine.covariance import CovarianceBlock
from roughclust._engine.families.base import Saved
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._fields import Fields
from roughclust._table.table import Layout

# No number is known from the others to better than this share of its variance.
_RIDGE = 0.01


@cache
def _lower_triangle(size: int, diagonal: int) -> tuple[Indices, ...]:
    return np.tril_indices(size, diagonal)


@dataclass(frozen=True, eq=False)
class CorrelatedGaussian(Gaussian):
    """Numbers in `blocks`, each of which has a covariance matrix in each class.

    A block lists positions among this family's columns. Beside "means" and "variances", the
    parameter "correlations" has each block's lower triangle, row by row, as [pair, cluster].
    """

    name = "correlated-gaussian"

    blocks: Sequence[Indices] = field(default=(), kw_only=True)

    @classmethod
    def suits(cls, column: Column) -> bool:
        """Blocks are not known beforehand, but found among the Gaussian columns of a first fit."""
        return False

    @cached_property
    def n_pairs(self) -> int:
        return sum(len(block) * (len(block) - 1) // 2 for block in self.blocks)

    def own(self, statistics: Statistics) -> Statistics:
        moments = super().own(statistics.without_products())
        return Statistics(moments.layout, np.vstack([moments.matrix, statistics.products]))

    def update(self, statistics: Statistics) -> Parameters:
        """A class's covariance gains `smoothing` · (columns + 2) rows that have the pooled one."""
        independent = super().update(statistics)
        if not len(products := statistics.products):  # a hard pass counts none
            return {**independent, "correlations": np.zeros((self.n_pairs, statistics.n_clusters))}
        means, variances, correlations = independent["means"], independent["variances"], []
        least = np.broadcast_to(self.least_variances, means.shape)
        for block in self.blocks:
            n_products = len(block) * (len(block) + 3) // 2
            own, products = products[:n_products], products[n_products:]
            centres, covariances = self._estimate_block(len(block), own, statistics.sizes)
            diagonal = np.maximum(np.einsum("cjj->cj", covariances), 0)
            diagonal = diagonal * (1 + _RIDGE) + least[block].T
            means[block], variances[block] = centres.T, diagonal.T
            (rows, columns), deviations = _lower_triangle(len(block), -1), np.sqrt(diagonal)
            pairs = covariances[:, rows, columns] / deviations[:, rows] / deviations[:, columns]
            correlations.append(pairs)
        return {"means": means, "variances": variances, "correlations": np.hstack(correlations).T}

    def _estimate_block(self, width: int, products: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Return the means [cluster, number] and the covariances [cluster, number, number].

        `products` is the lower triangle of Σ z zᵀ for z = (1, x), without its first entry. The pass
        has filled each gap in x with what the row's other numbers lead the class to expect.
        """
        sizes = np.maximum(sizes, 1e-100)[:, None, None]
        rows, columns = (index[1:] for index in _lower_triangle(width + 1, 0))
        moments = np.zeros((len(sizes), width + 1, width + 1))
        moments[:, rows, columns] = moments[:, columns, rows] = products.T
        means = moments[:, 1:, :1] / sizes
        scatters = moments[:, 1:, 1:] - sizes * means * means.transpose(0, 2, 1)
        added, diagonal = self.smoothing * (width + 2), np.arange(width)
        # The added rows weaken the pooled correlations, and leave the pooled variances as they are.
        pooled = scatters.sum(axis=0) / (sizes.sum() + added)
        pooled[diagonal, diagonal] *= 1 + added / sizes.sum()
        return means[:, :, 0], (scatters + added * pooled) / (sizes + added)

    def covariance_blocks(self, parameters: Parameters) -> Iterator[CovarianceBlock]:
        pairs = parameters["correlations"].T
        for block in self.blocks:
            rows, columns = _lower_triangle(len(block), -1)
            matrices = np.tile(np.eye(len(block)), (len(pairs), 1, 1))
            matrices[:, rows, columns] = matrices[:, columns, rows] = pairs[:, : len(rows)]
            pairs, deviations = pairs[:, len(rows) :], np.sqrt(parameters["variances"][block].T)
            covariances = matrices * deviations[:, :, None] * deviations[:, None]
            yield CovarianceBlock(self.numbers[block], parameters["means"][block], covariances)

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        for block in self.covariance_blocks(parameters):
            terms.add_block(block)

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        """All the correlations together count as one more column."""
        correlations = np.square(new["correlations"] - old["correlations"]).mean(axis=0)
        return super().movement(old, new, statistics) + correlations

    def n_parameters(self, statistics: Statistics) -> int:
        return super().n_parameters(statistics) + self.n_pairs

    @property
    def saved(self) -> dict[str, Saved]:
        return super().saved | {"correlations": Saved("family", -1, 1, self.n_pairs)}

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
        fields.require(members == list(range(len(columns))), "blocks", "of each column once")
        return cls(table_layout, columns, blocks=blocks)
