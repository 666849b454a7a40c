"""Item columns, such as the products in baskets: a bag has several levels, but few of them all."""

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._search.training import sample_size
from roughclust._table.bags import Bags

_LEAST_VALUES = 1.5  # so that a published centre has two or more
_MOST_OF_LEVELS = 0.1
_COVERAGE = 0.9
# At 1/2 random quantities still drowned planted items, and at 1 random items drowned other columns.
_BALANCE = 0.75
_MOST_OWN_PULL = 0.1


def item_columns(bags: Bags) -> Mask:
    layout = bags.layout
    n_bags, n_values = map(layout.per_column, bags.pooled)
    return (n_values >= _LEAST_VALUES * n_bags) & (
        n_values < _MOST_OF_LEVELS * layout.missing_codes * n_bags
    )


def wide_coverage(bags: Bags) -> Floats:
    """A published centre is as short as one basket, so many baskets share no item with any."""
    return np.where(item_columns(bags), _COVERAGE, 0.0)


def balancing_weights(bags: Bags, n_clusters: int) -> Floats:
    """Column weights that let items count beside columns of few levels, which get 1.

    A basket overlaps any centre by a few per cent, so its distances differ by no more than that,
    and the noise of a quantity or a weekday would decide. The weight is a power of 1 / overlap.
    """
    layout, (totals, holders), is_item = bags.layout, bags.pooled, item_columns(bags)
    weights = np.ones(layout.n_columns)
    if not is_item.all():
        n_bags = layout.per_column(totals)[is_item]
        common = layout.per_column(totals * holders)[is_item] / n_bags
        # A bag overlaps its own cluster by k / n just by being in it, which must not hold it there.
        most = _MOST_OWN_PULL * np.minimum(n_bags, sample_size(n_clusters)) / n_clusters
        weights[is_item] = np.maximum(np.minimum((n_bags / common) ** _BALANCE, most), 1)
    return weights


def rarities(bags: Bags) -> Floats:
    """By slot, for the search: an item weighs less the more common it is, and 1 on average.

    Otherwise the cheapest partitions split the buyers of best sellers, or the largest cluster.
    """
    totals, factors = bags.pooled[0], np.ones(bags.layout.n_slots)
    for slots in map(bags.layout.slots, np.flatnonzero(item_columns(bags)).tolist()):
        rarity = 1 / (totals[slots] + totals[slots].mean())
        factors[slots] = rarity / np.average(rarity, weights=totals[slots])
    return factors
