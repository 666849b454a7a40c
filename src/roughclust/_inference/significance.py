"""Tests of whether clusters differ in a column, which allow for weights and unequal spreads.

Each returns NaN if there is nothing to compare.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc

from roughclust._arrays import Floats
from roughclust._inference.estimates import Means

# A design effect or a variance is shrunk towards a default, which weighs as much as this many rows.
SHRINKAGE_ROWS = 10


def welch_test(means: Means) -> float:
    """Return the p-value of Welch's test that independent groups have equal means."""
    if (k := len(means.means)) < 2:
        return np.nan
    precisions = 1 / means.covariances.diagonal().clip(1e-100)
    shares = precisions / precisions.sum()
    wald = precisions @ np.square(means.means - shares @ means.means)
    correction = max(float((np.square(1 - shares) / means.degrees).sum()) / (k * k - 1), 1e-12)
    return float(
        fdtrc(k - 1, 1 / (3 * correction), wald / (k - 1) / (1 + 2 * (k - 2) * correction))
    )


def rao_scott_test(counts: Floats, draws: Floats) -> float:
    """Return the p-value of a χ² test that all labels have equal shares of the levels.

    Both arrays are [level, label]: `counts` sums the rows' weights, and `draws` what they count in
    a variance. Each label is first scaled to its effective sample size, since weights may differ by
    label. Rao and Scott's second-order correction then allows for weights that differ by level.
    Without survey weights this is Pearson's test.
    """
    is_seen = np.ix_(counts.any(axis=1), counts.any(axis=0))
    counts, draws = counts[is_seen], draws[is_seen]
    if min(counts.shape) < 2:
        return np.nan
    scales = counts.sum(axis=0) / draws.sum(axis=0)
    counts, draws = counts * scales, draws * scales**2
    by_level, by_label = (counts.sum(axis=axis) / counts.sum() for axis in (1, 0))
    expected = np.outer(by_level, by_label) * counts.sum()
    pearson = (np.square(counts - expected) / expected).sum()

    # The statistic is a sum of χ² variables, each times a design effect. Match its two moments.
    of_levels = draws.sum(axis=1) / counts.sum(axis=1)
    of_cells = design_effects(counts, draws, of_levels[:, None])
    mean = (1 - by_level) @ of_cells @ (1 - by_label)
    squares = np.square(of_levels) @ (1 - 2 * by_level) + (by_level @ of_levels) ** 2
    degrees = (len(by_label) - 1) * (of_levels @ (1 - by_level)) ** 2 / squares
    return float(chdtrc(degrees, pearson * degrees / mean))


def design_effects(counts: Floats, draws: Floats, usual: Floats | float) -> Floats:
    """Return each cell's design effect, draws / counts. Few rows shrink it towards `usual`."""
    added = SHRINKAGE_ROWS * usual
    return (draws + added * usual) / (counts + added)


def holm(p_values: Floats) -> Floats:
    """Return the p-values with Holm's adjustment, which bounds the family-wise error rate."""
    order = np.argsort(p_values, axis=None, kind="stable")
    adjusted = np.empty(p_values.size)
    adjusted[order] = np.maximum.accumulate(p_values.ravel()[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).reshape(p_values.shape)
