"""The plain mean, median and spread of a column of numbers in each cluster."""

import math
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._core.quantiles import quantiles, sift
from roughclust._sources.values import Numbers
from roughclust._table.sampling import sample_positions

_PROBES = 16_384
_MARGIN = 2.0  # times √probes, which is four deviations of a median's rank
_HALVES = np.array([0.5 - 1e-12, 0.5 + 1e-12])  # of the weight: the two middle values


class Summary(NamedTuple):
    """Of each cluster and, last, of all. Times are seconds, and all is 0 where nothing was seen."""

    seen: Floats  # the weight of the numbers
    means: Floats
    medians: Floats
    deviations: Floats  # the root of the mean square, about the mean

    @property
    def spreads(self) -> Floats:
        """Standard deviations, as of a sample."""
        with np.errstate(over="ignore"):
            spreads = self.deviations * np.sqrt(self.seen / np.maximum(self.seen - 1, 1))
        return np.minimum(spreads, 1e308)

    @property
    def shifts(self) -> Floats:
        """Of the means from that of all, in its deviation."""
        with np.errstate(over="ignore"):
            shifts = (self.means / 2 - self.means[-1] / 2) / (self.deviations[-1] / 2 or 1)
        return shifts.clip(-1e20, 1e20)

    def merge(self, other: "Summary") -> "Summary":
        """With the medians of the first."""
        seen, means, deviations = pooled(*(np.array([self[i], other[i]]) for i in (0, 1, 3)))
        return Summary(seen, means, self.medians, deviations)


def pooled(seen: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Floats, Floats]:
    """Groups along the first axis as one. Nothing overflows, however large the numbers."""
    total = seen.sum(axis=0)
    shares = seen / np.where(total > 0, total, 1)
    usual = np.take_along_axis(means, shares.argmax(axis=0, keepdims=True), axis=0)[0]
    mean = 2 * (usual / 2 + (shares * (means / 2 - usual / 2)).sum(axis=0))
    halves = np.sqrt(shares) * np.hypot(deviations / 2, means / 2 - mean / 2)
    return total, mean, 2 * np.hypot.reduce(halves, axis=0)


def summarise(cells: Numbers, labels: Codes, weights: Floats | None, n_clusters: int) -> Summary:
    """Exact, in one pass: probes tell roughly where each median lies, and few numbers lie there."""
    low, high, n_missing = cells.range()
    if n_missing == len(cells):
        return Summary(*np.zeros((4, n_clusters + 1)))
    factor = 2.0 ** -math.frexp(max(-low, high, 1e-300))[1]
    bounds = _bounds(cells, labels, weights, n_clusters)
    while True:
        sums, kept = _sift(cells, labels, weights, bounds, factor)
        edges = sums[:, [0, 1, 2, 3, 6]]
        targets = edges[:, 4:] * _HALVES
        is_missed = ((targets < edges[:, :1]) | (targets >= edges[:, 3:4])).any(axis=1)
        if not (is_missed := is_missed & (edges[:, 4] > 0)).any():
            break
        bounds[is_missed, :2] = -np.inf, np.inf
    middles = quantiles(*kept, targets - edges[:, 1:2])
    middles = np.where(targets < edges[:, 1:2], bounds[:, :1], middles)
    middles = np.where(targets >= edges[:, 2:3], bounds[:, 1:2], middles)
    middles[edges[:, 4] == 0] = 0
    medians = np.where(middles[:, 0] == middles[:, 1], middles[:, 0], (middles / 2).sum(axis=1))
    seen = edges[:-1, 4]
    gaps, squares = sums[:-1, 4:6].T / np.where(seen > 0, seen, 1)
    means = np.where(seen > 0, (bounds[:-1, 2] * factor + gaps) / factor, 0)
    own = seen, means, np.sqrt(np.maximum(squares - np.square(gaps), 0)) / factor
    seen, means, deviations = map(np.append, own, pooled(*own))
    return Summary(seen, means, medians, deviations)


def _bounds(cells: Numbers, labels: Codes, weights: Floats | None, k: int) -> Floats:
    """A low and a high that very likely enclose the median, and a number of the group."""
    rows = sample_positions(len(cells), weights, _PROBES) if len(cells) > 2 * _PROBES else None
    probes, groups = (cells, labels) if rows is None else (cells.take(rows), labels.take(rows))
    is_known = ~probes.is_gap() & (groups >= 0)
    numbers, groups = np.tile(probes.floats()[is_known], 2), groups[is_known]
    groups = np.append(groups, np.full(len(groups), k, np.int32))
    counts = np.bincount(groups, minlength=k + 1)[:, None]
    targets = counts / 2 + np.sqrt(counts) * [-_MARGIN, _MARGIN] if rows is not None else counts / 2
    found = quantiles(numbers, None, groups, targets)
    bounds = np.tile([-np.inf, np.inf, np.nan_to_num(found[-1, 0])], (k + 1, 1))
    bounds[:, 2] = np.where(counts[:, 0] > 0, found[:, 0], bounds[:, 2])
    if rows is not None:
        is_sure = targets[:, 0] > 0
        bounds[is_sure, :2] = found[is_sure]
    return bounds


def _sift(
    cells: Numbers, labels: Codes, weights: Floats | None, bounds: Floats, factor: float
) -> tuple[Floats, tuple[Floats, Floats, Codes]]:
    """The sums of `sift`, and the numbers within the bounds, with their weights and groups."""
    k, sums, limits, kept = (
        len(bounds) - 1,
        np.zeros((len(bounds), 8)),
        np.zeros((len(bounds), 8)),
        [],
    )
    with np.errstate(over="ignore"):  # equal numbers are counted, and not kept
        limits[:, 0:4:2], limits[:, 1:4:2] = bounds[:, :2], np.nextafter(bounds[:, :2], np.inf)
    limits[:, 4] = bounds[:, 2] * factor
    for rows, numbers in cells.chunks():
        own, groups = None if weights is None else weights[rows], labels[rows]
        near_own, near_all = sift(numbers, own, groups, limits, factor, sums)
        near = np.append(near_own, near_all)
        groups = np.append(groups.take(near_own), np.full(len(near_all), k, np.int32))
        kept.append((numbers.take(near), np.ones(len(near)) if own is None else own[near], groups))
    sums[k, 6] = sums[:k, 6].sum()
    numbers, own, groups = map(np.concatenate, zip(*kept, strict=True))
    return sums, (numbers, own, groups)
