"""The generations of NSGA-II."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits
from roughclust._engine.rules import Rule
from roughclust.multiobjective.population import Operators, Population
from roughclust.multiobjective.ranking import best_first, pareto_ranks

Objectives = Callable[[Rule, Population], Floats]  # [solution, objective], to be minimised
Selection = Callable[[int, np.random.Generator], Indices]


class Outcome(NamedTuple):
    """The solutions that no other dominates, without repeats and by their first objective."""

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
