"""Fuzzy clustering, and the harder fits that take its place when it is too fuzzy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from roughclust._arrays import Floats
from roughclust._checks import warn
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.families.distances import LevelDistance
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.passes import Passes, TablePasses
from roughclust._engine.rule import Rule
from roughclust._fit.plan import Method
from roughclust._fit.search import Search
from roughclust._fit.training import Training
from roughclust.exceptions import FitWarning

# Two thresholds of `contrast`. A fuzziness that the user gave warns below the first, and a tuned
# one is lowered until the fit reaches the second.
_UNIFORM, _DISTINCT = 0.1, 0.3
# The nearest two centres must keep this share of the distance that hard labels would give them.
_LEAST_SEPARATION = 0.5
_NEARLY_HARD = 0.95  # a confidence at which less fuzziness would change little
_MOST_HALVINGS = 10
_SETTLED = Limits(100, 1e-6)  # within which a fit that does not cycle ends


@dataclass(frozen=True)
class FuzzyMethod(Method):
    """Fuzzy memberships under a distance between levels.

    If it `is_tuned`, `fuzziness` is only the first exponent that is tried. `init="auto"` starts
    from the best hard clustering under `hard_distance`.
    """

    distance: type[LevelDistance]
    hard_distance: type[LevelDistance]
    fuzziness: float
    is_tuned: bool

    def rule(self, training: Training, weights: Floats) -> Rule:
        layout, membership = training.schema.layout, Fuzzy(self.fuzziness)
        return Rule.of_distance(layout, weights, self.distance, membership=membership)

    def best_run(self, search: Search, rule: Rule) -> Run:
        run = self.iterate(search, rule)
        self.warn_of_collapse(run, search.training.passes)
        return run

    def iterate(self, search: Search, rule: Rule) -> Run:
        """Run the fuzzy iteration from the search's starts, and return the best run on all rows."""
        passes = search.training.passes
        hard_rule = Rule.of_distance(rule.layout, rule.weights, self.hard_distance)
        if not search.is_auto:
            all_seeds = list(search.seeds(rule))

            def fit(rule: Rule) -> Run:
                return best_run(search.refine(rule, rule.start(seeds)) for seeds in all_seeds)

            run = self.tuned(fit, rule, passes)
            return run or around_hard_centres(fit(hard_rule), rule, passes)

        starts = search.starts_on_sample(hard_rule)
        hard, sample = search.on_sample(starts), TablePasses(starts.table, starts.workers)
        centres = rule.update(hard.statistics)
        on_sample = self.tuned(
            lambda tried: refine(sample, tried, centres, search.limits), rule, sample
        )
        final = on_sample and self.tuned(
            lambda tried: search.finish(replace(on_sample, rule=tried)), on_sample.rule, passes
        )
        return final or around_hard_centres(hard, rule, passes)

    def tuned(self, fit: Callable[[Rule], Run], rule: Rule, passes: Passes) -> Run | None:
        """Return `fit(rule)` or, if the fuzziness is tuned, the fuzziest fit that `works`.

        The result is None if no fuzziness works. `passes` go over the rows that `fit` uses.
        """
        if not self.is_tuned:
            return fit(rule)
        return next((run for run in _ever_harder(fit, rule) if self.works(run, passes)), None)

    def works(self, run: Run, passes: Passes) -> bool:
        """Return whether the run's clusters have stayed apart, and its centres do not cycle."""
        return not (has_collapsed(run, passes) or _is_cycling(run, passes))

    def warn_of_collapse(self, run: Run, passes: Passes) -> None:
        """Warn if the clusters have collapsed at a fuzziness that the user gave."""
        if not self.is_tuned and has_collapsed(run, passes, _UNIFORM):
            warn(
                f"At fuzziness={self.fuzziness:g} clusters collapse into each other, so rows share "
                "them near equally and labels mean little. Use fuzziness='auto'.",
                FitWarning,
            )


def xie_beni_index(mean_cost: float, separation: float) -> float:
    """Return the rows' mean cost over the distance between the two nearest centres."""
    return mean_cost / separation if separation else math.inf


def confidence(run: Run) -> float:
    """Return the mean over rows of the largest membership."""
    return float(run.statistics.confidence.sum() / run.statistics.mass.sum())


def contrast(run: Run) -> float:
    """Return the confidence on a scale from 0 for uniform memberships to 1 for hard ones."""
    k = len(run.centres)
    return (k * confidence(run) - 1) / (k - 1) if k > 1 else 1.0


def has_collapsed(run: Run, passes: Passes, least_contrast: float = _DISTINCT) -> bool:
    """Return whether memberships are flat, a cluster is unused, or two centres have all but met."""
    if len(run.centres) == 1:
        return False
    if contrast(run) < least_contrast:
        return True
    rule, hardened = run.rule, passes.assign(run.rule, run.centres)
    least = _LEAST_SEPARATION * rule.separation(rule.update(hardened))
    return not hardened.sizes.all() or rule.separation(run.centres) <= least


def _is_cycling(run: Run, passes: Passes) -> bool:
    """Return whether the centres still move, after more passes than a fit that settles takes."""
    if run.converged or run.n_iter < _SETTLED.max_iter:
        return False
    return not refine(passes, run.rule, run.centres, replace(_SETTLED, max_iter=0)).converged


def _ever_harder(fit: Callable[[Rule], Run], rule: Rule) -> Iterator[Run]:
    """Yield the fit under this rule, and then fits that each halve the fuzziness above 1."""
    for _ in range(_MOST_HALVINGS):
        yield (run := fit(rule))
        if confidence(run) > _NEARLY_HARD:
            return
        rule = replace(rule, membership=Fuzzy((1 + rule.fuzziness) / 2))


def around_hard_centres(hard: Run, rule: Rule, passes: Passes) -> Run:
    """Keep a hard run's centres, and lower the fuzziness until their memberships are distinct.

    This is the last resort if no fuzziness works: modes that meet never part, and Ng's variant can
    cycle, at any fuzziness. Ng's costs around bare modes are plain mismatches, so the hard run's
    labels are kept too.
    """
    (at_modes,) = rule.start(hard.rule.typical(hard.centres)).families
    centres = Centres(({**at_modes, **hard.centres.families[0]},), {})

    def fit(tried: Rule) -> Run:
        return replace(hard, rule=tried, centres=centres, statistics=passes.share(tried, centres))

    for run in _ever_harder(fit, rule):
        if contrast(run) >= _DISTINCT:
            break
    return run
