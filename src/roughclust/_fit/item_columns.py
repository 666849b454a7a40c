"""Item columns, such as the products in baskets: a bag has several of their many levels."""

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._table.bags import Bags
from roughclust._text import FEW_LEVELS

# The mean number of values in a bag from which a centre of the paper's length has two or more.
_LEAST_VALUES = 1.5
_COVERAGE = 0.9  # the share of an item column's weight that a centre keeps by default


def item_columns(bags: Bags) -> Mask:
    """Return whether each column is an item column."""
    n_bags, n_values = map(bags.layout.per_column, bags.pooled)
    return (n_values >= _LEAST_VALUES * n_bags) & (bags.layout.missing_codes > FEW_LEVELS)


def wide_coverage(bags: Bags) -> Floats:
    """Return, by column, the least share of the weight that a centre should keep.

    A published centre is as short as one basket, so many baskets share no item with any centre.
    """
    return np.where(item_columns(bags), _COVERAGE, 0.0)


def balancing_weights(bags: Bags) -> Floats:
    """Return a weight for each column, so that the other columns do not drown an item column.

    A basket's distances from two centres differ by about the share of one item, so the noise in a
    column such as the weekday would decide its cluster. An item column therefore weighs its
    effective number of values in a bag, 1 / Σ p², and any other weighs 1. A column in which one
    value fills most of a bag, such as a customer's usual store, gains little.
    """
    if bags.layout.n_columns == 1 or not item_columns(bags).any():
        return np.ones(bags.layout.n_columns)
    squares = np.bincount(
        bags.cells % bags.layout.n_columns, np.square(bags.shares), bags.layout.n_columns
    )
    n_values = bags.layout.per_column(bags.pooled[0]) / np.maximum(squares, 1e-9)
    weights = np.where(item_columns(bags), np.maximum(n_values, 1), 1)
    return weights / weights.min()


def rarities(bags: Bags) -> Floats:
    """Return a weight for each slot, which is lower for commoner items and 1 on average.

    Otherwise the cheapest partitions split the buyers of best sellers, or the largest cluster.
    """
    totals, factors = bags.pooled[0], np.ones(bags.layout.n_slots)
    for slots in map(bags.layout.slots, np.flatnonzero(item_columns(bags)).tolist()):
        rarity = 1 / (totals[slots] + totals[slots].mean())
        factors[slots] = rarity / np.average(rarity, weights=totals[slots])
    return factors
