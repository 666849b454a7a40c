"""The families of objects, whose cells hold the items of many records. Each covers all columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._core import bags as kernels
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import SAVED_SHARES, CodedFamily, Saved
from roughclust._engine.families.levels import Categorical
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import ColumnWeights
from roughclust._fields import Fields
from roughclust._table.bags import Bags
from roughclust._table.table import Layout

# At smoothing=1, the prior is worth this many draws for each level of a column, and at least one in
# all. It grows with the levels, since an item column can have thousands of them.
_DRAWS_A_LEVEL = 0.1


class ShareDistances(NamedTuple):
    """The costs of k-mw-modes: an object whose shares are p costs Σ weight · ½ |p − share|."""

    shares: Floats  # [slot, cluster]
    weights: Floats  # [slot]


class DrawCosts(NamedTuple):
    """The costs of a mixture: an object costs `base`, plus `table[slot]` for each of its draws."""

    table: Floats  # [slot, cluster]
    base: Floats  # [cluster]
    likeness: Floats | float  # by column; see `Bags.draws`


class ItemFamily(CodedFamily):
    """A family of objects. These have their own kernels, so it gives its costs without `Terms`."""

    def costs(self, parameters: Parameters, weights: ColumnWeights, base: Floats) -> Any:
        """Return the costs that the kernels for objects take. `base` is the prior's [cluster]."""
        raise NotImplementedError

    def entry_costs(self, bags: Bags, costs: Any, clusters: Indices) -> Floats:
        """Return what each entry of the bags costs in `clusters[turn, entry]`."""
        raise NotImplementedError

    def cell_costs(self, bags: Bags, costs: Any, clusters: Indices) -> Iterator[Floats]:
        """Yield, for each column, what each object's cell costs in `clusters[turn, object]`."""
        by_entry = self.entry_costs(bags, costs, clusters[:, bags.owners()])
        sums = np.array(
            [np.bincount(bags.cells, turn, bags.totals.size) for turn in by_entry], float
        )
        return iter(sums.reshape(len(clusters), *bags.totals.shape).transpose(2, 0, 1))

    @property
    def saved(self) -> dict[str, Saved]:
        return {"shares": SAVED_SHARES}


@dataclass(frozen=True, eq=False)
class ItemModes(ItemFamily):
    """The centres of k-mw-modes, which keep each column's heaviest values with their "shares"."""

    name = "item-modes"

    coverage: Floats | float = 0.0  # by column: the least share of the weight that a centre keeps
    emphasis: Floats | float = 1.0  # by slot: a factor on its column's weight

    def centre(self, totals: Floats, n_items: Floats) -> Floats:
        """Return the [slot] centre of one set of objects. It is 0 in a column without values.

        `totals` [slot] and `n_items` [column] are that set's `counts` and `n_items` in
        `Statistics`.
        """
        coverage = np.full(self.layout.n_columns, self.coverage)
        totals, n_items = np.ascontiguousarray(totals), np.ascontiguousarray(n_items)
        return kernels.centre(totals, n_items, self.layout.starts, coverage)

    def centres(self, statistics: Statistics) -> Floats:
        """Return the centres of the counted clusters, as [cluster, slot]."""
        return np.array(list(map(self.centre, statistics.counts.T, statistics.n_items.T)))

    def filled(self, centres: Floats, whole: Callable[[], Statistics]) -> Parameters:
        """Return [cluster, slot] centres as parameters.

        A centre with no value in a column takes that of all objects, which `whole` counts.
        """
        is_gap = np.add.reduceat(centres, self.layout.starts[:-1], axis=1) == 0
        if not is_gap.any():
            return {"shares": centres.T}
        overall = self.centres(whole()).T
        return {"shares": np.where(self.layout.per_slot(is_gap.T), overall, centres.T)}

    def update(self, statistics: Statistics) -> Parameters:
        return self.filled(self.centres(statistics), statistics.pooled)

    def costs(self, parameters: Parameters, weights: ColumnWeights, base: Floats) -> ShareDistances:
        by_slot = self.layout.per_slot(weights.values) * self.emphasis
        return ShareDistances(np.ascontiguousarray(parameters["shares"]), by_slot)

    def entry_costs(self, bags: Bags, costs: ShareDistances, clusters: Indices) -> Floats:
        """Give each entry the excess of its share p over the centre's share q, weighted.

        Both sets of shares sum to 1, so these excesses add up to ½ Σ |p − q|.
        """
        excess = np.maximum(bags.shares - costs.shares[bags.slots, clusters], 0)
        return excess * costs.weights[bags.slots]


@dataclass(frozen=True, eq=False)
class ItemMultinomial(ItemFamily, Categorical):
    """An object's records are draws from its class's "shares".

    Records of one object that are alike count as fewer draws: see `Bags.draws`.
    """

    name = "item-multinomial"

    likeness: Floats | float = 1.0  # by column

    @classmethod
    def suits(cls, column: Column) -> bool:
        return False

    @classmethod
    def for_objects(cls, bags: Bags, smoothing: float) -> Self:
        """Return the family of all columns, with each one's likeness estimated from the objects.

        A column's loyalty is how far two records of one object agree beyond chance. The classes
        explain some of that, so with smoothing the likeness is its square. Purchases then count
        nearly in full, a usual store about twice, and an age once. Without smoothing, every record
        counts, except in a column that never varies within an object.
        """
        loyalties = bags.loyalties()
        likeness = np.square(loyalties) if smoothing else np.floor(loyalties)
        return cls(bags.layout, np.arange(bags.layout.n_columns), smoothing, likeness)

    @cached_property
    def pseudo_counts(self) -> Floats:
        return self.smoothing * np.maximum(_DRAWS_A_LEVEL * self.layout.missing_codes, 1)

    def update(self, statistics: Statistics) -> Parameters:
        return {"shares": statistics.shares(self.pseudo_counts)}

    def costs(self, parameters: Parameters, weights: ColumnWeights, base: Floats) -> DrawCosts:
        table = np.ascontiguousarray(self.level_costs(parameters) * weights.by_slot)
        return DrawCosts(table, base, self.likeness)

    def entry_costs(self, bags: Bags, costs: DrawCosts, clusters: Indices) -> Floats:
        return costs.table[bags.slots, clusters] * bags.draws(self.likeness)

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        for entries, likeness in zip(columns, np.asarray(self.likeness).tolist(), strict=True):
            entries["likeness"] = likeness
        return {}

    @classmethod
    def read(
        cls, table_layout: Layout, columns: Indices, fields: Fields, by_column: Sequence[Fields]
    ) -> Self:
        likeness = np.array([column.number("likeness", 0, 1) for column in by_column])
        return cls(table_layout, columns, likeness=likeness)
