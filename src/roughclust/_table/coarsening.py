"""Reduce a column to a few groups of rows, so that any two columns can be cross-tabulated."""

import numpy as np

from roughclust._arrays import Array, Indices


def quartile_groups(numbers: Array) -> Array:
    """Return the quartile of each number within the last axis, from 0 to 3, or −1 for NaN.

    Equal numbers share a group, so some groups may be empty. The lowest edge belongs to the group
    above it and the others to the group below, which keeps a column in two groups even if most
    of it is one value at either end.
    """
    is_gap = np.isnan(numbers)
    ranks = np.count_nonzero(~is_gap, axis=-1, keepdims=True) * np.arange(1, 4) // 4
    lower, median, upper = np.split(np.take_along_axis(np.sort(numbers), ranks, -1), 3, axis=-1)
    groups = (numbers >= lower).astype(np.int8) + (numbers > median) + (numbers > upper)
    return groups - is_gap


def commonest_groups(codes: Array, gap: int, n_groups: int) -> Indices:
    """Return the rank of each cell's level by frequency, or −1 where its code is `gap`.

    The last of the `n_groups` takes all rarer levels too.
    """
    is_gap = codes == gap
    counts = np.bincount(codes, ~is_gap)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(is_gap, -1, np.minimum(ranks, n_groups - 1)[codes])
