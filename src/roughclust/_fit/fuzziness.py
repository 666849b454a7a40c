"""How a fuzzy fit fails when it is too fuzzy, and the harder fits that take its place."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from roughclust._engine.driver import Limits, Run, refine
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.passes import Passes
from roughclust._engine.rules import Rule

# Contrasts. A given fuzziness warns below the first, and "auto" goes on until it has the second.
UNIFORM, DISTINCT = 0.1, 0.3
# The nearest two centres must keep this share of the distance that their own rows' centres have.
_LEAST_SEPARATION = 0.5
_NEARLY_HARD = 0.95  # a confidence at which less fuzziness would change little
_MOST_HALVINGS = 10
_SETTLED = Limits(100, 1e-6)


def confidence(run: Run) -> float:
    """The mean over rows of the largest membership."""
    return float(run.statistics.confidence.sum() / run.statistics.mass.sum())


def contrast(run: Run) -> float:
    """Confidence on a scale from 0 for uniform memberships to 1 for hard ones."""
    k = len(run.centres)
    return (k * confidence(run) - 1) / (k - 1) if k > 1 else 1.0


def has_collapsed(run: Run, passes: Passes, least_contrast: float = DISTINCT) -> bool:
    """Whether memberships are flat, a cluster is unused, or two centres have all but met."""
    if len(run.centres) == 1:
        return False
    if contrast(run) < least_contrast:
        return True
    rule, hardened = run.rule, passes.assign(run.rule, run.centres)
    least = _LEAST_SEPARATION * rule.separation(rule.update(hardened))
    return not hardened.sizes.all() or rule.separation(run.centres) <= least


def is_cycling(run: Run, passes: Passes) -> bool:
    """Whether the centres still move, after more passes than a fit that settles would take."""
    if run.converged or run.n_iter < _SETTLED.max_iter:
        return False
    return not refine(passes, run.rule, run.centres, replace(_SETTLED, max_iter=0)).converged


def ever_harder(fit: Callable[[Rule], Run], rule: Rule) -> Iterator[Run]:
    """The fit under this rule, and then others that each halve the fuzziness's distance to 1."""
    for _ in range(_MOST_HALVINGS):
        yield (run := fit(rule))
        if confidence(run) > _NEARLY_HARD:
            return
        rule = replace(rule, membership=Fuzzy((1 + rule.fuzziness) / 2))


def around_hard_centres(hard: Run, rule: Rule, passes: Passes) -> Run:
    """Distinct memberships around a hard run's centres, which stay put.

    This is the last resort: modes that meet never part, and Ng's variant can cycle, at any
    fuzziness. Around bare modes Ng's costs are mismatches, so the hard run's labels stay too.
    """
    centres = rule.start(hard.centres) if hard.centres.shares is None else hard.centres
    fixed = replace(hard, centres=centres)
    for run in ever_harder(
        lambda r: replace(fixed, rule=r, statistics=passes.share(r, centres)), rule
    ):
        if contrast(run) >= DISTINCT:
            break
    return run
