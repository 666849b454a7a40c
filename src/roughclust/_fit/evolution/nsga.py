"""NSGA-II: its generations, its order of solutions, and two ways to draw parents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits
from roughclust._engine.rule import Rule
from roughclust._fit.evolution.population import Operators, Population

_PRESSURE = 0.1  # of GAFcentroids' roulette: each rank is drawn this much less often than the last

Objectives = Callable[[Rule, Population], Floats]  # [solution, objective], to be minimised
# Given the size of a population that is sorted best first, it returns as many parents' positions.
Selection = Callable[[int, np.random.Generator], Indices]


class Outcome(NamedTuple):
    """The result of `evolve`. The `front` has no repeats, and is sorted by the first objective."""

    front: list[Centres]
    n_generations: int
    converged: bool


def evolve(
    operators: Operators,
    start: Centres,
    objectives: Objectives,
    select: Selection,
    limits: Limits,
    patience: int,
) -> Outcome:
    """Breed until the best objectives have stalled for `patience` generations running.

    They stall if their relative gains sum to at most `limits.tol`.
    """
    # F is linear in the shares, so centres as sharp as single rows would outscore every real
    # solution, and never die. One update makes them the centres of their memberships.
    population = operators.evaluate(operators.rule.update(operators.evaluate(start).statistics))
    scores, size = objectives(operators.rule, population), len(population)
    order = best_first(scores)
    population, scores = population.take(order), scores[order]
    n_generations = n_stalled = 0
    for _ in operators.workers.track(range(limits.max_iter), "generations"):
        best_before = scores.min(axis=0)
        children = operators.breed(population.take(select(size, operators.rng)))
        scores = np.concatenate([scores, objectives(operators.rule, children)])
        survivors = best_first(scores)[:size]
        population, scores = (population + children).take(survivors), scores[survivors]

        best = scores.min(axis=0)
        gain = (1 - best[best < best_before] / best_before[best < best_before]).sum()
        n_generations, n_stalled = n_generations + 1, n_stalled + 1 if gain <= limits.tol else 0
        if n_stalled == patience:
            break
    distinct, firsts = np.unique(scores, axis=0, return_index=True)
    front = [population.centres_of(i) for i in firsts[pareto_ranks(distinct) == 0]]
    return Outcome(front, n_generations, n_stalled == patience)


def pareto_ranks(objectives: Floats) -> Indices:
    """Rank [solution, objective] rows: 0 if none dominates it, 1 in the next front, and so on."""
    no_worse = (objectives.T[:, :, None] <= objectives.T[:, None]).all(axis=0)
    dominates = no_worse & ~no_worse.T
    ranks = np.zeros(len(objectives), np.int64)
    is_deeper = dominates.any(axis=0)
    while is_deeper.any():
        ranks += is_deeper
        is_deeper = np.matmul(is_deeper, dominates)
    return ranks


def crowding(objectives: Floats, ranks: Indices) -> Floats:
    """Return the crowding distances: the gaps between neighbours, as shares of the front's span.

    `objectives` is [solution, objective]. The two ends of a front get an infinite distance.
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
    """Return the solutions by rank, and within a rank the least crowded first."""
    ranks = pareto_ranks(objectives)
    return np.lexsort((-crowding(objectives, ranks), ranks))


def tournament(size: int, rng: np.random.Generator) -> Indices:
    """Each parent is the better of two, in a population that is sorted best first."""
    return rng.integers(size, size=(2, size)).min(axis=0)


def roulette(size: int, rng: np.random.Generator) -> Indices:
    """Each parent is drawn in proportion to 0.1 · 0.9^position."""
    chances = (1 - _PRESSURE) ** np.arange(size)
    return rng.choice(size, size, p=chances / chances.sum())
