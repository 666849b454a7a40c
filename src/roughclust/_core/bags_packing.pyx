"""Gathers records in any order into sparse bags: each object's distinct values and their shares.

Sorting shuffled records in one step would miss the cache for each of them. So they are first dealt
into buckets of consecutive objects, and then each bucket is sorted and packed within the cache.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport qsort

from .rows cimport (
    Rows, code_at, code_t, kernel, missing_code, n_columns, n_slots, rc_rows, require, weight_at,
)

cdef enum:
    MOST_INSERTED = 48  # up to this many values, insertion sort is faster than qsort

ctypedef fused cell_t:
    uint8_t
    int32_t
    int64_t
    double


def bucket_starts(const int32_t[::1] owners not None, int64_t n_objects, int bits):
    """Return where each bucket's records will start, and lastly the number of records.

    `owners` has each record's object, and a bucket holds 2**bits consecutive objects.
    """
    require(n_objects >= 0 and 0 <= bits < 32, "a number of objects and of bits")
    starts = np.zeros(((n_objects - 1) >> bits) + 2, np.int64)
    cdef int64_t[::1] counts = starts
    cdef int64_t i = 0
    with nogil:
        while i < owners.shape[0] and 0 <= owners[i] < n_objects:
            counts[(owners[i] >> bits) + 1] += 1
            i += 1
    require(i == owners.shape[0], "an object for each record")
    return np.cumsum(starts)


def deal(
    const cell_t[::1] cells not None,
    const int32_t[::1] owners not None,
    starts,
    int bits,
    cell_t[::1] out not None,
):
    """Copy each record's cell to its bucket, in order. `starts` are those of `bucket_starts`."""
    require(cells.shape[0] == owners.shape[0] == out.shape[0], "a cell for each record")
    require(0 <= bits < 32 and starts.min() >= 0, "buckets")
    cdef int64_t[::1] cursors = starts.copy()
    cdef int64_t bucket, i = 0, n = out.shape[0]
    with nogil:
        while i < n:
            bucket = owners[i] >> bits
            if not (0 <= bucket < cursors.shape[0] and cursors[bucket] < n):
                break
            out[cursors[bucket]] = cells[i]
            cursors[bucket] += 1
            i += 1
    require(i == n, "a bucket for each record")


def sort_records(owners, int64_t n_objects):
    """Return `starts` and `records`, by a stable counting sort of the owners.

    Object i has the records `records[starts[i]:starts[i + 1]]`.
    """
    starts, records = bucket_starts(owners, n_objects, 0), np.empty(len(owners), np.int64)
    deal(np.arange(len(owners), dtype=np.int64), owners, starts, 0, records)
    return starts, records


def count_shared(
    const code_t[::1] codes not None,
    const int32_t[::1] owners not None,
    int64_t n_levels,
    int64_t enough,
):
    """Return how many levels occur in two or more objects, but stop counting at `enough`.

    Each record has its level in `codes`, from 1 to `n_levels` or 0 for a gap, and its object in
    `owners`.
    """
    require(codes.shape[0] == owners.shape[0], "an object for each record")
    # By level: 0 until it occurs, then its object plus 1, and -1 once a second object has it.
    cdef int32_t[::1] owner_of = np.zeros(n_levels + 1, np.int32)
    cdef int64_t i, code, shared = 0
    with nogil:
        for i in range(codes.shape[0]):
            code = codes[i]
            if not 0 < code <= n_levels or owner_of[code] < 0:
                continue
            if not owner_of[code]:
                owner_of[code] = owners[i] + 1
            elif owner_of[code] != owners[i] + 1:
                owner_of[code] = -1
                shared += 1
                if shared == enough:
                    break
    return shared


cdef int compare(const void* a, const void* b) noexcept nogil:
    return (<const int32_t*>a)[0] - (<const int32_t*>b)[0]


cdef inline void sort_codes(int32_t* codes, int64_t count) noexcept nogil:
    cdef int64_t i, j
    cdef int32_t code
    if count > MOST_INSERTED:
        qsort(codes, count, sizeof(int32_t), compare)
        return
    for i in range(1, count):
        code, j = codes[i], i
        while j and codes[j - 1] > code:
            codes[j] = codes[j - 1]
            j -= 1
        codes[j] = code


cdef kernel fill_bags(
    const rc_rows* rows, int64_t first, const int64_t[::1] starts, const int64_t[::1] records,
    const uint8_t[::1] skip_missing, double* counts, int64_t[::1] lengths, int32_t* slots,
    double* shares, double* totals,
) noexcept nogil:
    """Do the work of `pack`, given the `starts` and `records` of `sort_records`.

    `counts` is working memory by code, which is zero before and after.
    """
    cdef int64_t bag, i, j, row, n_values
    cdef int32_t code, skipped
    cdef double total, weight
    for bag in range(lengths.shape[0]):
        for j in range(n_columns(rows)):
            skipped = missing_code(rows, j) if skip_missing[j] else -1
            n_values, total = 0, 0
            for i in range(starts[bag], starts[bag + 1]):
                row = first + records[i]
                code, weight = code_at(rows, j, row), weight_at(rows, row)
                if code != skipped and weight > 0:
                    # The code stays in the list only if this bag has not had it yet.
                    slots[n_values] = code
                    n_values += counts[code] == 0
                    counts[code] += weight
                    total += weight
            sort_codes(slots, n_values)
            for i in range(n_values):
                shares[i] = counts[slots[i]] / total
                counts[slots[i]] = 0
                slots[i] += <int32_t>rows.starts[j]
            slots += n_values
            shares += n_values
            lengths[bag] += n_values
            totals[bag * n_columns(rows) + j] = total


def pack(
    Rows rows not None, int64_t first, owners, int64_t n_objects,
    const uint8_t[::1] skip_missing not None,
):
    """Pack the records from row `first` on into bags. `owners` has each record's object.

    Gaps are left out in the columns that have `skip_missing`, and elsewhere count as a level. Slots
    ascend within a bag, so no later sum depends on the order of the records.

    Returns:
        Each bag's number of entries, the slots of all entries, their shares, and the weight of the
        records that were counted in each column, as a flat [bag, column].
    """
    require(0 <= first <= rows.view.n_rows - len(owners), "records of the table")
    require(skip_missing.shape[0] == n_columns(&rows.view), "a flag for each column")
    require(n_slots(&rows.view) < 2 ** 31, "fewer than 2**31 levels")
    cdef const int64_t[::1] starts, records
    starts, records = sort_records(owners, n_objects)
    capacity = n_columns(&rows.view) * len(owners) + 1
    lengths = np.zeros(n_objects, np.int64)
    slots, shares = np.empty(capacity, np.int32), np.empty(capacity)
    cdef int64_t[::1] out_lengths = lengths
    cdef int32_t[::1] out_slots = slots
    cdef double[::1] out_shares = shares, counts = np.zeros(n_slots(&rows.view) + 1)
    totals = np.empty(n_objects * n_columns(&rows.view) + 1)
    cdef double[::1] out_totals = totals
    with nogil:
        fill_bags(
            &rows.view, first, starts, records, skip_missing, &counts[0], out_lengths,
            &out_slots[0], &out_shares[0], &out_totals[0],
        )
    return lengths, slots[:lengths.sum()], shares[:lengths.sum()], totals[:len(totals) - 1]
