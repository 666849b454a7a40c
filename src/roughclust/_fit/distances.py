"""The hard distance methods: K-modes, K-prototypes, K-representatives and k-mw-modes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.families.distances import LevelDistance, Modes
from roughclust._engine.rule import ObjectRule, Rule, balanced_gamma
from roughclust._fit.item_columns import balancing_weights, wide_coverage
from roughclust._fit.plan import Method
from roughclust._fit.training import Training


@dataclass(frozen=True)
class RowDistances(Method):
    """A hard clustering of rows, in which each row goes to its nearest centre.

    `gamma` weighs the coded columns against the numbers. None derives it from the numbers'
    variance.
    """

    distance: type[LevelDistance] = Modes
    gamma: float | None = None

    def rule(self, training: Training, weights: Floats) -> Rule:
        schema = training.schema
        gamma = balanced_gamma(schema) if self.gamma is None else self.gamma
        return Rule.of_distance(schema.layout, weights, self.distance, gamma)


@dataclass(frozen=True)
class ObjectDistances(Method):
    """k-mw-modes, the hard clustering of objects that have many records.

    `coverage` is the least share of a column's weight that a centre keeps. None takes
    `wide_coverage`, which departs from the paper only in item columns.
    """

    coverage: float | None = None
    balances_columns: bool = False  # whether an item column outweighs the others

    def adjust_weights(self, weights: Floats, training: Training) -> Floats:
        """Multiply the weights of item columns by their `balancing_weights`, if that is wanted."""
        if not self.balances_columns:
            return weights
        bags: Any = training.usable
        schema, adjusted = training.schema, weights.copy()
        factors = schema.by_column(balancing_weights(bags)) / np.bincount(schema.sources)
        adjusted[[column.position for column in schema.in_use]] *= factors
        return adjusted

    def rule(self, training: Training, weights: Floats) -> Rule:
        bags: Any = training.usable
        coverage = wide_coverage(bags) if self.coverage is None else self.coverage
        return ObjectRule.of_modes(bags.layout, weights, coverage)
