"""The mean, median and spread of a numeric column in each cluster, in the user's units.

Medians are exact without a sort. A sample gives a bracket that very likely holds each median. One
pass then weighs the numbers below each bracket, and keeps only the few inside it.
"""

import math
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._core.quantiles import quantiles, sift
from roughclust._sources.values import Numbers
from roughclust._table.sampling import sample_positions

# A longer column gets a larger sample, or the numbers inside its brackets would take much memory.
_SAMPLE_ROWS, _ROWS_PER_SAMPLED = 16_384, 64
# The median's rank in a sample of n has a standard deviation of √n / 2. A bracket reaches this many
# times √n to each side, which is four deviations.
_MARGIN = 2.0
# The shares of the weight at which the two middle values lie. The median is their mean.
MIDDLE_SHARES = np.array([0.5 - 1e-12, 0.5 + 1e-12])


class Summary(NamedTuple):
    """One column's statistics. Each array has an entry for each cluster, and a last for all rows.

    Times are in seconds. Every statistic is 0 for a cluster in which the column has no value.
    """

    seen: Floats  # the weight of the rows that have a value
    means: Floats
    medians: Floats
    deviations: Floats  # standard deviations, with a divisor of n

    @property
    def spreads(self) -> Floats:
        """The sample standard deviations, with a divisor of n − 1."""
        with np.errstate(over="ignore"):
            spreads = self.deviations * np.sqrt(self.seen / np.maximum(self.seen - 1, 1))
        return np.minimum(spreads, 1e308)

    @property
    def shifts(self) -> Floats:
        """How far each mean lies above the overall mean, in overall standard deviations."""
        with np.errstate(over="ignore"):
            shifts = (self.means / 2 - self.means[-1] / 2) / (self.deviations[-1] / 2 or 1)
        return shifts.clip(-1e20, 1e20)

    def merge(self, other: "Summary") -> "Summary":
        """Return the summary of both sets of rows. Medians cannot be merged, so ours stay."""
        seen, means, deviations = pooled(
            np.array([self.seen, other.seen]),
            np.array([self.means, other.means]),
            np.array([self.deviations, other.deviations]),
        )
        return Summary(seen, means, self.medians, deviations)


def pooled(seen: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the weight, mean and standard deviation of several groups taken together.

    The groups lie along the first axis. Numbers are halved before they are subtracted, and are
    never squared, so nothing overflows.
    """
    total = seen.sum(axis=0)
    shares = seen / np.where(total > 0, total, 1)
    heaviest_mean = np.take_along_axis(means, shares.argmax(axis=0, keepdims=True), axis=0)[0]
    mean = 2 * (heaviest_mean / 2 + (shares * (means / 2 - heaviest_mean / 2)).sum(axis=0))
    halves = np.sqrt(shares) * np.hypot(deviations / 2, means / 2 - mean / 2)
    return total, mean, 2 * np.hypot.reduce(halves, axis=0)


class _Brackets(NamedTuple):
    """Where each median is expected: one entry for each cluster, and a last for all rows."""

    low: Floats
    high: Floats
    origin: Floats  # one of the group's numbers; sums are taken from it, to avoid cancellation


class _Sums(NamedTuple):
    """The sums of one pass, with entries as in `_Brackets`, and fields in the order of `sift`."""

    # The weight of the numbers below each end of the bracket, without and with that end.
    below_low: Floats
    through_low: Floats
    below_high: Floats
    through_high: Floats
    # The weighted sums of factor × (number − origin) and of its square, for the clusters only.
    offsets: Floats
    squares: Floats
    weight: Floats


def summarise(cells: Numbers, labels: Codes, weights: Floats | None, n_clusters: int) -> Summary:
    """Return a column's exact summary by cluster. Gaps and rows labelled −1 are left out."""
    tally = cells.tally() if weights is None else None
    if tally and (pairs := tally.by_group(labels, n_clusters)):
        numbers, labels, weights = pairs
        cells = Numbers(cells.name, numbers)
    least, greatest, n_missing = cells.range()
    if n_missing == len(cells):
        return Summary(*np.zeros((4, n_clusters + 1)))
    # This power of two brings every number within ±1 without rounding, so squares stay finite.
    factor = 2.0 ** -math.frexp(max(-least, greatest, 1e-300))[1]
    brackets = _guess_brackets(cells, labels, weights, n_clusters)
    while True:
        sums, inside = _sift(cells, labels, weights, brackets, factor)
        lower, upper = sums.weight * MIDDLE_SHARES[:, None]
        is_missed = ((lower < sums.below_low) | (upper >= sums.through_high)) & (sums.weight > 0)
        if not is_missed.any():
            break
        # These medians lie outside their brackets, so the next pass keeps all of their numbers.
        brackets.low[is_missed], brackets.high[is_missed] = -np.inf, np.inf

    seen = sums.weight[:-1]
    divisors = np.where(seen > 0, seen, 1)
    offsets, squares = sums.offsets[:-1] / divisors, sums.squares[:-1] / divisors
    means = np.where(seen > 0, (brackets.origin[:-1] * factor + offsets) / factor, 0)
    by_cluster = seen, means, np.sqrt(np.maximum(squares - np.square(offsets), 0)) / factor
    seen, means, deviations = map(np.append, by_cluster, pooled(*by_cluster))
    return Summary(seen, means, _medians(brackets, sums, inside), deviations)


def _medians(
    brackets: _Brackets, sums: _Sums, inside: tuple[Floats, Floats | None, Codes]
) -> Floats:
    """Return each group's median, from its bracket's ends and the numbers inside it."""
    targets, through_low = sums.weight[:, None] * MIDDLE_SHARES, sums.through_low[:, None]
    middles = quantiles(*inside, targets - through_low)
    middles = np.where(targets < through_low, brackets.low[:, None], middles)
    middles = np.where(targets >= sums.below_high[:, None], brackets.high[:, None], middles)
    middles[sums.weight == 0] = 0
    return np.where(middles[:, 0] == middles[:, 1], middles[:, 0], (middles / 2).sum(axis=1))


def _guess_brackets(cells: Numbers, labels: Codes, weights: Floats | None, k: int) -> _Brackets:
    """Return brackets from a sample. They are infinite for a short column or a rare cluster."""
    is_sampled = len(cells) > 2 * _SAMPLE_ROWS
    if is_sampled:
        rows = sample_positions(
            len(cells), weights, max(_SAMPLE_ROWS, len(cells) // _ROWS_PER_SAMPLED)
        )
        cells, labels = cells.take(rows), labels.take(rows)
    is_known = ~cells.is_gap() & (labels >= 0)
    # Each number appears twice: in its cluster, and in group k, which stands for all rows.
    numbers, groups = np.tile(cells.floats()[is_known], 2), labels[is_known]
    groups = np.append(groups, np.full(len(groups), k, np.int32))
    counts = np.bincount(groups, minlength=k + 1)[:, None]
    ranks = counts / 2 + np.sqrt(counts) * [-_MARGIN, _MARGIN] if is_sampled else counts / 2
    at_ranks = quantiles(numbers, None, groups, ranks)
    origin = np.where(counts[:, 0] > 0, at_ranks[:, 0], np.nan_to_num(at_ranks[-1, 0]))
    low, high = np.full(k + 1, -np.inf), np.full(k + 1, np.inf)
    if is_sampled:
        has_enough = ranks[:, 0] > 0
        low[has_enough], high[has_enough] = at_ranks[has_enough].T
    return _Brackets(low, high, origin)


def _sift(
    cells: Numbers, labels: Codes, weights: Floats | None, brackets: _Brackets, factor: float
) -> tuple[_Sums, tuple[Floats, Floats | None, Codes]]:
    """Return the sums of one pass, and the numbers inside the brackets with weights and groups.

    Numbers that equal an end are weighed and not kept, so a much repeated median costs no memory.
    """
    low, high, origin = brackets
    k = len(low) - 1
    bounds, sums = np.zeros((2, k + 1, 8))  # the kernel's rows are eight wide
    with np.errstate(over="ignore"):
        past_low, past_high = np.nextafter(low, np.inf), np.nextafter(high, np.inf)
    bounds.T[:5] = low, past_low, high, past_high, origin * factor
    kept = []
    for rows, numbers in cells.chunks():
        chunk_weights, groups = None if weights is None else weights[rows], labels[rows]
        in_cluster, in_overall = sift(numbers, chunk_weights, groups, bounds, factor, sums)
        inside = np.append(in_cluster, in_overall)
        groups = np.append(groups.take(in_cluster), np.full(len(in_overall), k, np.int32))
        kept_weights = np.zeros(0) if chunk_weights is None else chunk_weights[inside]
        kept.append((numbers.take(inside), kept_weights, groups))
    totals = _Sums(*sums.T[: len(_Sums._fields)])
    totals.weight[k] = totals.weight[:k].sum()
    numbers, kept_weights, groups = map(np.concatenate, zip(*kept, strict=True))
    return totals, (numbers, None if weights is None else kept_weights, groups)
