"""The Gaussian distribution, for numbers that are independent within a latent class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from roughclust._arrays import Array, Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._core.family import CompiledFamily
from roughclust._core.gaussian import CompiledGaussian
from roughclust._core.scaling import LIMIT
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import SAVED_MEANS, FitContext, NumericFamily, Saved
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._table.sampling import sample_rows
from roughclust._table.table import Table

LEAST_VARIANCE = 1e-12
_SAMPLE_ROWS = 20_000  # which show the chance of a tie to within about 0.01
_LEAST_SHARE_OF_VARIANCE = 1e-6  # which keeps every cost finite when smoothing is off


@dataclass(frozen=True, eq=False)
class Gaussian(NumericFamily):
    """A number costs its negative Gaussian log density.

    The parameters are "means" and "variances", each [column, cluster], of the scaled numbers. Each
    class's variance is estimated as if the class had `smoothing` more rows with the whole table's
    variance. It never falls below the column's entry in `least_variances`.
    """

    name = "gaussian"
    is_density = True

    smoothing: float = 0.0
    least_variances: Floats | float = LEAST_VARIANCE  # as [column, 1]

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.kind.encoded_as == "numbers"

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        """Return the family, with a floor under each column's variance.

        With smoothing, the floor grows with the column's ties. Otherwise a class would shrink onto
        one repeated number, where the density has no bound.
        """
        schema = context.schema
        variances = np.array([schema.used_at(j).kind.variance or 1 for j in columns.tolist()])
        ties = tie_chances(context.table, columns) if context.smoothing else 0
        ties = np.minimum(ties, 4 * np.square(ties))  # a few ties are only rounding
        least = np.maximum(variances * np.maximum(ties, _LEAST_SHARE_OF_VARIANCE), LEAST_VARIANCE)
        return cls(schema.layout, columns, context.smoothing, least[:, None])

    @property
    def floors(self) -> Floats:
        """The least variance of each column, as [column]."""
        return np.full((len(self.columns), 1), self.least_variances, np.float64)[:, 0]

    @cached_property
    def compiled(self) -> CompiledFamily:
        return CompiledGaussian(self.smoothing, self.floors)

    def _stacked(self, parameters: Parameters) -> Floats:
        """Return the parameters as `compiled` takes them, in one [entry, cluster] array."""
        return np.ascontiguousarray(np.concatenate([parameters[name] for name in self.saved]))

    def update(self, statistics: Statistics) -> Parameters:
        stacked, n = self.compiled.update(*self.sums(statistics)), len(self.columns)
        # Only `CorrelatedGaussian` has a third parameter.
        parts = stacked[:n], stacked[n : 2 * n], stacked[2 * n :]
        return dict(zip(self.saved, parts, strict=False))

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return each prior's weight in rows, times the classes' divergence from its variances."""
        return self.compiled.penalty(self._stacked(parameters), *self.sums(statistics), weights)

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        before, after = self._stacked(old), self._stacked(new)
        return self.compiled.movement(before, after, *self.sums(statistics))

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        if n_columns := len(self.columns):
            planes = self.compiled.terms(self._stacked(parameters)).reshape(3, n_columns, -1)
            terms.add_numbers(self.numbers, *planes)

    def n_parameters(self, statistics: Statistics) -> int:
        return 2 * len(self.columns) * statistics.n_clusters

    def least_costs(self, statistics: Statistics) -> Floats:
        return self.compiled.least_costs(*self.sums(statistics))

    def draw(
        self, parameters: Parameters, classes: Indices, table: Table, rng: "np.random.Generator"
    ) -> Array:
        means, deviations = parameters["means"], np.sqrt(parameters["variances"])
        errors = rng.standard_normal((len(self.columns), len(classes)))
        return means[:, classes] + deviations[:, classes] * errors

    @property
    def saved(self) -> dict[str, Saved]:
        return {"means": SAVED_MEANS, "variances": Saved("column", LEAST_VARIANCE, 4 * LIMIT**2)}


def tie_chances(table: Table, columns: Indices) -> Floats:
    """Return, for each of these numeric columns, the chance that two rows hold the same number."""
    rows = np.sort(sample_rows(table, _SAMPLE_ROWS))
    ordered = np.sort([table.column(column).take(rows) for column in columns.tolist()], axis=1)
    places = np.arange(ordered.shape[1])
    is_first = np.ones(ordered.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]  # NaN equals nothing, so gaps never tie
    n_equal_before = places - np.maximum.accumulate(places * is_first, axis=1)
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1).astype(np.float64)
    return (2 * n_equal_before.sum(axis=1) + n_known) / np.maximum(np.square(n_known), 1)
