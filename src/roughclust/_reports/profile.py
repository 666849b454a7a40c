"""`profile`: every column by cluster, with intervals and tests.

All of it follows from sums by label. Bolck, Croon and Hagenaars' correction (BCH) turns those into
sums by latent class, with the inverse of the chances that a class's row gets each label.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from roughclust._arrays import Floats, Indices
from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._reports.audit import decisions_of
from roughclust._reports.describe import number_records, ratio, size_records
from roughclust._reports.profile_records import ColumnEffect, LevelEstimate, NumberEstimate, Profile
from roughclust._reports.profile_sums import Sums, as_numbers, sums_of
from roughclust._reports.segments import Segments
from roughclust._table.measures import Summary

_WORST_CONDITION = 50.0  # beyond which the correction is mostly noise
_MOST_NEGATIVE = 0.05  # of a class, in corrected counts that are below zero
_MEDIAN_STEPS = 2_000

_CORRECTED = (
    "Columns that were not clustered on are corrected for uncertain membership (BCH), so they\n"
    "describe the latent classes, and can differ from the plain figures by label."
)
_UNCORRECTED = (
    "The classes overlap too much to correct for uncertain membership. All figures are by label,\n"
    "and understate the differences in the columns that were not clustered on."
)


class _ImpossibleError(Exception):
    """The correction assumes that a label tells nothing of a column beyond the class. It does."""


class _Effect(NamedTuple):
    """How much the clusters differ in one column of the encoded table."""

    between: float  # sums of squares
    total: float
    p_value: float


def profile(segments: Segments, corrected: bool, confidence: float) -> Profile:
    """Return the profile of all columns. Those outside the model may be `corrected` by BCH."""
    model, schema, k = segments.model, segments.typed.schema, segments.model.n_clusters
    sums, notes, correction = sums_of(segments), [], None
    has_outside = not all(segments.is_used(column.name) for column in schema.in_use)
    if corrected and has_outside and sums.posteriors.size > 1:
        correction = _correction(sums.posteriors)
        notes.append(_UNCORRECTED if correction is None else _CORRECTED)
    display = DisplayNames.of(model.schema.columns, schema.columns)
    estimator = _Estimator(segments, sums, (1 + confidence) / 2)
    levels: list[LevelEstimate] = []
    numbers: list[NumberEstimate] = []
    effects: dict[int, list[_Effect]] = {}
    corrected_positions = set()
    for column, indices in zip(schema.in_use, schema.parts_of_columns(), strict=True):
        estimates = None
        if correction is not None and not segments.is_used(column.name):
            with suppress(_ImpossibleError):
                estimates = estimator.of_column(indices, correction)
                corrected_positions.add(column.position)
            if not estimates:
                notes.append(
                    f"{display(column.name)} is by label: corrected, it would be impossible."
                )
        its_levels, its_numbers, effects[column.position] = estimates or estimator.of_column(
            indices, np.eye(k)
        )
        levels += its_levels
        numbers += its_numbers

    columns = [
        _column_effect(segments, c, effects[c.position], c.position in corrected_positions)
        for c in schema.in_use
    ]
    columns.sort(key=lambda column: (column.is_used, -column.separation))
    ranks = {column.column: rank for rank, column in enumerate(columns)}
    notes.append("The clusters were built to differ in the columns in use, so those have no test.")
    notes += [
        f"{display(column.name)}: {decision}."
        for column in schema.in_use
        if not segments.is_used(column.name)
        for decision, _ in decisions_of(column)
    ]
    if segments.parts and sums.weights.n_rows > (n_sampled := segments.scored.n_rows):
        notes.append(f"Medians, rules and maps are those of a sample of {n_sampled:,} rows.")
    if n_blank := sums.n_blank:
        notes.append(f"Left out: {n_blank:,} without a cluster, for lack of any usable cell.")
    return Profile(
        size_records(model, sums.counts.sizes),
        tuple(sorted(levels, key=lambda level: (level.cluster, ranks[level.column]))),
        tuple(sorted(numbers, key=lambda number: (number.cluster, ranks[number.column]))),
        tuple(columns),
        {c.name: c.why for c in schema.columns if not (c.name in ranks or c.kind.is_read_by_other)},
        tuple(notes),
        model.schema.layout.unit,
        confidence,
        display,
    )


def _correction(by_label: Floats) -> Floats | None:
    """Return what a row of each label counts in each class [label, class], unless unstable."""
    chances = ratio(by_label, by_label.sum(axis=0)).T
    least = np.linalg.svd(chances, compute_uv=False)[-1]
    return np.linalg.inv(chances).astype(np.float64) if least * _WORST_CONDITION > 1 else None


def _column_effect(
    segments: Segments, column: Column, parts: list[_Effect], is_corrected: bool
) -> ColumnEffect:
    """Combine the effects of a column's parts. Only a column outside the model is tested."""
    between, total, p_values = np.array(parts).T
    model, is_used = segments.model, segments.is_used(column.name)
    fitted = model.schema[column.name] if is_used else None
    tested = p_values[~np.isnan(p_values) & (not is_used)]
    return ColumnEffect(
        column.name,
        (fitted or column).role,
        float(np.clip(between.sum() / (total.sum() or 1), 0, 1)),
        float(model.column_weights[fitted.position]) if fitted else 0.0,
        is_used,
        min(float(tested.min()) * len(tested), 1.0) if len(tested) else None,  # Bonferroni's bound
        is_corrected,
    )


class _Estimator:
    """Turns sums by label into estimates by cluster, with their intervals."""

    def __init__(self, segments: Segments, sums: Sums, upper_quantile: float) -> None:
        self.segments, self.sums, self.upper_quantile = segments, sums, upper_quantile
        self.k = segments.model.n_clusters

    def of_column(
        self, indices: Indices, mixing: Floats
    ) -> tuple[list[LevelEstimate], list[NumberEstimate], list[_Effect]]:
        """Return a column's estimates and effects. `indices` are those of its parts.

        `mixing` [label, cluster] is what a row of each label counts in each cluster.
        """
        schema, levels, numbers, effects = self.segments.typed.schema, [], [], []
        for i in indices.tolist():
            if i < schema.layout.n_columns:
                shares, effect = self._of_levels(schema.used[i], i, mixing)
                levels += shares
            if i in self.sums.numbers:
                records, effect = self._of_numbers(schema.used[i], i, mixing)
                numbers += records
            effects.append(effect)
        return levels, numbers, effects

    def _of_levels(
        self, column: Column, index: int, mixing: Floats
    ) -> tuple[list[LevelEstimate], _Effect]:
        n_levels = column.kind.n_codes + column.gap_is_level
        counts, draws = (s.of_column(index)[:n_levels] for s in (self.sums.counts, self.sums.draws))
        # The correction can make a rare level's count negative.
        mixed = np.maximum(counts @ mixing, 0)
        seen, overall = mixed.sum(axis=0), counts.sum(axis=1) / max(counts.sum(), 1e-200)
        _require(np.array_equal(seen > 0, counts.any(axis=0)))
        _require((seen - counts.sum(axis=0) @ mixing <= _MOST_NEGATIVE * seen + 1e-9).all())
        shares = ratio(mixed, seen)
        yes, no = draws @ mixing**2, (draws.sum(axis=0) - draws) @ mixing**2
        variances = yes * (1 - shares) ** 2 + no * shares**2
        is_inside = (shares > 0) & (shares < 1) & (variances > 0)
        n_rows = seen**2 * np.where(
            is_inside, ratio(shares * (1 - shares), variances), ratio(np.ones(yes.shape), yes + no)
        )
        low, high = _wilson(shares, n_rows, float(ndtri(self.upper_quantile)))
        records = [
            LevelEstimate(
                c,
                column.name,
                level,
                share,
                float(overall[code]),
                share / float(overall[code]),
                float(low[code, c]),
                float(high[code, c]),
            )
            for code in np.flatnonzero(overall).tolist()
            for level in [column.kind.level_at(code)]
            for c, share in enumerate(shares[code].tolist())
            if seen[c]
        ]
        total = seen.sum() * (1 - np.square(overall).sum())
        between = total - seen @ (1 - np.square(shares).sum(axis=0))
        return records, _Effect(between, total, _pearson(counts, draws.sum()))

    def _of_numbers(
        self, column: Column, index: int, mixing: Floats
    ) -> tuple[list[NumberEstimate], _Effect]:
        plain, drawn, least, most = self.sums.numbers[index]
        # In deviations of the whole column from its mean, so that nothing overflows.
        mean, unit = plain.means[-1], plain.deviations[-1] or 1.0
        shifts, deviations = plain.shifts[:-1], plain.deviations[:-1] / unit
        mixed = plain.seen[:-1, None] * mixing
        seen = np.maximum(mixed.sum(axis=0), 0)
        _require(np.array_equal(seen > 0, plain.seen[:-1] > 0))
        means = ratio(shifts @ mixed, seen)
        variances = ratio(
            (mixed * (deviations[:, None] ** 2 + (shifts[:, None] - means) ** 2)).sum(axis=0), seen
        )
        gaps = (drawn.means[:-1, None] / 2 - mean / 2) / (unit / 2) - means
        draws = drawn.seen[:-1, None] * mixing**2
        errors = ratio(
            (draws * ((drawn.deviations[:-1, None] / unit) ** 2 + gaps**2)).sum(axis=0), seen**2
        )
        degrees = ratio(seen**2, draws.sum(axis=0)) - 1
        is_sure = degrees > 1e-6
        degrees = np.where(is_sure, degrees, 1)
        margins = np.sqrt(errors * (degrees + 1) / degrees) * stdtrit(degrees, self.upper_quantile)

        summary = plain
        with np.errstate(over="ignore"):
            if not np.array_equal(mixing, np.eye(self.k)):
                corrected = (
                    seen,
                    mean + unit * means,
                    self._mixed_medians(index, mixing),
                    unit * np.sqrt(np.where(variances > 0, variances, deviations**2)),
                )
                summary = Summary(
                    *(np.append(x, whole[-1]) for x, whole in zip(corrected, plain, strict=True))
                )
                _require(
                    (np.abs(summary.means.clip(least, most) - summary.means) <= 1e-9 * unit).all()
                )
            lows, highs = (
                column.kind.user_values((summary.means[:-1] + sign * unit * margins).tolist())
                for sign in (-1, 1)
            )
        records = [
            NumberEstimate(*record, *((low, high) if sure else (None, None)))
            for record, low, high, sure in zip(
                number_records(column, summary), lows, highs, is_sure, strict=True
            )
        ]
        n_rows, n_groups = (
            plain.seen[-1] ** 2 / max(drawn.seen[-1], 1e-200),
            np.count_nonzero(plain.seen[:-1]),
        )
        explained = plain.seen[:-1] @ np.square(shifts) / max(plain.seen[-1], 1e-200)
        return records, _Effect(
            seen @ np.square(means), seen.sum(), _anova(float(explained), int(n_groups), n_rows)
        )

    def _mixed_medians(self, index: int, mixing: Floats) -> Floats:
        """Return corrected medians. Corrected shares can fall, so count the steps below a half."""
        segments = self.segments
        cells = as_numbers(segments.typed.schema, segments.typed.values, segments.table, index)
        assert cells is not None
        numbers = cells.floats()
        is_known = ~np.isnan(numbers)
        if not len(ordered := np.sort(numbers[is_known])):
            return np.zeros(self.k)
        steps = np.unique(np.append(ordered[:: -(-len(ordered) // _MEDIAN_STEPS)], ordered[-1]))
        places = steps.searchsorted(numbers[is_known]) * self.k + segments.labels[is_known]
        counts = np.bincount(places, segments.weights[is_known], len(steps) * self.k)
        below = (counts.reshape(-1, self.k) @ mixing).cumsum(axis=0)
        return steps.take((below < below[-1] / 2).sum(axis=0), mode="clip")


def _require(is_possible: Any) -> None:
    if not is_possible:
        raise _ImpossibleError


def _wilson(shares: Floats, n_rows: Floats, z: float) -> Iterator[Floats]:
    """Return the lower and the upper ends of Wilson's intervals for the shares."""
    middles = shares * n_rows + z * z / 2
    margins = z * np.sqrt(shares * (1 - shares) * n_rows + z * z / 4)
    return (np.clip((middles + sign * margins) / (n_rows + z * z), 0, 1) for sign in (-1, 1))


def _pearson(counts: Floats, draws: float) -> float:
    """Return the p-value of Pearson's χ² test on `counts` [level, label].

    A column is independent of the classes just if it is of the labels, so those are tested.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return np.nan
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi_squared = (np.square(counts - expected) / expected).sum() * counts.sum() / draws
    return float(chdtrc((len(counts) - 1) * (counts.shape[1] - 1), chi_squared))


def _anova(explained: float, n_groups: int, n_rows: float) -> float:
    """Return the p-value of the F test, given the share of the variance that labels explain."""
    if n_groups < 2 or n_rows <= n_groups:
        return np.nan
    f = explained / (n_groups - 1) / max(1 - explained, 1e-200) * (n_rows - n_groups)
    return float(fdtrc(n_groups - 1, n_rows - n_groups, f))
