"""The `init` and `n_init` parameters: several starts on a sample, swaps, and a run on all rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from roughclust._checks import is_auto
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.passes import passes_over
from roughclust._engine.rules import Rule
from roughclust._fit.starts import STARTS, Draws
from roughclust._fit.training import Training, sample_size
from roughclust._table.sampling import sample_table
from roughclust.exceptions import TooFewRowsError

_STARTS_THAT_AGREE = 3
_GROWTH = 8  # from the first sample to the second
_LAST_NOISE = 12  # on all rows, over that on samples: passes there cost most, and mend least


@dataclass(frozen=True)
class Search:
    """The starts that one fit may make, and their refinement. `n_init` is None for "auto"."""

    training: Training
    draws_type: type[Draws]
    n_clusters: int
    init: Any
    n_init: int | None
    limits: Limits
    rng: np.random.Generator

    explores: ClassVar[bool] = True  # other clusters than its first

    @property
    def is_auto(self) -> bool:
        return is_auto(self.init)

    def best_run(self, rule: Rule) -> Run:
        """Of a hard rule."""
        if not self.is_auto:
            return best_run(self.refine(rule, rule.start(seeds)) for seeds in self.seeds(rule))
        draws = self.draws(rule)
        run = self.on_sample(draws)
        is_whole = draws.table is self.training.usable and not self.training.is_sample
        return run if is_whole and draws.rule is rule else self.finish(replace(run, rule=rule))

    def seeds(self, rule: Rule) -> Iterator[Centres]:
        """Of each start that a named or given `init` makes."""
        draws = self.draws_type(self.training.usable, rule, self.rng, self.training.workers)
        return draws.starts(self.init, self.n_init, self.n_clusters, self.training)

    def draws(self, rule: Rule) -> Draws:
        """From a sample that is large enough to show every cluster."""
        rule, usable = self.draws_type.for_search(rule, self.training.usable)
        sample = sample_table(usable, sample_size(self.n_clusters), self.rng)
        return self.draws_type(sample, rule, self.rng, self.training.workers)

    def on_sample(self, draws: Draws) -> Run:
        """The best run of a hard rule on the sample, or on all rows if the sample is too plain."""
        try:
            return self._starts_and_swaps(draws)
        except TooFewRowsError:
            return self.refine(draws.rule, draws.rule.start(draws.greedy(self.n_clusters)))

    def refine(self, rule: Rule, centres: Centres) -> Run:
        """On all rows."""
        return refine(self.training.passes, rule, centres, self.limits, self.training.workers)

    def finish(self, on_sample: Run) -> Run:
        """Carry a run on to all rows. With a limit of noise, a larger sample comes first."""
        rule, centres, training = on_sample.rule, on_sample.centres, self.training
        size, limits = _GROWTH * sample_size(self.n_clusters), self.limits
        if limits.noise and (training.is_sample or training.usable.n_rows > 2 * size):
            more = passes_over(sample_table(training.usable, size, self.rng), training.workers)
            centres = refine(more, rule, centres, limits).updated
            limits = replace(limits, noise=_LAST_NOISE * limits.noise)
        final = refine(training.passes, rule, centres, limits, training.workers)
        return replace(final, n_iter=max(final.n_iter, on_sample.n_iter))

    def _starts_and_swaps(self, draws: Draws) -> Run:
        passes, k, n_starts = (
            passes_over(draws.table, draws.workers),
            self.n_clusters,
            self.n_init or STARTS,
        )

        def run(seeds: Centres) -> Run:
            return refine(passes, draws.rule, draws.rule.start(seeds), self.limits)

        starts = (draws.greedy(k) for _ in draws.workers.track(range(n_starts), "starts"))
        best = best_run(map(run, starts), None if self.n_init else _STARTS_THAT_AGREE)
        # With many clusters nearly every start splits one and merges two. Passes cannot undo it.
        failures, most_failures = 0, draws.failed_swaps
        for _ in range(most_failures * (k - 1)):
            swapped = run(draws.swap(best, failures))
            best, failures = (swapped, 0) if swapped.beats(best) else (best, failures + 1)
            if failures == min(most_failures, n_starts):
                break
        return best
