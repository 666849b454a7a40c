"""MOFcentroids in vectorised NumPy, as the peer of the compiled one. Ranking is shared."""

import numpy as np
import pandas as pd

from roughclust._fit.evolution.nsga import best_first, pareto_ranks, tournament


class Indexed:
    """Costs by indexing and counts by `bincount`, in memory that is linear in the cells."""

    def __init__(self, slots, n_slots):
        self.slots, self.n_slots = slots, n_slots

    def matches(self, shares):
        return np.array([cluster.take(self.slots).sum(axis=0) for cluster in shares])

    def counts(self, votes):
        flat, width = self.slots.ravel(), len(self.slots)
        counts = [np.bincount(flat, np.tile(cluster, width), self.n_slots) for cluster in votes]
        return np.array(counts, np.float32)


class OneHot:
    """One float32 BLAS product for the whole population. Needs rows × levels memory."""

    def __init__(self, slots, n_slots):
        self.matrix = np.zeros((slots.shape[1], n_slots), np.float32)
        self.matrix[np.arange(slots.shape[1]), slots] = 1

    def matches(self, shares):
        return shares @ self.matrix.T

    def counts(self, votes):
        return votes @ self.matrix


def mof_centroids(X, k, fuzziness, generations, products, size=20, seed=0):
    """The labels, and F, after that many generations on all rows. A gap is a level."""
    rng, f = np.random.default_rng(seed), np.float32(fuzziness)
    codes = np.array([pd.factorize(X[name], use_na_sentinel=False)[0] for name in X])
    codes = codes[codes.any(axis=1)]
    n_levels, (width, n_rows) = codes.max(axis=1) + 1, codes.shape
    slots = codes + (n_levels.cumsum() - n_levels)[:, None]
    table = products(slots, n_levels.sum())

    def soften(shares):
        """Costs and memberships as [solution, cluster, row]."""
        costs = width - table.matches(shares.reshape(size * k, -1)).reshape(size, k, -1)
        np.maximum(costs, 1e-9, out=costs)
        memberships = (costs.min(axis=1, keepdims=True) / costs) ** (1 / (f - 1))
        memberships /= memberships.sum(axis=1, keepdims=True)
        return costs, memberships

    def update(votes):
        counts = table.counts(votes.reshape(size * k, -1)).reshape(size, k, -1)
        return counts / votes.sum(axis=2, keepdims=True)

    def evaluate(shares):
        """The shares, the shares one step on, and the objectives."""
        costs, memberships = soften(shares)
        votes = memberships**f
        cost = np.einsum("scr,scr->s", votes, costs)
        first, second = np.triu_indices(k, 1)
        gaps = np.abs(shares[:, first] - shares[:, second]).sum(axis=2).min(axis=1) / 2
        return shares, update(votes), np.column_stack([cost, cost / (n_rows * gaps)]).astype(float)

    shares = np.tile(np.repeat(0.1 / (n_levels - 1), n_levels), (size * k, 1)).astype(np.float32)
    np.put_along_axis(shares, slots[:, rng.choice(n_rows, size * k, replace=False)].T, 0.9, 1)
    population = evaluate(update(soften(shares)[1] ** f))
    population = [part[best_first(population[2])] for part in population]
    for _ in range(generations):
        parents = tournament(size, rng)
        shares, stepped = population[0][parents], population[1][parents]
        _, memberships = soften(np.where(rng.random((size, 1, 1)) < 0.8, stepped, shares))
        solutions, rows = np.nonzero(rng.random((size, n_rows), np.float32) < 0.1)
        drawn = 1 - rng.random((k, len(rows)), np.float32)
        memberships[solutions, :, rows] = (drawn / drawn.sum(axis=0)).T
        children = evaluate(update(memberships**f))
        both = [np.concatenate(pair) for pair in zip(population, children, strict=True)]
        survivors = best_first(both[2])[:size]
        population = [part[survivors] for part in both]
    shares, _, objectives = population
    memberships = soften(shares)[1]
    best = np.where(pareto_ranks(objectives) == 0, memberships.max(axis=1).sum(axis=1), 0).argmax()
    return memberships[best].argmax(axis=0), objectives[best, 0]
