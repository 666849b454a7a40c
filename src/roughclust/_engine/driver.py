"""The iteration that every row model shares: pass, update, repeat."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roughclust._engine.centres import Centres, centres_at_rows, estimate
from roughclust._engine.rules import Rule
from roughclust._engine.sources import Source
from roughclust._engine.statistics import Statistics
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError

# Costs closer than this are float32 rounding, which a change of unit would move.
_SAME_COST = 1e-6


@dataclass(frozen=True)
class Limits:
    """Stop after `max_iter` updates, or when one would move the centres by at most `tol`."""

    max_iter: int
    tol: float


@dataclass(frozen=True)
class Run:
    """Centres, and the statistics of a pass at exactly those centres."""

    rule: Rule
    centres: Centres
    statistics: Statistics
    n_iter: int
    converged: bool

    @cached_property
    def cost(self) -> float:
        return self.rule.objective(self.centres, self.statistics)

    def beats(self, other: "Run") -> bool:
        return self.cost < other.cost - _SAME_COST * abs(other.cost)


def refine(
    source: Source, rule: Rule, centres: Centres, limits: Limits, workers: Workers | None = None
) -> Run:
    """Alternate passes and updates. With `workers`, the passes may show a progress bar."""
    steps: Iterable[int] = range(limits.max_iter + 1)
    for n_updates in workers.track(iter(steps), "passes") if workers else steps:
        if rule.fuzziness is None:
            centres, statistics = _assign_to_all_clusters(source, rule, centres)
        else:
            statistics = source.share(rule, centres)
        updated = rule.update(statistics)
        converged = _has_settled(centres, updated, statistics, limits.tol)
        if converged or n_updates == limits.max_iter:
            break
        centres = updated
    return Run(rule, centres, statistics, min(n_updates + 1, limits.max_iter), converged)


def best_run(runs: Iterable[Run], enough: int | None = None) -> Run:
    """The first cheapest run. Stops early once `enough` runs have reached its cost."""
    best, times_reached = None, 0
    for run in runs:
        if best is None or run.beats(best):
            best, times_reached = run, 1
        elif not best.beats(run):
            times_reached += 1
        if times_reached == enough:
            break
    assert best
    return best


def _assign_to_all_clusters(
    source: Source, rule: Rule, centres: Centres
) -> tuple[Centres, Statistics]:
    """A hard pass that moves the centres of empty clusters to the costliest rows.

    Each move takes a row's cost to zero and raises none, so this ends.
    """
    statistics = source.assign(rule, centres)
    while not statistics.sizes.all():
        empty = np.flatnonzero(statistics.sizes == 0)
        rows = source.costliest(rule, centres, len(empty))
        if not rows.n_rows:
            raise TooFewRowsError(len(centres), len(centres) - len(empty))
        seeds = centres_at_rows(rows, np.arange(rows.n_rows), estimate(statistics.pooled()))
        centres = centres.replace_some(empty[: rows.n_rows], rule.start(seeds))
        statistics = source.assign(rule, centres)
    return centres, statistics


def _has_settled(old: Centres, new: Centres, statistics: Statistics, tol: float) -> bool:
    """Whether the mean squared move of a row's centre, per column, is within `tol`.

    Means move in units of their column's deviation. Modes without shares must not move at all.
    """
    if old.shares is None or new.shares is None:
        if not np.array_equal(old.modes, new.modes):
            return False
        moves = np.zeros(len(old))
    else:
        moves = np.square(new.shares - old.shares).sum(axis=0)
    if len(old.means):
        seen, _, squares = statistics.moments
        # Numbers are centred, so their mean square is their variance.
        precisions = seen.sum(axis=1) / np.maximum(squares.sum(axis=1), 1e-100)
        moves += precisions @ np.square(new.means - old.means)
    width = len(old.modes) + len(old.means)
    return bool(moves @ statistics.sizes <= tol * width * statistics.sizes.sum())
