"""The block of the regression of the classes on covariates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from roughclust._arrays import Floats, Indices
from roughclust._engine.centres import Parameters
from roughclust._engine.regression import Regression, entries_of_column
from roughclust._engine.statistics import Statistics
from roughclust._inference.blocks import Block, Derivatives, Smoothing
from roughclust._table.bags import AnyTable
from roughclust._table.table import Table

# A combination of standardised terms is constant if its variance is below this, which is well above
# the rounding of float32 cells.
_COLLINEAR = 1e-8


@dataclass
class RegressionBlock(Block):
    """The block of a multinomial logistic regression of the classes on the covariates.

    Its parameters are the `coefficients` [class − 1, term] of each class against class 0,
    flattened.
    """

    prior: Regression
    coefficients: Floats

    def __post_init__(self) -> None:
        self.n_shared = self.coefficients.size

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        design, k = design_matrix(self.prior, table), len(masses)
        log_odds = np.hstack([np.zeros((len(design), 1)), design @ self.coefficients.T])
        chances, weights = softmax(log_odds, axis=1)[:, 1:], masses.sum(axis=0)
        residuals = np.eye(k)[:, None, 1:] - chances
        gradients = (residuals[..., None] * design[:, None]).reshape(k, len(design), self.n_shared)
        expected = (chances[:, :, None] * design[:, None]).reshape(len(design), self.n_shared)
        weighted, n_terms = expected.T * weights, design.shape[1]
        curvature = -weighted @ expected
        for start in range(0, self.n_shared, n_terms):
            terms = slice(start, start + n_terms)
            curvature[terms, terms] += weighted[terms] @ design
        return Derivatives(gradients, self._by_class(curvature))

    def smoothing(self) -> Smoothing:
        precisions = self.prior.precisions(len(self.coefficients) + 1)
        gradient = -precisions @ self.coefficients.ravel()
        return Smoothing(*map(self._by_class, (gradient, precisions, precisions)))

    def _by_class(self, sums: Floats) -> Floats:
        """Spread sums evenly over the classes, which all have the same terms."""
        k = len(self.coefficients) + 1
        return np.broadcast_to(sums / k, (k, *sums.shape))


def design_matrix(prior: Regression, table: AnyTable) -> Floats:
    """Return each row's value of each term, as [row, term]."""
    assert isinstance(table, Table)
    assert table.covariates
    covariates, basis = table.covariates, prior.design.basis
    design = np.tile(basis[0], (table.n_rows, 1))
    for index in range(covariates.width):
        by_entry, cells = basis[entries_of_column(prior.layout, index)], covariates.column(index)
        if index < prior.layout.n_columns:
            design += by_entry[cells]
        else:
            design += np.column_stack([np.nan_to_num(cells), np.isnan(cells)]) @ by_entry
    return design


def collinear_terms(prior: Regression, table: AnyTable) -> Indices:
    """Return the terms that vary in these rows, but are combinations of others."""
    design = design_matrix(prior, table)
    varying = np.flatnonzero(np.ptp(design, axis=0))
    if len(varying) < 2:
        return varying[:0]
    variances, directions = np.linalg.eigh(np.corrcoef(design[:, varying].T))
    return varying[np.square(directions[:, variances < _COLLINEAR]).sum(axis=1) > _COLLINEAR]


def regression_blocks(
    prior: Regression, parameters: Parameters, whole: Statistics, weights: Floats
) -> list[Block]:
    return [RegressionBlock(prior, prior.coefficients(parameters))]
