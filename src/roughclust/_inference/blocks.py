"""The interface by which parameters give their derivatives, and the block of the class shares."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.bags import AnyTable


class Derivatives(NamedTuple):
    """The derivatives of a block's part of a row's log density, given the row's class."""

    gradients: Floats  # [class, row, term]
    curvatures: Floats  # minus the second derivatives, summed over the rows, as [class, term, term]


class Smoothing(NamedTuple):
    """The derivatives of the log prior, as sums over the imaginary rows that smoothing adds."""

    gradients: Floats  # [class, term]
    products: Floats  # the outer products of the gradients, as [class, term, term]
    curvatures: Floats  # [class, term, term]

    @classmethod
    def unbiased(cls, information: Floats) -> "Smoothing":
        """Return the sums of a prior that adds this information, but has a gradient of 0."""
        return cls(np.zeros(information.shape[:2]), information, information)


class Block:
    """Some parameters that make up one summand of a row's log density, such as a column's.

    Each class depends on `n_shared` parameters that all classes have in common, and then on
    `n_by_class` of its own. Those are its **terms**. Any smooth, unconstrained parameters will do,
    since standard errors do not depend on the choice. Making a block must take little work, because
    a model may turn out to have too many parameters.
    """

    n_shared: int = 0
    n_by_class: int = 0
    weight: float = 1.0  # the power of its density, which is the weight of its columns

    def n_parameters(self, n_classes: int) -> int:
        return self.n_shared + n_classes * self.n_by_class

    def positions(self, n_classes: int) -> Indices:
        """Return the position of each term among the block's parameters, as [class, term]."""
        shared = np.tile(np.arange(self.n_shared), (n_classes, 1))
        by_class = np.arange(self.n_shared, self.n_parameters(n_classes))
        return np.hstack([shared, by_class.reshape(n_classes, self.n_by_class)])

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        """Return the derivatives at these rows. `masses` [class, row] is weight × posterior."""
        raise NotImplementedError

    def smoothing(self) -> Smoothing | None:
        """Return the derivatives of the block's log prior, or None if it has no smoothing."""
        return None


@dataclass
class ClassSharesBlock(Block):
    """The block of the class shares, whose parameters are each class's log odds against class 0."""

    shares: Floats  # [class]

    def __post_init__(self) -> None:
        self.n_shared = len(self.shares) - 1

    def derivatives(self, table: AnyTable, masses: Floats) -> Derivatives:
        shares = self.shares[1:]
        by_class = np.eye(len(self.shares))[:, 1:] - shares
        gradients = np.broadcast_to(by_class[:, None], (*masses.shape, self.n_shared))
        covariances = np.diag(shares) - np.outer(shares, shares)
        return Derivatives(gradients, masses.sum(axis=1)[:, None, None] * covariances)
