"""`check`: compares new rows with the schema and the statistics of a fit.

One pass sums each part of the table (`sums`). Those sums are then compared with the fit's: each
column on its own, its `far_values`, its `dependence` on the others, and the rows' labels.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_number
from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.base import Averages, NewCells
from roughclust._columns.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._columns.schema import Schema
from roughclust._engine.model import Model
from roughclust._engine.regression import Regression
from roughclust._engine.statistics import Statistics
from roughclust._messages import Message, Parameter
from roughclust._render import show_cluster
from roughclust._scoring.check.dependence import compare_dependence
from roughclust._scoring.check.far_values import compare_range
from roughclust._scoring.check.report import CheckReport
from roughclust._scoring.check.sums import Sums, sum_part
from roughclust._scoring.predict import open_for, weights_of
from roughclust._sources import NotInMemoryError
from roughclust._sources.selectors import suggest
from roughclust._workers import Workers

__all__ = ["TOLERANCE", "CheckReport", "Finding", "Tolerance", "check"]

TOLERANCE = 0.1
Tolerance = float | Mapping[Any, float]  # for everything, or by column with None for the rest
# The counts correct for multiple tests. A column is tested for its gaps, its range, two kinds of
# link, and either its unseen levels and shares or its mean and spread.
_TESTS_A_COLUMN = 6
_TESTS_OF_ROWS = 2  # the share of rows without a label, and the clusters' sizes
# A row without a label is lost and not merely shifted, so only this part of the tolerance applies.
_PART_FOR_BLANK_ROWS = 0.1
_DIGITS = 6  # A statistic's further digits would depend on how the table was cut into parts.

Tests = dict[Hashable, ShiftTest]  # by column, and under None for the rows as a whole


def check(
    model: Model, X: Any, sample_weight: Any, tolerance: Tolerance, workers: Workers
) -> CheckReport:
    """Compare a table with the fit's. Its faults are findings, and only wrong arguments raise."""
    tests = _tests(model.schema, tolerance)
    try:
        source = open_for(model, X)
        _ = source.is_in_memory  # This reads a file, so its errors are caught here.
    except NotInMemoryError:
        raise
    except (ValueError, TypeError) as error:
        return CheckReport(0, (Finding("table", None, str(error)),))
    weights = weights_of(model, source, sample_weight)
    sums = source.fold(partial(sum_part, model, weights), Sums.merge, workers)
    findings = list(sums.findings)
    if sums.total:
        findings += _compare_columns(model, sums, tests)
    elif not sums.n_rows or sums.columns:
        message = "Every row has a weight of 0." if sums.n_rows else "The table has no rows."
        findings.append(Finding("empty", None, message))
    if sums.total and sums.statistics:
        faulty = {finding.column for finding in findings if finding.is_problem}
        sound = {name: test for name, test in tests.items() if name not in faulty}
        losses = compare_dependence(model, source, weights, sums, sound, workers)
        # A faulty column spoils the labels, and with them the links of the sound ones.
        findings += (loss._replace(is_problem=not faulty) for loss in losses)
        findings += _compare_blank_rows(model, sums, tests[None])
        findings += _compare_sizes(model, sums.statistics.sizes * sums.unit, tests[None])
    places = {name: place for place, name in enumerate(model.schema)}
    findings.sort(key=lambda finding: places.get(finding.column, len(places)))
    display = DisplayNames.of(model.schema.columns)
    return CheckReport(sums.n_rows, tuple(map(_rounded, findings)), display)


def _tests(schema: Schema, tolerance: Tolerance) -> Tests:
    """Check the `tolerance` argument, and return the test for each column in use."""
    given: dict[Hashable, float]
    given = dict(tolerance) if isinstance(tolerance, Mapping) else {None: tolerance}
    for name, share in given.items():
        if name is not None and name not in schema:
            problem = f" names {name!r}, which is not a column.{suggest(name, list(schema))}"
            raise ValueError(Message(Parameter("tolerance"), problem))
        given[name] = check_number("tolerance", share, 0, 1)
    usual = given.get(None, TOLERANCE)
    n_tests = _TESTS_A_COLUMN * sum(len(layer.used) for layer in schema.layers) + _TESTS_OF_ROWS
    names = [None, *(column.name for column in schema.inputs)]
    return {name: ShiftTest(given.get(name, usual), n_tests) for name in names}


def _rounded(finding: Finding) -> Finding:
    figures = finding.statistic, finding.limit
    statistic, limit = (None if x is None else float(f"{x:.{_DIGITS}g}") for x in figures)
    return finding._replace(statistic=statistic, limit=limit)


def _compare_columns(model: Model, sums: Sums, tests: Tests) -> Iterator[Finding]:
    """Yield the shifts in each column's own gaps and values."""
    yield from _compare_layer(model, model.schema, model.statistics_in_rows.pooled(), sums, tests)
    if model.schema.covariates and isinstance(prior := model.rule.prior, Regression):
        fitted = prior.whole * (model.n_rows / prior.whole.sizes[0])
        yield from _compare_layer(model, model.schema.covariates, fitted, sums, tests)


def _compare_layer(
    model: Model, schema: Schema, fitted: Statistics, sums: Sums, tests: Tests
) -> Iterator[Finding]:
    """Yield the shifts in one schema's columns, which are the clustered ones or the covariates.

    `fitted` has the training rows' statistics in those columns, as one cluster.
    """
    has_gap_codes = {finding.column for finding in sums.findings if finding.kind == "numbers"}
    for column, indices in zip(schema.in_use, schema.parts_of_columns(), strict=True):
        if not (cells := sums.columns.get(column.name)):
            continue
        test, before, now = tests[column.name], column.missing_share, cells.gaps / sums.weight
        if test.share_moved(before, model.n_rows, now, sums.total * sums.unit):
            message = f"The missing share went from {before:.1%} to {now:.1%}."
            yield Finding("missing", column.name, message, True, abs(now - before), test.tolerance)
        if now < 1 - 1e-12:
            yield from _compare_values(model, column, indices, fitted, sums, test)
        if column.name not in has_gap_codes:  # That finding says more about the same cells.
            yield from compare_range(model, column, cells.far, cells.moments[0], sums.unit, test)


def _compare_values(
    model: Model, column: Column, indices: Indices, fitted: Statistics, sums: Sums, test: ShiftTest
) -> Iterator[Finding]:
    """Let the column's kind compare each of its parts, which are at `indices` in `fitted`."""
    cells, averages = sums.columns[column.name], None
    if summary := model.measures.summaries.get(column.position):
        weight, mean, deviation = cells.moments.tolist()
        n_new = weight * sums.unit
        averages = (
            Averages(summary.means[-1], summary.spreads[-1], model.measures.are_exact),
            Averages(mean, deviation * math.sqrt(n_new / max(n_new - 1, 1))),
        )
    blank = cells.gaps / sums.weight * sums.total * sums.unit
    for part, (index, lowered) in enumerate(zip(indices, column.lowered, strict=True)):
        tally, unseen = cells.tallies[part] * sums.unit, None if part else cells.unseen
        new = NewCells(
            column.name,
            tally,
            blank,
            sums.heaviest * sums.unit,
            unseen,
            averages,
            column.quoted_level,
        )
        yield from lowered.kind.compare(fitted.of_column(index)[:, 0], new, test)


def _compare_blank_rows(model: Model, sums: Sums, test: ShiftTest) -> Iterator[Finding]:
    """Yield a finding if more rows than at fit have no usable cell."""
    before, now = _blank_share(model), sums.blank / sums.weight
    if now <= before + 1e-9:
        return
    test = ShiftTest(test.tolerance * _PART_FOR_BLANK_ROWS, test.n_tests)
    is_problem = test.share_moved(before, model.n_rows, now, sums.total * sums.unit)
    at_fit = f"at most {before:.1%}" if before > 1e-9 else "none"
    message = f"{now:.2%} of the rows have no usable cell, against {at_fit} at fit."
    yield Finding("unlabelled", None, message, is_problem, now, before + test.tolerance)


def _blank_share(model: Model) -> float:
    """Return the share of the training rows that had no usable cell, or a bound above it.

    A column's missing share m counts such rows, and its share g of gaps in the statistics does not.
    So their share b has m = b + (1 − b) g. Where gaps are a level, all that is known is b ≤ m.
    """
    schema, whole = model.schema, model.statistics.pooled()
    missing = schema.each_used(lambda column: column.missing_share)
    if schema.labels_blank_rows or schema.group is not None:
        return float(missing.min())
    gaps = whole.counts[schema.layout.missing_slots, 0]
    shares = np.append(gaps, whole.sizes[0] - whole.moments.seen[:, 0]) / whole.sizes[0]
    return float(np.clip((missing - shares) / np.maximum(1 - shares, 1e-9), 0, missing).min())


def _compare_sizes(model: Model, new: Floats, test: ShiftTest) -> Iterator[Finding]:
    """Yield a finding if the clusters' sizes have shifted. `new` has those in the new rows."""
    # The centres were fitted to the training rows. The fewer rows there were for each parameter,
    # the less their sizes say about other rows, so those sizes count as a smaller sample.
    layout, old = model.schema.layout, model.statistics_in_rows.sizes[model.order]
    old = old / (1 + len(old) * (layout.n_slots + layout.n_numbers) / old.sum())
    if move := test.most_moved(old, new, new.sum()):
        change = show_change(old, new / new.sum(), move.entry)
        cluster = show_cluster(move.entry, model.given_name(move.entry))
        message = f"The size of cluster {cluster} went from {change}."
        yield Finding("sizes", None, message, True, move.share, test.tolerance)
