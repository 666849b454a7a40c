"""Objects as sparse bags of values. Memory is linear in the records."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._core.bags import Entries, tally
from roughclust._core.bags_packing import pack, sort_records
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers

_CHUNK_CELLS = 2**18


@dataclass(frozen=True)
class Bags:
    """Bag i has the ascending `slots[starts[i]:starts[i + 1]]` of the layout, with those `shares`.

    A bag's shares sum to 1 in each column in which it has a value.
    """

    layout: Layout
    starts: Indices
    slots: Codes
    shares: Floats

    @classmethod
    def of_records(
        cls, table: Table, owners: Codes, n_objects: int, skip_missing: bool, workers: Workers
    ) -> "Bags":
        starts, records = sort_records(owners, n_objects)
        rows, size = table.rows(), max(_CHUNK_CELLS, table.layout.n_slots) // table.width + 1
        parts = workers.map(
            lambda span: pack(rows, starts[span[0] : span[1] + 1], records, skip_missing),
            spans_of_size(starts, size),
            table.n_rows * table.width,
        )
        nothing = np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0)
        lengths, slots, shares = map(np.concatenate, zip(nothing, *parts, strict=True))
        return cls(table.layout, np.cumsum(lengths), slots, shares)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def entries(self) -> Entries:
        """The view that kernels take."""
        return Entries(self.starts, self.slots, self.shares, self.layout.n_slots)

    def tally(self, members: Indices) -> tuple[Floats, Floats]:
        """By slot: the sum of these bags' shares, and how many of them have the value."""
        totals, holders = np.zeros((2, self.layout.n_slots))
        tally(self.entries, members, totals, holders)
        return totals, holders

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """The tally of all bags."""
        return self.tally(np.arange(len(self)))

    def take(self, bags: Indices) -> "Bags":
        lengths = self.starts[bags + 1] - self.starts[bags]
        starts = np.append(0, np.cumsum(lengths))
        entries = np.repeat(self.starts[bags] - starts[:-1], lengths) + np.arange(starts[-1])
        return Bags(self.layout, starts, self.slots[entries], self.shares[entries])

    def dense(self, bags: Indices) -> Floats:
        """The shares of a few bags, as [bag, slot]."""
        shares = np.zeros((len(bags), self.layout.n_slots))
        for row, bag in zip(shares, bags.tolist(), strict=True):
            own = slice(self.starts[bag], self.starts[bag + 1])
            row[self.slots[own]] = self.shares[own]
        return shares


def spans_of_size(starts: Indices, size: int) -> list[tuple[int, int]]:
    """Ranges of whole bags, with about `size` items in each."""
    cuts = np.searchsorted(starts, range(size, starts[-1], size)).tolist()
    return list(pairwise(sorted({0, *cuts, len(starts) - 1})))
