/* Computes the keys by which row_order.pyx sorts rows by their content. */
#ifndef TARGET
#include "common.h"

/* Stands for a gap in a row's sum of numbers. No float32 equals it. */
#define RC_GAP_NUMBER 12.3456789

/* Returns an odd factor that looks random, by the finaliser of SplitMix64. */
static inline uint32_t rc_odd_factor(int64_t index) {
    uint64_t x = (uint64_t)(index + 1) * 0x9E3779B97F4A7C15u;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9u;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBu;
    return (uint32_t)(x >> 32) | 1;
}

#define rc_row_keys(level, ...) RC_PICK(row_keys, level)(__VA_ARGS__)
#define RC_BODY "row_keys.h"
#include "each_level.h"
#else

/* Returns the bits of a number, with the high ones folded in: round numbers differ only there. */
HELPER uint32_t V(folded_bits)(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits ^ (bits >> 16);
}

/* For `count` rows from the row `at` on, writes key << 32 | position to `entries`, and the hash
   that breaks ties between keys to `hashes`. */
KERNEL void V(row_keys)(const rc_rows *rows, int64_t at, int64_t count, uint64_t *restrict entries,
                        uint32_t *restrict hashes) {
    RC_ALIGNED uint32_t key[RC_BLOCK] = {0}, hash[RC_BLOCK] = {0};
    RC_ALIGNED double sum[RC_BLOCK] = {0};
    int64_t n_factors = 0;
    for (int64_t j = 0; j < rows->n_narrow; j++) {
        const uint8_t *codes = rows->narrow + j * rows->stride + at;
        uint32_t a = rc_odd_factor(n_factors++), b = rc_odd_factor(n_factors++);
        for (int i = 0; i < RC_BLOCK; i += RC_LINE) rc_prefetch_ahead(codes + i, 1);
        for (int i = 0; i < RC_BLOCK; i++) {
            uint32_t code = codes[i];
            key[i] += a * code, hash[i] += b * code;
        }
    }
    for (int64_t j = 0; j < rows->n_wide; j++) {
        const int32_t *codes = rows->wide + j * rows->stride + at;
        uint32_t a = rc_odd_factor(n_factors++), b = rc_odd_factor(n_factors++);
        for (int i = 0; i < RC_BLOCK; i++)
            key[i] += a * (uint32_t)codes[i], hash[i] += b * (uint32_t)codes[i];
    }
    for (int64_t j = 0; j < rows->n_numbers; j++) {
        const float *numbers = rows->numbers + j * rows->stride + at;
        /* Slopes from 1/8 to 3/8 spread standardised numbers over the whole range of keys. */
        double slope = 0.125 + rc_odd_factor(n_factors++) * 0x1p-34;
        uint32_t b = rc_odd_factor(n_factors++);
        for (int i = 0; i < RC_BLOCK; i += RC_LINE / 4) rc_prefetch_ahead(numbers + i, 4);
        for (int i = 0; i < RC_BLOCK; i++) {
            float x = numbers[i] + 0.0f; /* which makes -0 plain 0 */
            sum[i] += slope * (x == x ? (double)x : RC_GAP_NUMBER);
            hash[i] += b * V(folded_bits)(x == x ? x : INFINITY);
        }
    }
    if (rows->weights)
        for (int64_t i = 0; i < count; i++) hash[i] += V(folded_bits)((float)rows->weights[at + i]);
    for (int64_t i = 0; i < count; i++) {
        /* Adding 1.5 * 2^20 leaves the sum's fraction in the low 32 bits of the double. */
        double shifted = sum[i] + 0x1.8p20;
        uint64_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        entries[i] = (bits + key[i]) << 32 | (uint64_t)(at + i);
        hashes[i] = hash[i];
    }
}

#endif
