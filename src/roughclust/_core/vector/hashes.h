/* Hashes `count` rows from the row `at` on. Each cell adds its code times its column's factor to
   its row's hash, so a column can be subtracted again. See partitions.pyx. */
#ifndef TARGET
#include "common.h"

#define rc_add_cells(level, ...) RC_PICK(add_cells, level)(__VA_ARGS__)
#define rc_scramble_all(level, ...) RC_PICK(scramble_all, level)(__VA_ARGS__)
#define RC_BODY "hashes.h"
#include "each_level.h"
#else

/* Mixes the bits of x, so that close inputs give unrelated outputs. */
HELPER uint64_t V(scramble)(uint64_t x) {
    x = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15u;
    x = (x ^ (x >> 29)) * 0xD6E8FEB86659FD93u;
    return x ^ (x >> 32);
}

/* Adds the columns from `start` to `stop`, or subtracts them if the sign is -1. */
KERNEL void V(add_cells)(const rc_rows *rows, int64_t start, int64_t stop, int64_t sign,
                         int64_t at, int64_t count, uint64_t *restrict hashes) {
    for (int64_t j = start; j < stop; j++) {
        uint64_t factor = (uint64_t)sign * (V(scramble)((uint64_t)j + 1) | 1);
        if (j < rows->n_narrow) {
            const uint8_t *codes = rows->narrow + j * rows->stride + at;
            for (int i = 0; i < RC_BLOCK; i += RC_LINE) rc_prefetch_ahead(codes + i, 1);
            for (int64_t i = 0; i < count; i++) hashes[i] += factor * codes[i];
        } else {
            const int32_t *codes = rows->wide + (j - rows->n_narrow) * rows->stride + at;
            for (int64_t i = 0; i < count; i++) hashes[i] += factor * (uint64_t)codes[i];
        }
    }
}

KERNEL void V(scramble_all)(uint64_t *hashes, int64_t count) {
    for (int64_t i = 0; i < count; i++) hashes[i] = V(scramble)(hashes[i]);
}

#endif
