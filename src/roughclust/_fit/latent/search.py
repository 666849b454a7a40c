"""The one search for the best value of a latent class model's objective.

Many varied starts get a few steps of EM each, and the better ones are continued. Split-and-merge
moves then improve the best run so far. What a start does depends only on those before it, so more
starts never end worse.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from roughclust._engine.driver import StartCounts
from roughclust._engine.rule import Rule
from roughclust._fit.latent.em import Em, Optimum
from roughclust._fit.latent.finish import is_long
from roughclust._fit.latent.moves import combine, try_new_classes
from roughclust._fit.latent.starts import LatentStarts
from roughclust._fit.search import Search

_SHORT_STEPS = 5  # of EM for every start; three did equally well on labelled tables
_CONTINUED_SHARE = 0.25  # a start goes on unless more than this share of the earlier ones beat it
# After a start, moves are tried on the best run until so many fail in a row: the first number if
# the start gave a new best, and the second if it was worse, so that a long search keeps improving.
_FAILED_MOVES_OF_NEW_BEST, _FAILED_MOVES_AFTER_WORSE = 2, 1
# With n_init="auto", the search ends once the best optimum has been reached this often, and once
# more for each other optimum that it has met. It also ends at the most starts, or the most work.
_STARTS_THAT_AGREE, _MOST_STARTS = 4, 100
# The budget of a search, in microseconds as `Em` estimates them. A short table gets the most, which
# no one waits for. Each row takes some off, which is kept for the passes over all rows.
_MOST_WORK, _WORK_KEPT_A_ROW = 200_000, 1
_WORK_A_CELL = 0.001  # a huge table gets this for each cell, about what reading it takes
_LEAST_WORK, _LEAST_WORK_IF_LONG = 80_000, 15_000  # a long table's search has a smaller sample
# The budget of each of the many fits that `choose_k` compares.
_MOST_TRIAL_WORK, _LEAST_TRIAL_WORK, _TRIAL_WORK_KEPT_A_ROW = 25_000, 8_000, 10


def work_allowed(search: Search, n_rows: int, width: int) -> float:
    """Return the budget of a search on a table of this size, in `Em`'s estimated microseconds."""
    if search.is_trial:
        return max(_MOST_TRIAL_WORK - _TRIAL_WORK_KEPT_A_ROW * n_rows, _LEAST_TRIAL_WORK)
    if search.n_init:
        return math.inf
    least = _LEAST_WORK_IF_LONG if is_long(search) else _LEAST_WORK
    return max(_MOST_WORK - _WORK_KEPT_A_ROW * n_rows, least, _WORK_A_CELL * n_rows * width)


@dataclass
class LatentSearch:
    """The state of one search. `choose_blocks` may give a run better covariance blocks."""

    starts: LatentStarts
    rule: Rule  # of the best run so far, which later starts take over
    choose_blocks: Callable[[Optimum, Em], Optimum]
    most_work: float
    # The objective of each start under that rule after its first few steps, in ascending order.
    short_objectives: list[float] = field(default_factory=list)
    optima: list[float] = field(default_factory=list)  # the objective of each continued start
    n_moves: int = 0

    def run(self, k: int, n_starts: int | None) -> tuple[Optimum, StartCounts]:
        """Return the best run of `n_starts` starts. With None, they go on until enough agree."""
        em, best = self.starts.em, None
        for number in em.passes.workers.track(range(n_starts or _MOST_STARTS), "starts"):
            start = self.starts.nth(number, k)
            if self.rule is not self.starts.rule:  # whose blocks have other products
                start = start.without_products()
            run = em.run(self.rule, start, _SHORT_STEPS)
            if is_promising := self._is_promising(run):
                run = self.choose_blocks(em.go_on(run), em)
            better = self._better_of(best, run) if best else run
            if not best or better.objective < best.objective - em.margin:
                best = self._moved(better, _FAILED_MOVES_OF_NEW_BEST)
                self.optima.append(best.objective)
            else:
                if is_promising:
                    self.optima.append(run.objective)
                is_worse = run.objective > better.objective + em.margin
                best = self._moved(better, _FAILED_MOVES_AFTER_WORSE if is_worse else 0)
            n_best = int((np.array(self.optima) <= best.objective + em.margin).sum())
            if not n_starts and (k == 1 or self._is_enough(n_best)):
                break
        assert best
        return best, StartCounts(number + 1, max(n_best, 1))

    def _is_promising(self, short: Optimum) -> bool:
        """Record a start's short run, and return whether it is good enough to be continued."""
        bar = short.objective - self.starts.em.margin
        n_better = bisect_left(self.short_objectives, bar)
        is_promising = n_better <= _CONTINUED_SHARE * len(self.short_objectives)
        insort(self.short_objectives, short.objective)
        return is_promising

    def _better_of(self, best: Optimum, run: Optimum) -> Optimum:
        """Return the better of two runs, or what they give together if that is better still."""
        em, (best, run) = self.starts.em, (run, best) if run.beats(best) else (best, run)
        is_same = run.objective <= best.objective + em.margin
        return best if is_same or run.rule is not best.rule else combine(best, run, em)

    def _moved(self, run: Optimum, n_failures: int) -> Optimum:
        """Try moves on the run until `n_failures` fail in a row, and return the best result.

        Later starts take over its covariance blocks.
        """
        em, n_failed = self.starts.em, 0
        while n_failed < n_failures and run.k > 1 and em.work < self.most_work:
            moved = try_new_classes(run, self.n_moves, em, self.starts.rng)
            self.n_moves += 1
            run, n_failed = (
                (run, n_failed + 1) if moved is run else (self.choose_blocks(moved, em), 0)
            )
        if run.rule is not self.rule:
            self.rule = run.rule
            self.short_objectives.clear()
        return run

    def _is_enough(self, n_best: int) -> bool:
        """Return whether enough starts have reached the best optimum, or the budget is spent."""
        em = self.starts.em
        n_other_optima = np.count_nonzero(np.diff(np.sort(self.optima)) > em.margin)
        needed = _STARTS_THAT_AGREE + n_other_optima
        return bool(n_best >= needed or em.work > self.most_work)
