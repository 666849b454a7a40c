"""Passes over objects, and the rule of k-mw-modes.

Sums are split by the problem alone, so the number of threads changes no result.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from roughclust._arrays import Codes, Floats, Indices
from roughclust._core import bags as kernels
from roughclust._core.bags_packing import sort_records
from roughclust._engine.centres import Centres
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fields import Fields
from roughclust._table.bags import Bags, spans_of_size
from roughclust._table.table import Layout
from roughclust._workers import Workers, spans

_CHUNK_WORK = 2**22  # values × clusters; Ctrl-C is noticed between chunks
_MOST_LOG_ODDS = 200.0  # past which products would be subnormal, and slow


class BagCosts(NamedTuple):
    shares: Floats  # [slot, cluster]
    weights: Floats  # [slot]


class DrawCosts(NamedTuple):
    """An object costs `base`, and an entry of `table` for each of its draws."""

    table: Floats  # [slot, cluster]
    base: Floats
    likeness: Floats | float


def sum_by_column(table: Bags, by_entry: Floats) -> Floats:
    """[turn, entry] as [column, turn, bag]."""
    sums = np.array([np.bincount(table.cells, x, table.totals.size) for x in by_entry], float)
    return sums.reshape(len(by_entry), *table.totals.shape).transpose(2, 0, 1)


def bag_centres(shares: Floats) -> Centres:
    """From [cluster, slot]."""
    return Centres(np.zeros((0, len(shares)), np.int32), np.zeros((0, len(shares))), shares.T)


@dataclass(frozen=True, eq=False)
class BagRule(Rule):
    """A centre keeps each column's heaviest values, and a bag costs Σ w ½ |p − q|."""

    coverage: Floats | float = 0.0  # by column: the least share of the weight that a centre keeps
    emphasis: Floats | float = 1.0  # by slot: a factor on its column's weight

    name = "bags"
    centre_parts = ("shares",)
    same_cost = 1e-12

    @property
    def unit(self) -> float:
        return 1.0

    def centre(self, totals: Floats, n_items: Floats) -> Floats:
        """The shares of one set of bags; zero in a column without values."""
        coverage = np.full(self.layout.n_columns, self.coverage)
        return kernels.centre(
            np.ascontiguousarray(totals),
            np.ascontiguousarray(n_items),
            self.layout.starts,
            coverage,
        )

    def overall(self, statistics: Statistics) -> Centres:
        pooled = statistics.pooled()
        return bag_centres(self.centre(pooled.counts[:, 0], pooled.n_items[:, 0])[None])

    def filled(self, shares: Floats, overall: Callable[[], Centres]) -> Centres:
        """From [cluster, slot]. A centre with no value in a column takes that of all bags."""
        is_gap = np.add.reduceat(shares, self.layout.starts[:-1], axis=1) == 0
        if not is_gap.any():
            return bag_centres(shares)
        return bag_centres(np.where(self.layout.per_slot(is_gap.T), _shares(overall()), shares.T).T)

    def seeds_at(self, table: Bags, rows: Indices, overall: Centres) -> Centres:
        return self.filled(table.dense(rows), lambda: overall)

    def start(self, seeds: Centres) -> Centres:
        return seeds

    def centres_of(self, statistics: Statistics) -> Floats:
        """[cluster, slot]"""
        return np.array(list(map(self.centre, statistics.counts.T, statistics.n_items.T)))

    def update(self, statistics: Statistics) -> Centres:
        return self.filled(self.centres_of(statistics), lambda: self.overall(statistics))

    def costs(self, centres: Centres) -> BagCosts:
        weights = self.layout.per_slot(self.weights) * self.emphasis
        return BagCosts(np.ascontiguousarray(_shares(centres)), weights)

    def objective(self, centres: Centres, statistics: Statistics) -> float:
        return float(statistics.loss.sum())

    def cell_costs(self, table: Bags, centres: Centres, clusters: Indices) -> Iterator[Floats]:
        held = _shares(centres)[table.slots, clusters[:, table.owners()]]
        by_column = sum_by_column(table, np.maximum(table.shares - held, 0))
        return iter(by_column * self.weights[:, None, None])

    def scatter(self, table: Bags, statistics: Statistics) -> float:
        """The squared distance of the bags' shares from their clusters' mean shares."""
        between = np.square(statistics.counts).sum(axis=0) / np.maximum(statistics.sizes, 1)
        return float(np.square(table.shares).sum() - between.sum())

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {}

    @classmethod
    def read(
        cls, layout: Layout, weights: Floats, fields: Fields, columns: Sequence[Fields]
    ) -> Self:
        return cls(layout, weights)


def _shares(centres: Centres) -> Floats:
    assert centres.shares is not None
    return centres.shares


def _posteriors(costs: Floats) -> tuple[Floats, Floats]:
    """And minus the log-likelihoods."""
    least = costs.min(axis=1, keepdims=True)
    odds = np.exp(np.maximum(least - costs, -_MOST_LOG_ODDS))
    totals = odds.sum(axis=1, keepdims=True)
    return odds / totals, (least - np.log(totals))[:, 0]


class BagPasses:
    """Passes over objects in memory. `labels` are those of the last one that counted them."""

    def __init__(self, table: Bags, workers: Workers) -> None:
        self.table = table
        self.workers = workers
        self.labels = np.zeros(0, np.int32)
        self._counted = Statistics.zeros(table.layout, 0)
        self._draws: tuple[Any, Any] = None, None

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        labels, least = self.nearest(rule.costs(centres))
        if len(self._counted.sizes) == len(centres) and np.array_equal(labels, self.labels):
            statistics = Statistics(rule.layout, self._counted.matrix.copy("K"))
        else:
            statistics = self.count(labels, len(centres))
        statistics.loss[:] = np.bincount(labels, least, len(centres))
        self.labels, self._counted = labels, statistics
        return statistics

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        costs = rule.costs(centres)

        def count(draws: Any) -> Floats:
            posteriors, losses = _posteriors(draws @ costs.table + costs.base)
            statistics, labels = Statistics.zeros(rule.layout, len(centres)), posteriors.argmax(1)
            statistics.sizes[:] = statistics.mass[:] = posteriors.sum(axis=0)
            statistics.loss[:] = np.bincount(labels, losses, len(centres))
            statistics.counts[:] = draws.T @ posteriors
            return statistics.matrix

        return Statistics(rule.layout, reduce(np.add, self._map_draws(count, costs)))

    def count_draws(self, labels: Codes, n_clusters: int, likeness: Floats | float) -> Statistics:
        """As `share` would count objects that are sure of these labels."""
        statistics, table = self.count(labels, n_clusters), self.table
        places = table.slots.astype(np.int64) * (n_clusters + 1) + labels[table.owners()] + 1
        counts = np.bincount(places, table.draws(likeness), table.layout.n_slots * (n_clusters + 1))
        statistics.counts[:] = counts.reshape(-1, n_clusters + 1)[:, 1:]
        return statistics

    def memberships(self, costs: DrawCosts, _: object = None) -> Floats:
        return _posteriors(self.distances(costs))[0]

    def log_likelihoods(self, costs: DrawCosts) -> Floats:
        return -self._of_costs(lambda own: _posteriors(own)[1], costs)

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Bags:
        _, least = self.nearest(rule.costs(centres))
        return self.table.take(
            np.argsort(-least, kind="stable")[: min(count, np.count_nonzero(least))]
        )

    def count(self, labels: Codes, n_clusters: int) -> Statistics:
        """Objects labelled −1 are left out."""
        starts, members = sort_records(labels + 1, n_clusters + 1)
        return self.count_sets(np.split(members, starts[1:-1])[1:])

    def count_all(self) -> Statistics:
        return self.count_sets([np.arange(self.table.n_rows)])

    def count_sets(self, sets: Sequence[Indices]) -> Statistics:
        layout = self.table.layout
        # Each cluster's entries lie together, as the kernels take them.
        statistics = Statistics(layout, np.zeros((len(sets), Statistics.height(layout))).T)

        def add(cluster: int) -> None:
            holders = np.zeros(layout.n_slots)
            members = sets[cluster].astype(np.int64, copy=False)
            kernels.tally(self.table.entries, members, statistics.counts[:, cluster], holders)
            statistics.n_items[:, cluster] = layout.per_column(holders)

        statistics.sizes[:] = list(map(len, sets))
        self.workers.map(add, range(len(sets)), len(self.table.slots) + statistics.matrix.size)
        return statistics

    def label(self, costs: BagCosts | DrawCosts) -> Codes:
        return self.nearest(costs)[0]

    def nearest(self, costs: BagCosts | DrawCosts) -> tuple[Codes, Floats]:
        """Each bag's first nearest centre, and its distance from it."""
        if isinstance(costs, DrawCosts):
            both = self._of_costs(lambda own: np.c_[own.argmin(axis=1), own.min(axis=1)], costs)
            return both[:, 0].astype(np.int32), both[:, 1]
        labels, least = np.empty(self.table.n_rows, np.int32), np.empty(self.table.n_rows)
        self._run(kernels.assign, costs, labels, least)
        return labels, least

    def least_costs(self, costs: BagCosts | DrawCosts) -> Floats:
        return self.nearest(costs)[1]

    def second_nearest(self, costs: BagCosts) -> Floats:
        out = np.empty(self.table.n_rows)
        self._run(kernels.runners_up, costs, out)
        return out

    def distances(self, costs: BagCosts | DrawCosts) -> Floats:
        """[bag, cluster]"""
        if isinstance(costs, DrawCosts):
            return self._of_costs(lambda own: own, costs)
        out = np.empty((self.table.n_rows, costs.shares.shape[1]))
        self._run(kernels.distances, costs, out)
        return out

    def _of_costs(self, function: Callable[[Floats], Floats], costs: DrawCosts) -> Floats:
        def of_draws(draws: Any) -> Floats:
            return function(draws @ costs.table + costs.base)

        return np.concatenate(list(self._map_draws(of_draws, costs)))

    def _map_draws(self, function: Callable[[Any], Floats], costs: DrawCosts) -> Iterator[Floats]:
        """Of each of some sparse [bag, slot] matrices, in order."""
        table, (n_slots, k) = self.table, costs.table.shape
        if self._draws[0] is not costs.likeness:
            parts = table.draws(costs.likeness), table.slots, table.starts
            self._draws = costs.likeness, csr_array(parts, (table.n_rows, n_slots))
        draws, work = self._draws[1], len(table.slots) * k
        chunks = spans_of_size(table.starts, max(_CHUNK_WORK // k, 2 * n_slots))
        if len(chunks) < 2:
            yield function(draws)
            return
        for start, stop in spans(len(chunks), self.workers.count_for(work)):
            yield from self.workers.map(
                lambda span: function(draws[slice(*span)]), chunks[start:stop], work
            )

    def _run(self, kernel: Callable[..., None], costs: BagCosts, *outputs: object) -> None:
        table, k = self.table, costs.shares.shape[1]
        chunks = spans_of_size(table.starts, _CHUNK_WORK // k + 1)
        self.workers.map(
            lambda span: kernel(table.entries, *costs, *outputs, *span),
            chunks,
            len(table.slots) * k,
        )
