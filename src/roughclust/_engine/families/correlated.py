"""The multivariate Gaussian, for numbers that are correlated within a latent class."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._engine.centres import Parameters
from roughclust._engine.covariance import CovarianceBlock
from roughclust._engine.families.base import FitContext, Saved
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._fields import Fields
from roughclust._table.table import Layout

# No combination of scaled numbers varies less than this, however collinear they are.
_LEAST_VARIANCE = 0.02
_ROUNDS = 2  # of estimating the classes' covariances and their common one in turn


class _BlockSums(NamedTuple):
    """What a soft pass has learned of one block."""

    sizes: Floats  # [cluster, 1, 1]
    means: Floats  # [cluster, number]
    scatters: Floats  # about those means, as [cluster, number, number]
    overall: Floats  # the whole table's covariances, as [1, number, number]


@cache
def _lower_triangle(size: int, diagonal: int) -> tuple[Indices, ...]:
    return np.tril_indices(size, diagonal)


def _floored(covariances: Floats, floors: Floats) -> Floats:
    """Return the likeliest matrices that exceed diag(`floors`) in every direction."""
    with suppress(np.linalg.LinAlgError):  # raised unless they all do already
        np.linalg.cholesky(covariances - np.diag(floors))
        return covariances
    scales = np.sqrt(floors[:, None] * floors)
    values, vectors = np.linalg.eigh(covariances / scales)
    return (vectors * np.maximum(values, 1)[:, None]) @ vectors.transpose(0, 2, 1) * scales


@dataclass(frozen=True, eq=False)
class CorrelatedGaussian(Gaussian):
    """Numbers in `blocks`, each of which has a covariance matrix in each class.

    A block lists positions among this family's columns. A column in no block costs nothing: its
    twin in a block has the whole vote of both. Beside "means" and "variances", the parameter
    "correlations" has each block's lower triangle, row by row, as [pair, cluster].

    Two priors act on a class's matrix. It gains `smoothing` rows that have the whole table's, and
    `smoothing` · (numbers + 2) rows that have a matrix common to all classes. Each pair also costs
    `price`, so that the objective can choose between blocks.
    """

    name = "correlated-gaussian"

    blocks: Sequence[Indices] = field(default=(), kw_only=True)
    price: float = field(default=0.0, kw_only=True)

    @classmethod
    def accepts(cls, columns: Indices, context: FitContext) -> Mask:
        """Only the user's groups are known beforehand. The search finds any other blocks."""
        return np.isin(columns, [j for group in context.numbers_together for j in group])

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        """Return the family of the numbers that the user puts together, with a block a group."""
        blocks = [columns.searchsorted(numbers) for numbers in context.numbers_together]
        return replace(super().for_fit(columns, context), blocks=blocks)

    @cached_property
    def n_pairs(self) -> int:
        return sum(len(block) * (len(block) - 1) // 2 for block in self.blocks)

    def own(self, statistics: Statistics) -> Statistics:
        moments = super().own(statistics.without_products())
        return Statistics(moments.layout, np.vstack([moments.matrix, statistics.products]))

    def update(self, statistics: Statistics) -> Parameters:
        independent = super().update(statistics)
        means, variances = (
            independent["means"],
            np.maximum(independent["variances"], self._floors[:, None]),
        )
        if not len(statistics.products):  # a hard pass counts none
            none = np.zeros((self.n_pairs, statistics.n_clusters))
            return {"means": means, "variances": variances, "correlations": none}
        pairs = []
        for block, sums in zip(self.blocks, self._block_sums(statistics), strict=True):
            covariances = _floored(self._estimate(sums), self._floors[block])
            diagonal = np.einsum("cjj->cj", covariances)
            means[block], variances[block] = sums.means.T, diagonal.T
            (rows, columns), deviations = _lower_triangle(len(block), -1), np.sqrt(diagonal)
            pairs.append(
                covariances[:, rows, columns] / deviations[:, rows] / deviations[:, columns]
            )
        return {"means": means, "variances": variances, "correlations": np.hstack(pairs).T}

    @cached_property
    def _floors(self) -> Floats:
        least = np.broadcast_to(self.least_variances, (len(self.columns), 1))
        return np.maximum(least[:, 0], _LEAST_VARIANCE)

    def _block_sums(self, statistics: Statistics) -> Iterator[_BlockSums]:
        """Unpack each block's products: the lower triangle of Σ z zᵀ for z = (1, x).

        Its first entry is left out. The pass has filled each gap in x with what the row's other
        numbers lead the class to expect.
        """
        products, sizes = statistics.products, np.maximum(statistics.sizes, 1e-100)[:, None, None]
        for block in self.blocks:
            rows, columns = (index[1:] for index in _lower_triangle(len(block) + 1, 0))
            moments = np.zeros((len(sizes), len(block) + 1, len(block) + 1))
            moments[:, rows, columns] = moments[:, columns, rows] = products[: len(rows)].T
            products, means = products[len(rows) :], moments[:, 1:, :1] / sizes
            scatters = moments[:, 1:, 1:] - sizes * means * means.transpose(0, 2, 1)
            whole = moments.sum(axis=0, keepdims=True) / sizes.sum()
            overall = whole[:, 1:, 1:] - whole[:, 1:, :1] * whole[:, :1, 1:]
            yield _BlockSums(
                sizes, means[:, :, 0], scatters, _floored(overall, self._floors[block])
            )

    def _estimate(self, sums: _BlockSums) -> Floats:
        """Return the covariances [cluster, number, number] that suit the rows and both priors."""
        if not self.smoothing:
            return sums.scatters / sums.sizes
        scatters, sizes = sums.scatters + self.smoothing * sums.overall, sums.sizes + self.smoothing
        added = self.smoothing * (scatters.shape[1] + 2)
        covariances = (scatters + added * scatters.sum(axis=0) / sizes.sum()) / (sizes + added)
        for _ in range(_ROUNDS):  # the best common matrix is the classes' harmonic mean
            common = np.linalg.inv(np.linalg.inv(covariances).mean(axis=0))
            covariances = (scatters + added * common) / (sizes + added)
        return covariances

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return the price of the pairs, and each prior's rows times the classes' divergence."""
        total, fitted = self.price * self.n_pairs, self.covariance_blocks(parameters)
        for (_, _, covariances), sums in zip(fitted, self._block_sums(statistics), strict=True):
            k, width, _ = covariances.shape
            precisions, volumes = (
                np.linalg.inv(covariances),
                np.linalg.slogdet(covariances)[1].sum(),
            )
            from_common = volumes + k * np.linalg.slogdet(precisions.mean(axis=0))[1]
            from_table = volumes + (precisions * sums.overall).sum()
            from_table -= k * (width + np.linalg.slogdet(sums.overall[0])[1])
            total += self.smoothing * (from_table + (width + 2) * from_common) / 2
        return float(total)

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
        n_members = sum(map(len, self.blocks))
        return (2 * n_members + self.n_pairs) * statistics.n_clusters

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
        fields.require(len(set(members)) == len(members), "blocks", "of no column twice")
        return cls(table_layout, columns, blocks=blocks)
