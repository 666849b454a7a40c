"""From records in any order to sparse bags: each object's distinct values and their shares."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport qsort

from .rows cimport (
    Rows, code_at, kernel, missing_code, n_columns, n_slots, rc_prefetch, rc_rows, require,
    weight_at,
)

cdef enum:
    LOOKAHEAD = 32  # records between asking for memory and using it
    FEW = 48  # values that insertion sorts faster than qsort

ctypedef fused code_t:
    uint8_t
    int32_t


cdef kernel place_records(
    const int32_t[::1] owners, int64_t[::1] cursors, int64_t[::1] records
) noexcept nogil:
    cdef int64_t i, n = owners.shape[0]
    for i in range(n):
        if i + 2 * LOOKAHEAD < n:
            rc_prefetch(&cursors[owners[i + 2 * LOOKAHEAD]])
            rc_prefetch(&records[cursors[owners[i + LOOKAHEAD]]])
        records[cursors[owners[i]]] = i
        cursors[owners[i]] += 1


def sort_records(const int32_t[::1] owners not None, int64_t n_objects):
    """A stable counting sort: object i has the records `records[starts[i]:starts[i + 1]]`."""
    starts, records = np.zeros(n_objects + 1, np.int64), np.empty(owners.shape[0], np.int64)
    cdef int64_t[::1] cursors = starts, out = records
    cdef int64_t i = 0
    with nogil:
        while i < owners.shape[0] and 0 <= owners[i] < n_objects:
            cursors[owners[i] + 1] += 1
            i += 1
    require(i == owners.shape[0], "an object for each record")
    cursors = np.cumsum(starts, out=starts).copy()
    with nogil:
        place_records(owners, cursors, out)
    return starts, records


def count_shared(
    const code_t[::1] codes not None,
    const int32_t[::1] owners not None,
    int64_t n_levels,
    int64_t enough,
):
    """How many of the codes 1 to `n_levels` occur in two objects. Stops at `enough`."""
    require(codes.shape[0] == owners.shape[0], "an object for each record")
    # A level's first owner plus 1, and -1 once it has had another.
    cdef int32_t[::1] seen = np.zeros(n_levels + 1, np.int32)
    cdef int64_t i, code, shared = 0
    with nogil:
        for i in range(codes.shape[0]):
            code = codes[i]
            if not 0 < code <= n_levels or seen[code] < 0:
                continue
            if not seen[code]:
                seen[code] = owners[i] + 1
            elif seen[code] != owners[i] + 1:
                seen[code] = -1
                shared += 1
                if shared == enough:
                    break
    return shared


cdef int compare(const void* a, const void* b) noexcept nogil:
    return (<const int32_t*>a)[0] - (<const int32_t*>b)[0]


cdef inline void sort_codes(int32_t* codes, int64_t count) noexcept nogil:
    cdef int64_t i, j
    cdef int32_t code
    if count > FEW:
        qsort(codes, count, sizeof(int32_t), compare)
        return
    for i in range(1, count):
        code, j = codes[i], i
        while j and codes[j - 1] > code:
            codes[j] = codes[j - 1]
            j -= 1
        codes[j] = code


cdef kernel gather_codes(
    const rc_rows* rows, const int64_t[::1] records, int32_t[:, ::1] codes
) noexcept nogil:
    """A loop of its own, so that the cache misses of shuffled records overlap."""
    cdef int64_t i, j
    for j in range(n_columns(rows)):
        for i in range(records.shape[0]):
            codes[j, i] = code_at(rows, j, records[i])


cdef kernel fill_bags(
    const rc_rows* rows, const int64_t[::1] starts, const int64_t[::1] records,
    const int32_t[:, ::1] codes, bint skip_missing, double* counts,
    int64_t[::1] lengths, int32_t* slots, double* shares,
) noexcept nogil:
    cdef int64_t bag, i, j, found
    cdef int32_t code, skipped
    cdef double total, weight
    for bag in range(lengths.shape[0]):
        for j in range(n_columns(rows)):
            skipped = missing_code(rows, j) if skip_missing else -1
            found, total = 0, 0
            for i in range(starts[bag] - starts[0], starts[bag + 1] - starts[0]):
                code, weight = codes[j, i], weight_at(rows, records[i])
                if code != skipped and weight > 0:
                    slots[found] = code
                    found += counts[code] == 0
                    counts[code] += weight
                    total += weight
            sort_codes(slots, found)
            for i in range(found):
                shares[i] = counts[slots[i]] / total
                counts[slots[i]] = 0
                slots[i] += <int32_t>rows.starts[j]
            slots += found
            shares += found
            lengths[bag] += found


def pack(Rows rows not None, starts, records, bint skip_missing):
    """For consecutive objects of `sort_records`: how many values each has, their slots and shares.

    Slots ascend within an object, so no later sum depends on the order of the records.
    """
    cdef const int64_t[::1] bounds = starts
    require(len(starts) > 1 and (np.diff(starts) >= 0).all(), "ascending starts")
    require(0 <= starts[0] and bounds[len(starts) - 1] <= len(records), "starts of the records")
    records = records[starts[0]:bounds[len(starts) - 1]]
    require(((records >= 0) & (records < rows.view.n_rows)).all(), "records of the table")
    require(n_slots(&rows.view) < 2 ** 31, "fewer than 2**31 levels")
    cdef const int64_t[::1] members = records
    cdef int32_t[:, ::1] codes = np.empty((n_columns(&rows.view), len(records)), np.int32)
    cdef double[::1] counts = np.zeros(n_slots(&rows.view) + 1)
    cdef int64_t room = codes.shape[0] * codes.shape[1] + 1
    lengths = np.zeros(len(starts) - 1, np.int64)
    slots, shares = np.empty(room, np.int32), np.empty(room)
    cdef int64_t[::1] out_lengths = lengths
    cdef int32_t[::1] out_slots = slots
    cdef double[::1] out_shares = shares
    with nogil:
        gather_codes(&rows.view, members, codes)
        fill_bags(
            &rows.view, bounds, members, codes, skip_missing, &counts[0], out_lengths,
            &out_slots[0], &out_shares[0],
        )
    return lengths, slots[:lengths.sum()].copy(), shares[:lengths.sum()].copy()
