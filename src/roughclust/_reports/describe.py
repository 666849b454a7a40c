"""`describe`: what sets each cluster apart, from the fit's statistics and without any rows."""

from collections.abc import Container, Hashable, Iterator

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import check_count
from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.schema import Schema
from roughclust._engine.model import Model
from roughclust._engine.statistics import Statistics
from roughclust._reports.description import (
    ClusterSize,
    ColumnSeparation,
    Description,
    LevelShare,
    NumberSummary,
)
from roughclust._reports.names import cluster_names
from roughclust._reports.separation import discounted, filled_shares, ratio, variation
from roughclust._reports.traits import weight_of_one_row
from roughclust._table.measures import Summary

# The least divergence of a telling level, in nats: 57% against 50% overall, or 2.7% against 1%.
_LEAST_TELLING = 0.01
# That limit is divided by this for objects, whose shares each rest on many records.
_RECORDS_A_ROW = 10


def describe(model: Model, top: int | None) -> Description:
    """Describe a model's clusters, each with its `top` telling levels, or with all if None."""
    top = None if top is None else check_count("top", top)
    schema, statistics, measures = model.schema, model.statistics.take(model.order), model.measures
    summaries = list(_summaries(model, statistics))
    columns = _separations(model, summaries)
    ranks = {column.column: rank for rank, column in enumerate(columns)}
    numbers = [
        record
        for _, column, summary in summaries
        for record in number_records(column, summary, has_means=measures.are_exact)
    ]
    notes = list(measures.caveats)
    if measures.n_sampled:
        notes.append(f"Medians are those of a sample of {measures.n_sampled:,} rows.")
    notes += dict.fromkeys(column.kind.note for column in schema.used if column.kind.note)
    return Description(
        size_records(model, statistics.sizes),
        tuple(_telling_levels(model, statistics, top)),
        tuple(sorted(numbers, key=lambda n: (n.cluster, ranks[n.column]))),
        tuple(columns),
        unused_columns(schema, ranks),
        tuple(notes),
        schema.layout.unit,
        DisplayNames.of(schema.columns),
    )


def size_records(model: Model, sizes: Floats) -> tuple[ClusterSize, ...]:
    """Return each cluster's size, share and name, given the sizes [cluster]."""
    rows = zip(sizes.tolist(), (sizes / sizes.sum()).tolist(), cluster_names(model), strict=True)
    return tuple(ClusterSize(cluster, *fields) for cluster, fields in enumerate(rows))


def unused_columns(schema: Schema, reported: Container[Hashable]) -> dict[Hashable, str]:
    """Return why each column is left out, unless it is `reported` or read as part of another."""
    return {
        column.name: column.why
        for column in schema.columns
        if not (column.name in reported or column.kind.is_read_by_other)
    }


def _separations(
    model: Model, summaries: list[tuple[int, Column, Summary]]
) -> list[ColumnSeparation]:
    """Return the share of each column's variation that lies between clusters, highest first."""
    between, total = variation(model.statistics)
    for i, _, summary in summaries if model.measures.are_exact else ():
        between[i], total[i] = summary.seen[:-1] @ np.square(summary.shifts[:-1]), summary.seen[-1]
    shares = ratio(*map(model.schema.by_column, (between, total))).clip(0, 1)
    shares = discounted(shares, filled_shares(model.schema, model.statistics))
    columns = [
        ColumnSeparation(c.name, c.role, share, float(model.column_weights[c.position]))
        for c, share in zip(model.schema.in_use, shares.tolist(), strict=True)
    ]
    return sorted(columns, key=lambda column: -column.separation)


def _level_shares(statistics: Statistics) -> Floats:
    """Return each level's share of the values in its column, as [slot, cluster]."""
    layout, counts = statistics.layout, statistics.level_counts()
    return ratio(counts, layout.per_slot(layout.per_column(counts)))


def _divergence(p: Floats, q: Floats) -> Floats:
    """Return p · ln(p / q), or 0 where p is 0. This is `rel_entr`, without importing SciPy."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(p == 0, 0, p * np.log(p / q))


def _telling_levels(model: Model, statistics: Statistics, top: int | None) -> Iterator[LevelShare]:
    """Yield the levels that are commoner in a cluster than overall, the most telling first.

    Levels are ranked by the Kullback-Leibler divergence of the cluster's share from the table's.
    Lift would put first the rare levels that say nothing about most of the cluster. The divergence
    is scaled by the share of the cluster that has a value, or else a column of mostly gaps would do
    the same. If `top` is None, all levels that occur are yielded.
    """
    layout, counts = statistics.layout, statistics.level_counts()
    starts, overall = layout.starts, _level_shares(statistics.pooled())[:, 0]
    answered = layout.per_slot(ratio(layout.per_column(counts), statistics.sizes))
    has_several_rows = counts > weight_of_one_row(model)
    least = _LEAST_TELLING / (_RECORDS_A_ROW if layout.has_items else 1)
    for cluster, shares in enumerate(_level_shares(statistics).T):
        telling = _divergence(shares, overall) + _divergence(1 - shares, 1 - overall)
        telling = np.nan_to_num(telling, posinf=0) * answered[:, cluster]
        telling[(shares <= overall) | ~has_several_rows[:, cluster]] *= -1
        slots = np.flatnonzero(overall if top is None else telling >= least)
        for slot in slots[np.argsort(-telling[slots], kind="stable")[:top]]:
            index = int(np.searchsorted(starts, slot, "right")) - 1
            column = model.schema.used_at(index)
            share, usual = float(shares[slot]), float(overall[slot])
            level = column.kind.level_at(int(slot - starts[index]))
            yield LevelShare(cluster, column.name, level, share, usual, share / usual)


def _summaries(model: Model, statistics: Statistics) -> Iterator[tuple[int, Column, Summary]]:
    """Yield the index, column and `Summary` of each encoded column that is a quantity."""
    both = np.hstack([statistics.matrix, statistics.pooled().matrix])
    statistics = Statistics(statistics.layout, both)  # the whole table is the last cluster
    measured = model.measures.summaries
    for i, column in enumerate(model.schema.used):
        summary = measured.get(column.position) or column.kind.summarise(statistics.of_column(i))
        if summary:
            yield i, column, summary


def number_records(
    column: Column, summary: Summary, has_means: bool = True
) -> Iterator[NumberSummary]:
    """Yield a column's record for each cluster, in the user's units.

    `has_means` is false if the summary is only approximate. The means are then None.
    """
    kind = column.kind
    *medians, overall = kind.user_values(summary.medians.tolist())
    means = kind.user_values(summary.means.tolist()) if has_means else [None] * len(summary.means)
    spreads = summary.spreads if has_means else summary.deviations
    for cluster, median in enumerate(medians):
        if not summary.seen[cluster]:
            yield NumberSummary(cluster, column.name, None, None, overall, None, None, means[-1])
            continue
        spread, shift = kind.user_length(float(spreads[cluster])), float(summary.shifts[cluster])
        yield NumberSummary(
            cluster, column.name, median, spread, overall, shift, means[cluster], means[-1]
        )
