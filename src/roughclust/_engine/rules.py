"""A rule is all that differs between row models: how centres are updated and what they cost."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from roughclust._arrays import Codes, Floats, Singles
from roughclust._core.costs import Costs
from roughclust._engine.centres import Centres, estimate, estimate_shares
from roughclust._engine.statistics import Statistics
from roughclust._table.table import Layout


@dataclass(frozen=True, eq=False)
class Rule:
    """K-prototypes, and K-modes if there are no numbers. Other rules override parts of it.

    `weights` has an entry for each categorical column and then each numeric one. `fuzziness`
    is None for hard labels, above 1 for fuzzy memberships, and 0 for posteriors.
    """

    layout: Layout
    weights: Floats
    gamma: float = 1.0
    fuzziness: float | None = None

    # What a row costs in a cluster of just one other row, per differing level, over gamma.
    mismatch: ClassVar[float] = 1.0

    def start(self, seeds: Centres) -> Centres:
        """This rule's centres at the given modes and means."""
        return Centres(seeds.modes, seeds.means)

    def update(self, statistics: Statistics) -> Centres:
        return estimate(statistics)

    def costs(self, centres: Centres) -> Costs:
        """What the kernels minimise, in multiples of `unit`."""
        missing = self.layout.missing_codes if self.layout.skip_missing else None
        modes = np.ascontiguousarray(centres.modes.T)
        return Costs.of_modes(modes, missing, *self._match_weights, self.number_costs(centres))

    def objective(self, centres: Centres, statistics: Statistics) -> float:
        """What a fit minimises, in float64, given a pass at these centres."""
        return float(self.column_costs(centres, statistics).sum())

    def column_costs(self, centres: Centres, statistics: Statistics) -> Floats:
        """The total cost of the counted rows, as [column, cluster]."""
        slots = self.layout.starts[:-1, None] + centres.modes
        matches = np.take_along_axis(statistics.counts, slots, axis=0)
        mismatches = np.maximum(statistics.tally_modes()[2] - matches, 0)
        parts = self.gamma * mismatches, statistics.squared_errors(centres.means)
        return np.concatenate(parts) * self.weights[:, None]

    @cached_property
    def prototypes(self) -> "Rule":
        """The hard mode rule with this rule's distance between two rows."""
        return Rule(self.layout, self.weights, self.gamma * self.mismatch)

    @cached_property
    def unit(self) -> float:
        """Dividing by this makes uniform weights exactly 1, and scales others without rounding."""
        largest = float(self.weights.max())
        return largest if (self.weights == largest).all() else 2.0 ** math.frexp(largest)[1]

    def number_terms(self, centres: Centres) -> tuple[Floats, Floats]:
        """A number costs precision · (x − mean)² + offset. Both broadcast to [column, cluster]."""
        return self.weights[self.layout.n_columns :, None], np.zeros((1, 1))

    def number_costs(self, centres: Centres) -> Singles:
        planes = np.zeros((3, len(centres), self.layout.n_numbers), np.float32)
        if self.layout.n_numbers:
            precisions, offsets = self.number_terms(centres)
            planes[0], planes[1] = centres.means.T, precisions.T / self.unit
            planes[2] = offsets.T / self.unit
        return planes

    def separation(self, centres: Centres) -> float:
        """The least distance between two centres' levels: Σ w · ½ Σ |share − share'|."""
        weights = self.weights[: self.layout.n_columns]
        if centres.shares is None:
            gaps = (
                weights @ (centres.modes[:, :c] != centres.modes[:, c, None])
                for c in range(1, len(centres))
            )
        else:
            shares, halves = centres.shares, self.layout.per_slot(weights) / 2
            gaps = (
                halves @ np.abs(shares[:, :c] - shares[:, c, None]) for c in range(1, len(centres))
            )
        return min((float(gap.min()) for gap in gaps), default=math.inf)

    @cached_property
    def _match_weights(self) -> tuple[Codes | None, float]:
        """Whole-number column weights (None if all are 1), and what one of them costs."""
        weights = self.weights[: self.layout.n_columns] / self.unit
        if not len(weights) or (weights == weights[0]).all():
            return None, self.gamma * float(weights.max(initial=0))
        step = 2.0 ** (math.frexp(weights.sum())[1] - 30)
        whole = np.maximum(np.rint(weights / step), weights > 0)
        return whole.astype(np.int32), self.gamma * step


class ShareRule(Rule):
    """A rule whose centres hold level shares, and whose costs are a table by level."""

    def level_costs(self, centres: Centres) -> Floats:
        """The unweighted cost of each [slot, cluster]."""
        raise NotImplementedError

    def start(self, seeds: Centres) -> Centres:
        shares = np.zeros((self.layout.n_slots, len(seeds)))
        np.put_along_axis(shares, self.layout.starts[:-1, None] + seeds.modes, 1.0, axis=0)
        return Centres(seeds.modes, seeds.means, shares)

    def update(self, statistics: Statistics) -> Centres:
        return replace(estimate(statistics), shares=estimate_shares(statistics))

    def costs(self, centres: Centres) -> Costs:
        table = self.level_costs(centres) * (self._slot_weights / self.unit)
        return Costs.of_table(table, self.base_costs(centres), self.number_costs(centres))

    def base_costs(self, centres: Centres) -> Singles:
        return np.zeros(len(centres), np.float32)

    def column_costs(self, centres: Centres, statistics: Statistics) -> Floats:
        levels = statistics.counts * self.level_costs(centres) * self._slot_weights
        precisions, offsets = self.number_terms(centres)
        numbers = statistics.squared_errors(centres.means) * precisions
        return np.concatenate(
            [self.layout.per_column(levels), numbers + statistics.moments[0] * offsets]
        )

    @cached_property
    def _slot_weights(self) -> Floats:
        weights = self.layout.per_slot(self.gamma * self.weights[: self.layout.n_columns])
        if self.layout.skip_missing:
            weights[self.layout.missing_slots] = 0
        return weights[:, None]
