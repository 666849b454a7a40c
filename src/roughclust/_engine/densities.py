"""Costs that are minus log densities: of rows, and of objects that draw their records."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices, Singles
from roughclust._engine.bags import BagRule, DrawCosts, sum_by_column
from roughclust._engine.bundles import Bundles
from roughclust._engine.centres import Centres
from roughclust._engine.memberships import Membership, Posterior
from roughclust._engine.rules import ShareRule, Terms
from roughclust._engine.statistics import Statistics
from roughclust._table.bags import Bags

_LEAST_SHARE = 1e-15  # which keeps every cost finite


@dataclass(frozen=True, eq=False)
class DensityRule(ShareRule):
    """Levels are independent and numbers Gaussian, with the column weights as exponents."""

    membership: Membership = field(default_factory=Posterior)
    bundles: Bundles = field(default_factory=Bundles)

    @property
    def unit(self) -> float:
        return 1.0

    @property
    def n_pairs(self) -> int:
        return self.bundles.n_pairs

    def costs(self, centres: Centres) -> Any:
        costs = super().costs(centres)
        if self.bundles:
            costs.add_covariance_blocks(self.bundles.columns, self.bundles.kernel_entries(centres))
        return costs

    def terms(self, centres: Centres) -> Terms:
        bundles = list(self.bundles.covariances(centres)) if self.bundles else []
        return super().terms(centres)._replace(bundles=bundles)

    def cell_costs(self, table: Any, centres: Centres, clusters: Indices) -> Iterator[Floats]:
        numbers = table.numbers[:, : table.n_rows]
        bundled = self.bundles.cell_costs(numbers, centres, clusters) if self.bundles else {}
        for j, costs in enumerate(
            super().cell_costs(table, centres, clusters), -self.layout.n_columns
        ):
            yield bundled.get(j, costs)

    def level_costs(self, centres: Centres) -> Floats:
        assert centres.shares is not None
        costs = -np.log(np.maximum(centres.shares, _LEAST_SHARE))
        # A gap that the fit never saw as a level says nothing, and must not drown the rest.
        gaps = self.layout.missing_slots
        costs[gaps[~centres.shares[gaps].any(axis=1)]] = 0
        return costs

    def base_costs(self, centres: Centres) -> Singles:
        assert centres.priors is not None
        return -np.log(np.maximum(centres.priors, _LEAST_SHARE)).astype(np.float32)

    def number_terms(self, centres: Centres) -> tuple[Floats, Floats]:
        assert centres.variances is not None
        halves = self.weights[self.layout.n_columns :, None] / 2
        for own in self.bundles.columns:
            halves[own] = 0
        return halves / centres.variances, halves * np.log(2 * np.pi * centres.variances)

    def objective(self, centres: Centres, statistics: Statistics) -> float:
        return float(statistics.loss.sum())

    def entropies(self, centres: Centres) -> Floats:
        """What a cell that is drawn from a cluster costs there on average: [column, cluster]."""
        assert centres.shares is not None
        assert centres.variances is not None
        levels = self.layout.per_column(centres.shares * self.cost_table(centres))
        precisions, offsets = self.number_terms(centres)
        numbers = precisions * centres.variances + offsets
        for own, covariances in self.bundles.covariances(centres) if self.bundles else ():
            logs = np.log(np.einsum("cjj->jc", covariances))
            shared = (np.linalg.slogdet(covariances)[1] - logs.sum(axis=0)) / len(own)
            numbers[own] = (1 + np.log(2 * np.pi) + logs + shared) / 2
        return np.concatenate([levels, numbers])


@dataclass(frozen=True, eq=False)
class ItemDensityRule(DensityRule):
    """An object's records are draws from its cluster's shares; see `Bags.draws`."""

    likeness: Floats | float = 1.0  # by column

    scatter = BagRule.scatter

    def costs(self, centres: Centres) -> DrawCosts:
        base = self.base_costs(centres).astype(float)
        return DrawCosts(np.ascontiguousarray(self.cost_table(centres)), base, self.likeness)

    def cell_costs(self, table: Bags, centres: Centres, clusters: Indices) -> Iterator[Floats]:
        costs = self.cost_table(centres)[table.slots, clusters[:, table.owners()]]
        return iter(sum_by_column(table, costs * table.draws(self.likeness)))
