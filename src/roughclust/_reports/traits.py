"""Traits: short statements about one column, with the share of each cluster that they hold for.

"plan: Pro", "age: 30 to 50" and "high income" are traits. They come from a fit's statistics, so
they need no rows. Shares of levels are exact. Those of a number are exact in whether they exceed a
half, since they rest on its medians, and otherwise assume a normal curve on the model's scale.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import Without
from roughclust._columns.kinds.ordered import Ordered
from roughclust._core.scaling import scale_numbers
from roughclust._engine.model import Model
from roughclust._engine.statistics import Statistics
from roughclust._reports.round_numbers import (
    calendar_cuts,
    is_dated,
    range_text,
    roundest,
    show_cut,
)
from roughclust._reports.separation import ratio
from roughclust._table.measures import Summary

WHOLE = 2_000  # characters: no question or answer is so long, so none is cut
_ADJECTIVE, _TIME_ADJECTIVE = -2.0, -0.5  # the clumsiness of "high", and of "late"
_COLUMNS_A_CLUSTER = 12  # those in which it differs most, in a table of over `_MOST_COLUMNS`
_MOST_COLUMNS = 40
_MOST_STEPS = 24  # of an ordered column or a number; a longer one is cut at fewer places
_LEVELS_A_CLUSTER = 3
_EXTREME = 0.25  # of the clusters' range: only those so near its end are called high or low
_MOST_CALLED_HIGH = 0.6  # of the table
_LONGEST_RATING = 10  # steps, as from 0 to 10. Its numbers say more than "high" would.


class Wording(NamedTuple):
    """A trait in words: the column, and what is said of it."""

    subject: str
    predicate: str
    is_adjective: bool = False  # as in "high income", where "income: high" would also do

    def __str__(self) -> str:
        if self.is_adjective:
            return f"{self.predicate} {self.subject}"
        return f"{self.subject}: {self.predicate}"


class Traits(NamedTuple):
    """The traits that a model's columns offer. The arrays have one entry for each trait."""

    shares: Floats  # [trait, cluster], of the members that have a value in the column
    answered: Floats  # [trait, cluster]: the share of the members that have one
    columns: Indices  # into `Schema.used`
    clumsiness: (
        Floats  # 0 for one level or an end of a number, and below 0 only for "high" and such
    )
    is_level: Mask  # whether it is one level of a column without an order
    lengths: Indices  # of the column's name or label
    wordings: list[Callable[[], Wording]]  # most traits are never put into words


class _Offer(NamedTuple):
    """The traits of one column."""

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
        words = _Words(column, display)
        if column.kind.lowers_to == "numbers":
            seen = sums[0]
            offers = _of_numbers(words, sums, summary) if summary else iter(())
        else:
            counts = sums[: column.kind.n_codes + column.gap_is_level]
            seen = counts.sum(axis=0)
            # An object's levels are shares of it, and so tell nothing of how many have them.
            lone = 0 if statistics.layout.has_items else model.measures.heaviest * (1 + 1e-6)
            offers = _of_codes(words, counts, summary, lone)
        for offer in offers:
            n_traits = len(offer.shares)
            shares.append(offer.shares)
            answered.append(np.tile(ratio(seen, statistics.sizes).clip(0, 1), (n_traits, 1)))
            owners += [index] * n_traits
            lengths += [len(words.subject)] * n_traits
            clumsiness += offer.clumsiness
            is_level += [offer.has_levels and not x for x in offer.clumsiness]
            wordings += offer.wordings
    return Traits(
        np.vstack(shares),
        np.vstack(answered),
        np.array(owners, np.int64),
        np.array(clumsiness),
        np.array(is_level, bool),
        np.array(lengths, np.int64),
        wordings,
    )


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
    of_numbers = seen * (2 * _normal_below(np.abs(shifts) / 2) - 1)
    differences = ratio(np.vstack([of_levels, of_numbers]), sizes).round(6)
    count = max(_COLUMNS_A_CLUSTER, _MOST_COLUMNS // len(sizes))
    return _distinct(np.argsort(-differences, axis=0, kind="stable")[:count])


def _distinct(indices: Indices) -> list[int]:
    """Return the distinct entries in order. `np.unique` imports `numpy.ma`, which slows a start."""
    return sorted(set(indices.ravel().tolist()))


def _normal_below(deviations: Floats) -> Floats:
    """Return the normal distribution function to within 0.01, by a logistic curve."""
    return (1 + np.tanh(0.851 * deviations)) / 2


def _of_codes(
    words: "_Words", counts: Floats, summary: Summary | None, lone: float
) -> Iterator[_Offer]:
    """Yield the traits of a coded column. A level with no more than `lone` weight has none."""
    kind, shares = words.column.kind, ratio(counts, counts.sum(axis=0))
    is_open = counts.sum(axis=1) > lone
    if kind.pool is not None:
        is_open[kind.pool] = False
    if (isinstance(kind, Ordered) or kind.is_measured) and kind.n_codes > 2:
        steps, seen = np.arange(kind.n_codes), counts[: kind.n_codes].sum(axis=0)
        starts = _distinct(np.arange(_MOST_STEPS + 1) * kind.n_codes // _MOST_STEPS)
        below = np.vstack([np.zeros_like(seen), shares[steps].cumsum(axis=0)])[starts]
        places = ratio(steps @ counts[steps], seen)
        yield _ranges(below, partial(words.of_steps, starts), words.has_labels)
        if summary:
            yield from _adjectives(words, below, places, summary)
        is_open[steps] = False
    yield _of_levels(words, shares, ratio(counts.sum(axis=1), counts.sum()), is_open)


def _of_levels(words: "_Words", shares: Floats, overall: Floats, is_open: Mask) -> _Offer:
    """Offer single levels, the two commonest of each cluster, and "not" a common level."""
    codes = np.flatnonzero(is_open)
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
    return _Offer(
        np.reshape(rows, (len(sets), shares.shape[1])),
        [2.0 if is_not else 1.5 * (len(c) - 1) for c, is_not in sets],
        [partial(words.of_levels, *chosen) for chosen in sets],
        has_levels=True,
    )


def _of_numbers(words: "_Words", moments: Floats, summary: Summary) -> Iterator[_Offer]:
    """Yield the ranges of a number between round cuts, which lie between the clusters' medians."""
    kind, scale, (seen, sums, squares) = words.column.kind, words.column.scale, moments
    assert scale is not None
    medians, places = summary.medians[:-1].copy(), np.empty(len(seen), np.float32)
    scale_numbers(medians, scale, places)
    deviations = np.sqrt(np.maximum(ratio(squares, seen) - ratio(sums, seen) ** 2, 1e-6))
    ranked = [c for c in np.argsort(medians, kind="stable").tolist() if summary.seen[c] > 0]
    pairs = [(a, b) for a, b in pairwise(ranked) if places[a] < places[b]]
    widest = sorted(pairs, key=lambda pair: places[pair[0]] - places[pair[1]])[: _MOST_STEPS - 1]
    cuts, cut_places = [], []
    for low, high in (pair for pair in pairs if pair in widest):
        # A cut lies nearer to the tighter of its two clusters.
        part = min(max(deviations[low] / (deviations[low] + deviations[high]), 0.25), 0.75)
        near = places[low] + (places[high] - places[low]) * (part + np.array([-0.12, 0, 0.12]))
        first, _, last = scale.restore(near).clip(medians[low], medians[high]).tolist()
        if not (medians[[low, high]] % 1).any():
            first, last = math.ceil(first) - 1, math.ceil(last)
        first = max(first, float(medians[low]))
        dates = calendar_cuts(first, last, 1) if is_dated(kind.time) else []
        cut = roundest(first, last, kind.time is not None) if first < last else medians[high]
        cuts.append(dates[0] if dates else cut)
        cut_places.append(near[1])
    if cuts:
        below = _normal_below((np.array(cut_places)[:, None] - places) / deviations)
        below = np.vstack([np.zeros(len(seen)), below, np.ones(len(seen))]) * (seen > 0)
        wording = partial(words.of_cuts, [None, *kind.user_values(list(map(float, cuts))), None])
        offer = _ranges(below, wording)
        if kind.time:  # two times make a long name
            offer = offer._replace(clumsiness=[1 + 3 * x for x in offer.clumsiness])
        yield offer
        yield from _adjectives(words, below, places.astype(float), summary)


def _ranges(
    below: Floats, wording: Callable[[int, int], Wording], has_labels: bool = False
) -> _Offer:
    """Offer each range between two cuts. `below` is [cut, cluster], with a cut at each end.

    A range of over two labelled steps is clumsy, as in "Strongly disagree to Neutral".
    """
    last = len(below) - 1
    ends = [pair for pair in combinations(range(last + 1), 2) if pair != (0, last)]
    starts, stops = np.transpose(ends)
    clumsiness = [(a > 0 and b < last) + 5.0 * (has_labels and b - a > 2) for a, b in ends]
    return _Offer(below[stops] - below[starts], clumsiness, [partial(wording, *e) for e in ends])


def _adjectives(
    words: "_Words", below: Floats, places: Floats, summary: Summary
) -> Iterator[_Offer]:
    """Offer "low" and "high", each if an end of the column holds just the clusters at that end.

    `below` is as in `_ranges`, and `places` says where on the column each cluster lies.
    """
    seen, medians, overall = summary.seen[:-1], summary.medians[:-1], float(summary.medians[-1])
    if not (seen.any() and words.takes_adjectives(summary)):
        return
    low, high = places[seen > 0].min(), places[seen > 0].max()
    for sign, ranges, end in (-1, below[1:-1], low), (1, below[-1] - below[1:-1], high):
        is_extreme = (np.abs(places - end) <= _EXTREME * (high - low)) & (seen > 0)
        is_minority = ranges @ seen <= _MOST_CALLED_HIGH * seen.sum()
        fitting = ranges[is_minority & ((ranges > 0.5) == is_extreme).all(axis=1)]
        if len(fitting):
            # A reader may take any cluster past the table's median as high. A share of a half
            # neither tells it from the highest, nor lets it have the word itself.
            is_past = (seen > 0) & (sign * medians >= sign * overall)
            shares = np.maximum(fitting, 0.5 * is_past)
            wording = partial(words.of_end, sign > 0)
            clumsiness = _TIME_ADJECTIVE if words.column.time else _ADJECTIVE
            yield _Offer(shares, [clumsiness] * len(shares), [wording] * len(shares))


class _Words:
    """Puts the traits of one column into words, with its labels."""

    def __init__(self, column: Column, display: DisplayNames) -> None:
        self.column, self.display = column, display
        name = display(column.name, longest=WHOLE)
        is_named = isinstance(column.name, str) or display.has_label(column.name)
        self.subject = name if is_named else f"column {name}"
        self.has_labels = bool(column.declared.value_labels) or column.has_words

    def level(self, level: Any) -> str:
        return "blank" if level is None else self.display(self.column.name, level, WHOLE)

    def of_levels(self, codes: list[int], is_negated: bool) -> Wording:
        first, *others = levels = list(map(self.column.kind.level_at, codes))
        if not others and not is_negated:
            if isinstance(first, Without):
                return Wording(self.subject, f"not {self.level(first.answer)}")
            if isinstance(first, bool) and not self.column.declared.value_labels:
                return Wording(self.subject, "yes" if first else "no")
        return Wording(self.subject, "not " * is_negated + " or ".join(map(self.level, levels)))

    def of_steps(self, starts: list[int], start: int, stop: int) -> Wording:
        """Word the ordered levels, bins or bands between two of the `starts`."""
        kind, codes = self.column.kind, range(starts[start], starts[stop])
        first, last = kind.level_at(codes[0]), kind.level_at(codes[-1])
        if kind.is_measured:
            return Wording(self.subject, str(first._replace(high=last.high)))
        if len(codes) <= 2:
            return self.of_levels(list(codes), False)
        return Wording(self.subject, f"{self.level(first)} to {self.level(last)}")

    def of_cuts(self, cuts: list[Any], start: int, stop: int) -> Wording:
        """Word the numbers from one cut to just below another. The first and last are None."""
        low, high = (None if cuts[i] is None else self._cut(cuts[i]) for i in (start, stop))
        return Wording(self.subject, range_text(low, high, self.column.time))

    def _cut(self, cut: Any) -> str:
        if self.column.levels or any(cut == code for code, _ in self.column.declared.value_labels):
            return self.level(cut)
        return show_cut(cut)

    def takes_adjectives(self, summary: Summary) -> bool:
        """Say whether "high" and "low" suit the column. On a rating, they would mean its ends."""
        medians = summary.medians
        is_rating = (
            np.isin(np.abs(np.modf(medians)[0]), [0, 0.5]).all()
            and np.ptp(medians / 2) <= _LONGEST_RATING / 2
        )
        return not (is_rating or self.has_labels or self.column.role == "ranked")

    def of_end(self, is_high: bool) -> Wording:
        """Word one end of a number, as in "high income". Durations are long, and times late."""
        if (time := self.column.time) not in (None, "duration"):
            return Wording(self.subject, "late" if is_high else "early")
        adjectives = ("short", "long") if time else ("low", "high")
        is_phrase = len(self.subject.split()) <= 3 and not self.subject.endswith("?")
        return Wording(self.subject, adjectives[is_high], is_phrase)
