"""The two steps of k-mw-modes: distances from bags to centres, and the centres of sets of bags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._core import bags as kernels
from roughclust._core.bags_packing import sort_records
from roughclust._workers import Workers
from roughclust.bags.sparse import Bags, spans_of_size

_CHUNK_WORK = 2**22  # values × clusters; Ctrl-C is noticed between chunks


@dataclass(frozen=True)
class Space:
    """Bags under one distance and one rule for centres, which are shares by [cluster, slot].

    One thread makes each sum from start to end, so the number of threads changes no result.
    """

    bags: Bags
    weights: Floats  # by slot
    coverage: Floats  # by column: the least share of the weight that a centre keeps
    workers: Workers

    @classmethod
    def of(cls, bags: Bags, workers: Workers, column_weights: Floats | None = None) -> "Space":
        """With centres as published."""
        ones = np.ones(bags.layout.n_columns)
        weights = bags.layout.per_slot(ones if column_weights is None else column_weights)
        return cls(bags, weights, np.zeros_like(ones), workers)

    def distances(self, centres: Floats) -> Floats:
        """[bag, cluster]"""
        out = np.empty((len(self.bags), len(centres)))
        self._run(kernels.distances, centres, out)
        return out

    def assign(self, centres: Floats) -> tuple[Codes, Floats]:
        """Each bag's first nearest centre, and its distance from it."""
        labels, least = np.empty(len(self.bags), np.int32), np.empty(len(self.bags))
        self._run(kernels.assign, centres, labels, least)
        return labels, least

    def runners_up(self, centres: Floats) -> Floats:
        """Each bag's distance from its second nearest centre."""
        out = np.empty(len(self.bags))
        self._run(kernels.runners_up, centres, out)
        return out

    def centre(self, totals: Floats, holders: Floats) -> Floats:
        """The centre of a tally; zero in a column without values."""
        return kernels.centre(totals, holders, self.bags.layout.starts, self.coverage)

    def centres_of(self, sets: Sequence[Indices]) -> Floats:
        cells = len(self.bags.slots) + len(sets) * self.bags.layout.n_slots
        centres = self.workers.map(
            lambda members: self.centre(*self.bags.tally(members)), sets, cells
        )
        return self.filled(np.array(centres))

    def centres_at(self, bags: Indices) -> Floats:
        """Those bags as centres."""
        return self.filled(self.bags.dense(bags))

    def filled(self, centres: Floats) -> Floats:
        """A centre with no value in a column takes that of all bags."""
        layout = self.bags.layout
        is_gap = layout.per_column(centres.T) == 0
        if not is_gap.any():
            return centres
        return np.where(layout.per_slot(is_gap).T, self.centre(*self.bags.pooled), centres)

    def _run(self, kernel: Callable[..., None], centres: Floats, *outputs: object) -> None:
        arguments = self.bags.entries, np.ascontiguousarray(centres.T), self.weights, *outputs
        chunks = spans_of_size(self.bags.starts, _CHUNK_WORK // len(centres) + 1)
        work = len(self.bags.slots) * len(centres)
        self.workers.map(lambda span: kernel(*arguments, *span), chunks, work)


def members_by_label(labels: Codes, n_clusters: int) -> list[Indices]:
    starts, members = sort_records(labels, n_clusters)
    return np.split(members, starts[1:-1])
