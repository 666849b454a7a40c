"""Passes over objects of many records.

Sums are split by the problem alone, so the number of threads changes no result.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._core import bags as kernels
from roughclust._core.bags_packing import sort_records
from roughclust._engine.centres import Centres
from roughclust._engine.families.items import DrawCosts, ShareDistances
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._table.bags import Bags, spans_of_size
from roughclust._workers import Workers, spans

_CHUNK_WORK = 2**22  # values × clusters; Ctrl-C is noticed between chunks
_MOST_LOG_ODDS = 200.0  # Smaller odds would give subnormal products, which are slow.


def _posteriors(costs: Floats) -> tuple[Floats, Floats]:
    """Return the memberships [object, cluster] and each object's negative log-likelihood."""
    least = costs.min(axis=1, keepdims=True)
    odds = np.exp(np.maximum(least - costs, -_MOST_LOG_ODDS))
    totals = odds.sum(axis=1, keepdims=True)
    return odds / totals, (least - np.log(totals))[:, 0]


class ObjectPasses:
    """The `Passes` over objects in memory. `labels` are those of the latest `assign`."""

    def __init__(self, table: Bags, workers: Workers) -> None:
        self.table = table
        self.workers = workers
        self.labels = np.zeros(0, np.int32)
        self._counted = Statistics.zeros(table.layout, 0)  # the statistics of `labels`
        self._draws: tuple[Any, Any] = None, None  # the latest likeness, and the draws under it

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        """Count each object in its cheapest cluster. If no label changed, the counts are reused."""
        labels, least = self.nearest(rule.costs(centres))
        if len(self._counted.sizes) == len(centres) and np.array_equal(labels, self.labels):
            statistics = Statistics(rule.layout, self._counted.matrix.copy("K"))
        else:
            statistics = self.count(labels, len(centres))
        statistics.loss[:] = np.bincount(labels, least, len(centres))
        self.labels, self._counted = labels, statistics
        return statistics

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        """Count each object's draws in every class, by its posterior probabilities."""
        costs = rule.costs(centres)

        def count(chunk_costs: Floats, draws: kernels.Entries, start: int) -> Floats:
            posteriors, losses = _posteriors(chunk_costs)
            statistics, labels = Statistics.zeros(rule.layout, len(centres)), posteriors.argmax(1)
            statistics.sizes[:] = statistics.mass[:] = posteriors.sum(axis=0)
            statistics.loss[:] = np.bincount(labels, losses, len(centres))
            statistics.counts[:] = kernels.soft_tally(draws, posteriors, start)
            return statistics.matrix

        return Statistics(rule.layout, reduce(np.add, self._map_draws(count, costs)))

    def count_draws(self, labels: Codes, n_clusters: int, likeness: Floats | float) -> Statistics:
        """Return what `share` would count if each object were sure of its label."""
        statistics, table = self.count(labels, n_clusters), self.table
        # Each slot has an extra first bin for the label −1, which is dropped.
        places = table.slots.astype(np.int64) * (n_clusters + 1) + labels[table.owners()] + 1
        counts = np.bincount(places, table.draws(likeness), table.layout.n_slots * (n_clusters + 1))
        statistics.counts[:] = counts.reshape(-1, n_clusters + 1)[:, 1:]
        return statistics

    def memberships(self, costs: DrawCosts, _: object = None) -> Floats:
        """Return the posteriors [object, cluster]. Objects have no other soft membership."""
        return _posteriors(self.distances(costs))[0]

    def log_likelihoods(self, costs: DrawCosts) -> Floats:
        return -self._map_costs(lambda c: _posteriors(c)[1], costs)

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Bags:
        _, least = self.nearest(rule.costs(centres))
        return self.table.take(
            np.argsort(-least, kind="stable")[: min(count, np.count_nonzero(least))]
        )

    def count(self, labels: Codes, n_clusters: int) -> Statistics:
        """Return the statistics of labelled objects. Those labelled −1 are left out."""
        starts, members = sort_records(labels + 1, n_clusters + 1)
        return self.count_sets(np.split(members, starts[1:-1])[1:])

    def count_all(self) -> Statistics:
        return self.count_sets([np.arange(self.table.n_rows)])

    def count_sets(self, sets: Sequence[Indices]) -> Statistics:
        """Return the statistics of these sets of objects, which may overlap, as clusters."""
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

    def label(self, costs: ShareDistances | DrawCosts) -> Codes:
        return self.nearest(costs)[0]

    def nearest(self, costs: ShareDistances | DrawCosts) -> tuple[Codes, Floats]:
        """Return each object's first cheapest cluster, and its cost there."""
        if isinstance(costs, DrawCosts):
            both = self._map_costs(lambda c: np.c_[c.argmin(axis=1), c.min(axis=1)], costs)
            return both[:, 0].astype(np.int32), both[:, 1]
        labels, least = np.empty(self.table.n_rows, np.int32), np.empty(self.table.n_rows)
        self._run(kernels.assign, costs, labels, least)
        return labels, least

    def least_costs(self, costs: ShareDistances | DrawCosts) -> Floats:
        return self.nearest(costs)[1]

    def second_nearest(self, costs: ShareDistances) -> Floats:
        """Return each object's cost in its second cheapest cluster."""
        out = np.empty(self.table.n_rows)
        self._run(kernels.runners_up, costs, out)
        return out

    def distances(self, costs: ShareDistances | DrawCosts) -> Floats:
        """Return the costs as [object, cluster]."""
        if isinstance(costs, DrawCosts):
            return self._map_costs(lambda c: c, costs)
        out = np.empty((self.table.n_rows, costs.shares.shape[1]))
        self._run(kernels.distances, costs, out)
        return out

    def _map_costs(self, function: Callable[[Floats], Floats], costs: DrawCosts) -> Floats:
        """Return the function of the [object, cluster] costs, without holding them all."""
        return np.concatenate(list(self._map_draws(lambda chunk, *_: function(chunk), costs)))

    def _map_draws(
        self, function: Callable[[Floats, kernels.Entries, int], Floats], costs: DrawCosts
    ) -> Iterator[Floats]:
        """Yield `function(chunk_costs, draws, start)` for each chunk of objects, in order.

        `chunk_costs` is [object, cluster] for the chunk, whose first object is `start`. `draws` has
        the entries of all objects, each with its number of draws.
        """
        table, (n_slots, k) = self.table, costs.table.shape
        if self._draws[0] is not costs.likeness:
            amounts = table.draws(costs.likeness)
            self._draws = (
                costs.likeness,
                kernels.Entries(table.starts, table.slots, amounts, n_slots),
            )
        draws, work = self._draws[1], len(table.slots) * k

        def of_chunk(span: tuple[int, int]) -> Floats:
            chunk_costs = kernels.times_table(draws, costs.table, *span) + costs.base
            return function(chunk_costs, draws, span[0])

        chunks = spans_of_size(table.starts, max(_CHUNK_WORK // k, 2 * n_slots)) or [(0, 0)]
        for start, stop in spans(len(chunks), self.workers.count_for(work)):
            yield from self.workers.map(of_chunk, chunks[start:stop], work)

    def _run(self, kernel: Callable[..., None], costs: ShareDistances, *outputs: object) -> None:
        """Call a kernel of k-mw-modes on each chunk of objects. It fills the `outputs`."""
        table, k = self.table, costs.shares.shape[1]
        chunks = spans_of_size(table.starts, _CHUNK_WORK // k + 1)
        self.workers.map(
            lambda span: kernel(table.entries, *costs, *outputs, *span),
            chunks,
            len(table.slots) * k,
        )
