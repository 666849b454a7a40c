"""`profile`: every column by cluster, with intervals and tests.

All of it follows from sums by label. Bolck, Croon and Hagenaars' correction (BCH) turns those into
sums by latent class, with the inverse of the chances that a class's row gets each label.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._inference.bch import Mixing
from roughclust._inference.parameters import UnavailableError
from roughclust._inference.uncertainty import Rows, Uncertainty
from roughclust._reading.weights import refuse_doubt
from roughclust._reports.audit import decisions_of
from roughclust._reports.describe import size_records, unused_columns
from roughclust._reports.profile_comparisons import (
    compare_levels,
    compare_numbers,
    count_comparisons,
)
from roughclust._reports.profile_estimates import ColumnEstimates, ColumnEstimator, ImpossibleError
from roughclust._reports.profile_records import (
    ColumnEffect,
    LevelComparison,
    NumberComparison,
    Profile,
)
from roughclust._reports.profile_sums import Sums, sums_of
from roughclust._reports.segments import Segments
from roughclust._reports.separation import discounted, filled_shares

# If every class's rows get its label with a higher chance, that chance's error is not estimated.
_NEARLY_CERTAIN = 0.999
_MOST_COMPARISONS = 100_000  # in all; their number grows with the square of the clusters

_CORRECTED = (
    "Columns that were not clustered on are corrected for uncertain membership (BCH), so they\n"
    "describe the latent classes, and can differ from the plain figures by label."
)
_UNCORRECTED = (
    "The classes overlap too much to correct for uncertain membership. All figures are by label,\n"
    "and understate the differences in the columns that were not clustered on."
)


class _ProfiledColumn(NamedTuple):
    column: Column
    estimates: ColumnEstimates
    is_corrected: bool


def profile(segments: Segments, corrected: bool, confidence: float) -> Profile:
    """Return the profile of all columns. Those outside the model may be `corrected` by BCH."""
    model, schema, sums = segments.model, segments.typed.schema, sums_of(segments)
    if model.schema.group is None:
        refuse_doubt(sums.weights.doubt(segments.weight))
    display = DisplayNames.of(model.schema.columns, schema.columns)
    profiled, notes = _estimate_columns(segments, sums, corrected, confidence, display)
    outside = [p for p in profiled if not segments.is_used(p.column.name)]
    by_level, by_mean, notes_on_comparisons = _compare_clusters(outside)

    effects = [_column_effect(segments, p) for p in profiled]
    separations = np.array([effect.separation for effect in effects])
    separations = discounted(separations, filled_shares(schema, sums.counts))
    effects = [e._replace(separation=s) for e, s in zip(effects, separations.tolist(), strict=True)]
    effects.sort(key=lambda effect: (effect.is_used, -effect.separation))
    ranks = {effect.column: rank for rank, effect in enumerate(effects)}

    levels = (record for p in profiled for part in p.estimates.levels for record in part.records)
    numbers = (record for p in profiled for part in p.estimates.numbers for record in part.records)
    return Profile(
        size_records(model, sums.counts.sizes),
        tuple(sorted(levels, key=lambda level: (level.cluster, ranks[level.column]))),
        tuple(sorted(numbers, key=lambda number: (number.cluster, ranks[number.column]))),
        tuple(effects),
        tuple(sorted(by_level, key=lambda comparison: ranks[comparison.column])),
        tuple(sorted(by_mean, key=lambda comparison: ranks[comparison.column])),
        unused_columns(schema, ranks),
        (*notes, *notes_on_comparisons, *_notes_on_table(segments, sums, display)),
        model.schema.layout.unit,
        confidence,
        display,
    )


def _estimate_columns(
    segments: Segments, sums: Sums, corrected: bool, confidence: float, display: DisplayNames
) -> tuple[list[_ProfiledColumn], list[str]]:
    """Return the estimates of each column, and notes on the correction."""
    model, schema = segments.model, segments.typed.schema
    estimator = outside_estimator = ColumnEstimator(segments, sums, confidence)
    correction, notes = None, list[str]()
    has_outside = not all(segments.is_used(column.name) for column in schema.in_use)
    if corrected and has_outside and sums.posteriors.size > 1:
        if model.schema.covariates:
            # BCH assumes that a column and the labels are independent within each class, so the
            # labels must not depend on any covariate.
            relabelled = segments.by_answers_alone()
            outside_estimator = ColumnEstimator(relabelled, sums_of(relabelled), confidence)
        correction, notes = _correction(outside_estimator.segments, outside_estimator.sums)
    by_label, profiled = Mixing.by_label(model.n_clusters), []
    for column, indices in zip(schema.in_use, schema.parts_of_columns(), strict=True):
        estimates = None
        if correction is not None and not segments.is_used(column.name):
            with suppress(ImpossibleError):
                estimates = outside_estimator.of_column(indices, correction)
            if not estimates:
                name = display(column.name)
                notes.append(f"{name} is by label: corrected, it would be impossible.")
        is_corrected = estimates is not None
        estimates = estimates or estimator.of_column(indices, by_label)
        profiled.append(_ProfiledColumn(column, estimates, is_corrected))
    return profiled, notes


def _compare_clusters(
    columns: Iterable[_ProfiledColumn],
) -> tuple[list[LevelComparison], list[NumberComparison], list[str]]:
    """Compare each two clusters in these columns. Also return a note if some had to be skipped."""
    by_level, by_mean, n_skipped = list[LevelComparison](), list[NumberComparison](), 0
    for column, estimates, _ in columns:
        if len(by_level) + len(by_mean) + count_comparisons(estimates) > _MOST_COMPARISONS:
            n_skipped += 1
            continue
        by_level += compare_levels(column, estimates.levels)
        for part in estimates.numbers:
            by_mean += compare_numbers(column, part)
    note = (
        f"A profile has at most {_MOST_COMPARISONS:,} pairwise comparisons, so "
        f"{n_skipped:,} of its columns have none.\nProfile fewer columns at a time."
    )
    return by_level, by_mean, [note] if n_skipped else []


def _notes_on_table(segments: Segments, sums: Sums, display: DisplayNames) -> Iterator[str]:
    """Yield notes on which columns are tested, how they were read, and which rows were used."""
    yield "The clusters were built to differ in the columns in use, so those have no test."
    for column in segments.typed.schema.in_use:
        if not segments.is_used(column.name):
            for decision, _ in decisions_of(column):
                yield f"{display(column.name)}: {decision}."
    if segments.parts and sums.weights.n_rows > (n_sampled := segments.scored.n_rows):
        yield f"Medians, rules and maps are those of a sample of {n_sampled:,} rows."
    if sums.n_blank:
        yield f"Left out: {sums.n_blank:,} without a cluster, for lack of any usable cell."


def _correction(segments: Segments, sums: Sums) -> tuple[Mixing | None, list[str]]:
    """Return BCH's correction, or None if it is unstable, and the notes that tell the user so."""
    if (correction := Mixing.by_class(sums.posteriors)) is None:
        return None, [_UNCORRECTED]
    if correction.chances.diagonal().min() > _NEARLY_CERTAIN:
        return correction, [_CORRECTED]
    table, labels = segments.scored, segments.scored_labels
    is_kept = (labels >= 0) & (True if table.weights is None else table.weights > 0)
    if not is_kept.all():
        table, labels = table.take(np.flatnonzero(is_kept)), labels[is_kept]
    are_counts = sums.weights.are_counts or segments.model.schema.group is not None
    rows = Rows(table, are_counts, sums.counts.sizes, float(sums.draws.sizes.sum()))
    try:
        uncertainty = Uncertainty(segments.model, rows, segments.smoothing, segments.workers)
    except UnavailableError as error:
        note = f"Their intervals take the classes as known, since {error}."
        return correction, [_CORRECTED, note]
    labels = labels[uncertainty.rows_in_use]
    correction = correction.without_bias(uncertainty, labels).with_errors(uncertainty, labels)
    return correction, [_CORRECTED]


def _column_effect(segments: Segments, profiled: _ProfiledColumn) -> ColumnEffect:
    """Combine the effects of a column's parts. Only a column outside the model is tested."""
    column, estimates, is_corrected = profiled
    between, total, p_values = np.array(estimates.effects).T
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
