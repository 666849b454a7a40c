"""Builds a `Description` from a schema and each cluster's statistics, without any rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import rel_entr

from roughclust._arrays import Floats
from roughclust._checks import check_count
from roughclust._engine.statistics import Statistics
from roughclust._table.decode import user_values
from roughclust._table.levels import Level
from roughclust._table.schema import Column, Schema
from roughclust._table.times import from_seconds
from roughclust.reporting.description import (
    Bin,
    ClusterSize,
    ColumnSeparation,
    Description,
    LevelShare,
    NumberSummary,
)
from roughclust.reporting.render import show

# In nats: 57% against 50% overall, or 2.7% against 1%.
_LEAST_TELLING = 0.01
_BENT_NOTE = (
    "Numbers are mean ± deviation after scale='auto' has pulled extreme values in, so on a heavy\n"
    "tail they describe the bulk, and differ from the plain mean."
)
_BINNED_NOTE = (
    "Binned numbers are mean ± deviation of bin middles. The end bins hold extreme values."
)


def describe(
    schema: Schema, statistics: Statistics, weights: Floats, top: int | None, unit: str = "row"
) -> Description:
    """`statistics` are in the user's order of clusters, and `weights` in that of `schema.used`."""
    top = None if top is None else check_count("top", top)
    sizes = statistics.sizes
    between, total = variation(statistics)
    separations = np.divide(between, total, out=np.zeros(len(total)), where=total > 0).clip(0, 1)
    columns = [
        ColumnSeparation(column.name, column.role, separation, weight)
        for column, separation, weight in zip(
            schema.used, separations.tolist(), weights.tolist(), strict=True
        )
    ]
    columns.sort(key=lambda column: -column.separation)
    ranks = {column.column: rank for rank, column in enumerate(columns)}
    skewed = [show(column.name) for column in schema.numeric if column.scale and column.scale.skew]
    notes = {
        _BENT_NOTE: any(column.scale and column.scale.room for column in schema.numeric),
        f"Averaged on a log scale, which discounts the tail: {', '.join(skewed)}.": bool(skewed),
        _BINNED_NOTE: any(column.bins for column in schema.coded),
    }
    return Description(
        tuple(ClusterSize(c, float(n), float(n / sizes.sum())) for c, n in enumerate(sizes)),
        tuple(_telling_levels(schema, statistics, top)),
        tuple(sorted(_numbers(schema, statistics), key=lambda n: (n.cluster, ranks[n.column]))),
        tuple(columns),
        {column.name: column.why for column in schema.columns if column.name not in ranks},
        tuple(note for note, applies in notes.items() if applies),
        unit,
    )


def variation(statistics: Statistics) -> tuple[Floats, Floats]:
    """Each column's sum of squares between clusters, and in all. Levels count as one-hot columns.

    Their ratio is R² for numbers, and Goodman and Kruskal's τ for levels.
    """

    def within(statistics: Statistics) -> Floats:
        layout, counts = statistics.layout, statistics.level_counts()
        totals = layout.per_column(counts)
        seen, sums, _ = statistics.moments
        levels = totals - _ratio(layout.per_column(np.square(counts)), totals)
        return np.concatenate([levels, statistics.squared_errors(_ratio(sums, seen))]).sum(axis=1)

    total = within(statistics.pooled())
    return total - within(statistics), total


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def _shares(statistics: Statistics) -> Floats:
    layout, counts = statistics.layout, statistics.level_counts()
    return _ratio(counts, layout.per_slot(layout.per_column(counts)))


def _telling_levels(
    schema: Schema, statistics: Statistics, top: int | None
) -> Iterator[LevelShare]:
    """Levels that are commoner in a cluster, by the divergence of its share from the table's.

    Lift alone would put first the rare levels that say nothing of most of the cluster.
    """
    starts, overall = schema.layout.starts, _shares(statistics.pooled())[:, 0]
    for cluster, shares in enumerate(_shares(statistics).T):
        telling = rel_entr(shares, overall) + rel_entr(1 - shares, 1 - overall)
        telling[shares <= overall] *= -1
        slots = np.flatnonzero(overall if top is None else telling >= _LEAST_TELLING)
        for slot in slots[np.argsort(-telling[slots], kind="stable")[:top]]:
            index = int(np.searchsorted(starts, slot, "right")) - 1
            column, share, usual = schema.coded[index], float(shares[slot]), float(overall[slot])
            level = level_at(column, int(slot - starts[index]))
            yield LevelShare(cluster, column.name, level, share, usual, share / usual)


def level_at(column: Column, code: int) -> Level | Bin | None:
    if code == len(column.levels):
        return None
    if not column.bins:
        return user_values(column, [column.levels[code]])[0]
    low, high, n_bins = column.bins
    edges = [
        low * (1 - i / n_bins) + high * (i / n_bins) if 0 < i < n_bins else None
        for i in (code, code + 1)
    ]
    low, high, width = *user_values(column, edges), _length(column, high / n_bins - low / n_bins)
    return Bin(low, high, width)


def _length(column: Column, length: float) -> Any:
    """A distance along a column: a duration, if the column holds times."""
    return from_seconds(length, "duration") if column.time else length


def _numbers(schema: Schema, statistics: Statistics) -> Iterator[NumberSummary]:
    both = np.hstack([statistics.matrix, statistics.pooled().matrix])
    statistics = Statistics(schema.layout, both)  # the whole table is the last cluster
    for column, *moments in zip(schema.numeric, *statistics.moments, strict=True):
        scale = column.scale
        assert scale
        means, deviations = _mean_and_deviation(*moments)
        # Undoing the bend would blow a deviation up, but a logarithm has to be undone.
        unbent = scale._replace(origin=0.0, room=0.0)
        spreads = unbent.restore(means + deviations) / 2 - unbent.restore(means - deviations) / 2
        shifts, unit = _shifts(means, deviations), scale.spread * scale.unit
        yield from _summaries(column, moments[0], scale.restore(means), spreads, shifts, unit)
    for column, start in zip(schema.coded, schema.layout.starts, strict=False):
        if column.bins:
            low, high, n_bins = column.bins
            counts, middles = statistics.counts[start:][:n_bins], (np.arange(n_bins) + 0.5) / n_bins
            seen = counts.sum(axis=0)
            means, deviations = _mean_and_deviation(seen, middles @ counts, middles**2 @ counts)
            typical = low * (1 - means) + high * means
            shifts, unit = _shifts(means, deviations), min(high - low, 1e308)
            yield from _summaries(column, seen, typical, deviations * unit, shifts, unit)


def _mean_and_deviation(seen: Floats, sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
    means = _ratio(sums, seen)
    return means, np.sqrt(np.maximum(_ratio(squares, seen) - np.square(means), 0))


def _shifts(means: Floats, deviations: Floats) -> Floats:
    return (means - means[-1]) / (deviations[-1] or 1)


def _summaries(
    column: Column, seen: Floats, typical: Floats, spreads: Floats, shifts: Floats, unit: float
) -> Iterator[NumberSummary]:
    """`unit` is about the width of the column."""
    # Numbers are held as float32, whose rounding would show where a whole cluster has one value.
    decimals = 5 - math.floor(math.log10(min(unit, 1e308)))
    *values, overall = user_values(column, [round(x, decimals) + 0.0 for x in typical.tolist()])
    for cluster, value in enumerate(values):
        if not seen[cluster]:
            yield NumberSummary(cluster, column.name, None, None, overall, None)
            continue
        spread = _length(column, round(float(spreads[cluster]), decimals))
        yield NumberSummary(cluster, column.name, value, spread, overall, float(shifts[cluster]))
