"""`describe`: what sets each cluster apart, from the fit's statistics and without any rows."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import rel_entr

from roughclust._arrays import Floats
from roughclust._checks import check_count
from roughclust._engine.model import Model
from roughclust._engine.statistics import Statistics
from roughclust._table.schema import Schema
from roughclust._uses.description import (
    ClusterSize,
    ColumnSeparation,
    Description,
    LevelShare,
    NumberSummary,
)

# In nats: 57% against 50% overall, or 2.7% against 1%.
_LEAST_TELLING = 0.01


def describe(model: Model, top: int | None) -> Description:
    top = None if top is None else check_count("top", top)
    schema, statistics = model.schema, model.statistics.take(model.order)
    sizes = statistics.sizes
    between, total = map(schema.by_column, variation(statistics))
    separations = np.divide(between, total, out=np.zeros(len(total)), where=total > 0).clip(0, 1)
    columns = [
        ColumnSeparation(c.name, c.role, separation, float(model.column_weights[c.position]))
        for c, separation in zip(schema.in_use, separations.tolist(), strict=True)
    ]
    columns.sort(key=lambda column: -column.separation)
    ranks = {column.column: rank for rank, column in enumerate(columns)}
    kinds = dict.fromkeys(type(column.kind) for column in schema.used)
    notes = (
        n for kind in kinds for n in kind.notes([c for c in schema.used if type(c.kind) is kind])
    )
    return Description(
        tuple(ClusterSize(c, float(n), float(n / sizes.sum())) for c, n in enumerate(sizes)),
        tuple(_telling_levels(schema, statistics, top)),
        tuple(sorted(_numbers(schema, statistics), key=lambda n: (n.cluster, ranks[n.column]))),
        tuple(columns),
        {column.name: column.why for column in schema.columns if column.name not in ranks},
        tuple(notes),
        schema.layout.unit,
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
            level = column.kind.level_at(int(slot - starts[index]))
            yield LevelShare(cluster, column.name, level, share, usual, share / usual)


def _numbers(schema: Schema, statistics: Statistics) -> Iterator[NumberSummary]:
    both = np.hstack([statistics.matrix, statistics.pooled().matrix])
    statistics = Statistics(schema.layout, both)  # the whole table is the last cluster
    for i, (name, _, kind, *_) in enumerate(schema.used):
        if not (summary := kind.summarise(statistics.of_column(i))):
            continue
        # Numbers are held as float32, whose rounding would show where a cluster has one value.
        decimals = 5 - math.floor(math.log10(min(summary.width, 1e308)))
        rounded = [round(x, decimals) + 0.0 for x in summary.typical.tolist()]
        *typical, overall = kind.user_values(rounded)
        for cluster, value in enumerate(typical):
            if not summary.seen[cluster]:
                yield NumberSummary(cluster, name, None, None, overall, None)
                continue
            spread = kind.user_length(round(float(summary.spreads[cluster]), decimals))
            yield NumberSummary(
                cluster, name, value, spread, overall, float(summary.shifts[cluster])
            )
