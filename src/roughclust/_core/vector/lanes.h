/* The few operations that compilers do not vectorise well, at each level. The baseline has
   one lane and leaves the rest to the compiler. Lanes never mix, so every level rounds alike.

   bytes:  count_equal(counts, codes, wanted) adds 1 where a code is the wanted one.
           look_up_bytes(table, codes) translates codes below 16.
   floats: add_where_number(sum, term, x) adds the term where x is not NaN.
           costs_of_one / _two / _many(table, codes) look costs up in a table that fills one
           register, two, or more. The first two read whole registers, whatever its size. */
#ifndef RC_LANES_H
#define RC_LANES_H
#include "common.h"

#define OP static RC_FORCE_INLINE
enum { BYTES_baseline = 1, FLOATS_baseline = 1, TILE_baseline = 16 };
enum { DOUBLES_baseline = 1 };
typedef double doubles_baseline;
typedef uint8_t bytes_baseline;
typedef float floats_baseline;
typedef int32_t codes_baseline;
OP uint8_t fill_bytes_baseline(uint8_t x) { return x; }
OP uint8_t load_bytes_baseline(const uint8_t *p) { return *p; }
OP void store_bytes_baseline(uint8_t *p, uint8_t x) { *p = x; }
OP uint8_t count_equal_baseline(uint8_t n, uint8_t a, uint8_t b) { return n + (a == b); }
OP uint8_t look_up_bytes_baseline(const uint8_t *table, uint8_t code) { return table[code]; }
OP double fill_doubles_baseline(double x) { return x; }
OP double load_doubles_baseline(const double *p) { return *p; }
OP void store_doubles_baseline(double *p, double x) { *p = x; }
OP float fill_baseline(float x) { return x; }
OP float load_baseline(const float *p) { return *p; }
OP void store_baseline(float *p, float x) { *p = x; }
OP float add_where_number_baseline(float s, float t, float x) { return s + (x == x ? t : 0.0f); }
OP int32_t narrow_codes_baseline(const uint8_t *p) { return *p; }
OP float costs_of_one_baseline(const float *table, int32_t code) { return table[code]; }
OP float costs_of_two_baseline(const float *table, int32_t code) { return table[code]; }
OP float costs_of_many_baseline(const float *table, int32_t code) { return table[code]; }
#undef OP

#if RC_X86
#include <immintrin.h>
#define RC_AVX2 __attribute__((target("avx2")))
#define RC_AVX512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))

#define OP static RC_FORCE_INLINE RC_AVX2
enum { BYTES_avx2 = 32, FLOATS_avx2 = 8, TILE_avx2 = 2, DOUBLES_avx2 = 4 };
typedef __m256d doubles_avx2;
typedef __m256i bytes_avx2;
typedef __m256 floats_avx2;
typedef __m256i codes_avx2;
OP __m256i fill_bytes_avx2(uint8_t x) { return _mm256_set1_epi8((char)x); }
OP __m256i load_bytes_avx2(const uint8_t *p) { return _mm256_loadu_si256((const __m256i *)p); }
OP void store_bytes_avx2(uint8_t *p, __m256i x) { _mm256_storeu_si256((__m256i *)p, x); }
OP __m256i count_equal_avx2(__m256i n, __m256i a, __m256i b) {
    return _mm256_sub_epi8(n, _mm256_cmpeq_epi8(a, b));
}
OP __m256i look_up_bytes_avx2(const uint8_t *table, __m256i codes) {
    __m128i entries = _mm_loadu_si128((const __m128i *)table);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), codes);
}
OP __m256d fill_doubles_avx2(double x) { return _mm256_set1_pd(x); }
OP __m256d load_doubles_avx2(const double *p) { return _mm256_loadu_pd(p); }
OP void store_doubles_avx2(double *p, __m256d x) { _mm256_storeu_pd(p, x); }
OP __m256 fill_avx2(float x) { return _mm256_set1_ps(x); }
OP __m256 load_avx2(const float *p) { return _mm256_loadu_ps(p); }
OP void store_avx2(float *p, __m256 x) { _mm256_storeu_ps(p, x); }
OP __m256 add_where_number_avx2(__m256 s, __m256 t, __m256 x) {
    return s + _mm256_and_ps(t, _mm256_cmp_ps(x, x, _CMP_ORD_Q));
}
OP __m256i narrow_codes_avx2(const uint8_t *p) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)p));
}
OP __m256 costs_of_one_avx2(const float *table, __m256i codes) {
    return _mm256_permutevar8x32_ps(load_avx2(table), codes);
}
OP __m256 costs_of_two_avx2(const float *table, __m256i codes) {
    __m256 in_upper_half = _mm256_castsi256_ps(_mm256_slli_epi32(codes, 28));
    return _mm256_blendv_ps(costs_of_one_avx2(table, codes), costs_of_one_avx2(table + 8, codes),
                            in_upper_half);
}
OP __m256 costs_of_many_avx2(const float *table, __m256i codes) {
    return _mm256_i32gather_ps(table, codes, 4);
}
#undef OP

#define OP static RC_FORCE_INLINE RC_AVX512
enum { BYTES_avx512 = 64, FLOATS_avx512 = 16, TILE_avx512 = 4, DOUBLES_avx512 = 8 };
typedef __m512d doubles_avx512;
typedef __m512i bytes_avx512;
typedef __m512 floats_avx512;
typedef __m512i codes_avx512;
OP __m512i fill_bytes_avx512(uint8_t x) { return _mm512_set1_epi8((char)x); }
OP __m512i load_bytes_avx512(const uint8_t *p) { return _mm512_loadu_si512(p); }
OP void store_bytes_avx512(uint8_t *p, __m512i x) { _mm512_storeu_si512(p, x); }
OP __m512i count_equal_avx512(__m512i n, __m512i a, __m512i b) {
    return _mm512_mask_sub_epi8(n, _mm512_cmpeq_epi8_mask(a, b), n, _mm512_set1_epi8(-1));
}
OP __m512i look_up_bytes_avx512(const uint8_t *table, __m512i codes) {
    __m128i entries = _mm_loadu_si128((const __m128i *)table);
    return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(entries), codes);
}
OP __m512d fill_doubles_avx512(double x) { return _mm512_set1_pd(x); }
OP __m512d load_doubles_avx512(const double *p) { return _mm512_loadu_pd(p); }
OP void store_doubles_avx512(double *p, __m512d x) { _mm512_storeu_pd(p, x); }
OP __m512 fill_avx512(float x) { return _mm512_set1_ps(x); }
OP __m512 load_avx512(const float *p) { return _mm512_loadu_ps(p); }
OP void store_avx512(float *p, __m512 x) { _mm512_storeu_ps(p, x); }
OP __m512 add_where_number_avx512(__m512 s, __m512 t, __m512 x) {
    return _mm512_mask_add_ps(s, _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), s, t);
}
OP __m512i narrow_codes_avx512(const uint8_t *p) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)p));
}
OP __m512 costs_of_one_avx512(const float *table, __m512i codes) {
    return _mm512_permutexvar_ps(codes, load_avx512(table));
}
OP __m512 costs_of_two_avx512(const float *table, __m512i codes) {
    return _mm512_permutex2var_ps(load_avx512(table), codes, load_avx512(table + 16));
}
OP __m512 costs_of_many_avx512(const float *table, __m512i codes) {
    return _mm512_i32gather_ps(codes, table, 4);
}
#undef OP
#endif

#endif
