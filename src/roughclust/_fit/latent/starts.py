"""The kinds of start for EM. Each returns the statistics of k rough classes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roughclust._engine.driver import Limits, refine
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.em import Em
from roughclust._fit.starts import RowStarts
from roughclust._table.sampling import sample_table
from roughclust.exceptions import TooFewRowsError

# A start need only be rough, since EM goes on from it. Eight hard steps did no better than two.
_HARD_STEPS, _HARD_TOL, _STEPS_BEFORE_MERGING = 2, 1e-3, 6
_BLEND = 0.25  # the share of the whole table that `blended` spreads over the classes
# The standard deviation of a row's costs over the classes, at each step of annealing.
_SPREADS = np.geomspace(0.7, 4, 12)
_PROBES = 128  # rows, on which that spread is measured


def blended(statistics: Statistics, has_prior: bool) -> Statistics:
    """Return a start's statistics, with some of the whole table in each class if there is no prior.

    Otherwise a level that a class lacks would have a share of zero, which EM never raises.
    """
    if has_prior:
        return statistics
    return statistics + statistics.pooled() * (_BLEND / statistics.n_clusters)


@dataclass(frozen=True)
class LatentStarts:
    """Makes starts on the rows of `em`.

    `hard` draws the seeds of K-representatives from those rows, and is None for objects. `rule` has
    none of the covariance blocks that the search may find.
    """

    em: Em
    rule: Rule
    rng: np.random.Generator
    hard: RowStarts | None

    def nth(self, number: int, k: int) -> Statistics:
        """Return a start. The kinds take turns, since each is the best one for some tables.

        Raises:
            TooFewRowsError: The first start finds fewer than k distinct rows.
        """
        kinds: list[Callable[[int], Statistics]] = [self.annealed]
        if self.hard:
            kinds = [self.greedy, self.annealed, self.merged, self.random]
        try:
            return blended(kinds[number % len(kinds)](k), self.em.has_prior)
        except TooFewRowsError:  # a table with k distinct rows may still lack 2k
            if not number:
                raise
            return blended(self.annealed(k), self.em.has_prior)

    def greedy(self, k: int) -> Statistics:
        """Run K-representatives from greedy seeds, which finds compact classes."""
        assert self.hard
        return self._hard_classes(self.hard.greedy(k), _HARD_STEPS)

    def random(self, k: int) -> Statistics:
        """Give each row to the nearest of k random rows."""
        assert self.hard
        return self._hard_classes(self.hard.random(k), 0)

    def merged(self, k: int) -> Statistics:
        """Fit twice the classes and merge them down, which finds classes of unequal sizes."""
        start = blended(self.greedy(2 * k), self.em.has_prior)
        return self.em.merge_down(
            self.rule, self.em.run(self.rule, start, _STEPS_BEFORE_MERGING).statistics, k
        )

    def annealed(self, k: int) -> Statistics:
        """Let twice the classes form by deterministic annealing, and merge them down to k.

        Classes with many parameters overfit their first random rows, and plain EM never moves
        those. So the first steps flatten the costs.
        """
        passes, rule = self.em.passes, self.rule
        n_rows = passes.table.n_rows
        n_classes = max(min(2 * k, n_rows), k)
        probes, mixture = sample_table(passes.table, _PROBES, self.rng), self.em.mixture(rule)
        labels = (self.rng.permutation(n_rows) % n_classes).astype(np.int32)
        matrix = blended(passes.count(labels, n_classes), self.em.has_prior).matrix
        for spread in _SPREADS:
            matrix = mixture.step(matrix, probes, spread)
        self.em.count_steps(
            rule, statistics := Statistics(rule.layout, matrix), 1.5 * len(_SPREADS)
        )
        return self.em.merge_down(rule, self.em.run(rule, statistics, 1).statistics, k)

    def _hard_classes(self, seeds: object, n_steps: int) -> Statistics:
        """Return the statistics after at most `n_steps` updates of K-representatives."""
        assert self.hard
        rule = self.hard.rule
        run = refine(self.em.passes, rule, rule.start(seeds), Limits(n_steps, _HARD_TOL))
        self.em.count_steps(rule, run.statistics, 2 + run.n_iter / 2)
        return run.statistics
