"""Item columns, such as the products in baskets: a bag has several of their many levels."""

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._table.bags import Bags
from roughclust._text import FEW_LEVELS

_LEAST_VALUES = 1.5  # so that a published centre has two or more
_COVERAGE = 0.9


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
    """An item column weighs its effective number of values in a bag, 1 / Σ p², and others 1.

    A basket's distances differ by the share of one item, so a weekday's noise would decide. A
    usual store is one value, and gains nothing.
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
