/* The table costs of one block with AVX-512, whose permutes look up sixteen rows' costs at once in
   a register. It adds in the same order as `table_costs`, and so gives the same bits. */
#ifndef RC_PERMUTES_H
#define RC_PERMUTES_H
#include "lanes.h"

#if RC_X86
/* The most slots of one column, and of a panel of adjacent columns that are handled together. */
enum { RC_MOST_PERMUTED = 64, RC_PERMUTED_PANEL = 512 };
typedef float rc_panel[RC_PERMUTED_PANEL + RC_MOST_PERMUTED];

/* Returns whether there are coded columns, and each has few enough slots for a permute. */
static inline int rc_suits_permutes(const rc_rows *rows) {
    int suits = !rows->n_wide && rows->n_narrow;
    for (int64_t j = 0; j < rows->n_narrow; j++)
        suits &= rows->starts[j + 1] - rows->starts[j] <= RC_MOST_PERMUTED;
    return suits;
}

/* Returns costs[code] for sixteen codes below `size`, which is 16, 32 or 64. */
static RC_FORCE_INLINE RC_AVX512 __m512 rc_permuted(const float *costs, const int size,
                                                    __m512i codes) {
    if (size == 16) return _mm512_permutexvar_ps(codes, _mm512_loadu_ps(costs));
    __m512 low = _mm512_permutex2var_ps(_mm512_loadu_ps(costs), codes, _mm512_loadu_ps(costs + 16));
    if (size == 32) return low;
    __m512 high =
        _mm512_permutex2var_ps(_mm512_loadu_ps(costs + 32), codes, _mm512_loadu_ps(costs + 48));
    return _mm512_mask_mov_ps(low, _mm512_test_epi32_mask(codes, _mm512_set1_epi32(32)), high);
}

/* Adds the costs of the columns from `first` to `last` to out[cluster][row], for n clusters. */
static RC_FORCE_INLINE RC_AVX512 void rc_add_permuted(const rc_rows *rows, int64_t at,
                                                      int64_t first, int64_t last, rc_panel *panel,
                                                      const int n, float *out) {
    for (int i = 0; i < RC_BLOCK; i += 64) {
        __m512 sums[4][4];
        for (int c = 0; c < n; c++)
            for (int v = 0; v < 4; v++)
                sums[c][v] = _mm512_loadu_ps(out + c * RC_BLOCK + i + 16 * v);
        for (int64_t j = first; j < last; j++) {
            const uint8_t *cells = rows->narrow + j * rows->stride + at + i;
            int64_t start = rows->starts[j] - rows->starts[first];
            int64_t n_slots = rows->starts[j + 1] - rows->starts[j];
            __m512i codes[4];
            rc_prefetch_ahead(cells, 1);
            for (int v = 0; v < 4; v++)
                codes[v] = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)cells + v));
#define ADD(size)               \
    for (int c = 0; c < n; c++) \
        for (int v = 0; v < 4; v++) sums[c][v] += rc_permuted(panel[c] + start, size, codes[v]);
            if (n_slots <= 16) {
                ADD(16)
            } else if (n_slots <= 32) {
                ADD(32)
            } else {
                ADD(64)
            }
#undef ADD
        }
        for (int c = 0; c < n; c++)
            for (int v = 0; v < 4; v++)
                _mm512_storeu_ps(out + c * RC_BLOCK + i + 16 * v, sums[c][v]);
    }
}

/* Writes the costs to out[cluster][row]. `table` and `base` are as in `rc_costs`. The costs of a
   panel of columns are first transposed to [cluster][slot]. The permutes load past a column's last
   slot, but pick nothing from there. */
static RC_NOINLINE RC_AVX512 void permuted_costs_avx512(const rc_rows *rows, const float *table,
                                                        const float *base, int64_t k, int64_t at,
                                                        float *out) {
    RC_ALIGNED rc_panel panel[RC_GROUP];
    const int64_t *starts = rows->starts, n_slots = starts[rows->n_narrow];
    for (int64_t c = 0; c < k; c++)
        for (int i = 0; i < RC_BLOCK; i++) out[c * RC_BLOCK + i] = base[c];
    for (int64_t first = 0, last = 0; first < rows->n_narrow; first = last) {
        while (last < rows->n_narrow && last - first < 32 &&
               starts[last + 1] - starts[first] <= RC_PERMUTED_PANEL)
            last++;
        for (int64_t group = 0; group < k; group += RC_GROUP) {
            for (int64_t slot = starts[first]; slot < starts[last]; slot += 8) {
                __m256 square[8];
                for (int t = 0; t < 8; t++) {
                    int64_t source = slot + t < n_slots ? slot + t : slot;
                    square[t] = _mm256_loadu_ps(table + group * n_slots + source * RC_GROUP);
                }
                transpose_avx2(square);
                for (int c = 0; c < RC_GROUP; c++)
                    _mm256_storeu_ps(panel[c] + slot - starts[first], square[c]);
            }
            for (int64_t c = group; c < k && c < group + RC_GROUP; c += 4) {
#define ADD(n) rc_add_permuted(rows, at, first, last, panel + (c - group), n, out + c * RC_BLOCK)
                if (k - c >= 4)
                    ADD(4);
                else if (k - c == 3)
                    ADD(3);
                else if (k - c == 2)
                    ADD(2);
                else
                    ADD(1);
#undef ADD
            }
        }
    }
}
#endif

#endif
