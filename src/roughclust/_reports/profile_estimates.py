"""From a profile's sums by label to one column's estimates by cluster, with their errors."""

from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._columns.kinds import Column
from roughclust._inference.bch import Mixing
from roughclust._inference.estimates import Means, Shares
from roughclust._inference.significance import SHRINKAGE_ROWS, rao_scott_test, welch_test
from roughclust._reports.describe import number_records
from roughclust._reports.profile_records import LevelEstimate, NumberEstimate
from roughclust._reports.profile_sums import NumberSums, Sums, as_numbers
from roughclust._reports.segments import Segments
from roughclust._reports.separation import ratio
from roughclust._table.measures import Summary

_MOST_NEGATIVE = 0.05  # the share of a class that its negative corrected counts may add up to
_MEDIAN_STEPS = 2_000  # a corrected median is one of at most about this many quantiles
_LEAST_DEGREES = 0.5  # degrees of freedom, below which Student's quantiles soon overflow
_ROUNDING = 1e-20  # a mean's variance below this, in the column's variances, is only rounding


class ImpossibleError(Exception):
    """The correction gives impossible figures, such as negative counts or a mean out of range.

    BCH assumes that a column is independent of the labels within each class. This column is not.
    """


class PartEffect(NamedTuple):
    """How much the clusters differ in one column of the encoded table."""

    between: float  # the sum of squares between clusters
    total: float  # the total sum of squares
    p_value: float


class LevelPart(NamedTuple):
    """The shares of the levels that occur in one column of the encoded table."""

    records: list[LevelEstimate]
    levels: list[Any]
    shares: Shares
    covariances: Floats | None  # [level, cluster, cluster], unless the clusters are independent
    has_values: Mask  # [cluster]


class NumberPart(NamedTuple):
    """The means of one column, in `unit`s from the overall mean."""

    records: list[NumberEstimate]
    means: Means
    unit: float
    has_values: Mask  # [cluster]: whether it has enough values for a variance


class ColumnEstimates(NamedTuple):
    """The estimates of one of the user's columns, with an entry for each of its encoded parts.

    A part whose levels are numbers, such as a rating, has an entry in both `levels` and `numbers`.
    """

    levels: list[LevelPart]
    numbers: list[NumberPart]
    effects: list[PartEffect]


class ColumnEstimator:
    """Turns sums by label into estimates by cluster, with their intervals.

    Tests need no correction, since a column is independent of the classes if and only if it is
    independent of the labels.
    """

    def __init__(self, segments: Segments, sums: Sums, confidence: float) -> None:
        self.segments, self.sums, self.confidence = segments, sums, confidence
        self.k = segments.model.n_clusters

    def of_column(self, indices: Indices, mixing: Mixing) -> ColumnEstimates:
        """Return a column's estimates and effects. `indices` are those of its parts."""
        schema, estimates = self.segments.typed.schema, ColumnEstimates([], [], [])
        for i in indices.tolist():
            if i < schema.layout.n_columns:
                levels, effect = self._of_levels(schema.used[i], i, mixing)
                estimates.levels.append(levels)
            if i in self.sums.numbers:
                numbers, effect = self._of_numbers(schema.used[i], i, mixing)
                estimates.numbers.append(numbers)
            estimates.effects.append(effect)
        return estimates

    def _of_levels(
        self, column: Column, index: int, mixing: Mixing
    ) -> tuple[LevelPart, PartEffect]:
        """Estimate the shares of the levels of the encoded column at this index."""
        n_levels = column.n_modelled_levels
        counts, draws = (s.of_column(index)[:n_levels] for s in (self.sums.counts, self.sums.draws))
        codes = np.flatnonzero(counts.any(axis=1))
        counts, draws = counts[codes], draws[codes]
        # The correction can make a rare level's count negative.
        mixed = np.maximum(counts @ mixing.weights, 0)
        seen, overall = mixed.sum(axis=0), counts.sum(axis=1) / max(counts.sum(), 1e-200)
        _require(np.array_equal(seen > 0, counts.any(axis=0)))
        _require((seen - counts.sum(axis=0) @ mixing.weights <= _MOST_NEGATIVE * seen + 1e-9).all())
        shares = ratio(mixed, seen)
        estimates, covariances = _share_errors(shares, seen, counts, draws, mixing)
        levels = [column.kind.level_at(code) for code in codes.tolist()]
        figures = np.stack([shares, *estimates.intervals(self.confidence)], axis=2).tolist()
        records = [
            LevelEstimate(c, column.name, level, share, usual, share / usual, low, high)
            for level, usual, of_level in zip(levels, overall.tolist(), figures, strict=True)
            for c, (share, low, high) in enumerate(of_level)
            if seen[c]
        ]
        total = seen.sum() * (1 - np.square(overall).sum())
        between = total - seen @ (1 - np.square(shares).sum(axis=0))
        p_value = np.nan if self.segments.is_used(column.name) else rao_scott_test(counts, draws)
        part = LevelPart(records, levels, estimates, covariances, seen > 0)
        return part, PartEffect(between, total, p_value)

    def _of_numbers(
        self, column: Column, index: int, mixing: Mixing
    ) -> tuple[NumberPart, PartEffect]:
        """Estimate the means, medians and spreads of the encoded column at this index."""
        sums = self.sums.numbers[index]
        summary = sums.plain
        # Means are in standard deviations from the overall mean, so that nothing overflows.
        unit = summary.deviations[-1] or 1.0
        seen = np.maximum(summary.seen[:-1] @ mixing.weights, 0)
        _require(np.array_equal(seen > 0, summary.seen[:-1] > 0))
        estimates, has_enough = _mean_errors(sums, mixing)
        means, margins = estimates.means, estimates.margins(self.confidence)
        with np.errstate(over="ignore"):
            if not mixing.is_by_label:
                summary = self._corrected_summary(index, mixing, seen, means)
            lows, highs = (
                column.kind.user_values((summary.means[:-1] + sign * unit * margins).tolist())
                for sign in (-1, 1)
            )
        records = [
            NumberEstimate(*record, *((low, high) if has_interval else (None, None)))
            for record, low, high, has_interval in zip(
                number_records(column, summary), lows, highs, has_enough, strict=True
            )
        ]
        p_value = np.nan if self.segments.is_used(column.name) else _test_means(sums)
        part = NumberPart(records, _with_positive_variances(estimates), float(unit), has_enough)
        return part, PartEffect(float(seen @ np.square(means)), seen.sum(), p_value)

    def _corrected_summary(
        self, index: int, mixing: Mixing, seen: Floats, means: Floats
    ) -> Summary:
        """Return a column's summary by class, given the corrected weights and standardised means.

        Where a corrected variance is not positive, the one by label stands in.
        """
        plain, _, least, most = self.sums.numbers[index]
        mean, unit = plain.means[-1], plain.deviations[-1] or 1.0
        deviations = plain.deviations[:-1] / unit
        squares = deviations[:, None] ** 2 + (plain.shifts[:-1, None] - means) ** 2
        variances = ratio(plain.seen[:-1] @ (mixing.weights * squares), seen)
        corrected = (
            seen,
            mean + unit * means,
            self._corrected_medians(index, mixing.weights),
            unit * np.sqrt(np.where(variances > 0, variances, deviations**2)),
        )
        summary = Summary(
            *(np.append(x, whole[-1]) for x, whole in zip(corrected, plain, strict=True))
        )
        _require((np.abs(summary.means.clip(least, most) - summary.means) <= 1e-9 * unit).all())
        return summary

    def _corrected_medians(self, index: int, bch_weights: Floats) -> Floats:
        """Return each class's median, from its corrected distribution function at some steps.

        Negative weights can make that function fall. So this counts the steps at which it is below
        a half, and does not look for the first that is above.
        """
        segments = self.segments
        cells = as_numbers(segments.typed.schema, segments.typed.values, segments.table, index)
        assert cells is not None
        numbers = cells.floats()
        is_known = ~np.isnan(numbers)
        if not len(ordered := np.sort(numbers[is_known])):
            return np.zeros(self.k)
        steps = np.unique(np.append(ordered[:: -(-len(ordered) // _MEDIAN_STEPS)], ordered[-1]))
        slots = steps.searchsorted(numbers[is_known]) * self.k + segments.labels[is_known]
        counts = np.bincount(slots, segments.weights[is_known], len(steps) * self.k)
        below = (counts.reshape(-1, self.k) @ bch_weights).cumsum(axis=0)
        return steps.take((below < below[-1] / 2).sum(axis=0), mode="clip")


def _require(is_possible: Any) -> None:
    if not is_possible:
        raise ImpossibleError


def _share_errors(
    shares: Floats, seen: Floats, counts: Floats, draws: Floats, mixing: Mixing
) -> tuple[Shares, Floats | None]:
    """Return the shares [level, cluster] with their errors, and any covariances between clusters.

    `counts` and `draws` are [level, label], and `seen` has the weight of each cluster's values.
    """
    weights, all_draws = ratio(mixing.weights, seen), draws.sum(axis=0)  # [label, cluster]
    others = all_draws - draws
    squares = np.square(weights)
    variances = (draws @ squares) * (1 - shares) ** 2 + (others @ squares) * shares**2
    covariances = None
    if not mixing.is_by_label:
        with_level, without_level = ((weights.T * x[:, None]) @ weights for x in (draws, others))
        under_known_chances = with_level * _outer(1 - shares) + without_level * _outer(shares)
        covariances = mixing.covariances(under_known_chances, shares, seen)
        variances = np.einsum("vcc->vc", covariances)

    # Each cluster's effective sample size, given the chance that its rows get each label.
    design_effects = ratio(all_draws, counts.sum(axis=0))
    n_rows = ratio(np.ones(len(seen)), seen * (design_effects @ (mixing.chances.T * squares)))
    # A few rows that happen to be light would give too small a variance.
    binomial = ratio(shares * (1 - shares), n_rows)
    n_rarer = n_rows * np.minimum(shares, 1 - shares)
    shrunk = (n_rarer * variances + SHRINKAGE_ROWS * binomial) / (n_rarer + SHRINKAGE_ROWS)
    return Shares.of(shares, np.maximum(variances, shrunk), n_rows), covariances


def _outer(values: Floats) -> Floats:
    return values[:, :, None] * values[:, None]


def _mean_errors(sums: NumberSums, mixing: Mixing) -> tuple[Means, Mask]:
    """Return the means with their sandwich covariances, and which clusters have enough values.

    The means are in standard deviations of the whole column, from its mean.
    """
    plain, by_draws = sums.plain, sums.by_draws
    mean, unit = plain.means[-1], plain.deviations[-1] or 1.0
    seen = np.maximum(plain.seen[:-1] @ mixing.weights, 0)
    weights, draws = ratio(mixing.weights, seen), by_draws.seen[:-1]  # [label, cluster]
    means = (plain.shifts * plain.seen)[:-1] @ weights
    offsets = weights * ((by_draws.means[:-1, None] / 2 - mean / 2) / (unit / 2) - means)
    under_known_chances = (weights.T * draws * (by_draws.deviations[:-1] / unit) ** 2) @ weights
    under_known_chances += (offsets.T * draws) @ offsets
    degrees = ratio(np.ones(len(seen)), draws @ np.square(weights)) - 1
    has_enough = degrees > _LEAST_DEGREES
    degrees = np.where(has_enough, degrees, 1)
    factors = np.sqrt((degrees + 1) / degrees)  # Bessel's correction
    (covariances,) = mixing.covariances(
        under_known_chances * _outer(factors[None]), means[None], seen
    )
    return Means(means, covariances, degrees), has_enough


def _with_positive_variances(means: Means) -> Means:
    """Give a cluster whose values are all the same the spread of the whole column.

    A few equal values, such as zeros, would otherwise make its mean seem certain.
    """
    is_constant = means.covariances.diagonal() <= _ROUNDING
    return means._replace(covariances=means.covariances + np.diag(is_constant / means.degrees))


def _test_means(sums: NumberSums) -> float:
    """Return the p-value of the test that all labels with enough values have the same mean."""
    if not sums.plain.deviations[-1]:
        return np.nan
    estimates, has_enough = _mean_errors(sums, Mixing.by_label(len(sums.plain.seen) - 1))
    means, covariances, degrees = _with_positive_variances(estimates)
    return welch_test(
        Means(means[has_enough], covariances[has_enough][:, has_enough], degrees[has_enough])
    )
