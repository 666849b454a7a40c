"""IC2SACMD: first centres for bags, from densities and distances.

From Tian, Cao and Yu, "An initial cluster center selection algorithm for categorical matrix data".
"""

from collections.abc import Iterator

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._core import bags as kernels
from roughclust._engine.bags import BagPasses, BagRule, bag_centres
from roughclust._table.bags import Bags, spans_of_size
from roughclust._workers import Workers
from roughclust.seeding.base import first_best

_ROUNDING = 1e-9
_CHUNK_VALUES = 2**16


def value_weights(bags: Bags) -> Floats:
    """By slot: the mean of the value's share over all bags."""
    return bags.pooled[0] / bags.n_rows


def densities(bags: Bags, weights: Floats) -> Floats:
    """For each bag, the sum of its distinct values' weights. No bag may be empty."""
    sums = np.empty(bags.n_rows)
    for first, last in spans_of_size(bags.starts, _CHUNK_VALUES):
        starts = bags.starts[first : last + 1]
        values = weights.take(bags.slots[starts[0] : starts[-1]])
        sums[first:last] = np.add.reduceat(values, starts[:-1] - starts[0])
    return sums


def choose_sets(bags: Bags, n_constant: int, n_clusters: int, workers: Workers) -> list[Indices]:
    """For each cluster, the bags whose centre starts it.

    The exemplar is the unused bag of highest density × g, the distance to the nearest centre so
    far. Of the centres of the bags within 1, 2, … of it, the one of highest density + g − distance
    to the exemplar is chosen. Each of `n_constant` constant columns adds 1 to every density.
    Costs O(k × (values + bags × log bags + columns × levels)).
    """
    rule, passes = BagRule(bags.layout, np.ones(bags.layout.n_columns)), BagPasses(bags, workers)

    def distances_to(centre: Floats) -> Floats:
        return passes.distances(rule.costs(bag_centres(centre)))[:, 0]

    weights = value_weights(bags)
    density = densities(bags, weights) + n_constant
    # Until there is a centre, the densest bag stands in for one.
    centres = bags.dense(np.array([first_best(density)]))
    gaps = distances_to(centres)
    sets: list[Indices] = []
    is_used = np.zeros(bags.n_rows, bool)
    for _ in workers.track(range(n_clusters), "seeds"):
        exemplar = np.array([first_best(np.where(is_used, -1, density * gaps))])
        is_used[exemplar] = True
        own = bags.dense(exemplar)
        best, members, centre = -np.inf, exemplar, own[0]
        for near, candidate in _candidates(bags, rule, distances_to(own)):
            gap = _distances(candidate, centres).min()
            merit = weights[candidate > 0].sum() + gap - _distances(candidate, own)[0]
            # With few columns every radius can hold all bags, and centres would coincide.
            if merit > best + _ROUNDING and not (sets and gap < _ROUNDING):
                best, members, centre = merit, near, candidate
        to_centre = distances_to(centre[None])
        centres = np.vstack([centres, centre]) if sets else centre[None]
        gaps = np.minimum(gaps, to_centre) if sets else to_centre
        sets.append(np.sort(members))
    return sets


def _candidates(bags: Bags, rule: BagRule, distances: Floats) -> Iterator[tuple[Indices, Floats]]:
    """The bags within each whole radius, and their centre. The sets nest, so tallies add up."""
    radii = np.maximum(np.ceil(distances - _ROUNDING), 1).astype(np.int64)
    order, counts = np.argsort(radii, kind="stable"), np.bincount(radii)
    totals, holders = np.zeros((2, bags.layout.n_slots))
    start = 0
    for stop in np.cumsum(counts[counts > 0]).tolist():
        kernels.tally(bags.entries, order[start:stop], totals, holders)
        yield order[:stop], rule.centre(totals, bags.layout.per_column(holders))
        start = stop


def _distances(centre: Floats, others: Floats) -> Floats:
    kept = np.flatnonzero(centre)
    return np.maximum(centre[kept] - others[:, kept], 0).sum(axis=1)
