"""Whether a table of levels has enough answer patterns to determine a model's parameters."""

import math

import numpy as np

from roughclust._engine.families.joint import JointCategorical
from roughclust._engine.regression import Regression
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._messages import Message, Parameter

_ENOUGH_COLUMNS = 64  # so many columns have more patterns than any model has parameters


def n_free_cells(rule: Rule, statistics: Statistics) -> int:
    """Return the number of possible answer patterns, less 1 since their shares sum to 1.

    The columns of a joint table count as one, whose levels are the combinations that occur.
    """
    n_levels = rule.layout.per_column(np.sign(statistics.level_counts().sum(axis=1)))
    for family in rule.families:
        if isinstance(family, JointCategorical):
            n_levels = np.append(np.add(family.n_free, 1), np.delete(n_levels, family.columns))
    return math.prod(map(int, n_levels[n_levels > 1][:_ENOUGH_COLUMNS])) - 1


def unidentified(rule: Rule, statistics: Statistics) -> Message | None:
    """Return a warning if a mixture of levels has more parameters than free cells.

    Numbers, items and covariates have no such simple bound.
    """
    if rule.layout.n_numbers or rule.layout.has_items or isinstance(rule.prior, Regression):
        return None
    n_parameters, n_cells = rule.n_parameters(statistics), n_free_cells(rule, statistics)
    if n_parameters <= n_cells:
        return None
    return Message(
        f"The model is not identified: it has {n_parameters:,} parameters, but the table's free "
        f"cells number {n_cells:,}, so other classes would fit as well. Lower ",
        Parameter("n_clusters"),
        ", or add columns.",
    )
