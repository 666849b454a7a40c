"""The parameter blocks of numeric columns. Each is a Gaussian of one or more numbers."""

from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.centres import Parameters
from roughclust._engine.covariance import CovarianceBlock
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.statistics import Statistics
from roughclust._inference.blocks import Block, Derivatives, Smoothing
from roughclust._table.bags import AnyTable
from roughclust._table.table import Table


@dataclass
class GaussianBlock(Block):
    """The block of a Gaussian: each class's means, and then its covariances' lower triangle.

    The curvatures are their expected values, which the observed ones equal at a maximum of the
    likelihood without gaps. Unlike those, they stay positive where a variance rests on its floor.
    """

    gaussian: CovarianceBlock
    prior_rows: float  # the imaginary rows that smoothing adds to a class's covariances
    weight: float = 1.0

    def __post_init__(self) -> None:
        self._width = len(self.gaussian.numbers)
        self._firsts, self._seconds = np.tril_indices(self._width)
        # A covariance is two entries of the matrix, and a variance only one.
        self._factors = np.where(self._firsts == self._seconds, 0.5, 1.0)
        self.n_by_class = self._width + len(self._factors)

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        """Return the derivatives. Each pattern of gaps has the precision matrix of its marginal."""
        assert isinstance(table, Table)
        numbers, means, covariances = self.gaussian
        cells = table.numbers[numbers, : table.n_rows].T
        is_known = ~np.isnan(cells)
        keys = is_known @ (1 << np.arange(self._width))
        _, examples, patterns = np.unique(keys, return_index=True, return_inverse=True)
        are_known = is_known[examples, :, None] & is_known[examples, None]
        gradients = np.empty((*masses.shape, self.n_by_class))
        curvatures = []
        for c, covariance in enumerate(covariances):
            precisions = np.linalg.inv(np.where(are_known, covariance, np.eye(self._width)))
            precisions *= are_known
            by_row, residuals = precisions[patterns], np.where(is_known, cells - means[:, c], 0)
            mean_gradients = np.einsum("ijl,il->ij", by_row, residuals)
            covariance_gradients = (
                mean_gradients[:, self._firsts] * mean_gradients[:, self._seconds]
            )
            covariance_gradients -= by_row[:, self._firsts, self._seconds]
            gradients[c] = np.hstack([mean_gradients, covariance_gradients * self._factors])
            counts = np.bincount(patterns, masses[c]).astype(float)
            curvatures.append(self._information(precisions, counts))
        return Derivatives(gradients, np.array(curvatures))

    def _information(self, precisions: Floats, counts: Floats) -> Floats:
        """Return the Fisher information [term, term] of some rows of one class.

        `counts` [pattern] has the weight of the rows that have each of the `precisions` [pattern,
        number, number].
        """
        width, flat = self._width, precisions.reshape(len(counts), -1)
        products = ((flat.T * counts) @ flat).reshape([width] * 4)
        rows, columns = self._firsts[:, None], self._seconds[:, None]
        pairs = (
            products[rows, rows.T, columns, columns.T] + products[rows, columns.T, columns, rows.T]
        )
        information = np.zeros((self.n_by_class, self.n_by_class))
        information[:width, :width] = (counts @ flat).reshape(width, width)
        information[width:, width:] = pairs * np.outer(self._factors, self._factors)
        return information

    def smoothing(self) -> Smoothing:
        rows, precisions = np.array([self.prior_rows]), np.linalg.inv(self.gaussian.covariances)
        added = np.array([self._information(precision[None], rows) for precision in precisions])
        added[:, : self._width] = 0  # the means have no prior
        return Smoothing.unbiased(added)


def gaussian_blocks(
    family: Gaussian, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    """Return a block of one number for each of the family's columns."""
    means, variances = parameters["means"], parameters["variances"]
    return [
        GaussianBlock(
            CovarianceBlock(family.numbers[[i]], means[[i]], variances[i, :, None, None]),
            family.smoothing,
            float(weights[column]),
        )
        for i, column in enumerate(family.columns.tolist())
    ]


def correlated_blocks(
    family: CorrelatedGaussian, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    """Return a block for each covariance block.

    The family has two priors, of `smoothing` rows and of `smoothing` · (numbers + 2) rows, which
    add up.
    """
    return [
        GaussianBlock(gaussian, family.smoothing * (len(gaussian.numbers) + 3))
        for gaussian in family.covariance_blocks(parameters)
    ]
