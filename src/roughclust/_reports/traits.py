"""Traits: short statements about one column, with the share of each cluster that they hold for.

"plan: Pro", "age: 30 to 50" and "high income" are traits. They come from a fit's statistics, so
they need no rows. Shares of levels are exact. Those of a number are exact in whether they exceed a
half, since they rest on its medians, and otherwise assume a normal curve on the model's scale.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds.ordered import Ordered
from roughclust._core.scaling import scale_numbers
from roughclust._engine.model import Model
from roughclust._engine.statistics import Statistics
from roughclust._reports.round_numbers import (
    calendar_cuts,
    is_dated,
    roundest,
)
from roughclust._reports.separation import ratio
from roughclust._reports.wording import ColumnWords, Wording
from roughclust._sources.cells import TimeKind
from roughclust._table.measures import Summary

_ADJECTIVE, _TIME_ADJECTIVE = -2.0, -0.5  # the clumsiness of "high", and of "late"
# In a table of more columns, only those in which some cluster differs most have traits.
_MOST_COLUMNS, _COLUMNS_A_CLUSTER = 40, 12
_MOST_STEPS = 24  # an ordered column or a number is cut into at most this many steps
_LEVELS_A_CLUSTER = 3
# A cluster is called high or low only within this share of the clusters' range from its end.
_EXTREME = 0.25
_MOST_CALLED_HIGH = 0.6  # the largest share of the table that "high" or "low" may hold for


class Traits(NamedTuple):
    """The traits of a model's columns. The first axis of each array is the trait.

    Attributes:
        shares: The share that each trait holds for, among a cluster's members that have a value in
            its column, as [trait, cluster].
        answered: The share of the members that have such a value, as [trait, cluster].
        columns: The index of the trait's column in `Schema.used`.
        clumsiness: How badly the trait reads in a name. It is 0 for one level or for a range with
            an open end, and negative only for adjectives such as "high".
        is_level: Whether the trait is a single level, as opposed to a range or several levels.
        lengths: The length of the column's name or label.
        wordings: Functions that put the traits into words, which most never need.
    """

    shares: Floats
    answered: Floats
    columns: Indices
    clumsiness: Floats
    is_level: Mask
    lengths: Indices
    wordings: list[Callable[[], Wording]]


class _ColumnTraits(NamedTuple):
    """Some traits of one column, with fields as in `Traits`. `has_levels` is false for ranges."""

    shares: Floats
    clumsiness: list[float]
    wordings: list[Callable[[], Wording]]
    has_levels: bool = False


def find_traits(model: Model) -> Traits:
    """Return the traits of the columns in which the model's clusters differ most."""
    statistics, k = model.statistics.take(model.order), model.n_clusters
    indices = _telling_columns(statistics)
    columns = list(map(model.schema.used_at, indices))
    display = DisplayNames.of(model.schema.columns)
    shares, answered = [np.zeros((0, k))], [np.zeros((0, k))]
    owners, clumsiness, lengths, wordings = list[int](), list[float](), list[int](), []
    is_level: list[bool] = []
    for index, column in zip(indices, columns, strict=True):
        sums, summary = statistics.of_column(index), model.measures.summaries.get(column.position)
        words = ColumnWords(column, display)
        if column.kind.encoded_as == "numbers":
            seen = sums[0]
            groups = _of_numbers(words, sums, summary) if summary else iter(())
        else:
            counts = sums[: column.n_modelled_levels]
            seen = counts.sum(axis=0)
            groups = _of_codes(words, counts, summary, weight_of_one_row(model))
        for group in groups:
            n_traits = len(group.shares)
            shares.append(group.shares)
            answered.append(np.tile(ratio(seen, statistics.sizes).clip(0, 1), (n_traits, 1)))
            owners += [index] * n_traits
            lengths += [len(words.subject)] * n_traits
            clumsiness += group.clumsiness
            is_level += [group.has_levels and not x for x in group.clumsiness]
            wordings += group.wordings
    return Traits(
        np.vstack(shares),
        np.vstack(answered),
        np.array(owners, np.int64),
        np.array(clumsiness),
        np.array(is_level, bool),
        np.array(lengths, np.int64),
        wordings,
    )


def weight_of_one_row(model: Model) -> float:
    """Return the weight that a level's count must exceed to stand for more than one row.

    It is 0 for objects, whose counts are sums of shares and do not show how many objects there are.
    """
    return 0 if model.schema.layout.has_items else model.measures.heaviest * (1 + 1e-6)


def _telling_columns(statistics: Statistics) -> list[int]:
    """Return all encoded columns, or else those in which some cluster differs most."""
    layout, sizes = statistics.layout, statistics.sizes
    if (width := layout.n_columns + layout.n_numbers) <= _MOST_COLUMNS:
        return list(range(width))
    counts = statistics.level_counts()
    totals = layout.per_slot(layout.per_column(counts))
    overall = ratio(counts.sum(axis=1), totals.sum(axis=1))[:, None]
    # Both are the share of the cluster that would have to change for it to be like the table.
    of_levels = layout.per_column(np.abs(counts - totals * overall)) / 2
    seen, sums, squares = statistics.moments
    mean, square = (ratio(x.sum(axis=1), seen.sum(axis=1))[:, None] for x in (sums, squares))
    shifts = (ratio(sums, seen) - mean) / np.sqrt(np.maximum(square - mean**2, 1e-12))
    of_numbers = seen * (2 * _normal_cdf(np.abs(shifts) / 2) - 1)
    differences = ratio(np.vstack([of_levels, of_numbers]), sizes).round(6)
    count = max(_COLUMNS_A_CLUSTER, _MOST_COLUMNS // len(sizes))
    return _distinct(np.argsort(-differences, axis=0, kind="stable")[:count])


def _distinct(indices: Indices) -> list[int]:
    """Return the distinct entries in order. `np.unique` imports `numpy.ma`, which slows a start."""
    return sorted(set(indices.ravel().tolist()))


def _normal_cdf(deviations: Floats) -> Floats:
    """Return the normal distribution function to within 0.01, by a logistic curve."""
    return (1 + np.tanh(0.851 * deviations)) / 2


def _of_codes(
    words: ColumnWords, counts: Floats, summary: Summary | None, one_row: float
) -> Iterator[_ColumnTraits]:
    """Yield the traits of a coded column, given its `counts` [code, cluster].

    An ordered column has ranges, and any other has levels. A level whose weight is at most
    `one_row` is no trait.
    """
    kind, shares = words.column.kind, ratio(counts, counts.sum(axis=0))
    is_eligible = counts.sum(axis=1) > one_row
    if kind.pool is not None:
        is_eligible[kind.pool] = False
    if (isinstance(kind, Ordered) or kind.is_measured) and kind.n_codes > 2:
        steps, seen = np.arange(kind.n_codes), counts[: kind.n_codes].sum(axis=0)
        starts = _distinct(np.arange(_MOST_STEPS + 1) * kind.n_codes // _MOST_STEPS)
        below = np.vstack([np.zeros_like(seen), shares[steps].cumsum(axis=0)])[starts]
        mean_steps = ratio(steps @ counts[steps], seen)
        yield _ranges(below, partial(words.of_steps, starts), words.has_labels)
        if summary:
            yield from _adjectives(words, below, mean_steps, summary)
        is_eligible[steps] = False
    yield _of_levels(words, shares, ratio(counts.sum(axis=1), counts.sum()), is_eligible)


def _of_levels(
    words: ColumnWords, shares: Floats, overall: Floats, is_eligible: Mask
) -> _ColumnTraits:
    """Return the traits of the eligible levels, given their `shares` [code, cluster].

    They are each cluster's commonest and most telling levels, the pair of its two commonest, and
    the negation of its commonest. `overall` [code] has the whole table's shares.
    """
    codes = np.flatnonzero(is_eligible)
    commonest, telling = (
        codes[np.argsort(-x[codes], axis=0, kind="stable")[:_LEVELS_A_CLUSTER]]
        for x in (shares, shares - overall[:, None])
    )
    sets = [([code], False) for code in _distinct(np.append(commonest, telling))]
    if len(shares) > 2:
        sets += [([code], True) for code in _distinct(commonest[:1])]
    if len(shares) > 3 and len(codes) > 1:
        pairs = {(min(pair), max(pair)) for pair in commonest[:2].T.tolist()}
        sets += [(list(pair), False) for pair in sorted(pairs)]
    has_values = shares.sum(axis=0)
    rows = [has_values - shares[c[0]] if is_not else shares[c].sum(axis=0) for c, is_not in sets]
    return _ColumnTraits(
        np.reshape(rows, (len(sets), shares.shape[1])),
        [2.0 if is_not else 1.5 * (len(c) - 1) for c, is_not in sets],
        [partial(words.of_levels, *chosen) for chosen in sets],
        has_levels=True,
    )


def _of_numbers(words: ColumnWords, moments: Floats, summary: Summary) -> Iterator[_ColumnTraits]:
    """Yield the ranges of a number between round cuts, which lie between the clusters' medians.

    `moments` has the counts, sums and sums of squares of the scaled numbers, as [moment, cluster].
    """
    kind, scale, (seen, sums, squares) = words.column.kind, words.column.scale, moments
    assert scale is not None
    medians, scaled_medians = summary.medians[:-1].copy(), np.empty(len(seen), np.float32)
    scale_numbers(medians, scale, scaled_medians)
    deviations = np.sqrt(np.maximum(ratio(squares, seen) - ratio(sums, seen) ** 2, 1e-6))
    ranked = [c for c in np.argsort(medians, kind="stable").tolist() if summary.seen[c] > 0]
    pairs = [(a, b) for a, b in pairwise(ranked) if scaled_medians[a] < scaled_medians[b]]
    by_distance = sorted(pairs, key=lambda pair: scaled_medians[pair[0]] - scaled_medians[pair[1]])
    furthest_apart = by_distance[: _MOST_STEPS - 1]
    cuts, scaled_cuts = [], []
    for low, high in (pair for pair in pairs if pair in furthest_apart):
        # A cut lies nearer to the tighter of its two clusters.
        fraction = min(max(deviations[low] / (deviations[low] + deviations[high]), 0.25), 0.75)
        distance = scaled_medians[high] - scaled_medians[low]
        near = scaled_medians[low] + distance * (fraction + np.array([-0.12, 0, 0.12]))
        first, _, last = scale.restore(near).clip(medians[low], medians[high]).tolist()
        cuts.append(_round_cut(first, last, medians[[low, high]], kind.time))
        scaled_cuts.append(near[1])
    if cuts:
        below = _normal_cdf((np.array(scaled_cuts)[:, None] - scaled_medians) / deviations)
        below = np.vstack([np.zeros(len(seen)), below, np.ones(len(seen))]) * (seen > 0)
        wording = partial(words.of_cuts, [None, *kind.user_values(cuts), None])
        group = _ranges(below, wording)
        if kind.time:  # two times make a long name
            group = group._replace(clumsiness=[1 + 3 * x for x in group.clumsiness])
        yield group
        yield from _adjectives(words, below, scaled_medians.astype(float), summary)


def _round_cut(first: float, last: float, medians: Floats, time: TimeKind | None) -> float:
    """Return a round number from about `first` to `last`, which parts two ascending medians."""
    if not (medians % 1).any():  # the column seems to have whole numbers, so let the cut be one
        first, last = math.ceil(first) - 1, math.ceil(last)
    first = max(first, float(medians[0]))
    if is_dated(time) and (dates := calendar_cuts(first, last, 1)):
        return dates[0]
    return roundest(first, last, time is not None) if first < last else float(medians[1])


def _ranges(
    below: Floats, wording: Callable[[int, int], Wording], has_labels: bool = False
) -> _ColumnTraits:
    """Return a trait for the range between each two cuts, other than the whole column.

    `below` [cut, cluster] is each cluster's share below each cut, with a cut at both ends.
    `wording` takes the indices of two cuts. A range of over two labelled steps is clumsy, as in
    "Strongly disagree to Neutral".
    """
    last = len(below) - 1
    ends = [pair for pair in combinations(range(last + 1), 2) if pair != (0, last)]
    starts, stops = np.transpose(ends)
    clumsiness = [(a > 0 and b < last) + 5.0 * (has_labels and b - a > 2) for a, b in ends]
    return _ColumnTraits(
        below[stops] - below[starts], clumsiness, [partial(wording, *e) for e in ends]
    )


def _adjectives(
    words: ColumnWords, below: Floats, positions: Floats, summary: Summary
) -> Iterator[_ColumnTraits]:
    """Yield the traits "low" and "high", where they suit the column.

    Each stands for an open range that holds for most of every cluster near that end, and for most
    of no other. `below` is as in `_ranges`, and `positions` [cluster] says where each cluster lies.
    """
    seen, medians, overall = summary.seen[:-1], summary.medians[:-1], float(summary.medians[-1])
    if not (seen.any() and words.takes_adjectives(summary)):
        return
    low, high = positions[seen > 0].min(), positions[seen > 0].max()
    for sign, ranges, end in (-1, below[1:-1], low), (1, below[-1] - below[1:-1], high):
        is_extreme = (np.abs(positions - end) <= _EXTREME * (high - low)) & (seen > 0)
        is_minority = ranges @ seen <= _MOST_CALLED_HIGH * seen.sum()
        fitting = ranges[is_minority & ((ranges > 0.5) == is_extreme).all(axis=1)]
        if len(fitting):
            # A reader may take any cluster past the table's median as high. It gets a share of a
            # half, so that "high" neither names it, nor counts as telling it from the highest.
            is_past = (seen > 0) & (sign * medians >= sign * overall)
            shares = np.maximum(fitting, 0.5 * is_past)
            wording = partial(words.of_end, sign > 0)
            clumsiness = _TIME_ADJECTIVE if words.column.time else _ADJECTIVE
            yield _ColumnTraits(shares, [clumsiness] * len(shares), [wording] * len(shares))
