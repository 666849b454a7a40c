"""A covariance block: a few numeric columns that are jointly Gaussian within each cluster."""

from functools import cache
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._core.cell_costs import block_cell_costs
from roughclust._core.correlated import block_entries
from roughclust._core.costs import MOST_CORRELATED


@cache
def pairs_of(n_items: int) -> tuple[Indices, Indices]:
    """Return the rows and the columns of a square matrix's entries below its diagonal."""
    return np.tril_indices(n_items, -1)


class CovarianceBlock(NamedTuple):
    """The block's positions among the numeric columns, and its Gaussian in each cluster."""

    numbers: Indices
    means: Floats  # [number, cluster]
    covariances: Floats  # [cluster, number, number]

    def kernel_entries(self) -> Floats:
        """Return the [cluster, entry] values that `_core/vector/covariances.h` describes.

        Raises:
            LinAlgError: The correlations contradict each other. This is a ValueError.
        """
        return block_entries(self.means, np.ascontiguousarray(self.covariances))

    def cell_costs(self, all_numbers: Array, clusters: Indices) -> Floats:
        """Return each cell's part in the block's cost, as [number, turn, row].

        `all_numbers` is [numeric column, row]. Each turn costs every row in one cluster, which is
        `clusters[turn, row]`. A term that involves two cells is split evenly between them. Gaps are
        integrated out.
        """
        log_variances, log_determinants = self._split_log_determinants()
        precisions = np.zeros((*log_variances.shape, MOST_CORRELATED))
        precisions[..., : len(self.numbers)] = np.linalg.inv(self.covariances)
        cells, means = all_numbers[self.numbers], np.ascontiguousarray(self.means.T)
        costs = np.empty((len(self.numbers), *clusters.shape))
        block_cell_costs(cells, clusters, means, precisions, log_variances, log_determinants, costs)
        return costs

    def entropies(self) -> Floats:
        """Return the mean of `cell_costs` over each cluster's own rows, as [number, cluster]."""
        log_variances, log_determinants = self._split_log_determinants()
        normalisers = (
            log_variances + np.log(2 * np.pi) + log_determinants[:, None] / len(self.numbers)
        )
        return (1 + normalisers.T) / 2

    def _split_log_determinants(self) -> tuple[Floats, Floats]:
        """Return the two parts of log det Σ.

        They are the log variances [cluster, number], and the log determinant of each cluster's
        correlation matrix, which the columns share equally.
        """
        log_variances = np.log(np.einsum("cjj->cj", self.covariances), order="C")
        return log_variances, np.linalg.slogdet(self.covariances)[1] - log_variances.sum(axis=1)
