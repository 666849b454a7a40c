"""The iteration of k-mw-modes: assign all bags, update all centres, repeat."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from hashlib import sha1

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust.bags.space import Space, members_by_label
from roughclust.exceptions import TooFewRowsError

_SAME_COST = 1e-12
# Among many bags a few can wander for long without closing a cycle.
_PATIENCE = 10


@dataclass(frozen=True)
class Run:
    """Centres, with each bag's label and distance at exactly those centres."""

    centres: Floats
    labels: Codes
    least: Floats
    n_iter: int = 0
    converged: bool = False

    @property
    def cost(self) -> float:
        return float(self.least.sum())

    def beats(self, other: "Run") -> bool:
        return self.cost < other.cost * (1 - _SAME_COST)


def refine(space: Space, centres: Floats, max_iter: int, shows_progress: bool = False) -> Run:
    """The cheapest state after an update. Cost can rise, so the run ends when labels recur."""
    state = _assign_to_all_clusters(space, centres)
    best, best_step, seen = None, 0, set()
    steps: Iterable[int] = range(1, max_iter + 1)
    for step in space.workers.track(iter(steps), "passes") if shows_progress else steps:
        seen.add(_fingerprint(state))
        updated = space.centres_of(members_by_label(state.labels, len(centres)))
        state = _assign_to_all_clusters(space, updated)
        if best is None or not best.beats(state):
            best, best_step = state, step
        if converged := _fingerprint(state) in seen or step - best_step == _PATIENCE:
            break
    assert best
    return replace(best, n_iter=step, converged=converged)


def cheapest(runs: Iterable[Run]) -> Run:
    return reduce(lambda best, run: run if run.beats(best) else best, runs)


def _fingerprint(run: Run) -> bytes:
    return sha1(run.labels.data, usedforsecurity=False).digest()


def _assign_to_all_clusters(space: Space, centres: Floats) -> Run:
    """A pass that moves the centres of empty clusters to the costliest bags.

    Each move takes a bag's cost to zero and raises none, so this ends.
    """
    while True:
        labels, least = space.assign(centres)
        empty = np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0)
        if not len(empty):
            return Run(centres, labels, least)
        costliest = np.argsort(-least, kind="stable")[: min(len(empty), np.count_nonzero(least))]
        if not len(costliest):
            raise TooFewObjectsError(len(centres), len(centres) - len(empty))
        centres = centres.copy()
        centres[empty[: len(costliest)]] = space.centres_at(costliest)


class TooFewObjectsError(TooFewRowsError):
    """The table has fewer distinct objects than the clusters asked for."""

    def __str__(self) -> str:
        n_clusters, n_distinct = self.args
        return (
            f"n_clusters={n_clusters} needs as many distinct objects, but the table has only "
            f"{n_distinct}. Lower n_clusters, or check that group= names the objects' ids."
        )
