"""The Gaussian distribution, for numbers that are independent within a latent class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._core.scaling import LIMIT
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import SAVED_MEANS, FitContext, NumericFamily, Saved
from roughclust._engine.statistics import NEGLIGIBLE, Statistics
from roughclust._engine.terms import Terms
from roughclust._table.sampling import sample_rows
from roughclust._table.table import Table

LEAST_VARIANCE = 1e-12
_SAMPLE_ROWS = 100_000
_LEAST_SHARE_OF_VARIANCE = 1e-6  # which keeps every cost finite when smoothing is off


@dataclass(frozen=True, eq=False)
class Gaussian(NumericFamily):
    """A number costs minus its Gaussian log density, under "means" and "variances".

    Each class's variance gains `smoothing` rows that have the whole table's, and never falls below
    the column's entry in `least_variances`.
    """

    name = "gaussian"
    is_density = True

    smoothing: float = 0.0
    least_variances: Floats | float = LEAST_VARIANCE  # as [column, 1]

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.kind.lowers_to == "numbers"

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        """With smoothing, the floor under a variance grows with the column's ties.

        Otherwise a class would sit on one repeated number, whose density has no bound.
        """
        schema = context.schema
        variances = np.array([schema.used_at(j).kind.variance or 1 for j in columns.tolist()])
        ties = tie_chances(context.table, columns) if context.smoothing else 0
        ties = np.minimum(ties, 4 * np.square(ties))  # a few ties are only rounding
        least = np.maximum(variances * np.maximum(ties, _LEAST_SHARE_OF_VARIANCE), LEAST_VARIANCE)
        return cls(schema.layout, columns, context.smoothing, least[:, None])

    def update(self, statistics: Statistics) -> Parameters:
        means, overall = statistics.means(), self.overall_variances(statistics)
        added = self.smoothing + NEGLIGIBLE  # a class without any value gets the overall variance
        squares = statistics.squared_errors(means) + added * overall
        variances = squares / (statistics.moments.seen + added)
        return {"means": means, "variances": np.maximum(variances, self.least_variances)}

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return `smoothing` times the divergence of each variance from the whole table's."""
        if not self.smoothing:
            return 0.0
        ratios = self.overall_variances(statistics) / parameters["variances"]
        return float(self.smoothing / 2 * weights @ (ratios - 1 - np.log(ratios)).sum(axis=1))

    def overall_variances(self, statistics: Statistics) -> Floats:
        """Return the whole table's variances, as [column, 1]."""
        seen, sums, squares = (moment.sum(axis=1, keepdims=True) for moment in statistics.moments)
        seen = np.maximum(seen, NEGLIGIBLE)
        return np.maximum(squares / seen - np.square(sums / seen), self.least_variances)

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        variances = parameters["variances"]
        offsets = np.log(2 * np.pi * variances) / 2
        terms.add_numbers(self.numbers, parameters["means"], 0.5 / variances, offsets)

    def n_parameters(self, statistics: Statistics) -> int:
        return 2 * len(self.columns) * statistics.n_clusters

    def least_costs(self, statistics: Statistics) -> Floats:
        seen, sums, _ = statistics.moments
        divisors = np.maximum(seen, NEGLIGIBLE)
        variances = statistics.squared_errors(sums / divisors) / divisors
        return seen * np.log(np.maximum(variances, self.least_variances)) / 2

    @property
    def saved(self) -> dict[str, Saved]:
        return {"means": SAVED_MEANS, "variances": Saved("column", LEAST_VARIANCE, 4 * LIMIT**2)}


def tie_chances(table: Table, columns: Indices) -> Floats:
    """Return, for each of these numeric columns, the chance that two rows hold the same number."""
    rows, chances = np.sort(sample_rows(table, _SAMPLE_ROWS)), []
    for column in columns.tolist():
        ordered = np.sort(table.column(column).take(rows))
        ordered = ordered[~np.isnan(ordered)]
        ends = np.flatnonzero(ordered[1:] != ordered[:-1])
        counts = np.diff(ends, prepend=-1, append=len(ordered) - 1).astype(np.float64)
        chances.append(np.square(counts).sum() / max(counts.sum() ** 2, NEGLIGIBLE))
    return np.array(chances)
