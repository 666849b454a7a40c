/* What every vector kernel shares: the block size, the rows, and the choice of vector level.
   rows.pxd defines the terms, such as slot and block, and each_level.h explains V(name). */
#ifndef RC_COMMON_H
#define RC_COMMON_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Kernels work on whole blocks of rows, so every column is padded to a multiple of this. */
#define RC_BLOCK 256

/* Cost tables and soft sums serve this many clusters at once, and are padded to a multiple. */
#define RC_GROUP 8

/* The arrays of an encoded table, which `Rows` in rows.pyx checks and keeps alive. */
typedef struct {
    const uint8_t *narrow; /* [n_narrow][stride] codes of columns with at most 255 levels */
    const int32_t *wide;   /* [n_wide][stride] codes of the other categorical columns */
    const float *numbers;  /* [n_numbers][stride], NaN where missing */
    const double *weights; /* [n_rows], or NULL if all are 1 */
    const int64_t *starts; /* [n_narrow + n_wide + 1] first slots; a column's last is for gaps */
    int64_t n_rows, stride, n_narrow, n_wide, n_numbers;
} rc_rows;

/* The vector levels need gcc's extensions. clang-cl has them, but does not define __GNUC__. */
#if defined(__GNUC__) || defined(__clang__)
#define RC_GNU_C 1
#else
#define RC_GNU_C 0
#endif

#if RC_GNU_C
#define RC_NOINLINE __attribute__((noinline))
#define RC_FORCE_INLINE inline __attribute__((always_inline))
#define RC_ALIGNED __attribute__((aligned(64)))
#define rc_prefetch(address) __builtin_prefetch(address)
#define rc_is_rare(condition) __builtin_expect(!!(condition), 0)
#else
#define RC_NOINLINE __declspec(noinline)
#define RC_FORCE_INLINE __forceinline
#define RC_ALIGNED __declspec(align(64))
#define rc_prefetch(address) ((void)0)
#define rc_is_rare(condition) (condition)
#endif

/* Reads 8 bytes at any alignment. */
static RC_FORCE_INLINE uint64_t rc_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

#define RC_LINE 64 /* the bytes of a cache line */

/* Prefetches the cell two blocks after this one, in a column whose cells have `size` bytes. The
   hardware prefetches only a few streams at once, and each column is one. The address is never
   read, and may lie past the array. */
#define rc_prefetch_ahead(cell, size) \
    rc_prefetch((const void *)((uintptr_t)(cell) + 2 * RC_BLOCK * (size)))

/* RC_PICK names a function's copy for a vector level: 0 is the baseline, 1 has 128 bits (SSE4 or
   NEON), 2 is AVX2 and 3 AVX-512. */
#if RC_GNU_C && defined(__x86_64__)
#define RC_X86 1
#define RC_ARM 0
#define RC_PICK(name, level)        \
    ((level) == 3   ? name##_avx512 \
     : (level) == 2 ? name##_avx2   \
     : (level) == 1 ? name##_v128   \
                    : name##_baseline)
#elif RC_GNU_C && defined(__aarch64__)
#define RC_X86 0
#define RC_ARM 1
#define RC_PICK(name, level) ((level) == 1 ? name##_v128 : name##_baseline)
#else
#define RC_X86 0
#define RC_ARM 0
#define RC_PICK(name, level) name##_baseline
#endif

#endif
