/* Finds the bucket of each number in a histogram. See histograms.pyx. */
#ifndef TARGET
#include "common.h"

/* On each side of the centre, 16 doublings of the distance have 128 buckets each. With more,
   those in use would outgrow the nearest cache. */
#define RC_SIDE (16 * 128)
#define RC_BUCKETS (2 * RC_SIDE + 2)

#define rc_find_buckets(level, ...) RC_PICK(find_buckets, level)(__VA_ARGS__)
#define RC_BODY "buckets.h"
#include "each_level.h"
#else

/* Writes the bucket of each of n numbers. A greater number never gets a lower bucket, and gaps get
   the last. `factor` scales half of a number's distance from the centre to at most 1. The exponent
   of that scaled distance and the first 7 bits of its mantissa then count the buckets from the
   middle one. */
KERNEL void V(find_buckets)(const double *restrict x, int64_t n, double centre, double factor,
                            uint16_t *restrict buckets) {
    enum { NEAREST = (127 - 16) << 23 }; /* the bits of the float 2^-16 */
    for (int64_t i = 0; i < n; i++) {
        /* Halves, so that the difference of two huge numbers stays finite. */
        float offset = (float)((0.5 * x[i] - 0.5 * centre) * factor);
        float distance = fabsf(offset) + 0x1p-16f;
        distance = distance < 1.0f ? distance : 1.0f;
        int32_t bits;
        memcpy(&bits, &distance, sizeof bits);
        int32_t steps = (bits - NEAREST) >> (23 - 7);
        int32_t bucket = RC_SIDE + (offset < 0 ? -steps : steps);
        buckets[i] = (uint16_t)(offset == offset ? bucket : RC_BUCKETS - 1);
    }
}

#endif
