/* Counts the bits that are set in both of two 512-bit signatures. See dependence.pyx. */
#ifndef TARGET
#include "common.h"

#define rc_count_both(level, ...) RC_PICK(count_both, level)(__VA_ARGS__)

#define RC_BODY "bits.h"
#include "each_level.h"
#else

KERNEL int64_t V(count_both)(const uint64_t *a, const uint64_t *b) {
    int64_t count = 0;
    for (int i = 0; i < 8; i++) {
        /* Compilers turn this into one instruction where there is one. */
        uint64_t x = a[i] & b[i];
        x -= (x >> 1) & 0x5555555555555555u;
        x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
        count += (int)((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u) >> 56);
    }
    return count;
}

#endif
