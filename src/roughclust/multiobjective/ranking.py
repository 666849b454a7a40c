"""NSGA-II's order of solutions, and the two ways to draw parents from it."""

import numpy as np

from roughclust._arrays import Floats, Indices

_PRESSURE = 0.1


def pareto_ranks(objectives: Floats) -> Indices:
    """0 for the [solution, objective] rows that none dominates, 1 for the next front, and so on."""
    no_worse = (objectives.T[:, :, None] <= objectives.T[:, None]).all(axis=0)
    dominates = no_worse & ~no_worse.T
    ranks = np.zeros(len(objectives), np.int64)
    is_deeper = dominates.any(axis=0)
    while is_deeper.any():
        ranks += is_deeper
        is_deeper = np.matmul(is_deeper, dominates)
    return ranks


def crowding(objectives: Floats, ranks: Indices) -> Floats:
    """The sum over objectives of the gap between a solution's neighbours, over its front's span.

    The ends of a front are infinitely far from the crowd.
    """
    distances, sizes = np.zeros(len(ranks)), np.bincount(ranks)
    lasts = sizes.cumsum() - 1
    firsts = lasts - sizes + 1
    for values in np.minimum(objectives.T, 1e300):  # centres that coincide score infinity
        order = np.lexsort((values, ranks))
        values, gaps = values[order], np.zeros(len(ranks))
        gaps[1:-1] = values[2:] - values[:-2]
        gaps[firsts] = gaps[lasts] = np.inf
        spans = values[lasts] - values[firsts]
        distances[order] += gaps / np.repeat(np.where(spans > 0, spans, 1), sizes)
    return distances


def best_first(objectives: Floats) -> Indices:
    """The solutions by rank, and within a rank the least crowded first."""
    ranks = pareto_ranks(objectives)
    return np.lexsort((-crowding(objectives, ranks), ranks))


def tournament(size: int, rng: np.random.Generator) -> Indices:
    """Each parent is the better of two, in a population that is sorted best first."""
    return rng.integers(size, size=(2, size)).min(axis=0)


def roulette(size: int, rng: np.random.Generator) -> Indices:
    """Each parent is drawn in proportion to 0.1 · 0.9^position."""
    chances = (1 - _PRESSURE) ** np.arange(size)
    return rng.choice(size, size, p=chances / chances.sum())
