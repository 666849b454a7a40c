"""The search of `init` and `n_init`: starts on a sample, swaps, and a run on all rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from roughclust._checks import is_auto
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.passes import passes_over
from roughclust._engine.rule import Rule
from roughclust._fit.object_starts import ObjectStarts
from roughclust._fit.starts import N_STARTS, RowStarts, Starts
from roughclust._fit.training import Training, sample_size
from roughclust._table.sampling import sample_table
from roughclust.exceptions import TooFewRowsError

_STARTS_THAT_AGREE = 3  # the default search ends once this many starts have reached the best cost


def starts_type(has_objects: bool) -> type[Starts]:
    """Return the class that makes the starts of objects, or of single rows."""
    return ObjectStarts if has_objects else RowStarts


@dataclass(frozen=True)
class Search:
    """The rows and settings of one fit's search, with the steps from which a `Method` builds it.

    The fields are those of the `FitPlan`, so an `n_init` of None leaves the number of starts open.
    """

    training: Training
    n_clusters: int
    init: Any
    n_init: int | None
    limits: Limits
    rng: np.random.Generator
    is_trial: bool = field(default=False, kw_only=True)  # as in `FitPlan`

    is_refit: ClassVar[bool] = False  # a refit must keep the clusters that it starts from

    @property
    def is_auto(self) -> bool:
        return is_auto(self.init)

    def best_hard_run(self, rule: Rule) -> Run:
        """Search for the best hard clustering, and return its run on all rows."""
        if not self.is_auto:
            return best_run(self.refine(rule, rule.start(seeds)) for seeds in self.seeds(rule))
        starts = self.starts_on_sample(rule)
        run = self.on_sample(starts)
        is_whole = starts.table is self.training.usable and not self.training.is_sample
        return run if is_whole and starts.rule is rule else self.finish(replace(run, rule=rule))

    def seeds(self, rule: Rule) -> Iterator[Any]:
        """Yield the seeds of each start that a named or given `init` makes."""
        training = self.training
        starts = self._starts_type(training.usable, rule, self.rng, training.workers)
        return starts.named(self.init, self.n_init, self.n_clusters, training)

    def starts_on_sample(self, rule: Rule) -> Starts:
        """Draw a sample that is large enough to show every cluster, and return its starts."""
        rule, table = self._starts_type.for_search(rule, self.training.usable)
        sample = sample_table(table, sample_size(self.n_clusters), self.rng)
        return self._starts_type(sample, rule, self.rng, self.training.workers)

    def on_sample(self, starts: Starts) -> Run:
        """Search the sample for the best hard clustering, and return that run.

        If the sample has too few distinct rows, return one run on all rows instead.
        """
        try:
            return self._starts_and_swaps(starts)
        except TooFewRowsError:
            return self.refine(starts.rule, starts.rule.start(starts.greedy(self.n_clusters)))

    def refine(self, rule: Rule, centres: Centres) -> Run:
        """Iterate on all rows from these centres."""
        return refine(self.training.passes, rule, centres, self.limits, self.training.workers)

    def finish(self, on_sample: Run) -> Run:
        """Carry a sample's run on to all rows. It reports the steps of the longer of the two."""
        final = self.refine(on_sample.rule, on_sample.centres)
        return replace(final, n_iter=max(final.n_iter, on_sample.n_iter))

    @property
    def _starts_type(self) -> type[Starts]:
        return starts_type(self.training.schema.layout.has_items)

    def _starts_and_swaps(self, starts: Starts) -> Run:
        """Return the best run from greedy seeds, improved by moving its least useful centres."""
        passes, rule = passes_over(starts.table, starts.workers), starts.rule
        k, n_starts = self.n_clusters, self.n_init or N_STARTS

        def run_from(seeds: Any) -> Run:
            return refine(passes, rule, rule.start(seeds), self.limits)

        runs = (run_from(starts.greedy(k)) for _ in starts.workers.track(range(n_starts), "starts"))
        best = best_run(runs, None if self.n_init else _STARTS_THAT_AGREE)
        # With many clusters nearly every start splits one and merges two. Passes cannot undo it.
        n_failures = 0
        for _ in range(0 if self.is_trial else starts.failed_swaps * (k - 1)):
            swapped = run_from(starts.swap(best, n_failures))
            best, n_failures = (swapped, 0) if swapped.beats(best) else (best, n_failures + 1)
            if n_failures == min(starts.failed_swaps, n_starts):
                break
        return best
