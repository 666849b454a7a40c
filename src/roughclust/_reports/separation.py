"""Separation: the share of a column's variation that lies between clusters."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._engine.statistics import Statistics


def variation(statistics: Statistics) -> tuple[Floats, Floats]:
    """Return each encoded column's sum of squares between clusters, and its total sum of squares.

    Levels count as one-hot columns. The ratio is R² for numbers, and Goodman and Kruskal's τ for
    levels.
    """

    def within(statistics: Statistics) -> Floats:
        layout, counts = statistics.layout, statistics.level_counts()
        totals = layout.per_column(counts)
        seen, sums, _ = statistics.moments
        levels = totals - ratio(layout.per_column(np.square(counts)), totals)
        return np.concatenate([levels, statistics.squared_errors(ratio(sums, seen))]).sum(axis=1)

    total = within(statistics.pooled())
    return total - within(statistics), total


def most_separating_first(statistics: Statistics) -> Indices:
    """Return the indices of the encoded columns, in descending order of their separation."""
    return np.argsort(-ratio(*variation(statistics)), kind="stable")


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, and give 0 where there is nothing to divide by."""
    return np.divide(
        numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 1e-250
    )


def weight_with_values(statistics: Statistics) -> Floats:
    """Return the weight of the rows that have a value, as [encoded column, cluster]."""
    of_levels = statistics.layout.per_column(statistics.level_counts())
    return np.vstack([of_levels, statistics.moments.seen])


def filled_shares(schema: Schema, statistics: Statistics) -> Floats:
    """Return the share of the rows that have a value, for each of the schema's `in_use`."""
    whole = statistics.pooled()
    seen = weight_with_values(whole)[:, 0]
    return schema.by_column(seen) / (np.bincount(schema.sources) * whole.sizes)


def discounted(separations: Floats, filled: Floats) -> Floats:
    """Scale down the separation of each column in which under half of the rows have a value.

    `filled` has that share for each column. A column with just two values, in different clusters,
    has a separation of 1, yet says nothing about the other rows.
    """
    return separations * np.minimum(2 * filled, 1)
