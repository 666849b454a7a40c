"""The prior of latent class regression: a row's covariates give its chance of each class.

The log odds of the classes are sums of effects, which are an array of [entry, class]. The
**entries** are the intercept, the slots of the coded covariates, and then each number's slope and
the effect of its gaps. Not all of them are free, so estimates go by **terms**, as in any
regression: the intercept, each level but a column's first, each slope, and any gaps of a number.

The effects of a column's levels average 0 over the training rows, and its numbers are centred. A
level or a gap that the fit never saw counts as the average.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices, Singles
from roughclust._engine.centres import Parameters
from roughclust._engine.covariance import pairs_of
from roughclust._engine.priors import ClassShares
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._table.table import Layout, Table

# The precision of the normal prior on each class's effects, at smoothing=1. It expects the log odds
# between two classes to change by about ±3 for a number's standard deviation, so it is weak.
PRECISION_OF_A_ROW = 0.2
# This changes no decimal of published estimates. But where the covariates separate a class
# perfectly, it stops the log odds at about 15.
LEAST_PRECISION = 1e-4
_ROUNDING = 1e-12  # A difference below this share of a sum is only rounding.


def n_entries(layout: Layout) -> int:
    """Return the number of entries of covariates that have this layout."""
    return 1 + layout.n_slots + 2 * layout.n_numbers


def entries_of_column(layout: Layout, index: int) -> slice:
    """Return the entries of one encoded covariate. The last is for its gaps."""
    if (number := index - layout.n_columns) >= 0:
        return slice(first := 1 + layout.n_slots + 2 * number, first + 2)
    return slice(1 + int(layout.starts[index]), 1 + int(layout.starts[index + 1]))


def find_repeated_gaps(parts: Iterable[int | None]) -> frozenset[int]:
    """Return a regression's `repeated_gaps`.

    `parts` has each encoded covariate's number within the user's column, or None if that column is
    encoded as one.
    """
    return frozenset(index for index, part in enumerate(parts) if part)


class Design(NamedTuple):
    """How the terms relate to the entries. The first term is the intercept."""

    basis: Floats  # [entry, term], which turns the terms' coefficients into effects
    contrasts: Floats  # [term, entry], which turns them back
    roughness: Floats  # [term, term]: the quadratic form of the sum of squared effects


@dataclass(frozen=True)
class RegressionSums:
    """The statistics of a pass, and the sums of `derivative_sums`. Those of separate rows add."""

    statistics: Statistics
    gradient: Floats  # [entry, class]
    products: Floats  # [entry, entry, pair of classes]

    def __add__(self, other: "RegressionSums") -> "RegressionSums":
        sums = self.gradient + other.gradient, self.products + other.products
        return RegressionSums(self.statistics + other.statistics, *sums)

    def __mul__(self, factor: float) -> "RegressionSums":
        sums = self.gradient * factor, self.products * factor
        return RegressionSums(self.statistics * factor, *sums)


@dataclass(frozen=True, eq=False)
class Regression(ClassShares):
    """A multinomial logistic regression of the classes on the covariates.

    Its parameters are the effects, and the classes' shares of the whole table. Free coefficients
    are [class − 1, term], and are log odds against class 0.

    Attributes:
        whole: The statistics of the covariates in all training rows, as one cluster.
        precision: The precision of the normal prior on the effects, if each row weighs 1.
        repeated_gaps: The encoded covariates whose gaps are those of an earlier one, as for all
            but the first answer of a column of several. Their gaps get no term.
        row_weight: The weight of a row that counts once, in the table that is being fitted.
    """

    effects_key: ClassVar[str] = "log_odds"

    whole: Statistics
    precision: float
    repeated_gaps: frozenset[int]
    row_weight: float = 1.0

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def layout(self) -> Layout:
        return self.whole.layout

    def counts(self, index: int) -> Floats:
        """Return the weight of the training rows that have each entry of one covariate."""
        counts, total = self.whole.of_column(index)[:, 0], self.whole.sizes[0]
        if index < self.layout.n_columns:
            return counts
        gaps = total - counts[0]
        return np.array([counts[0], gaps if gaps > _ROUNDING * total else 0])

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """The encoded covariate, and the entry within it, of each term after the intercept."""
        n_coded, places = self.layout.n_columns, []
        for index in range(n_coded + self.layout.n_numbers):
            counts = self.counts(index)
            if index in self.repeated_gaps:
                counts = counts[:-1]
            present = np.flatnonzero(counts).tolist()
            if index < n_coded:
                present = present[1:]  # the first level is the reference
            places += [(index, code) for code in present]
        return places

    def reference(self, index: int) -> int:
        """Return the code of the level with which a coded covariate's other levels are compared."""
        return int(np.flatnonzero(self.counts(index))[0])

    @cached_property
    def design(self) -> Design:
        """The matrices that convert between the terms and the entries."""
        n_terms = 1 + len(self.places)
        basis, roughness = np.zeros((n_entries(self.layout), n_terms)), np.eye(n_terms)
        contrasts = np.zeros(basis.shape[::-1])
        basis[0, 0] = contrasts[0, 0] = 1
        roughness[0, 0] = LEAST_PRECISION / self.precision  # only so that a class may be empty
        term_covariates = np.array([-1, *(index for index, _ in self.places)])
        means = self.whole.means()[:, 0]
        for term, (index, code) in enumerate(self.places, 1):
            entries, counts = entries_of_column(self.layout, index), self.counts(index)
            basis[entries.start + code, term] = contrasts[term, entries.start + code] = 1
            if index < self.layout.n_columns:  # a level
                basis[entries, term] -= (counts > 0) * (counts[code] / counts.sum())
                contrasts[term, entries.start + self.reference(index)] = -1
                roughness[term, term_covariates == index] -= 1 / np.count_nonzero(counts)
            elif code:  # a number's gaps
                contrasts[term, entries.start] = -means[index - self.layout.n_columns]
            else:  # a number's slope, under which a gap counts as the mean
                basis[entries.start + 1, term] = means[index - self.layout.n_columns]
        return Design(basis, contrasts, roughness)

    def coefficients(self, parameters: Parameters) -> Floats:
        """Return the free coefficients as [class − 1, term]."""
        by_class = (self.design.contrasts @ parameters[self.effects_key]).T
        return by_class[1:] - by_class[0]

    def effects(self, coefficients: Floats) -> Floats:
        """Return the coefficients' [entry, class] effects, which average 0 over the classes."""
        k = len(coefficients) + 1
        centring: Floats = np.eye(k)[1:] - 1 / k
        return self.design.basis @ coefficients.T @ centring

    def precisions(self, n_classes: int) -> Floats:
        """Return the prior's precision matrix of the flattened coefficients, in rows.

        It does not depend on which class, or which level, the others are compared with.
        """
        of_classes = np.eye(n_classes - 1) - 1 / n_classes
        return np.kron(of_classes, self.precision * self.design.roughness).astype(np.float64)

    def derivatives(self, sums: RegressionSums) -> tuple[Floats, Floats]:
        """Return the gradient and the negative Hessian of the expected log-likelihood.

        Both are with respect to the flattened coefficients, and leave out the normal prior on
        those.
        """
        basis, k = self.design.basis, sums.gradient.shape[1]
        lower = sums.products.transpose(2, 0, 1)
        by_pair = basis.T @ (lower + lower.transpose(0, 2, 1) * (1 - np.eye(len(basis)))) @ basis
        blocks, (firsts, seconds) = np.zeros((k, k, *by_pair.shape[1:])), pairs_of(k)
        blocks[firsts, seconds] = blocks[seconds, firsts] = -by_pair
        blocks[range(k), range(k)] = -blocks.sum(axis=1)  # since the chances sum to 1
        gradient = (sums.gradient.T[1:] @ basis).ravel()
        return gradient, blocks[1:, 1:].transpose(0, 2, 1, 3).reshape(len(gradient), -1)

    def update(self, statistics: Statistics) -> Parameters:
        """Return the parameters under which no covariate has an effect, where a fit starts."""
        shares = super().update(statistics)
        intercepts = -super().costs(shares, statistics.n_clusters).astype(float)
        effects = np.zeros((n_entries(self.layout), statistics.n_clusters))
        effects[0] = intercepts - intercepts.mean()
        return {**shares, self.effects_key: effects}

    def costs(self, parameters: Parameters, n_clusters: int) -> Singles:
        return -parameters[self.effects_key][0].astype(np.float32)

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        terms.log_odds = parameters[self.effects_key]

    def cell_costs(
        self, parameters: Parameters, covariates: Table, clusters: Indices
    ) -> Iterator[Floats]:
        """Yield, for each covariate, minus each row's effect in `clusters[..., row]`."""
        for index in range(covariates.width):
            costs = -parameters[self.effects_key][entries_of_column(self.layout, index)]
            cells = covariates.column(index)
            if index < self.layout.n_columns:
                yield costs[cells, clusters]
            else:
                yield np.where(np.isnan(cells), costs[1, clusters], costs[0, clusters] * cells)

    def penalty(self, parameters: Parameters) -> float:
        coefficients = self.design.contrasts @ parameters[self.effects_key]
        squares = (coefficients * (self.design.roughness @ coefficients)).sum()
        return float(self.row_weight * self.precision * squares / 2)

    def n_parameters(self, n_clusters: int) -> int:
        return (n_clusters - 1) * (1 + len(self.places))
