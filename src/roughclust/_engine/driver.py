"""The iteration that every model shares: pass, update, repeat."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from hashlib import sha1
from itertools import count
from typing import NamedTuple

import numpy as np

from roughclust._core.em import iterate
from roughclust._engine.centres import Centres, Front
from roughclust._engine.mixtures import StepwiseMixture
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.passes import Passes
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError

# Among many objects, a few can keep changing clusters for long before the labels repeat. So a run
# of objects also ends after this many updates without a gain.
_PATIENCE = 10


@dataclass(frozen=True)
class Limits:
    """A run ends after `max_iter` updates, or once one would move the centres by at most `tol`.

    EM converges slowly, so there `tol` applies to all the moves that are still to come. It also
    ends once the next move alone is within `noise`, which stands for the sampling error.
    """

    max_iter: int
    tol: float
    noise: float = 0.0

    def n_iter(self, n_updates: int) -> int:
        """Return the steps that a run reports, which include the pass at its first centres."""
        return min(n_updates + 1, self.max_iter)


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
    starts: StartCounts | None = None

    @cached_property
    def updated(self) -> Centres:
        """The centres that the next step starts from."""
        return self.rule.update(self.statistics)

    @cached_property
    def cost(self) -> float:
        """The weighted sum of the rows' costs, without any penalty."""
        return self.rule.cost(self.centres, self.statistics)

    @cached_property
    def objective(self) -> float:
        """What the fit minimises: the cost, and any penalty."""
        return self.cost + self.rule.penalty(self.centres, self.statistics)

    def by_label(self, passes: Passes) -> Statistics:
        """Return the statistics of the rows, each counted in its cheapest cluster."""
        return self.statistics if self.rule.is_hard else passes.assign(self.rule, self.centres)

    def beats(self, other: "Run") -> bool:
        """Return whether this run is better than the other by more than rounding."""
        return self.rule.is_lower(self.objective, other.objective)


@dataclass
class LabelledRun(Run):
    """A mixture that was estimated on a sample, and then applied to all rows in one hard pass.

    Its statistics count each row by its label, and so cannot give the likelihood or the penalty.
    Those are stored beside them.
    """

    total_cost: float = 0.0
    penalty: float = 0.0

    @cached_property
    def cost(self) -> float:
        return self.total_cost

    @cached_property
    def objective(self) -> float:
        return self.total_cost + self.penalty

    def by_label(self, passes: Passes) -> Statistics:
        return self.statistics


def refine(
    passes: Passes, rule: Rule, centres: Centres, limits: Limits, workers: Workers | None = None
) -> Run:
    """Alternate passes and updates from these centres until the limits end the run.

    With `workers`, the passes may show a progress bar.
    """
    if rule.is_mixture:
        return _expectation_maximisation(passes, rule, centres, limits, workers)
    steps = _steps(passes, rule, centres)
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


def _expectation_maximisation(
    passes: Passes, rule: Rule, centres: Centres, limits: Limits, workers: Workers | None
) -> Run:
    """Run the compiled loop of EM, with each of its steps taken through `passes` and `rule`."""
    mixture = StepwiseMixture(passes, rule, workers)
    mixture.states[0] = centres
    state, _, matrix, _, n_updates, converged = iterate(mixture, mixture.share(0), *astuple(limits))
    n_iter, statistics = limits.n_iter(n_updates), Statistics(rule.layout, matrix)
    return Run(rule, mixture.states[state], statistics, n_iter, converged)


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
    """Return the first state whose update barely moves the centres, or the last one allowed."""
    for run in steps:
        move = run.rule.movement(run.centres, run.updated, run.statistics)
        converged = move <= max(limits.tol, limits.noise)
        if converged or run.n_iter == limits.max_iter:
            break
    run.n_iter, run.converged = limits.n_iter(run.n_iter), converged
    return run


def _until_labels_recur(steps: Iterator[Run], passes: ObjectPasses, limits: Limits) -> Run:
    """Step until the objects' labels repeat, or until the cost has long stopped falling.

    An update of k-mw-modes can raise the cost, so the result is the cheapest state after any
    update, and need not be the last.
    """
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
