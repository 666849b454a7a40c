"""The encoded table of objects, whose cells hold several items. Memory is linear in the records."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from roughclust._arrays import Codes, Floats, Indices, Mask
from roughclust._core.bags import Entries, tally
from roughclust._core.bags_packing import bucket_starts, deal, pack
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers, spans

_BUCKET_CELLS = 2**16
_WAVE = 4  # buckets a thread, whose values wait to be copied


@dataclass(frozen=True)
class Bags:
    """Bag i has the ascending `slots[starts[i]:starts[i + 1]]` of the layout, with those `shares`.

    A bag's shares sum to 1 in each column in which it has a value.
    """

    layout: Layout
    starts: Indices
    slots: Codes
    shares: Floats
    totals: Floats  # [bag, column]: the weight of its records that have a value
    weights: None = None  # objects count equally

    @classmethod
    def of_records(cls, table: Table, owners: Codes, n_objects: int, workers: Workers) -> "Bags":
        cells = table.n_rows * table.width
        n_buckets = cells // max(_BUCKET_CELLS, table.layout.n_slots) + 1
        bits = (n_objects // n_buckets).bit_length()
        starts = bucket_starts(owners, n_objects, bits)
        if len(starts) > 2:
            table, owners = _dealt(table, owners, starts, bits, workers)
        rows, buckets = table.rows(), spans(n_objects, 1 << bits)

        def pack_bucket(bucket: int) -> tuple[Indices, Codes, Floats, Floats]:
            (first, last), (start, stop) = buckets[bucket], starts[bucket : bucket + 2].tolist()
            return pack(
                rows, start, owners[start:stop] - first, last - first, table.layout.skip_missing
            )

        # Memory for a value in every cell; pages that stay untouched cost nothing.
        slots, shares = np.empty(cells, np.int32), np.empty(cells)
        lengths, totals, end = [np.zeros(1, np.int64)], [np.zeros(0)], 0
        for wave in spans(len(buckets), _WAVE * workers.count_for(cells)):
            for counts, own_slots, own_shares, sums in workers.map(
                pack_bucket, range(*wave), cells
            ):
                start, end = end, end + len(own_slots)
                slots[start:end], shares[start:end] = own_slots, own_shares
                lengths.append(counts)
                totals.append(sums)
        by_bag = np.concatenate(totals).reshape(n_objects, table.width)
        if table.weights is not None:
            by_bag /= _units(table.weights, owners, n_objects)[:, None]
        return cls(
            table.layout, np.concatenate(lengths).cumsum(), slots[:end], shares[:end], by_bag
        )

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def total_weight(self) -> float:
        return self.n_rows

    def empty_rows(self) -> Indices:
        return np.flatnonzero(np.diff(self.starts) == 0)

    def substantial(self) -> Mask:
        """Bags of a quarter of the median's records, or more. Smaller ones are mostly chance."""
        sizes = self.totals.max(axis=1)
        return sizes >= np.median(sizes[sizes > 0]) / 4

    def owners(self) -> Indices:
        """The bag of each entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.starts))

    @cached_property
    def cells(self) -> Indices:
        """The place of each entry in `totals`, if that is flat."""
        n_columns = self.layout.n_columns
        return self.owners() * n_columns + self.layout.per_slot(np.arange(n_columns))[self.slots]

    def draws(self, likeness: Floats | float) -> Floats:
        """By entry: the independent draws that its records are worth.

        If each two of n records are that alike, they are n / (1 + (n − 1) · likeness) draws: n at a
        likeness of 0, and one at 1.
        """
        effects = np.where(self.totals > 0, 1 + (self.totals - 1) * likeness, 1)
        return self.shares * (self.totals / effects).ravel()[self.cells]

    def loyalties(self) -> Floats:
        """By column: how far beyond chance two records of one object agree, from 0 to 1."""
        totals, layout, pooled = self.totals, self.layout, self.pooled[0]
        squares = np.bincount(self.cells, np.square(self.shares), totals.size).reshape(totals.shape)
        differing = (1 - squares) * totals / np.where(totals > 1, totals - 1, np.inf)
        within = differing.sum(axis=0) / np.maximum((totals > 1).sum(axis=0), 1)
        overall = 1 - layout.per_column(pooled**2) / np.maximum(layout.per_column(pooled), 1) ** 2
        return np.clip(1 - within / np.maximum(overall, 1e-9), 0, 1).round(9)

    @cached_property
    def entries(self) -> Entries:
        """The view that kernels take."""
        return Entries(self.starts, self.slots, self.shares, self.layout.n_slots)

    def tally(self, members: Indices) -> tuple[Floats, Floats]:
        """By slot: the sum of these bags' shares, and how many of them have the value."""
        totals, holders = np.zeros((2, self.layout.n_slots))
        tally(self.entries, members.astype(np.int64, copy=False), totals, holders)
        return totals, holders

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """The tally of all bags."""
        return self.tally(np.arange(self.n_rows))

    def take(self, bags: Indices) -> "Bags":
        lengths = self.starts[bags + 1] - self.starts[bags]
        starts = np.append(0, np.cumsum(lengths)).astype(np.int64)
        entries = np.repeat(self.starts[bags] - starts[:-1], lengths) + np.arange(starts[-1])
        return Bags(
            self.layout, starts, self.slots[entries], self.shares[entries], self.totals[bags]
        )

    def dense(self, bags: Indices) -> Floats:
        """The shares of a few bags, as [bag, slot]."""
        shares = np.zeros((len(bags), self.layout.n_slots))
        for row, bag in zip(shares, bags.tolist(), strict=True):
            own = slice(self.starts[bag], self.starts[bag + 1])
            row[self.slots[own]] = self.shares[own]
        return shares


AnyTable = Table | Bags


def _units(weights: Floats, owners: Codes, n_objects: int) -> Floats:
    """The weight of one record: 1, or the object's mean if its weights are not whole numbers."""
    n_records, totals, fractions = (
        np.bincount(owners, own, n_objects) for own in (weights > 0, weights, weights % 1)
    )
    return np.where(fractions > 0, totals / np.maximum(n_records, 1), 1)


def _dealt(
    table: Table, owners: Codes, starts: Indices, bits: int, workers: Workers
) -> tuple[Table, Codes]:
    """The records in the order of their buckets."""
    weights = None if table.weights is None else np.empty_like(table.weights)
    dealt, dealt_owners = Table.zeros(table.layout, table.n_rows, weights), np.empty_like(owners)
    pairs = [(table.column(i), dealt.column(i)) for i in range(table.width)]
    pairs.append((owners, dealt_owners))
    if table.weights is not None and weights is not None:
        pairs.append((table.weights, weights))
    workers.map(
        lambda pair: deal(pair[0], owners, starts, bits, pair[1]), pairs, len(pairs) * len(owners)
    )
    return dealt, dealt_owners


def spans_of_size(starts: Indices, size: int) -> list[tuple[int, int]]:
    """Ranges of whole bags, with about `size` items in each."""
    cuts = np.searchsorted(starts, range(size, starts[-1], size)).tolist()
    return list(pairwise(sorted({0, *cuts, len(starts) - 1})))
