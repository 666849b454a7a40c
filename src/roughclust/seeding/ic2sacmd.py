"""IC2SACMD: first centres for bags, from densities and distances.

From Tian, Cao and Yu, "An initial cluster center selection algorithm for categorical matrix data".
"""

from collections.abc import Iterator

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._core import bags as kernels
from roughclust._engine.families.items import ItemModes, ShareDistances
from roughclust._engine.object_passes import ObjectPasses
from roughclust._table.bags import Bags, spans_of_size
from roughclust._workers import Workers
from roughclust.seeding.base import first_best

_ROUNDING = 1e-9
_CHUNK_VALUES = 2**16


def value_weights(bags: Bags) -> Floats:
    """Return, by slot, the mean of the value's share over all bags."""
    return bags.pooled[0] / bags.n_rows


def densities(bags: Bags, weights: Floats) -> Floats:
    """Return, for each bag, the sum of its distinct values' weights. No bag may be empty."""
    sums = np.empty(bags.n_rows)
    for first, last in spans_of_size(bags.starts, _CHUNK_VALUES):
        starts = bags.starts[first : last + 1]
        values = weights.take(bags.slots[starts[0] : starts[-1]])
        sums[first:last] = np.add.reduceat(values, starts[:-1] - starts[0])
    return sums


def choose_sets(bags: Bags, n_constant: int, n_clusters: int, workers: Workers) -> list[Indices]:
    """Return, for each cluster, the bags whose centre starts it.

    The exemplar is the unused bag of highest density × g, the distance to the nearest centre so
    far. Of the centres of the bags within 1, 2, … of it, the one of highest density + g − distance
    to the exemplar is chosen. Each of `n_constant` constant columns adds 1 to every density.
    Costs O(k × (values + bags × log bags + columns × levels)).
    """
    passes, unweighted = ObjectPasses(bags, workers), np.ones(bags.layout.n_slots)

    def distances_to(centre: Floats) -> Floats:
        return passes.distances(ShareDistances(centre.T.copy(), unweighted))[:, 0]

    weights = value_weights(bags)
    density = densities(bags, weights) + n_constant
    # Until there is a centre, the densest bag stands in for one.
    centres = bags.dense(np.array([first_best(density)]))
    to_nearest = distances_to(centres)
    sets: list[Indices] = []
    is_used = np.zeros(bags.n_rows, bool)
    for _ in workers.track(range(n_clusters), "seeds"):
        exemplar = np.array([first_best(np.where(is_used, -1, density * to_nearest))])
        is_used[exemplar] = True
        exemplar_shares = bags.dense(exemplar)
        best, members, centre = -np.inf, exemplar, exemplar_shares[0]
        for near, candidate in _candidates(bags, distances_to(exemplar_shares)):
            to_centres = _distances(candidate, centres).min()
            merit = (
                weights[candidate > 0].sum()
                + to_centres
                - _distances(candidate, exemplar_shares)[0]
            )
            # With few columns every radius can hold all bags, and centres would coincide.
            if merit > best + _ROUNDING and not (sets and to_centres < _ROUNDING):
                best, members, centre = merit, near, candidate
        to_centre = distances_to(centre[None])
        centres = np.vstack([centres, centre]) if sets else centre[None]
        to_nearest = np.minimum(to_nearest, to_centre) if sets else to_centre
        sets.append(np.sort(members))
    return sets


def _candidates(bags: Bags, distances: Floats) -> Iterator[tuple[Indices, Floats]]:
    """Yield the bags within each whole radius of the exemplar, and their centre's shares by slot.

    `distances` has each bag's distance from the exemplar. The sets nest, so their tallies add up.
    """
    radii = np.maximum(np.ceil(distances - _ROUNDING), 1).astype(np.int64)
    order, counts = np.argsort(radii, kind="stable"), np.bincount(radii)
    totals, holders = np.zeros((2, bags.layout.n_slots))
    family, start = ItemModes(bags.layout, np.arange(bags.layout.n_columns)), 0
    for stop in np.cumsum(counts[counts > 0]).tolist():
        kernels.tally(bags.entries, order[start:stop], totals, holders)
        yield order[:stop], family.centre(totals, bags.layout.per_column(holders))
        start = stop


def _distances(centre: Floats, others: Floats) -> Floats:
    """Return the distance of a centre [slot] from each of the `others` [centre, slot]."""
    kept = np.flatnonzero(centre)
    return np.maximum(centre[kept] - others[:, kept], 0).sum(axis=1)
