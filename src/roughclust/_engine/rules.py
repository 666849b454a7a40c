"""A rule is all that differs between models: how centres are updated and what they cost."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from roughclust._arrays import Codes, Floats, Indices, Singles
from roughclust._columns.schema import Schema
from roughclust._core.costs import Costs
from roughclust._engine.centres import Centres, estimate, estimate_shares
from roughclust._engine.memberships import HARD, Fuzzy, Hard, Membership
from roughclust._engine.statistics import Statistics
from roughclust._fields import Fields
from roughclust._table.table import Layout

# Halving an evenly spread numeric column saves 3/4 of its variance, and splitting on a balanced
# two-level column saves its shares 1/4 of a mismatch. At this ratio neither kind of noise wins.
_MISMATCH_IN_VARIANCES = 3.0


class Terms(NamedTuple):
    """All the terms of a row's cost as the kernels hold them. The last axis is the cluster."""

    base: Floats
    levels: Floats  # by slot
    means: Floats  # a number costs precision · (x − mean)² + offset
    precisions: Floats
    offsets: Floats
    # Numbers that instead cost minus their joint Gaussian log density, with the covariances as
    # [cluster, number, number].
    bundles: Sequence[tuple[Indices, Floats]] = ()


@dataclass(frozen=True, eq=False)
class Rule:
    """K-prototypes, and K-modes if there are no numbers. Other rules override parts of it.

    `weights` has an entry for each categorical column and then each numeric one.
    """

    layout: Layout
    weights: Floats
    gamma: float = 1.0
    membership: Membership = HARD

    name: ClassVar[str] = "modes"  # in model files
    centre_parts: ClassVar[tuple[str, ...]] = ("modes", "means")
    # What a row costs in a cluster of just one other row, per differing level, over gamma.
    mismatch: ClassVar[float] = 1.0
    # Costs closer than this are float32 rounding, which a change of unit would move.
    same_cost: ClassVar[float] = 1e-6

    @classmethod
    def balanced_gamma(cls, schema: Schema) -> float:
        variances = [column.kind.variance for column in schema.numeric]
        if not any(variances):
            return 1.0
        return _MISMATCH_IN_VARIANCES * sum(variances) / len(variances) / cls.mismatch

    @property
    def is_hard(self) -> bool:
        return isinstance(self.membership, Hard)

    @property
    def n_pairs(self) -> int:
        """Of numbers whose correlations its centres hold."""
        return 0

    @property
    def fuzziness(self) -> float:
        assert isinstance(self.membership, Fuzzy)
        return self.membership.exponent

    def overall(self, statistics: Statistics) -> Centres:
        """The one centre of all counted rows, which fills the gaps of seeds."""
        return estimate(statistics.pooled())

    def seeds_at(self, table: Any, rows: Indices, overall: Centres) -> Centres:
        """Those rows as modes and means. Their gaps take the overall ones."""
        modes, means = table.codes(rows), table.numbers[:, rows].astype(np.float64)
        modes = np.where(modes == self.layout.skipped_codes[:, None], overall.modes, modes)
        return Centres(modes, np.where(np.isnan(means), overall.means, means))

    def start(self, seeds: Centres) -> Centres:
        """This rule's centres at those seeds."""
        return Centres(seeds.modes, seeds.means)

    def update(self, statistics: Statistics) -> Centres:
        return estimate(statistics)

    def costs(self, centres: Centres) -> Any:
        """What the kernels minimise, in multiples of `unit`."""
        missing = self.layout.skipped_codes if self.layout.skip_missing.any() else None
        modes = np.ascontiguousarray(centres.modes.T)
        return Costs.of_modes(modes, missing, *self._match_weights, self.number_costs(centres))

    def terms(self, centres: Centres) -> Terms:
        whole, mismatch = self._match_weights
        weights = np.float32(mismatch) * (
            np.ones(self.layout.n_columns) if whole is None else whole.astype(float)
        )
        levels = (1 - self._one_hot(centres.modes)) * self.layout.per_slot(weights)[:, None]
        levels[self.layout.skipped_slots] = 0
        numbers = self.number_costs(centres).transpose(0, 2, 1).astype(float)
        return Terms(self.base_costs(centres).astype(float), levels, *numbers)

    def objective(self, centres: Centres, statistics: Statistics) -> float:
        """What a fit minimises, in float64, given a pass at these centres."""
        return float(self.column_costs(centres, statistics).sum())

    def column_costs(self, centres: Centres, statistics: Statistics) -> Floats:
        """The total cost of the counted rows, as [column, cluster]."""
        slots, k = self.layout.starts[:-1, None] + centres.modes, len(centres)
        matches = statistics.counts.take(slots * k + np.arange(k))
        mismatches = np.maximum(statistics.modes[2] - matches, 0)
        parts = self.gamma * mismatches, statistics.squared_errors(centres.means)
        return np.concatenate(parts) * self.weights[:, None]

    def cell_costs(self, table: Any, centres: Centres, clusters: Indices) -> Iterator[Floats]:
        """For each column, what each row's cell costs in `clusters[..., row]`.

        With `base_costs`, these are all the terms of a row's cost.
        """
        layout = self.layout
        by_level = self.level_costs(centres)
        for j in range(layout.n_columns):
            costs = by_level[layout.starts[j] + table.column(j).astype(np.int64), clusters]
            is_skipped = layout.skip_missing[j] & table.is_gap(j)
            yield np.where(is_skipped, 0.0, self.gamma * self.weights[j] * costs)
        terms = np.broadcast_arrays(centres.means, *self.number_terms(centres))
        for numbers, means, precisions, offsets in zip(table.numbers, *terms, strict=True):
            gaps = numbers[: table.n_rows] - means[clusters]
            yield np.where(np.isnan(gaps), 0.0, precisions[clusters] * gaps**2 + offsets[clusters])

    def level_costs(self, centres: Centres) -> Floats:
        """The unweighted cost of each [slot, cluster]."""
        return 1 - self._one_hot(centres.modes)

    def cost_table(self, centres: Centres) -> Floats:
        """The same, weighted and in multiples of `unit`."""
        return self.level_costs(centres) * (self._slot_weights / self.unit)

    def base_costs(self, centres: Centres) -> Singles:
        """What any row costs in each cluster, in multiples of `unit`."""
        return np.zeros(len(centres), np.float32)

    def scatter(self, table: Any, statistics: Statistics) -> float:
        """How badly the counted clusters fit their rows, on a scale that no centre changes."""
        return self.prototypes.objective(estimate(statistics), statistics)

    def row_distance(self, schema: Schema) -> "Rule":
        """The rule whose cost for a centre at one row is the model's distance from that row."""
        return self.prototypes

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Its settings in a model file. It may add to the entries of each column in use."""
        is_fuzzy = isinstance(self.membership, Fuzzy)
        return {"gamma": self.gamma, "fuzziness": self.fuzziness if is_fuzzy else None}

    @classmethod
    def read(
        cls, layout: Layout, weights: Floats, fields: Fields, columns: Sequence[Fields]
    ) -> Self:
        rule = cls(layout, weights, fields.number("gamma", 0, 1e25))
        if not fields.has("fuzziness"):
            return rule
        return replace(rule, membership=Fuzzy(fields.number("fuzziness", np.nextafter(1, 2), 50)))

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
    def _slot_weights(self) -> Floats:
        weights = self.layout.per_slot(self.gamma * self.weights[: self.layout.n_columns])
        weights[self.layout.skipped_slots] = 0
        return weights[:, None]

    def _one_hot(self, modes: Codes) -> Floats:
        shares = np.zeros((self.layout.n_slots, modes.shape[1]))
        np.put_along_axis(shares, self.layout.starts[:-1, None] + modes, 1.0, axis=0)
        return shares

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
    """A rule whose centres hold level shares, and whose `level_costs` the kernels look up."""

    centre_parts: ClassVar[tuple[str, ...]] = ("modes", "means", "shares")

    def start(self, seeds: Centres) -> Centres:
        return Centres(seeds.modes, seeds.means, self._one_hot(seeds.modes))

    def update(self, statistics: Statistics) -> Centres:
        return replace(estimate(statistics), shares=estimate_shares(statistics))

    def costs(self, centres: Centres) -> Any:
        table = self.cost_table(centres)
        return Costs.of_table(table, self.base_costs(centres), self.number_costs(centres))

    def terms(self, centres: Centres) -> Terms:
        levels = self.cost_table(centres).astype(np.float32).astype(float)
        return super().terms(centres)._replace(levels=levels)

    def column_costs(self, centres: Centres, statistics: Statistics) -> Floats:
        levels = statistics.counts * self.level_costs(centres) * self._slot_weights
        precisions, offsets = self.number_terms(centres)
        numbers = statistics.squared_errors(centres.means) * precisions
        return np.concatenate(
            [self.layout.per_column(levels), numbers + statistics.moments[0] * offsets]
        )
