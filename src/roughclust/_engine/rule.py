"""A rule is all that differs between models: its families, its prior and its memberships."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from roughclust._arrays import Floats, Indices, Singles
from roughclust._columns.schema import Schema
from roughclust._core.em import SAME_COST
from roughclust._engine.centres import Centres, Parameters, Seeds
from roughclust._engine.families import CodedFamily, Family
from roughclust._engine.families.distances import LevelDistance, Means, Modes, Representatives
from roughclust._engine.families.items import ItemFamily, ItemModes
from roughclust._engine.memberships import HARD, Fuzzy, Hard, Membership, Posterior
from roughclust._engine.priors import Prior
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import ColumnWeights, Terms
from roughclust._table.bags import Bags
from roughclust._table.table import Layout

# Splitting a uniform numeric column in half saves 3/4 of its variance. Splitting on a balanced
# two-level column saves gamma / 2, measured from modes or from shares. At this ratio, neither kind
# of noise column is preferred.
_GAMMA_IN_VARIANCES = 1.5


def balanced_gamma(schema: Schema) -> float:
    """Return the weight of the coded columns at which neither they nor the numbers dominate."""
    variances = [column.kind.variance for column in schema.numeric]
    if not any(variances):
        return 1.0
    return _GAMMA_IN_VARIANCES * sum(variances) / len(variances)


@dataclass(frozen=True, eq=False)
class Rule:
    """How centres follow from statistics, and costs from centres.

    Every column is in exactly one family. `weights` has an entry for each coded column and then
    for each number, and `gamma` is a further factor on the coded ones.
    """

    layout: Layout
    weights: Floats
    families: tuple[Family, ...]
    gamma: float = 1.0
    membership: Membership = HARD
    prior: Prior = field(default_factory=Prior)

    same_cost: ClassVar[float] = SAME_COST  # objectives this close, relatively, count as equal

    @classmethod
    def of_distance(
        cls,
        layout: Layout,
        weights: Floats,
        distance: type[LevelDistance] = Modes,
        gamma: float = 1.0,
        membership: Membership = HARD,
    ) -> Self:
        """Return the rule with that distance between levels, and squared errors for numbers."""
        coded, numeric = np.split(np.arange(len(weights)), [layout.n_columns])
        families = distance(layout, coded), Means(layout, numeric)
        return cls(layout, weights, tuple(f for f in families if len(f.columns)), gamma, membership)

    @property
    def is_hard(self) -> bool:
        return isinstance(self.membership, Hard)

    @property
    def is_mixture(self) -> bool:
        """Whether its costs are negative log densities."""
        return isinstance(self.membership, Posterior)

    @property
    def fuzziness(self) -> float:
        assert isinstance(self.membership, Fuzzy)
        return self.membership.exponent

    def with_parameters(self, centres: Centres) -> Iterator[tuple[Any, Parameters]]:
        """Yield each family beside its parameters."""
        return zip(self.families, centres.families, strict=True)

    # From rows to centres

    def update(self, statistics: Statistics) -> Centres:
        """Return the centres that fit the counted rows best."""
        parameters = tuple(family.update(family.select(statistics)) for family in self.families)
        return Centres(parameters, self.prior.update(statistics))

    def seeds_at(self, table: Any, rows: Indices, whole: Statistics) -> Any:
        """Return those rows as seeds. Their gaps are filled from the statistics of the table."""
        return Seeds.at_rows(table, rows, Seeds.of(whole))

    def start(self, seeds: Any) -> Centres:
        """Return the centres of clusters that hold only the seeds."""
        return Centres(tuple(family.at_seeds(seeds) for family in self.families), {})

    def movement(self, old: Centres, new: Centres, statistics: Statistics) -> float:
        """Return the centres' squared move from old to new, averaged over the columns and rows."""
        triples = zip(self.families, old.families, new.families, strict=True)
        moves = sum(f.movement(before, now, f.select(statistics)) for f, before, now in triples)
        sizes = statistics.sizes
        return float(moves @ sizes / (len(self.weights) * sizes.sum()))

    def least_costs(self, statistics: Statistics) -> Floats:
        """Return the weighted sum of the families' `least_costs`, as [cluster]."""
        by_family = (
            self.weights[f.columns] @ f.least_costs(f.select(statistics)) for f in self.families
        )
        return sum(by_family, np.zeros(statistics.n_clusters))

    # From centres to costs

    def terms(self, centres: Centres) -> Terms:
        """Return what the prior and each cell cost at these centres."""
        terms = Terms(self.column_weights, self.base_costs(centres))
        self.prior.add_terms(centres.prior, terms)
        for family, parameters in self.with_parameters(centres):
            family.add_terms(parameters, terms)
        return terms

    def costs(self, centres: Centres) -> Any:
        """Return what the kernels minimise, in multiples of `unit`."""
        return self.terms(centres).for_kernels()

    def base_costs(self, centres: Centres) -> Singles:
        """Return what any row costs in each cluster, in multiples of `unit`."""
        return self.prior.costs(centres.prior, len(centres))

    def cell_costs(self, table: Any, centres: Centres, clusters: Indices) -> Iterator[Floats]:
        """Yield, for each column, what each row's cell costs in `clusters[..., row]`."""
        return self.terms(centres).cell_costs(table, clusters)

    def cost(self, centres: Centres, statistics: Statistics) -> float:
        """Return what the rows cost in float64, given the statistics of a pass at these centres."""
        if self.is_mixture:
            return float(statistics.loss.sum())
        return float(self.terms(centres).total_costs(statistics).sum())

    def is_lower(self, objective: float, other: float) -> bool:
        """Return whether one objective is below another by more than rounding."""
        return objective < other - self.same_cost * abs(other)

    def penalty(self, centres: Centres, statistics: Statistics) -> float:
        """Return what a fit minimises beside the cost: the negative log prior of the centres."""
        return self.prior.penalty(centres.prior) + sum(
            family.penalty(parameters, family.select(statistics), self.weights[family.columns])
            for family, parameters in self.with_parameters(centres)
            if family.is_density
        )

    @cached_property
    def unit(self) -> float:
        """The scale by which the kernels' costs are divided.

        It is the columns' weight if all are equal, which makes them exactly 1. Otherwise it is a
        power of two, which divides them without rounding.
        """
        if self.is_mixture:  # posteriors need the costs as they are
            return 1.0
        largest = float(self.weights.max())
        return largest if (self.weights == largest).all() else 2.0 ** math.frexp(largest)[1]

    @cached_property
    def column_weights(self) -> ColumnWeights:
        return ColumnWeights(self.layout, self.weights, self.gamma, self.unit)

    # What centres say

    def typical(self, centres: Centres) -> Seeds:
        """Return each cluster's most typical row."""
        layout, k = self.layout, len(centres)
        seeds = Seeds(np.zeros((layout.n_columns, k), np.int32), np.zeros((layout.n_numbers, k)))
        for family, parameters in self.with_parameters(centres):
            if isinstance(family, CodedFamily):
                seeds.modes[family.columns] = family.typical(parameters)
            else:
                seeds.means[family.numbers] = family.typical(parameters)
        return seeds

    def shares(self, centres: Centres) -> Floats:
        """Return each level's share in each centre, as [slot, cluster]."""
        shares = np.zeros((self.layout.n_slots, len(centres)))
        for family, parameters in self.with_parameters(centres):
            if isinstance(family, CodedFamily):
                shares[family.slots] = family.shares(parameters)
        return shares

    def separation(self, centres: Centres) -> float:
        """Return the least distance between two centres of a fuzzy rule, which has one family."""
        ((family, parameters),) = self.with_parameters(centres)
        return float(family.separation(parameters, self.weights))

    def n_parameters(self, statistics: Statistics) -> int:
        """Return the number of free parameters of a mixture."""
        counts = (family.n_parameters(family.select(statistics)) for family in self.families)
        return sum(counts) + self.prior.n_parameters(statistics.n_clusters)

    # Distances between rows

    @cached_property
    def prototypes(self) -> "Rule":
        """The K-prototypes rule that has this rule's distance between two rows."""
        first = self.families[0]
        mismatch = first.mismatch if isinstance(first, LevelDistance) else 1.0
        return Rule.of_distance(self.layout, self.weights, Modes, self.gamma * mismatch)

    def row_distance(self, schema: Schema) -> "Rule":
        """Return the rule whose costs are the distance between two rows.

        A mixture has no distance of its own, and takes that of K-representatives.
        """
        if self.is_mixture:
            gamma = balanced_gamma(schema)
            return Rule.of_distance(self.layout, self.weights, Representatives, gamma).prototypes
        return self.prototypes

    def scatter(self, table: Any, statistics: Statistics) -> float:
        """Return the K-prototypes cost of the counted clusters, at their own modes and means."""
        return self.prototypes.cost(self.prototypes.update(statistics), statistics)


class ObjectRule(Rule):
    """A rule for objects of many records. Its one family covers all columns.

    Its seeds are already centres, since an object and a centre are both shares by slot.
    """

    @classmethod
    def of_modes(cls, layout: Layout, weights: Floats, coverage: Floats | float = 0.0) -> Self:
        """Return the rule of k-mw-modes."""
        return cls(layout, weights, (ItemModes(layout, np.arange(layout.n_columns), coverage),))

    @property
    def family(self) -> Any:
        (family,) = self.families
        assert isinstance(family, ItemFamily)
        return family

    @property
    def same_cost(self) -> float:  # type: ignore[override]
        """The relative difference below which two objectives count as equal.

        Distances between objects are float64 throughout, but a mixture's prior is float32.
        """
        return Rule.same_cost if self.is_mixture else 1e-12

    @property
    def unit(self) -> float:
        return 1.0

    def seeds_at(self, table: Bags, rows: Indices, whole: Statistics) -> Centres:
        return self.centres_from(table.dense(rows), whole)

    def centres_from(self, shares: Floats, whole: Statistics) -> Centres:
        """Return [cluster, slot] shares as centres. Empty columns are filled from `whole`."""
        return Centres((self.family.filled(shares, lambda: whole),), {})

    def start(self, seeds: Centres) -> Centres:
        return seeds

    def costs(self, centres: Centres) -> Any:
        base = self.base_costs(centres).astype(float)
        return self.family.costs(centres.families[0], self.column_weights, base)

    def cell_costs(self, table: Bags, centres: Centres, clusters: Indices) -> Iterator[Floats]:
        return self.family.cell_costs(table, self.costs(centres), clusters)

    def cost(self, centres: Centres, statistics: Statistics) -> float:
        return float(statistics.loss.sum())

    def scatter(self, table: Bags, statistics: Statistics) -> float:
        """Return the squared distance of the objects' shares from their clusters' mean shares."""
        between = np.square(statistics.counts).sum(axis=0) / np.maximum(statistics.sizes, 1)
        return float(np.square(table.shares).sum() - between.sum())
