"""Latent classes of single rows: the rule, and the search for its best fit."""

from dataclasses import dataclass, replace

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.families import FitContext, choose_families
from roughclust._engine.families.distances import Representatives
from roughclust._engine.memberships import Posterior
from roughclust._engine.passes import TablePasses
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import Rule, balanced_gamma
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.blocks import with_covariance_blocks
from roughclust._fit.latent.misfits import give_misfits_a_class
from roughclust._fit.plan import Method
from roughclust._fit.search import Search
from roughclust._fit.starts import RowStarts, Starts
from roughclust._fit.training import Training

# Above the first many rows, EM stops within a share of the sampling error of at most the second.
_LARGE_TABLE, _MOST_ROWS = 20_000, 100_000
_SHARE_OF_ERROR = 0.03
_SAMPLE_SLACK = 100  # starts are compared at this many times the tolerance
_BLEND = 0.25
_MANY_STARTS = 10, 100
_CELLS_OF_ALL_STARTS = 3_000_000
_SHORT_STEPS = 20
_FINALISTS = 5


@dataclass(frozen=True)
class Latent(Method):
    """A mixture model, which EM fits."""

    smoothing: float
    stops_within_noise: bool  # whether EM may end once the centres move less than chance would

    def blended(self, statistics: Statistics) -> Statistics:
        """EM never raises a zero share, so unsmoothed classes start with a part of the table."""
        if self.smoothing:
            return statistics
        return statistics + statistics.pooled() * (_BLEND / statistics.n_clusters)


@dataclass(frozen=True)
class LatentRows(Latent):
    """EM from the best K-representatives run. `covariance` is as in `LatentClass`."""

    covariance: str

    def rule(self, training: Training, weights: Floats) -> Rule:
        schema, records = training.schema, training.records
        count_all = TablePasses(records, training.workers).count_all
        context = FitContext(
            schema, records, count_all, self.smoothing / training.typed.weight_unit
        )
        families = choose_families(context)
        return Rule(schema.layout, weights, families, membership=Posterior(), prior=ClassShares())

    def best_run(self, search: Search, rule: Rule) -> Run:
        training = search.training
        gamma = balanced_gamma(training.schema, Representatives)
        hard = Rule.of_distance(rule.layout, rule.weights, Representatives, gamma)
        n_rows = training.usable.total_weight * training.typed.weight_unit
        if self.stops_within_noise and n_rows > _LARGE_TABLE:
            noise = _SHARE_OF_ERROR * search.n_clusters / min(n_rows, _MOST_ROWS)
            search = replace(search, limits=replace(search.limits, noise=noise))
        if search.is_auto:
            starts = search.starts_on_sample(hard)
            run = self._best_on_sample(search, rule, starts)
        else:
            hard_runs = (search.refine(hard, hard.start(seeds)) for seeds in search.seeds(hard))
            run = best_run(search.refine(rule, self._start(rule, r.statistics)) for r in hard_runs)
            starts = search.starts_on_sample(hard)
        if self.covariance != "diagonal":
            sample, takes_all = starts.table, self.covariance == "full"
            joint = with_covariance_blocks(run, sample, training.schema, takes_all, starts.workers)
            if joint:
                return search.finish(_em(search, starts, joint, joint.update(run.statistics)))
        return search.finish(run) if search.is_auto else run

    def _start(self, rule: Rule, hard_statistics: Statistics) -> Centres:
        return rule.update(self.blended(hard_statistics))

    def _best_on_sample(self, search: Search, rule: Rule, starts: Starts) -> Run:
        statistics = self.blended(search.on_sample(starts).statistics)
        if search.is_refit:  # EM could leave those clusters before their correlations are known
            return Run(rule, rule.update(statistics), statistics, 0, False)
        best = _em(search, starts, rule, rule.update(statistics))
        if search.n_clusters == 1:
            return best
        if not self.smoothing:
            best = best_run([best, *self._likeliest_of_many(search, rule, starts)])
        table = search.training.usable
        return give_misfits_a_class(best, table, starts, _on_sample(search.limits))

    def _likeliest_of_many(self, search: Search, rule: Rule, starts: Starts) -> list[Run]:
        """Make short runs from many random starts, go on with the better, and finish a few."""
        assert isinstance(starts, RowStarts)
        sample, hard = TablePasses(starts.table, starts.workers), starts.rule
        cells = starts.table.n_rows * starts.table.width
        n_starts = search.n_init or int(np.clip(_CELLS_OF_ALL_STARTS // cells, *_MANY_STARTS))
        all_seeds = (starts.random(search.n_clusters) for _ in range(n_starts - 1))
        firsts = (self._start(rule, sample.assign(hard, hard.start(seeds))) for seeds in all_seeds)
        runs = [_em(search, starts, rule, centres, _SHORT_STEPS) for centres in firsts]
        for n_kept, n_steps in (n_starts // 3, 2 * _SHORT_STEPS), (_FINALISTS, None):
            runs = sorted(runs, key=lambda run: run.cost)[: max(n_kept, _FINALISTS)]
            runs = [_em(search, starts, rule, run.centres, n_steps) for run in runs]
        # The likelihood is flat along shares that near zero, so these go further than `tol` asks.
        limits = replace(search.limits, tol=search.limits.tol / _SAMPLE_SLACK**2)
        return [refine(sample, rule, run.centres, limits) for run in runs]


def _on_sample(limits: Limits) -> Limits:
    return replace(limits, tol=_SAMPLE_SLACK * limits.tol)


def _em(
    search: Search, starts: Starts, rule: Rule, centres: Centres, n_steps: int | None = None
) -> Run:
    """Run EM on the sample, for at most `n_steps` if that is given."""
    limits = replace(_on_sample(search.limits), max_iter=n_steps or search.limits.max_iter)
    return refine(TablePasses(starts.table, starts.workers), rule, centres, limits)
