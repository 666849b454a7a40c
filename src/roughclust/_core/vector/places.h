/* Finds where a column's whole numbers belong in a table. tallies.pyx defines a place. */
#ifndef TARGET
#include "common.h"

#define rc_find_places(level, ...) RC_PICK(find_places, level)(__VA_ARGS__)
#define rc_spread_places(level, ...) RC_PICK(spread_places, level)(__VA_ARGS__)
#define RC_BODY "places.h"
#include "each_level.h"
#else

/* Writes the place of each of n cells of `size` bytes, which is its distance from `least`. Gaps get
   the place `last`. Returns 0 if some number has no place, because it is not whole or is out of
   range. Such a number gets `last` too. */
KERNEL int V(find_places)(const void *restrict cells, int size, int is_float,
                          const uint8_t *restrict missing, int64_t n, int64_t least, uint32_t last,
                          uint32_t *restrict places) {
    const uint32_t nowhere = UINT32_MAX;
    uint32_t n_unplaced = 0;
    for (int64_t i = 0; i < n * size; i += RC_LINE)
        rc_prefetch_ahead((const char *)cells + i, size);
#define PLACE_INTEGERS(type)                                                            \
    for (int64_t i = 0; i < n; i++) {                                                   \
        uint64_t place = (uint64_t)((const type *)cells)[i] - (uint64_t)least;          \
        places[i] = ((uint32_t)(place >> 32) == 0) & ((uint32_t)place < last)           \
                        ? (uint32_t)place                                               \
                        : nowhere;                                                      \
    }
    if (is_float) {
        for (int64_t i = 0; i < n; i++) {
            double x = ((const double *)cells)[i], distance = x - (double)least;
            int32_t whole = (int32_t)((distance >= 0) & (distance < last) ? distance : 0.5);
            /* The place -1 becomes `nowhere` when it is cast. */
            double place = (double)whole + (double)least == x ? whole : x == x ? -1.0 : last;
            places[i] = (uint32_t)(int32_t)place;
        }
    } else if (size == 8) {
        PLACE_INTEGERS(int64_t)
    } else if (size == 4) {
        PLACE_INTEGERS(int32_t)
    } else {
        PLACE_INTEGERS(uint8_t)
    }
#undef PLACE_INTEGERS
    if (missing)
        for (int64_t i = 0; i < n; i++) places[i] = missing[i] ? last : places[i];
    for (int64_t i = 0; i < n; i++)
        n_unplaced += places[i] == nowhere, places[i] = places[i] < last ? places[i] : last;
    return !n_unplaced;
}

/* Turns places into flat positions in a table of [place][k groups]. A cell in no group goes to the
   gaps of group 0. Without `groups`, cell i goes to group i mod k, and k must be a power of 2. */
KERNEL void V(spread_places)(uint32_t *restrict places, const int32_t *restrict groups, int64_t n,
                             uint32_t k, uint32_t last) {
    if (groups)
        for (int64_t i = 0; i < n; i++)
            places[i] = (uint32_t)groups[i] < k ? places[i] * k + (uint32_t)groups[i] : last * k;
    else
        for (uint32_t i = 0; i < (uint32_t)n; i++) places[i] = places[i] * k + (i & (k - 1));
}

#endif
