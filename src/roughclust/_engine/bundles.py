"""Numbers that are correlated within a latent class, in bundles that are jointly Gaussian."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from roughclust._arrays import Codes, Floats, Indices, Mask
from roughclust._core.costs import MOST_CORRELATED
from roughclust._engine.centres import Centres
from roughclust._engine.statistics import Statistics

MOST_CANDIDATES = 256  # numbers
# No number is known from the others to better than this share of its variance.
_RIDGE = 0.01
_LEAST_SQUARED_CORRELATION = 0.04


@cache
def _below(size: int, diagonal: int) -> tuple[Indices, ...]:
    return np.tril_indices(size, diagonal)


@dataclass(frozen=True, eq=False)
class Bundles:
    """Each bundle has some of the numeric columns. Matrices are [cluster, column, column]."""

    columns: Sequence[Indices] = ()

    def __bool__(self) -> bool:
        return bool(self.columns)

    @property
    def n_pairs(self) -> int:
        return sum(len(own) * (len(own) - 1) // 2 for own in self.columns)

    def estimate(
        self,
        statistics: Statistics,
        means: Floats,
        variances: Floats,
        least: Floats,
        smoothing: float,
    ) -> Floats:
        """The correlations. Also mends these means and variances, by what gaps are expected to be.

        A cluster's covariance is pulled towards the pooled one by `smoothing` · (columns + 2) rows.
        """
        if not len(products := statistics.products):  # a hard pass has none
            return np.zeros((self.n_pairs, means.shape[1]))
        sizes, correlations = np.maximum(statistics.sizes, 1e-100)[:, None, None], []
        for own in self.columns:
            size, diagonal = len(own), np.arange(len(own))
            rows, places = _below(size + 1, 0)
            moments = np.zeros((len(sizes), size + 1, size + 1))
            sums, products = products[: len(rows) - 1].T, products[len(rows) - 1 :]
            moments[:, rows[1:], places[1:]] = moments[:, places[1:], rows[1:]] = sums
            centre = moments[:, 1:, :1] / sizes
            scatters = moments[:, 1:, 1:] - sizes * centre * centre.transpose(0, 2, 1)
            extra = smoothing * (size + 2)
            pooled = scatters.sum(axis=0) / (sizes.sum() + extra)
            pooled[diagonal, diagonal] *= 1 + extra / sizes.sum()
            covariances = (scatters + extra * pooled) / (sizes + extra)
            own_variances = (
                np.maximum(covariances[:, diagonal, diagonal], 0) * (1 + _RIDGE) + least[own]
            )
            deviations = np.sqrt(own_variances)
            means[own], variances[own] = centre[:, :, 0].T, own_variances.T
            rows, places = _below(size, -1)
            correlations.append(
                covariances[:, rows, places] / deviations[:, rows] / deviations[:, places]
            )
        return np.hstack(correlations).T

    def covariances(self, centres: Centres) -> Iterator[tuple[Indices, Floats]]:
        assert centres.variances is not None
        assert centres.correlations is not None
        pairs = centres.correlations.T
        for own in self.columns:
            rows, places = _below(len(own), -1)
            matrices = np.tile(np.eye(len(own)), (len(centres), 1, 1))
            matrices[:, rows, places] = matrices[:, places, rows] = pairs[:, : len(rows)]
            pairs, deviations = pairs[:, len(rows) :], np.sqrt(centres.variances[own].T)
            yield own, matrices * deviations[:, :, None] * deviations[:, None]

    def kernel_entries(self, centres: Centres) -> Floats:
        """Raises LinAlgError, a ValueError, if correlations contradict each other."""
        parts = []
        for own, covariances in self.covariances(centres):
            roots = np.linalg.cholesky(covariances)
            whitening = np.linalg.inv(roots)
            offsets = np.log(np.einsum("cjj->cj", roots) * np.sqrt(2 * np.pi)).sum(axis=1)
            precisions = np.einsum("cij,cil->cjl", whitening, whitening)
            parts += [centres.means[own].T, precisions, whitening, offsets]
        return np.ascontiguousarray(np.hstack([part.reshape(len(centres), -1) for part in parts]))

    def cell_costs(self, numbers: Floats, centres: Centres, clusters: Indices) -> dict[int, Floats]:
        """By column, for `clusters[..., row]`. Each cell has half of its terms with any other."""
        costs: dict[int, Floats] = {}
        for own, covariances in self.covariances(centres):
            cells, terms = numbers[own].T, np.zeros((*clusters.shape, len(own)))
            patterns, which = np.unique(~np.isnan(cells), axis=0, return_inverse=True)
            by_pattern = np.split(
                np.argsort(which.ravel()), np.cumsum(np.bincount(which.ravel()))[:-1]
            )
            for present, rows in zip(map(np.flatnonzero, patterns), by_pattern, strict=False):
                known = covariances[:, present[:, None], present]
                logs = np.log(np.einsum("cjj->cj", known))
                shared = (np.linalg.slogdet(known)[1] - logs.sum(axis=1)) / max(len(present), 1)
                offsets, precisions = (
                    logs + np.log(2 * np.pi) + shared[:, None],
                    np.linalg.inv(known),
                )
                for cluster in np.unique(chosen := clusters[..., rows]):
                    *turns, places = np.nonzero(chosen == cluster)
                    gaps = cells[rows[places, None], present] - centres.means[own[present], cluster]
                    where = *(turn[:, None] for turn in turns), rows[places, None], present
                    terms[where] = (gaps * (gaps @ precisions[cluster]) + offsets[cluster]) / 2
            costs |= dict(zip(own.tolist(), np.moveaxis(terms, -1, 0), strict=True))
        return costs


def find_bundles(numbers: Floats, labels: Codes, candidates: Indices, takes_all: bool) -> Bundles:
    """Joins the numbers that are most correlated within clusters first, while BIC gains by it.

    `numbers` is [candidate, row].
    """
    gains, n_rows = np.zeros((len(numbers),) * 2), len(labels)
    clusters = np.flatnonzero(np.bincount(labels) > 3)
    for cluster in clusters:
        own = numbers[:, labels == cluster]
        is_known: Mask = ~np.isnan(own)
        means = np.nansum(own, axis=1, keepdims=True) / np.maximum(
            is_known.sum(1, keepdims=True), 1
        )
        gaps = np.where(is_known, own - means, 0)
        gaps /= np.sqrt(np.square(gaps).sum(axis=1, keepdims=True)) + 1e-6
        gains -= (own.shape[1] - 3) * np.log1p(-np.minimum(np.square(gaps @ gaps.T), 0.999))
    bar = max(len(clusters) * np.log(n_rows), _LEAST_SQUARED_CORRELATION * n_rows)
    firsts, seconds = np.nonzero(np.triu(takes_all | (gains > bar), 1))
    bundle_of = np.arange(len(numbers))
    for pair in np.argsort(-gains[firsts, seconds].round(3), kind="stable").tolist():
        a, b = bundle_of[firsts[pair]], bundle_of[seconds[pair]]
        if (
            a != b
            and np.count_nonzero(joined := (bundle_of == a) | (bundle_of == b)) <= MOST_CORRELATED
        ):
            bundle_of[joined] = min(a, b)
    return Bundles([candidates[bundle_of == b] for b in np.flatnonzero(np.bincount(bundle_of) > 1)])
