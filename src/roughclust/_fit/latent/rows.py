"""The default search for latent classes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roughclust._engine.bundles import MOST_CANDIDATES, find_bundles
from roughclust._engine.centres import Centres, side_by_side
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.passes import TablePasses
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.misfits import give_misfits_a_say
from roughclust._fit.search import Search
from roughclust._fit.starts import Draws, RowDraws
from roughclust._models.latent_rule import LatentClassRule
from roughclust._table.sampling import sample_positions
from roughclust._table.table import Table

_SAMPLE_SLACK = 100  # starts are compared at this many times the tolerance
_CORRELATED_ROWS = 2_000
_BLEND = 0.25
_MANY_STARTS = 10, 100
_CELLS_OF_ALL_STARTS = 3_000_000
_SHORT_STEPS = 20
_FINALISTS = 5
_WHOLE_TWIN = 0.6  # of a vote


@dataclass(frozen=True)
class LatentSearch:
    """`draws` has the sample, and the hard rule whose clusters start EM."""

    search: Search
    rule: LatentClassRule
    draws: Draws

    @cached_property
    def sample(self) -> TablePasses:
        return TablePasses(self.draws.table, self.draws.workers)

    @property
    def limits(self) -> Limits:
        return _on_sample(self.search.limits)

    def best_run(self) -> Run:
        """On the sample."""
        search, rule = self.search, self.rule
        statistics = search.on_sample(self.draws).statistics
        if not search.explores:  # EM could leave those clusters before their correlations are known
            statistics = blended(rule, statistics)
            return Run(rule, rule.update(statistics), statistics, 0, False)
        best = self.em(rule.update(blended(rule, statistics)))
        if search.n_clusters == 1:
            return best
        if not rule.smoothing:
            best = best_run([best, *self.likeliest_of_many()])
        return give_misfits_a_say(best, search.training.usable, self.draws, self.move_to_misfits)

    def likeliest_of_many(self) -> list[Run]:
        """Short runs from many random starts. The better ones go on, and the best few finish."""
        search, hard = self.search, self.draws.rule
        cells = self.draws.table.n_rows * self.draws.table.width
        n_starts = search.n_init or int(np.clip(_CELLS_OF_ALL_STARTS // cells, *_MANY_STARTS))
        assert isinstance(self.draws, RowDraws)
        seeds = (self.draws.random(search.n_clusters) for _ in range(n_starts - 1))
        starts = (self.sample.assign(hard, hard.start(rows)) for rows in seeds)
        runs = [self.em(self.rule.update(blended(self.rule, s)), _SHORT_STEPS) for s in starts]
        for n_kept, n_steps in (n_starts // 3, 2 * _SHORT_STEPS), (_FINALISTS, None):
            runs = sorted(runs, key=lambda run: run.cost)[: max(n_kept, _FINALISTS)]
            runs = [self.em(run.centres, n_steps) for run in runs]
        # The likelihood is flat along shares that near zero, so these go further than `tol` asks.
        limits = replace(search.limits, tol=search.limits.tol / _SAMPLE_SLACK**2)
        return [refine(self.sample, self.rule, run.centres, limits) for run in runs]

    def em(self, centres: Centres, n_steps: int | None = None) -> Run:
        limits = replace(self.limits, max_iter=n_steps) if n_steps else self.limits
        return refine(self.sample, self.rule, centres, limits)

    def move_to_misfits(self, run: Run, sample: TablePasses, misfits: RowDraws) -> Centres | None:
        """One class more for them, and then the two that are most alike become one."""
        rule, k, hard = self.rule, len(run.centres), misfits.rule.prototypes
        old = Centres(run.centres.modes, run.centres.means)
        seeds = side_by_side([old, misfits.greedy_next(old)])
        joiners = TablePasses(misfits.table, misfits.workers).assign(hard, seeds).matrix[:, k:]
        now = sample.share(rule, run.centres)
        more = rule.update(Statistics(rule.layout, np.hstack([now.matrix, joiners])))
        grown = refine(sample, rule, more, replace(self.limits, max_iter=4))
        fewer = rule.update(rule.merge_down(grown.statistics, k))
        moved = refine(sample, rule, fewer, replace(self.limits, max_iter=3))
        return moved.centres if moved.cost < now.loss.sum() else None


def _on_sample(limits: Limits) -> Limits:
    return replace(limits, tol=_SAMPLE_SLACK * limits.tol)


def blended(rule: LatentClassRule, statistics: Statistics) -> Statistics:
    """EM never raises a zero share, so unsmoothed clusters start with a part of the whole table."""
    if rule.smoothing:
        return statistics
    return statistics + statistics.pooled() * (_BLEND / len(statistics.sizes))


def with_correlations(search: Search, run: Run, table: Table, takes_all: bool) -> Run | None:
    """The run under a rule that bundles the numbers which its clusters leave correlated."""
    rule, schema, workers = run.rule, search.training.schema, search.training.workers
    assert isinstance(rule, LatentClassRule)
    weights, first = rule.weights, rule.layout.n_columns
    own, twins_of = {c.name: j for j, c in enumerate(schema.numeric)}, dict[int, list[int]]()
    muted: set[int] = set()
    for j, column in enumerate(schema.numeric):
        if weights[first + j] == column.vote and j not in muted:  # and not a weight of the user's
            twins = [own[name] for name in column.twins if name in own and own[name] > j]
            twins_of[j] = [t for t in twins if max(weights[first + t], column.vote) < _WHOLE_TWIN]
            muted.update(twins_of[j])
    if len(twins_of) < 2:
        return None
    assert run.centres.variances is not None
    candidates = np.array(list(twins_of))
    unexplained = (run.centres.variances[candidates] * run.statistics.sizes).sum(axis=1)
    candidates = np.sort(candidates[np.argsort(unexplained, kind="stable")[:MOST_CANDIDATES]])
    rows = table.take(sample_positions(table.n_rows, table.weights, _CORRELATED_ROWS))
    labels = TablePasses(rows, workers).label(rule.costs(run.centres))
    numbers = rows.numbers[candidates, : rows.n_rows].astype(np.float64)
    if not (bundles := find_bundles(numbers, labels, candidates, takes_all)):
        return None
    # A bundle has no weights. One of some twins joins it with their whole vote.
    weights = rule.weights.copy()
    for j in np.concatenate(bundles.columns).tolist():
        weights[first + j], weights[first + np.array(twins_of[j], int)] = 1, 0
    joint, limits = replace(rule, weights=weights, bundles=bundles), _on_sample(search.limits)
    return refine(TablePasses(table, workers), joint, joint.update(run.statistics), limits)
