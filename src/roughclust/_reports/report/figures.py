"""Gathers the figures of a report, mostly from the profile of the table."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Indices
from roughclust._engine.model import Model
from roughclust._engine.passes import TablePasses
from roughclust._reading.beside import under_fitted_names
from roughclust._reading.encoding import encode_records
from roughclust._reading.weights import raw_weights
from roughclust._render import UNCUT, count_of, show
from roughclust._reports.cluster_map import cluster_map
from roughclust._reports.description import grouped
from roughclust._reports.profile import profile as profile_of
from roughclust._reports.profile_records import Profile
from roughclust._reports.profile_sums import as_numbers
from roughclust._reports.report import method
from roughclust._reports.report.cards import describe_segments
from roughclust._reports.report.levels import LevelTable
from roughclust._reports.report.marks import exceeding
from roughclust._reports.report.numbers import averages, number_table
from roughclust._reports.report.records import Card, Figures, Question, RuleLine, Stability, percent
from roughclust._reports.rules import rules
from roughclust._reports.segments import Segments
from roughclust._reports.separation import ratio, weight_with_values
from roughclust._sources import Frame
from roughclust._sources.frames import listed_levels
from roughclust._sources.row_weights import RowWeights
from roughclust._workers import Workers

_MOST_SEGMENTS = 50
_MOST_COLUMNS = 2_000  # the limit on the columns that were clustered on, and again on the others


def check_segment_count(model: Model) -> None:
    if model.n_clusters > _MOST_SEGMENTS:
        raise ValueError(
            f"{model.n_clusters:,} clusters are more than the {_MOST_SEGMENTS} that fit in a "
            "report. Use profile."
        )


def gather(segments: Segments, stability: Stability, title: str) -> Figures:
    """Return all that the report says of these rows."""
    model, has_objects = segments.model, segments.model.schema.group is not None
    profile = profile_of(segments, corrected=True, confidence=0.95)
    bases = _bases(segments, profile)
    defining, others = (list(_questions(segments, profile, bases, used)) for used in (True, False))
    described = describe_segments(defining, others, bases, has_objects)
    cards = [
        Card(show(cluster.name, 4 * UNCUT), percent(cluster.share), base, *description)
        for cluster, base, description in zip(profile.clusters, bases, described, strict=True)
    ]
    return Figures(
        show(title, UNCUT),
        _summary(segments, profile, sum(bases)),
        _weighting(segments, sum(bases)),
        profile.unit,
        cards,
        defining,
        others,
        [] if has_objects or len(cards) == 1 else list(_rule_lines(segments, profile)),
        cluster_map(model, segments.scored, segments.scored_labels, segments.workers),
        method.verdicts(stability),
        method.paragraphs(segments, profile, stability),
        list(method.column_lines(segments, profile)),
    )


def _summary(segments: Segments, profile: Profile, base: int) -> str:
    """Return the opening sentence, as in: 3 segments of 900 rows, found from 7 columns."""
    schema, n_used = segments.model.schema, sum(column.is_used for column in profile.columns)
    total = count_of(base, profile.unit)
    if schema.group is not None:
        total += (
            f" (one for each {profile.display(schema.column_at(schema.group).name, longest=UNCUT)})"
        )
    n_segments = count_of(len(profile.clusters), "segment")
    return f"{n_segments} of {total}, found from {count_of(n_used, 'column')}."


def _weighting(segments: Segments, base: int) -> str:
    """Return the sentences that say how the figures are weighted, if they are."""
    if segments.weight is None:
        return ""
    name = RowWeights.of(segments.weight).column
    by = "" if name is None else f" by “{show(name, UNCUT)}”"
    if segments.model.schema.group is not None:
        return f"Each object's records are weighted{by}. Sizes and bases are unweighted."
    return f"All figures are weighted{by}. The unweighted base is {count_of(base, 'row')}."


def _bases(segments: Segments, profile: Profile) -> list[int]:
    """Return the unweighted number of rows or objects in each segment."""
    model = segments.model
    if segments.weight is None or model.schema.group is not None:
        return [round(cluster.size) for cluster in profile.clusters]
    if segments.parts:
        return segments.parts.fold(
            partial(_count_part, model, segments.weight), operator.add
        ).tolist()
    return np.bincount(segments.labels, minlength=model.n_clusters).tolist()


def _count_part(model: Model, weight: Any, _: int, frame: Frame, workers: Workers) -> Indices:
    """Return each segment's unweighted number of rows in one part of a table."""
    weights = raw_weights(frame, weight, workers)
    table = encode_records(model.schema, under_fitted_names(model.schema, frame), workers).table
    labels = model.labels(table, workers)
    return np.bincount(labels[(labels >= 0) & (weights > 0)], minlength=model.n_clusters)


def _questions(
    segments: Segments, profile: Profile, bases: list[int], is_used: bool
) -> Iterator[Question]:
    """Yield the columns that were clustered on, or the others, the most separating first."""
    schema, k, exceeded = segments.typed.schema, len(bases), exceeding(profile)
    numbers, levels = grouped(profile.numbers, "column"), grouped(profile.levels, "column")
    first_parts = {
        c.name: int(i[0]) for c, i in zip(schema.in_use, schema.parts_of_columns(), strict=True)
    }
    counts = TablePasses(segments.table.with_weights(None), segments.workers).count(
        segments.labels, k
    )
    # The unweighted number that have a value, as [encoded column, segment]. It is an estimate if
    # the rows are a sample, or the records of objects.
    answering = np.rint(ratio(weight_with_values(counts), counts.sizes) * bases).astype(int)
    for effect in [c for c in profile.columns if c.is_used == is_used][:_MOST_COLUMNS]:
        name = effect.column
        column, index, table = schema[name], first_parts[name], None
        rows, decimals = averages(numbers[name], exceeded) if name in numbers else ([], 0)
        if name in levels:
            listed = listed_levels(segments.head, name)
            by_level = LevelTable(column, levels[name], listed, profile.display, exceeded, k)
            table = by_level.flag() or by_level.rating() or (None if rows else by_level.levels())
            if table and table.form == "rating":
                table = table._replace(rows=table.rows + rows, number_decimals=decimals)
        if rows and not table:
            cells = as_numbers(schema, segments.typed.values, segments.table, index)
            assert cells is not None
            table = number_table(segments, column, cells, rows, decimals)
        if table:
            text, n_rows = profile.display(name, longest=UNCUT), answering[index].tolist()
            yield Question(text, table, [*n_rows, sum(n_rows)], effect.separation, effect.p_value)


def _rule_lines(segments: Segments, profile: Profile) -> Iterator[RuleLine]:
    """Yield up to two if-then rules for each segment."""
    for rule in rules(segments, most_rules=2, most_conditions=3).rules:
        texts = [condition.text(profile.display, UNCUT) for condition in rule.conditions]
        yield RuleLine(rule.cluster, texts, percent(rule.coverage), percent(rule.precision))
