"""The encoded table of objects, each of which is made of many records.

An object is stored as a bag: the levels that its records have, and the share of each. One level of
one bag is an entry. Only entries that occur are stored, so memory is linear in the records.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from roughclust._arrays import Codes, Floats, Indices, Mask
from roughclust._core.bags import Entries, tally
from roughclust._core.bags_packing import bucket_starts, deal, pack
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers, spans

_BUCKET_CELLS = 2**16  # records are packed in buckets of about this size, which stay in cache
_BUCKETS_PER_THREAD = 4  # packed at a time, which bounds the memory that waits to be copied


@dataclass(frozen=True)
class Bags:
    """An `EncodedTable` whose rows are objects, stored like a sparse matrix of [bag, slot].

    The entries of bag i are those from `starts[i]` to `starts[i + 1]` in `slots` and `shares`, in
    ascending order of slot. A bag's shares sum to 1 in each column in which it has a value.
    """

    layout: Layout
    starts: Indices
    slots: Codes
    shares: Floats
    totals: Floats  # [bag, column]: the weight of its records that have a value
    weights: None = None  # objects count equally

    @classmethod
    def of_records(cls, table: Table, owners: Codes, n_objects: int, workers: Workers) -> "Bags":
        """Gather a table of records into bags. `owners` has each record's object, from 0.

        The records are first sorted into buckets of objects, and threads then pack a bucket each.
        """
        n_cells = table.n_rows * table.width
        n_buckets = n_cells // max(_BUCKET_CELLS, table.layout.n_slots) + 1
        bits = (n_objects // n_buckets).bit_length()  # a bucket has 2**bits consecutive objects
        starts = bucket_starts(owners, n_objects, bits)
        if len(starts) > 2:
            table, owners = _ordered_by_bucket(table, owners, starts, bits, workers)
        rows, buckets = table.rows(), spans(n_objects, 1 << bits)

        def pack_bucket(bucket: int) -> tuple[Indices, Codes, Floats, Floats]:
            (first, last), (start, stop) = buckets[bucket], starts[bucket : bucket + 2].tolist()
            return pack(
                rows, start, owners[start:stop] - first, last - first, table.layout.skip_missing
            )

        # Memory for a value in every cell; pages that stay untouched cost nothing.
        slots, shares = np.empty(n_cells, np.int32), np.empty(n_cells)
        lengths, totals, end = [np.zeros(1, np.int64)], [np.zeros(0)], 0
        for batch in spans(len(buckets), _BUCKETS_PER_THREAD * workers.count_for(n_cells)):
            for bucket_lengths, bucket_slots, bucket_shares, bucket_totals in workers.map(
                pack_bucket, range(*batch), n_cells
            ):
                start, end = end, end + len(bucket_slots)
                slots[start:end], shares[start:end] = bucket_slots, bucket_shares
                lengths.append(bucket_lengths)
                totals.append(bucket_totals)
        by_bag = np.concatenate(totals).reshape(n_objects, table.width)
        if table.weights is not None:
            by_bag /= _record_weights(table.weights, owners, n_objects)[:, None]
        return cls(
            table.layout, np.concatenate(lengths).cumsum(), slots[:end], shares[:end], by_bag
        )

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def total_weight(self) -> float:
        return self.n_rows

    def weights_or_ones(self) -> Floats:
        return np.ones(self.n_rows)

    @property
    def order(self) -> Indices:
        """The objects' positions. They are numbered by sorted id, so they are in order already."""
        return np.arange(self.n_rows)

    def empty_rows(self) -> Indices:
        return np.flatnonzero(np.diff(self.starts) == 0)

    def substantial(self) -> Mask:
        """Return which bags have at least a quarter of the median bag's records.

        The shares of a smaller bag are mostly chance.
        """
        sizes = self.totals.max(axis=1)
        return sizes >= np.median(sizes[sizes > 0]) / 4

    def owners(self) -> Indices:
        """Return the bag of each entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.starts))

    @cached_property
    def cells(self) -> Indices:
        """For each entry, the index of its [bag, column] in the flattened `totals`."""
        n_columns = self.layout.n_columns
        return self.owners() * n_columns + self.layout.per_slot(np.arange(n_columns))[self.slots]

    def draws(self, likeness: Floats | float) -> Floats:
        """Return the effective count of each entry: the independent draws that it is worth.

        Records of one object are correlated. With `likeness` as that correlation, by column or for
        all, n records are worth n / (1 + (n − 1) · likeness) draws: n at a likeness of 0, and one
        at 1.
        """
        design_effects = np.where(self.totals > 0, 1 + (self.totals - 1) * likeness, 1)
        return self.shares * (self.totals / design_effects).ravel()[self.cells]

    def loyalties(self) -> Floats:
        """Return, by column, how far beyond chance two records of one object agree, from 0 to 1.

        This is 1 − within / overall. `within` is the chance that two records of one object differ,
        and `overall` the chance that the records of any two objects do.
        """
        totals, layout, pooled = self.totals, self.layout, self.pooled[0]
        squares = np.bincount(self.cells, np.square(self.shares), totals.size).reshape(totals.shape)
        differing = (1 - squares) * totals / np.where(totals > 1, totals - 1, np.inf)
        within = differing.sum(axis=0) / np.maximum((totals > 1).sum(axis=0), 1)
        overall = 1 - layout.per_column(pooled**2) / np.maximum(layout.per_column(pooled), 1) ** 2
        return np.clip(1 - within / np.maximum(overall, 1e-9), 0, 1).round(9)

    @cached_property
    def entries(self) -> Entries:
        """The view of these bags that kernels take."""
        return Entries(self.starts, self.slots, self.shares, self.layout.n_slots)

    def tally(self, members: Indices) -> tuple[Floats, Floats]:
        """Return two arrays [slot]: the sum of these bags' shares, and how many have the level."""
        totals, holders = np.zeros((2, self.layout.n_slots))
        tally(self.entries, members.astype(np.int64, copy=False), totals, holders)
        return totals, holders

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """The `tally` of all bags."""
        return self.tally(np.arange(self.n_rows))

    def take(self, bags: Indices) -> "Bags":
        lengths = self.starts[bags + 1] - self.starts[bags]
        starts = np.append(0, np.cumsum(lengths)).astype(np.int64)
        entries = np.repeat(self.starts[bags] - starts[:-1], lengths) + np.arange(starts[-1])
        return Bags(
            self.layout, starts, self.slots[entries], self.shares[entries], self.totals[bags]
        )

    def dense(self, bags: Indices) -> Floats:
        """Return the shares of a few bags as a dense array of [bag, slot]."""
        shares = np.zeros((len(bags), self.layout.n_slots))
        for row, bag in zip(shares, bags.tolist(), strict=True):
            entries = slice(self.starts[bag], self.starts[bag + 1])
            row[self.slots[entries]] = self.shares[entries]
        return shares


# The two kinds of `EncodedTable`, as a union, so that ruling out one leaves the other.
AnyTable = Table | Bags


def _record_weights(weights: Floats, owners: Codes, n_objects: int) -> Floats:
    """Return the weight that counts as one record, for each object.

    It is 1 if the object's weights are whole numbers, and otherwise their mean.
    """
    n_records, totals, fractions = (
        np.bincount(owners, by_record, n_objects)
        for by_record in (weights > 0, weights, weights % 1)
    )
    return np.where(fractions > 0, totals / np.maximum(n_records, 1), 1)


def _ordered_by_bucket(
    table: Table, owners: Codes, starts: Indices, bits: int, workers: Workers
) -> tuple[Table, Codes]:
    """Return copies of the records and their owners in which each bucket's are adjacent."""
    weights = None if table.weights is None else np.empty_like(table.weights)
    ordered = Table.zeros(table.layout, table.n_rows, weights)
    ordered_owners = np.empty_like(owners)
    pairs = [(table.column(i), ordered.column(i)) for i in range(table.width)]
    pairs.append((owners, ordered_owners))
    if table.weights is not None and weights is not None:
        pairs.append((table.weights, weights))
    workers.map(
        lambda pair: deal(pair[0], owners, starts, bits, pair[1]), pairs, len(pairs) * len(owners)
    )
    return ordered, ordered_owners


def spans_of_size(starts: Indices, size: int) -> list[tuple[int, int]]:
    """Return (start, stop) ranges of whole bags that hold about `size` entries each.

    `starts` is that of the `Bags`.
    """
    cuts = np.searchsorted(starts, range(size, starts[-1], size)).tolist()
    return list(pairwise(sorted({0, *cuts, len(starts) - 1})))
