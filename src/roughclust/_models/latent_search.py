"""The default search for latent classes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roughclust._engine.bundles import MOST_CANDIDATES, find_bundles
from roughclust._engine.centres import Centres, side_by_side
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.passes import TablePasses
from roughclust._engine.statistics import Statistics
from roughclust._models.latent_rule import LatentClassRule
from roughclust._search.draws import Draws, RowDraws
from roughclust._search.search import Search
from roughclust._table.table import Table
from roughclust._table.values import sample_positions
from roughclust.exceptions import TooFewRowsError

_WARM_UP_STEPS = 10
_MARGIN = 0.25  # in log-likelihood, for each parameter of one cluster
_SAMPLE_SLACK = 100  # starts are compared at this many times the tolerance
_CORRELATED_ROWS = 2_000
_CLEARLY = 2.0
_THAWED_LEAD = 5.0  # of a typical row's class over the next, in log-likelihood
_COOLING = 1.6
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
        best = self.em(rule.update(self.thawed(blended(rule, statistics))))
        if search.n_clusters == 1:
            return best
        margin = 0.0
        if not rule.smoothing:
            best = best_run([best, *self.likeliest_of_many()])
        else:
            # Real classes are seldom the model's, so the better likelihood is often the worse
            # partition. It wins only if it gains far more than the weakest class is worth.
            margin = _MARGIN * rule.cluster_parameters(best.statistics)
            margin += _CLEARLY * max(self.worth_of_weakest(best) - 2 * margin, 0)
            if search.n_init != 1 and (centres := self.merged_start()):
                merged = self.em(centres)
                best = merged if merged.cost < best.cost - margin else best
        return search.with_small_segments(best, self.draws, self.move_to_misfits, margin)

    def thawed(self, statistics: Statistics) -> Statistics:
        """EM on flattened costs, if classes have so many parameters that they hold any row fast."""
        rule, k = self.rule, self.search.n_clusters
        is_narrow = 2 * rule.cluster_parameters(statistics) < statistics.sizes.sum()
        if k == 1 or is_narrow or not rule.smoothing:
            return statistics
        costs = np.sort(self.sample.distances(rule.costs(rule.update(statistics))), axis=1)
        power = _THAWED_LEAD / max(np.median(costs[:, 1] - costs[:, 0]), _THAWED_LEAD)
        while power < 1:
            flat = replace(rule, weights=rule.weights * power)
            limits = replace(self.limits, max_iter=2 * _WARM_UP_STEPS)
            statistics = refine(self.sample, flat, flat.update(statistics), limits).statistics
            power *= _COOLING
        return statistics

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

    def worth_of_weakest(self, run: Run) -> float:
        """What one class fewer would cost."""
        fewer = self.rule.merge_down(run.statistics, len(run.centres) - 1)
        return self.em(self.rule.update(fewer), 3).cost - run.cost

    def em(self, centres: Centres, n_steps: int | None = None) -> Run:
        limits = replace(self.limits, max_iter=n_steps) if n_steps else self.limits
        return refine(self.sample, self.rule, centres, limits)

    def merged_start(self) -> Centres | None:
        """Twice the clusters, merged down. K-means starts favour equal sizes, and this does not."""
        hard, k = self.draws.rule, self.search.n_clusters
        try:
            run = refine(self.sample, hard, hard.start(self.draws.greedy(2 * k)), self.limits)
        except TooFewRowsError:
            return None
        run = self.em(self.rule.update(run.statistics), _WARM_UP_STEPS)
        return self.rule.update(self.rule.merge_down(run.statistics, k))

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
    numbers, found = rows.numbers[candidates, : rows.n_rows].astype(np.float64), None
    limits = _on_sample(search.limits)
    # Clusters without correlations can hide some, by cutting across them. So look once more.
    for _ in range(2):
        labels = TablePasses(rows, workers).label(run.rule.costs(run.centres))
        bundles = find_bundles(numbers, labels, candidates, takes_all)
        if bundles.n_pairs <= run.rule.n_pairs:
            break
        # A bundle has no weights. One of some twins joins it with their whole vote.
        weights = rule.weights.copy()
        for j in np.concatenate(bundles.columns).tolist():
            weights[first + j], weights[first + np.array(twins_of[j], int)] = 1, 0
        joint = replace(rule, weights=weights, bundles=bundles)
        plain = Statistics(rule.layout, run.statistics.matrix[: Statistics.height(rule.layout)])
        found = run = refine(TablePasses(table, workers), joint, joint.update(plain), limits)
    return found
