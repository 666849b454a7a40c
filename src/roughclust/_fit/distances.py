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
    """Each row goes to its nearest centre. A `gamma` of None is balanced against the numbers."""

    distance: type[LevelDistance] = Modes
    gamma: float | None = None

    def rule(self, training: Training, weights: Floats) -> Rule:
        schema = training.schema
        gamma = balanced_gamma(schema, self.distance) if self.gamma is None else self.gamma
        return Rule.of_distance(schema.layout, weights, self.distance, gamma)


@dataclass(frozen=True)
class ObjectDistances(Method):
    """k-mw-modes. A `coverage` of None widens the centres in item columns alone."""

    coverage: float | None = None
    balances_columns: bool = False  # whether an item column outweighs the others

    def adjust_weights(self, weights: Floats, training: Training) -> Floats:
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
