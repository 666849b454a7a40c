"""The categorical distribution: within a latent class, each level has a probability of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._core.categorical import CompiledCategorical
from roughclust._core.family import CompiledFamily
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import CodedFamily, FitContext
from roughclust._engine.statistics import Statistics


@dataclass(frozen=True, eq=False)
class Categorical(CodedFamily):
    """A level costs the negative logarithm of its share.

    A class's shares are estimated as if it had `smoothing` more rows with the whole table's shares.
    """

    name = "categorical"
    is_density = True

    smoothing: float = 0.0

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.kind.encoded_as == "codes"

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        return cls(context.schema.layout, columns, context.level_smoothing)

    @property
    def pseudo_counts(self) -> Floats:
        """The number of rows that the prior adds to each class, as [column]."""
        return np.full(len(self.columns), self.smoothing, np.float64)

    @cached_property
    def compiled(self) -> CompiledFamily:
        return CompiledCategorical(self.layout.starts, self.layout.skip_missing, self.pseudo_counts)

    def update(self, statistics: Statistics) -> Parameters:
        return {"modes": statistics.modes(), "shares": self.compiled.update(*self.sums(statistics))}

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return the pseudo-counts times the Kullback-Leibler divergence from the table."""
        shares = np.ascontiguousarray(self.shares(parameters))
        return self.compiled.penalty(shares, *self.sums(statistics), weights)

    def level_costs(self, parameters: Parameters) -> Floats:
        shares = np.ascontiguousarray(self.shares(parameters))
        return self.compiled.terms(shares) if len(shares) else shares

    def n_parameters(self, statistics: Statistics) -> int:
        n_levels = np.count_nonzero(statistics.level_counts().any(axis=1))
        return statistics.n_clusters * (int(n_levels) - len(self.columns))

    def least_costs(self, statistics: Statistics) -> Floats:
        return self.compiled.least_costs(*self.sums(statistics))
