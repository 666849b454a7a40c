"""The categorical distribution: within a latent class, each level has a probability of its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import CodedFamily, FitContext
from roughclust._engine.priors import LEAST_PROBABILITY
from roughclust._engine.statistics import Statistics


@dataclass(frozen=True, eq=False)
class Categorical(CodedFamily):
    """A level costs minus the logarithm of its share.

    Each class gains `smoothing` rows that have the whole table's shares.
    """

    name = "categorical"
    is_density = True

    smoothing: float = 0.0

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.kind.lowers_to == "codes"

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        return cls(context.schema.layout, columns, context.level_smoothing)

    @property
    def pseudo_counts(self) -> Floats | float:
        """The rows like the whole table's that the prior adds to each class, as [column, 1]."""
        return self.smoothing

    def update(self, statistics: Statistics) -> Parameters:
        return {"modes": statistics.modes(), "shares": statistics.shares(self.pseudo_counts)}

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return the pseudo-counts times the Kullback-Leibler divergence from the table."""
        if not self.smoothing:
            return 0.0
        overall = statistics.pooled().shares()
        divergences = x_log_x(overall) + overall * self.level_costs(parameters)
        return float(
            weights @ (self.layout.per_column(divergences) * self.pseudo_counts).sum(axis=1)
        )

    def level_costs(self, parameters: Parameters) -> Floats:
        shares = self.shares(parameters)
        costs = -np.log(np.maximum(shares, LEAST_PROBABILITY))
        # A gap that the fit never saw as a level says nothing, and must not drown the rest.
        gaps = self.layout.missing_slots
        costs[gaps[~shares[gaps].any(axis=1)]] = 0
        return costs

    def n_parameters(self, statistics: Statistics) -> int:
        n_levels = np.count_nonzero(statistics.level_counts().any(axis=1))
        return statistics.n_clusters * (int(n_levels) - len(self.columns))

    def least_costs(self, statistics: Statistics) -> Floats:
        counts = statistics.level_counts()
        return x_log_x(self.layout.per_column(counts)) - self.layout.per_column(x_log_x(counts))


def x_log_x(x: Array) -> Floats:
    """Return x · ln x, which is 0 at 0."""
    return x * np.log(np.where(x > 0, x, 1))
