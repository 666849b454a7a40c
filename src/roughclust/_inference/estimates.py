"""Estimated shares and means by cluster, with their intervals and pairwise tests."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, rel_entr, stdtr, stdtrit

from roughclust._arrays import Floats, Indices

_TINY = 1e-200


class Differences(NamedTuple):
    """Differences between pairs of clusters, and their two-sided tests. All are [..., pair]."""

    differences: Floats
    standard_errors: Floats
    p_values: Floats  # not adjusted for multiple comparisons


class Shares(NamedTuple):
    """Estimated shares with their sampling error. All arrays are [level, cluster].

    If the true share is p, the estimate has the variance p (1 − p) / `n_rows` + `noise`, so
    `n_rows` is an effective sample size. The noise is the part that does not vanish at 0 or 1, such
    as the error of telling overlapping classes apart.
    """

    shares: Floats
    n_rows: Floats
    noise: Floats

    @classmethod
    def of(cls, shares: Floats, variances: Floats, n_rows: Floats) -> "Shares":
        """Split each variance into a binomial part and noise, given the effective sample sizes.

        A variance below the binomial one has no noise, and raises the effective sample size
        instead.
        """
        binomial = shares * (1 - shares) / np.maximum(n_rows, _TINY)
        is_below_binomial = (variances > 0) & (variances < binomial)
        gains = np.divide(binomial, variances, out=np.ones(shares.shape), where=is_below_binomial)
        return cls(shares, np.maximum(n_rows * gains, 1e-50), np.maximum(variances - binomial, 0))

    def variances(self) -> Floats:
        return self.shares * (1 - self.shares) / self.n_rows + self.noise

    def intervals(self, confidence: float) -> tuple[Floats, Floats]:
        """Return the ends of the score intervals, which without noise are Wilson's."""
        shares, n_rows, noise = self
        z = ndtri((1 + confidence) / 2)
        middles = shares * n_rows + z * z / 2
        squares = n_rows * (shares * (1 - shares) + noise * (n_rows + z * z)) + z * z / 4
        low, high = ((middles + sign * z * np.sqrt(squares)) / (n_rows + z * z) for sign in (-1, 1))
        return low.clip(0, shares), high.clip(shares, 1)

    def compare(self, firsts: Indices, seconds: Indices, covariances: Floats) -> Differences:
        """Test whether the clusters `firsts` [pair] have the same shares as `seconds` [pair].

        `covariances` [level, pair] are those between the two estimates. The statistic is the
        likelihood ratio at the effective sample sizes, divided by its design effect. Wald's and
        Pearson's tests reject too often at the small p-values that matter after an adjustment for
        multiple comparisons.
        """
        shares, n_rows, noise = (np.array([x[:, firsts], x[:, seconds]]) for x in self)
        pooled = (shares * n_rows).sum(axis=0) / n_rows.sum(axis=0)
        divergences = rel_entr(shares, pooled) + rel_entr(1 - shares, 1 - pooled)
        binomial = (pooled * (1 - pooled) / n_rows).sum(axis=0)
        noise_of_difference = np.maximum(noise.sum(axis=0) - 2 * covariances, 0)
        likelihood_ratios = 2 * (n_rows * np.nan_to_num(divergences, posinf=0)).sum(axis=0).clip(0)
        statistics = (
            likelihood_ratios * binomial / np.maximum(binomial + noise_of_difference, _TINY)
        )
        errors = np.sqrt((shares * (1 - shares) / n_rows).sum(axis=0) + noise_of_difference)
        return Differences(shares[0] - shares[1], errors, chdtrc(1, statistics))


class Means(NamedTuple):
    """Estimated means [cluster], their covariances, and the degrees of freedom of each variance."""

    means: Floats
    covariances: Floats
    degrees: Floats

    def margins(self, confidence: float) -> Floats:
        """Return half the width of each of Student's intervals."""
        return np.sqrt(self.covariances.diagonal()) * stdtrit(self.degrees, (1 + confidence) / 2)

    def compare(self, firsts: Indices, seconds: Indices) -> Differences:
        """Return Welch's t tests of whether pairs of clusters have equal means."""
        pairs = np.array([firsts, seconds])
        variances = self.covariances.diagonal()[pairs].clip(1e-100)
        degrees = variances.sum(axis=0) ** 2 / (variances**2 / self.degrees[pairs]).sum(axis=0)
        squares = variances.sum(axis=0) - 2 * self.covariances[firsts, seconds]
        differences, errors = self.means[firsts] - self.means[seconds], np.sqrt(squares.clip(_TINY))
        return Differences(differences, errors, 2 * stdtr(degrees, -np.abs(differences) / errors))
