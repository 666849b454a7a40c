"""How well a latent class model of levels fits the counts of whole answer patterns."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from roughclust._engine.model import Model
from roughclust._inference.identification import n_free_cells
from roughclust._inference.significance import design_effects
from roughclust._inference.uncertainty import Uncertainty
from roughclust._reports.summary_sums import Patterns
from roughclust._workers import Workers

# Among more patterns than this, the parameters use up little of any one's freedom.
_MOST_LEVERAGES = 5_000
# The power of Cressie and Read's test, which keeps its level on small counts where G² does not.
_POWER = 2 / 3
_LEAST_MEAN_COUNT = 5  # rows for each possible pattern, which is the usual condition for a χ² test


class PatternFit(NamedTuple):
    """G² and the test of fit, both of which allow for the design effect of any survey weights."""

    g_squared: float | None = None
    degrees: int | None = None
    p_value: float | None = None
    design_effect: float = 1.0


def pattern_fit(
    model: Model,
    patterns: Patterns,
    n_rows: float,
    uncertainty: Uncertainty | None,
    workers: Workers,
) -> PatternFit:
    """Compare the counts of the answer patterns with those that the model expects.

    The patterns' weights must be in units of one row. `n_rows` also counts the rows with gaps,
    which are in no pattern.
    """
    counts, n_cells = patterns.counts, n_free_cells(model.rule, model.statistics)
    log_ratios = np.log(counts / counts.sum()) - model.log_likelihoods(patterns.table, workers)
    degrees = min(round(n_rows), n_cells) - model.rule.n_parameters(model.statistics)
    effect, p_value = _design_effect(patterns, uncertainty), None
    if degrees > 0 and float(counts.sum() / effect) >= _LEAST_MEAN_COUNT * (n_cells + 1):
        divergence = 2 * counts @ np.expm1(_POWER * log_ratios) / (_POWER * (_POWER + 1))
        p_value = float(chdtrc(degrees, max(divergence, 0) / effect))
    return PatternFit(float(2 * counts @ log_ratios / effect), degrees, p_value, effect)


def _design_effect(patterns: Patterns, uncertainty: Uncertainty | None) -> float:
    """Return the factor by which the weights inflate G², which is Rao and Scott's correction.

    It is the mean of the patterns' design effects. Each is weighted by the part of its degree of
    freedom that the model leaves, which is 1 less its share and its leverage.
    """
    counts, draws = patterns.counts, patterns.squares
    if np.array_equal(counts, draws):
        return 1.0
    freedom = 1 - counts / counts.sum()
    if uncertainty and len(counts) <= _MOST_LEVERAGES:
        freedom -= uncertainty.leverages(patterns.table)
    effects = design_effects(counts, draws, draws.sum() / counts.sum())
    return float(np.average(effects, weights=freedom.clip(1e-6)))
