"""The joint categorical distribution, for levels that depend on other columns within a class."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._core.scaling import LIMIT
from roughclust._engine.centres import Parameters
from roughclust._engine.families.base import SAVED_MODES, SAVED_SHARES, FitContext, Saved
from roughclust._engine.families.draws import draw_codes
from roughclust._engine.families.levels import Categorical
from roughclust._engine.joints import MOST_BINS, MOST_COMBINATIONS, Grid, Joint, share_costs
from roughclust._engine.statistics import NEGLIGIBLE, Statistics
from roughclust._engine.terms import Terms
from roughclust._fields import Fields
from roughclust._table.table import Layout, Table

# A bin's edge lies at this fraction of the way from one value to the next. A round number is then
# unlikely to fall on an edge, where SQL's float64 and the kernels' float32 could disagree.
_PLACE_OF_EDGE = 0.4871


@dataclass(frozen=True, eq=False)
class JointCategorical(Categorical):
    """Groups of coded columns, each of whose combinations of levels has a share in each class.

    Each group has one of `grids`, and its coded columns must weigh the same. The parameter
    "joint_shares" has the flattened grids one after another, as [joint code, cluster]. Each class
    gains `smoothing` rows whose cells are drawn independently from the whole table's shares, so
    that no combination is impossible.

    If a group has numbers, its levels have a distribution for each of their bins. Where such a
    number is a gap, these are averaged by the class's shares of the bins. Those shares are counted
    and not optimised, so only with such gaps does `update` fall a little short of the least cost.
    """

    name = "joint-categorical"

    grids: Sequence[Grid] = field(default=(), kw_only=True)
    n_free: Sequence[int] = field(default=(), kw_only=True)  # each grid's parameters in one class

    @classmethod
    def accepts(cls, columns: Indices, context: FitContext) -> Mask:
        """Take only the columns that `together=` names."""
        return np.isin(columns, [j for group in context.together for j in group])

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        layout, table, grids = context.schema.layout, context.table, []
        for group in context.together:
            coded, numbers = np.split(group, [group.searchsorted(layout.n_columns)])
            if len(coded):
                edges = {j: _quartile_edges(table, j) for j in numbers.tolist()}
                grids.append(_grid(layout, coded, edges))
        n_free = [_count_free(table, grid) for grid in grids]
        return cls(layout, columns, context.level_smoothing, grids=grids, n_free=n_free)

    @cached_property
    def groups(self) -> list[Indices]:
        """Each grid's coded columns, as positions among this family's."""
        return [self.columns.searchsorted(grid.coded) for grid in self.grids]

    @cached_property
    def joint_layout(self) -> Layout:
        """The layout of a table that has a column for each grid, with a slot for each code."""
        return Layout([grid.size - 1 for grid in self.grids], 0, False)

    def select(self, statistics: Statistics) -> Statistics:
        levels = super().select(statistics.without_products())
        counts = statistics.products[-self.joint_layout.n_slots :]
        return Statistics(levels.layout, np.vstack([levels.matrix, counts]))

    def update(self, statistics: Statistics) -> Parameters:
        layout, counts = self.joint_layout, self._counts(statistics)
        added = self.smoothing + NEGLIGIBLE  # a class without any value gets the prior's shares
        totals = layout.per_slot(layout.per_column(counts)) + added
        counts = counts + added * self.independent(statistics.pooled().shares())
        return {"modes": statistics.modes(), "joint_shares": counts / totals}

    def independent(self, shares: Floats) -> Floats:
        """Return the "joint_shares" of independent columns with these [slot, cluster] shares.

        The bins of a number get equal shares.
        """
        parts = []
        for group, grid in zip(self.groups, self.grids, strict=True):
            axes = [shares[self.layout.slots(j)] for j in group.tolist()]
            for n_bins in (len(edges) + 1 for edges in grid.edges.values()):
                axes.append(np.append(np.full(n_bins, 1 / n_bins), 0)[:, None])
            product = axes[0]
            for axis in axes[1:]:
                product = (product[:, None] * axis).reshape(-1, shares.shape[1])
            parts.append(product)
        return np.vstack(parts)

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return `smoothing` times the Kullback-Leibler divergence from the prior's shares."""
        if not self.smoothing:
            return 0.0
        overall = self.independent(statistics.pooled().shares())
        excess = self._costs(parameters["joint_shares"]) - self._costs(overall)
        divergences = self.joint_layout.per_column(overall * excess).sum(axis=1)
        return float(self.smoothing * weights[[group[0] for group in self.groups]] @ divergences)

    def joints(self, parameters: Parameters) -> Iterator[Joint]:
        """Yield each grid's joint distribution."""
        for grid, shares in self._by_grid(parameters["joint_shares"]):
            # No class has a share for a gap that is skipped, or that the fit never saw as a level.
            skips = [not shares.take(-1, axis).any() for axis in range(shares.ndim - 1)]
            yield Joint(grid, shares, np.array(skips))

    def shares(self, parameters: Parameters) -> Floats:
        shares = np.zeros((self.layout.n_slots, parameters["joint_shares"].shape[1]))
        for group, joint in zip(self.groups, self.joints(parameters), strict=True):
            for column, marginal in zip(group.tolist(), joint.marginals(), strict=True):
                shares[self.layout.slots(column)] = marginal
        return shares

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        super().add_terms(parameters, terms)
        terms.joints += self.joints(parameters)

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        return np.square(new["joint_shares"] - old["joint_shares"]).sum(axis=0)

    def n_parameters(self, statistics: Statistics) -> int:
        return statistics.n_clusters * sum(self.n_free)

    def least_costs(self, statistics: Statistics) -> Floats:
        """Split each group's least cost equally among its columns."""
        counts = self._counts(statistics)
        by_group = self.joint_layout.per_column(counts * self._costs(counts))
        costs = np.empty((len(self.columns), statistics.n_clusters))
        for group, cost in zip(self.groups, by_group, strict=True):
            costs[group] = cost / len(group)
        return costs

    def draw(
        self, parameters: Parameters, classes: Indices, table: Table, rng: "np.random.Generator"
    ) -> Array:
        """A row's levels are drawn as one combination, given its class and its numbers' bins."""
        cells = np.empty((len(self.columns), len(classes)), np.int64)
        by_grid = self._by_grid(parameters["joint_shares"])
        for group, (grid, shares) in zip(self.groups, by_grid, strict=True):
            levels_shape = grid.shape[: len(group)]
            n_combinations = math.prod(levels_shape)
            bins = grid.codes(table) % (grid.size // n_combinations)
            # To `draw_codes`, each pair of bins and class that occurs is a class of its own.
            conditions, row_conditions = np.unique(
                bins * shares.shape[-1] + classes, return_inverse=True
            )
            layout = Layout([n_combinations - 1], 0, False)
            by_condition = shares.reshape(n_combinations, -1)[:, conditions]
            (codes,) = draw_codes(layout, by_condition, row_conditions, rng)
            cells[group] = np.unravel_index(codes, levels_shape)
        return cells

    def _counts(self, statistics: Statistics) -> Floats:
        """Return the count of each combination, as [joint code, cluster].

        A hard pass counts only the single columns, which are then taken to be independent.
        """
        if len(statistics.products):
            # An extrapolated count can fall below zero, and one of zero would never recover.
            return np.abs(statistics.products)
        return self.independent(statistics.shares()) * statistics.sizes

    def _costs(self, counts: Floats) -> Floats:
        """Return the negative log probability of each combination's levels, given its bins.

        `counts` may also be shares. Both it and the result are [joint code, cluster].
        """
        shares = (x / np.maximum(g.sum_levels(x), NEGLIGIBLE) for g, x in self._by_grid(counts))
        return share_costs(np.vstack([x.reshape(-1, counts.shape[1]) for x in shares]))

    def _by_grid(self, values: Floats) -> Iterator[tuple[Grid, Floats]]:
        """Yield each grid, and its part of the [joint code, cluster] values as [*grid, cluster]."""
        for i, grid in enumerate(self.grids):
            yield grid, values[self.joint_layout.slots(i)].reshape(*grid.shape, -1)

    @property
    def saved(self) -> dict[str, Saved]:
        shares = SAVED_SHARES._replace(per="family", length=self.joint_layout.n_slots)
        return {"modes": SAVED_MODES, "joint_shares": shares}

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        entries, first_number = [], self.table_layout.n_columns
        for group, grid, n_free in zip(self.groups, self.grids, self.n_free, strict=True):
            bins = [
                {"number": j - first_number, "edges": x.tolist()} for j, x in grid.edges.items()
            ]
            entries.append({"columns": group.tolist(), "bins": bins, "parameters": n_free})
        return {"groups": entries}

    @classmethod
    def read(
        cls, table_layout: Layout, columns: Indices, fields: Fields, by_column: Sequence[Fields]
    ) -> Self:
        grids, n_free = [], []
        for entry in fields.children("groups"):
            group = entry.indices("columns", (len(entry.get("columns", list)),), len(columns))
            weights = {by_column[j].number("weight") for j in group.tolist()}
            entry.require(len(weights) == 1, "columns", "one or more, of the same weight")
            edges = dict(_read_bins(bins, table_layout) for bins in entry.children("bins"))
            grids.append(grid := _grid(table_layout, columns[group], edges))
            entry.require(grid.size <= MOST_COMBINATIONS, "columns", "of few enough combinations")
            n_free.append(int(entry.indices("parameters", (), grid.size)))
        members = sorted(j for grid in grids for j in grid.coded.tolist())
        fields.require(members == columns.tolist(), "groups", "of each column once")
        return cls(table_layout, columns, grids=grids, n_free=n_free)


def _grid(layout: Layout, coded: Indices, edges: dict[int, Floats]) -> Grid:
    return Grid(coded, tuple(layout.missing_codes[coded].tolist()), edges)


def _read_bins(fields: Fields, layout: Layout) -> tuple[int, Floats]:
    """Return a number's position in the encoded table, and the edges of its bins."""
    edges = fields.numbers("edges", (len(fields.get("edges", list)),), -2 * LIMIT, 2 * LIMIT)
    fields.require((np.diff(edges) > 0).all(), "edges", "ascending")
    return layout.n_columns + int(fields.indices("number", (), layout.n_numbers)), edges


def _quartile_edges(table: Table, column: int) -> Floats:
    """Return the edges of a number's bins, which are as even in weight as its ties allow."""
    is_known = ~table.is_gap(column)
    values, ranks = np.unique(table.column(column)[is_known], return_inverse=True)
    if len(values) < 2:
        return np.zeros(0)
    cumulative = np.bincount(
        ranks, None if table.weights is None else table.weights[is_known]
    ).cumsum()
    targets = np.arange(1, MOST_BINS) * cumulative[-1] / MOST_BINS
    last_in_bins = np.unique([np.abs(cumulative[:-1] - target).argmin() for target in targets])
    low, high = values[last_in_bins].astype(float), values[last_in_bins + 1].astype(float)
    return low + _PLACE_OF_EDGE * (high - low)


def _count_free(table: Table, grid: Grid) -> int:
    """Return a grid's free parameters in one class. Only the combinations that occur have any.

    A level that occurs only beside a skipped gap needs a share too, and counts as one more.
    """
    is_seen = np.bincount(grid.codes(table), table.weights, grid.size) > 0
    cells = np.argwhere(is_seen.reshape(grid.shape))  # [combination, axis]
    n_coded, skipped_codes = len(grid.coded), np.array(grid.shape) - 1
    skipped_codes[:n_coded] = table.layout.skipped_codes[grid.coded]
    is_present = cells != skipped_codes
    complete = cells[is_present.all(axis=1)]
    n_only_beside_gaps = sum(
        len(np.setdiff1d(cells[is_present[:, axis], axis], complete[:, axis]))
        for axis in range(n_coded)
    )
    # The shares sum to 1 for each combination of bins.
    n_constraints = max(len({tuple(bins) for bins in complete[:, n_coded:].tolist()}), 1)
    return max(len(complete) + n_only_beside_gaps - n_constraints, 0)
