"""The latent class rule: smoothed estimates of densities."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import xlogy

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds.scales import SCALED_ROWS
from roughclust._columns.schema import Schema
from roughclust._engine.bundles import Bundles
from roughclust._engine.centres import Centres, estimate, estimate_shares
from roughclust._engine.densities import DensityRule
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fields import Fields
from roughclust._models.steps import Steps
from roughclust._table.sampling import sample_positions
from roughclust._table.table import Layout, Table

LEAST_VARIANCE_SHARE = 1e-6  # which keeps every cost finite when smoothing is off
# A column that is noise has a χ² near its degrees of freedom, and more when the clusters were
# fitted to it.
_NOISE_IN_DEGREES = 2.0


@dataclass(frozen=True, eq=False)
class LatentClassRule(DensityRule):
    """Its estimates are pulled towards those of the whole table."""

    smoothing: float = 0.0  # in units of row weight
    least_variances: Floats = field(default_factory=lambda: np.zeros(0))
    steps: Steps | None = None  # only updates need them, so a saved model has none

    name = "latent-class"
    centre_parts: ClassVar[tuple[str, ...]] = ("modes", "means", "shares", "variances", "priors")

    def update(self, statistics: Statistics) -> Centres:
        centres, pooled = estimate(statistics), statistics.pooled()
        overall = pooled.squared_errors(estimate(pooled).means) / np.maximum(
            pooled.moments[0], 1e-200
        )
        extra = self.smoothing + 1e-200  # a cluster without any value gets the overall variance
        variances = (statistics.squared_errors(centres.means) + extra * overall) / (
            statistics.moments[0] + extra
        )
        variances, least = (
            np.maximum(variances, self.least_variances[:, None]),
            self.least_variances,
        )
        return replace(
            centres,
            shares=self._shares(statistics, pooled),
            variances=variances,
            priors=statistics.sizes / statistics.sizes.sum(),
            correlations=self.bundles.estimate(
                statistics, centres.means, variances, least, self.smoothing
            )
            if self.bundles
            else None,
        )

    def _shares(self, statistics: Statistics, pooled: Statistics) -> Floats:
        """Return the smoothed shares."""
        # Classes that are alike share their rows. Smoothing each in full would make them fit worse.
        k, confidence = len(statistics.sizes), statistics.confidence.sum() / statistics.sizes.sum()
        sharpness = min(max(confidence, 1 / k), 1) ** 2 if statistics.mass.any() else 1
        shares = estimate_shares(statistics, self.smoothing * sharpness)
        noise = self.smoothing * _NOISE_IN_DEGREES * max(k * sharpness - 1, 1)
        if self.smoothing and self.steps:
            own, counts = self.steps.slots, statistics.level_counts()
            shares[own] = self._ordered_shares(
                self.steps, counts[own], shares[own], estimate_shares(pooled)[own], noise
            )
        return shares

    def _ordered_shares(
        self, steps: Steps, counts: Floats, shares: Floats, overall: Floats, noise: float
    ) -> Floats:
        """Shrink towards shares that only lean, by the part of the χ² from them that is noise."""
        leaning = steps.tilted(overall, steps.moments(shares)[0])
        expected = leaning * steps.spread(steps.total(counts))
        deviations = np.square(counts - expected) / np.maximum(expected, 1.0)
        chi_squares = np.maximum(steps.total(deviations).sum(axis=1), 1e-100)
        kept = 1 - np.minimum(noise * (steps.lengths - 2) / chi_squares, 1)
        return leaning + steps.spread(kept)[:, None] * (shares - leaning)

    def row_distance(self, schema: Schema) -> Rule:
        """It has none, so that of K-prototypes serves."""
        return Rule(self.layout, self.weights, Rule.balanced_gamma(schema))

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        numeric = columns[self.layout.n_columns :]
        for entries, least in zip(numeric, self.least_variances.tolist(), strict=True):
            entries["least_variance"] = least
        bundles = [own.tolist() for own in self.bundles.columns]
        return super().write(columns) | {"smoothing": self.smoothing, "bundles": bundles}

    @classmethod
    def read(
        cls, layout: Layout, weights: Floats, fields: Fields, columns: Sequence[Fields]
    ) -> Self:
        numeric = columns[layout.n_columns :]
        are_lists = all(type(own) is list and len(own) > 1 for own in fields.get("bundles", list))
        fields.require(are_lists, "bundles", "lists of two or more columns")
        bundles = [
            Fields({"bundles": own}, fields.where).indices("bundles", (len(own),), len(numeric))
            for own in fields.get("bundles", list)
        ]
        members = [j for own in bundles for j in own]
        fields.require(len(set(members)) == len(members), "bundles", "of different columns")
        return replace(
            super().read(layout, weights, fields, columns),
            smoothing=fields.number("smoothing", 0),
            least_variances=np.array([own.number("least_variance", 0, 1e25) for own in numeric]),
            bundles=Bundles(bundles),
        )

    def cluster_parameters(self, statistics: Statistics) -> int:
        """The number of free parameters that one more cluster adds."""
        n_levels = int(np.count_nonzero(statistics.level_counts().any(axis=1)))
        return 1 + n_levels - self.layout.n_columns + 2 * self.layout.n_numbers + self.n_pairs

    def merge_down(self, statistics: Statistics, n_clusters: int) -> Statistics:
        """Keep merging the two clusters that lose the least likelihood as one."""
        matrix = statistics.matrix.copy()
        own = self._own_costs(matrix)
        losses = np.full((len(own), len(own)), np.inf)
        left = np.arange(len(own))

        def rate(cluster: int, others: Indices) -> None:
            merged = self._own_costs(matrix[:, others] + matrix[:, cluster, None])
            losses[cluster, others] = losses[others, cluster] = merged - own[others] - own[cluster]

        for cluster in range(1, len(own)):
            rate(cluster, left[:cluster])
        while len(left) > n_clusters:
            kept, gone = divmod(int(losses.argmin()), len(own))
            matrix[:, kept] += matrix[:, gone]
            own[kept] = self._own_costs(matrix[:, kept, None])[0]
            losses[gone] = losses[:, gone] = np.inf
            left = left[left != gone]
            rate(kept, left[left != kept])
        return Statistics(self.layout, matrix).take(left)

    def _own_costs(self, matrix: Floats) -> Floats:
        """Minus each cluster's log-likelihood at its own estimates, up to terms that add up."""
        statistics = Statistics(self.layout, matrix)
        counts, (seen, sums, _) = statistics.level_counts(), statistics.moments
        totals, divisors = self.layout.per_column(counts), np.maximum(seen, 1e-200)
        variances = statistics.squared_errors(sums / divisors) / divisors
        levels = xlogy(totals, totals) - self.layout.per_column(xlogy(counts, counts))
        numbers = seen * np.log(np.maximum(variances, self.least_variances[:, None])) / 2
        by_column = np.concatenate([levels, numbers]) * self.weights[:, None]
        return by_column.sum(axis=0) - xlogy(statistics.sizes, statistics.sizes)


def tie_chances(table: Table) -> Floats:
    """For each numeric column, the chance that two random rows hold the same number."""
    rows, chances = sample_positions(table.n_rows, table.weights, SCALED_ROWS), []
    for numbers in table.numbers:
        ordered = np.sort(numbers.take(rows))
        ordered = ordered[~np.isnan(ordered)]
        ends = np.flatnonzero(ordered[1:] != ordered[:-1])
        counts = np.diff(ends, prepend=-1, append=len(ordered) - 1).astype(np.float64)
        chances.append(np.square(counts).sum() / max(counts.sum() ** 2, 1e-200))
    return np.array(chances)
