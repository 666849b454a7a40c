"""The iteration that every model shares: pass, update, repeat."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha1
from itertools import count
from typing import NamedTuple

import numpy as np

from roughclust._core import passes as kernels
from roughclust._engine.centres import Centres, Front
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.passes import Passes
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError

# Among many objects a few can wander for long without closing a cycle. A run of objects ends after
# this many updates without a gain.
_PATIENCE = 10
_PLAIN_STEPS = 6  # of EM before the first leap, since these decide which optimum it heads for
_FIRST_LEAP, _LONGEST_LEAP = 4.0, 64.0  # in EM steps


@dataclass(frozen=True)
class Limits:
    """A run ends after `max_iter` updates, or once one would move the centres by at most `tol`.

    EM converges slowly, so there `tol` applies to all the moves that are still to come. It also
    ends once the next move alone is within `noise`, which stands for the sampling error.
    """

    max_iter: int
    tol: float
    noise: float = 0.0


class StartCounts(NamedTuple):
    """How many starts a search made, and how many of them ended at the best objective."""

    n_starts: int
    n_best: int


@dataclass
class Run:
    """A state of the iteration: centres, and the statistics of a pass at exactly those centres."""

    rule: Rule
    centres: Centres
    statistics: Statistics
    n_iter: int
    converged: bool
    front: Front | None = None
    slowness: float = 1.0  # how many moves like the next it takes to settle
    starts: StartCounts | None = None

    @cached_property
    def updated(self) -> Centres:
        """The centres that the next step starts from."""
        return self.rule.update(self.statistics)

    @cached_property
    def cost(self) -> float:
        """The weighted sum of the rows' costs."""
        return self.rule.cost(self.centres, self.statistics)

    @cached_property
    def objective(self) -> float:
        """What the fit minimises: the cost, and any penalty."""
        return self.cost + self.rule.penalty(self.centres, self.statistics)

    def beats(self, other: "Run") -> bool:
        """Return whether this run is better than the other by more than rounding."""
        return self.objective < other.objective - self.rule.same_cost * abs(other.objective)


def refine(
    passes: Passes, rule: Rule, centres: Centres, limits: Limits, workers: Workers | None = None
) -> Run:
    """Alternate passes and updates. With `workers`, the passes may show a progress bar."""
    steps = (_squarem_steps if rule.is_mixture else _steps)(passes, rule, centres)
    steps = iter(workers.track(steps, "passes")) if workers else steps
    if isinstance(passes, ObjectPasses) and rule.is_hard:
        return _until_labels_recur(steps, passes, limits)
    return _until_settled(steps, limits)


def best_run(runs: Iterable[Run], enough: int | None = None) -> Run:
    """Return the first cheapest run. Stop early once `enough` runs have reached its cost."""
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


def _steps(passes: Passes, rule: Rule, centres: Centres) -> Iterator[Run]:
    """Yield the state at the given centres, and after each update."""
    for n_updates in count():
        if rule.is_hard:
            centres, statistics = _assign_to_all_clusters(passes, rule, centres)
        else:
            statistics = passes.share(rule, centres)
        yield (run := Run(rule, centres, statistics, n_updates, False))
        centres = run.updated


def _squarem_steps(passes: Passes, rule: Rule, centres: Centres) -> Iterator[Run]:
    """Yield the states of EM, sped up by Varadhan and Roland's SQUAREM.

    After every three states, it extrapolates their statistics, and keeps that leap unless it costs
    more. A kept leap doubles the longest that may be tried next.
    """
    recent: list[Run] = []
    slowness, longest = 1.0, _FIRST_LEAP
    for n_updates in count():
        run = None
        if len(recent) >= 3 and n_updates >= _PLAIN_STEPS:
            statistics, slowness = _extrapolate([r.statistics for r in recent[-3:]], longest)
            with suppress(np.linalg.LinAlgError):
                leap = rule.update(statistics)
                run = Run(rule, leap, passes.share(rule, leap), n_updates, False, None, slowness)
            run = run if run and not recent[-1].beats(run) else None
            longest = min(longest * 2, _LONGEST_LEAP) if run else max(slowness / 4, 2.0)
            recent = []
        run = run or Run(
            rule, centres, passes.share(rule, centres), n_updates, False, None, slowness
        )
        yield run
        centres, recent = run.updated, [*recent[-2:], run]


def _extrapolate(recent: list[Statistics], longest: float) -> tuple[Statistics, float]:
    """Return where three successive statistics are heading, and the length of that leap."""
    layout, (first, second, third) = recent[0].layout, (s.matrix for s in recent)
    step, bend = second - first, third - 2 * second + first
    sizes = (np.square(x[kernels.HEADER :]).sum() for x in (step, bend))
    length = float(np.clip(np.sqrt(next(sizes) / max(next(sizes), 1e-300)), 1, longest))
    leap, last = Statistics(layout, first + 2 * length * step + length**2 * bend), recent[-1]
    for new, old in (
        (leap.sizes, last.sizes),
        (leap.counts, last.counts),
        (leap.moments.seen, last.moments.seen),
    ):
        np.maximum(new, old / _LONGEST_LEAP, out=new)  # a count of zero would never recover
    return leap, length


def _assign_to_all_clusters(
    passes: Passes, rule: Rule, centres: Centres
) -> tuple[Centres, Statistics]:
    """Make a hard pass, and move the centres of empty clusters to the costliest rows.

    Each move takes a row's cost to zero and raises none, so this ends.
    """
    statistics = passes.assign(rule, centres)
    while not statistics.sizes.all():
        empty = np.flatnonzero(statistics.sizes == 0)
        rows = passes.costliest(rule, centres, len(empty))
        if not rows.n_rows:
            raise TooFewRowsError(len(centres), len(centres) - len(empty), rule.layout.unit)
        seeds = rule.seeds_at(rows, np.arange(rows.n_rows), statistics.pooled())
        centres = centres.replace_some(empty[: rows.n_rows], rule.start(seeds))
        statistics = passes.assign(rule, centres)
    return centres, statistics


def _until_settled(steps: Iterator[Run], limits: Limits) -> Run:
    for run in steps:
        tol = max(limits.tol / run.slowness**2, limits.noise)
        converged = _has_settled(run, tol)
        if converged or run.n_iter == limits.max_iter:
            break
    run.n_iter, run.converged = min(run.n_iter + 1, limits.max_iter), converged
    return run


def _until_labels_recur(steps: Iterator[Run], passes: ObjectPasses, limits: Limits) -> Run:
    """Return the cheapest state after an update, since in k-mw-modes one can raise the cost."""
    best, seen = None, set()
    for run in steps:
        if run.n_iter and (best is None or not best.beats(run)):
            best = run
        labels = sha1(passes.labels.data, usedforsecurity=False).digest()
        converged = labels in seen or bool(best and run.n_iter - best.n_iter == _PATIENCE)
        if converged or run.n_iter == limits.max_iter:
            break
        seen.add(labels)
    assert best
    return replace(best, n_iter=run.n_iter, converged=converged)


def _has_settled(run: Run, tol: float) -> bool:
    """Return whether the next update moves a row's centre by a mean square of `tol` a column."""
    moves, sizes = run.rule.movement(run.centres, run.updated, run.statistics), run.statistics.sizes
    allowed = tol * len(run.rule.weights) * sizes.sum()
    return bool(np.isfinite(moves).all() and moves @ sizes <= allowed)
