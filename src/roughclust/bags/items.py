"""Item columns, such as the products in baskets: a bag has several levels, but few of them all."""

from dataclasses import replace

import numpy as np

from roughclust._arrays import Mask
from roughclust.bags.space import Space

_LEAST_VALUES = 1.5  # so that a published centre has two or more
_MOST_OF_LEVELS = 0.1
_COVERAGE = 0.9


def item_columns(space: Space) -> Mask:
    layout = space.bags.layout
    n_bags, n_values = map(layout.per_column, space.pooled)
    return (n_values >= _LEAST_VALUES * n_bags) & (
        n_values < _MOST_OF_LEVELS * layout.missing_codes * n_bags
    )


def with_wide_centres(space: Space) -> Space:
    """A published centre is as short as one basket, so many baskets share no item with any."""
    return replace(space, coverage=_COVERAGE * item_columns(space))


def with_rare_items_raised(space: Space) -> Space:
    """For the search: an item weighs less the more common it is, and 1 on average.

    Otherwise the cheapest partitions split the buyers of best sellers, or the largest cluster.
    """
    layout, totals, is_item = space.bags.layout, space.pooled[0], item_columns(space)
    if not is_item.any():
        return space
    weights = space.weights.copy()
    for column in np.flatnonzero(is_item):
        slots = slice(*layout.starts[column : column + 2])
        rarity = 1 / (totals[slots] + totals[slots].mean())
        weights[slots] *= rarity / np.average(rarity, weights=totals[slots])
    return replace(space, weights=weights)
