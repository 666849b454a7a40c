/* The few operations that compilers do not vectorise well, written out for each vector level. A
   lane is one element of a vector. The baseline has one lane and leaves the rest to the compiler.
   The level v128 is SSE4 on x86-64 and NEON on Arm. Lanes never mix, so every level rounds alike.

   Besides the plain fill, load, store, plus and times, these are the operations on each type:

   bytes:  count_equal(counts, codes, wanted) adds 1 where a code is the wanted one.
           look_up_bytes(table, codes) translates codes below 16.
           differ_within(a, b, mask) returns whether 32 bytes differ where the mask has ones.
   floats: add_where_number(sum, term, x) adds the term where x is not NaN.
   doubles: add_where_below(sums, bounds, x, w) adds w to sums[i] for each of four bounds[i]
           that x is below, and returns those i as bits.
   eight:  eight floats at every level, so that sums over them round alike.
           plus_four(a, b) is a + b in the first four lanes, and leaves the others unspecified.
           lanes_above(a, b) returns a bit for each lane in which a > b.
           transpose(square) transposes an 8 by 8 matrix.
           add_to_doubles(p, x, f) adds f * x to p[0..8).

   BYTES and FLOATS are the numbers of lanes in one vector. The loop over numbers in costs.h keeps
   2 * TILE vectors of running sums. EIGHTS is how many running sums of eight floats a loop can
   keep in registers. */
#ifndef RC_LANES_H
#define RC_LANES_H
#include "common.h"

#define OP static RC_FORCE_INLINE
enum { BYTES_baseline = 1, FLOATS_baseline = 1, TILE_baseline = 16, EIGHTS_baseline = 8 };
typedef uint8_t bytes_baseline;
typedef float floats_baseline;
OP uint8_t fill_bytes_baseline(uint8_t x) { return x; }
OP uint8_t load_bytes_baseline(const uint8_t *p) { return *p; }
OP void store_bytes_baseline(uint8_t *p, uint8_t x) { *p = x; }
OP uint8_t count_equal_baseline(uint8_t n, uint8_t a, uint8_t b) { return n + (a == b); }
OP uint8_t look_up_bytes_baseline(const uint8_t *table, uint8_t code) { return table[code]; }
OP int differ_within_baseline(const char *a, const char *b, const char *mask) {
    uint64_t bits = 0;
    for (int i = 0; i < 32; i += 8) bits |= (rc_word(a + i) ^ rc_word(b + i)) & rc_word(mask + i);
    return bits != 0;
}
OP int add_where_below_baseline(double *sums, const double *bounds, double x, double weight) {
    int bits = 0;
    for (int i = 0; i < 4; i++)
        sums[i] += x < bounds[i] ? weight : 0.0, bits |= (x < bounds[i]) << i;
    return bits;
}
OP float fill_baseline(float x) { return x; }
OP float load_baseline(const float *p) { return *p; }
OP void store_baseline(float *p, float x) { *p = x; }
OP float add_where_number_baseline(float s, float t, float x) { return s + (x == x ? t : 0.0f); }

typedef struct { float lane[8]; } eight_baseline;
#define EACH_LANE(value)                                \
    eight_baseline result;                              \
    for (int i = 0; i < 8; i++) result.lane[i] = value; \
    return result;
OP eight_baseline fill_eight_baseline(float x) { EACH_LANE(x) }
OP eight_baseline load_eight_baseline(const float *p) { EACH_LANE(p[i]) }
OP eight_baseline plus_baseline(eight_baseline a, eight_baseline b) {
    EACH_LANE(a.lane[i] + b.lane[i])
}
OP eight_baseline times_baseline(eight_baseline a, eight_baseline b) {
    EACH_LANE(a.lane[i] * b.lane[i])
}
#undef EACH_LANE
#define plus_four_baseline plus_baseline
OP int lanes_above_baseline(eight_baseline a, eight_baseline b) {
    int bits = 0;
    for (int i = 0; i < 8; i++) bits |= (a.lane[i] > b.lane[i]) << i;
    return bits;
}
OP void store_eight_baseline(float *p, eight_baseline x) {
    for (int i = 0; i < 8; i++) p[i] = x.lane[i];
}
OP void add_to_doubles_baseline(double *p, eight_baseline x, double factor) {
    for (int i = 0; i < 8; i++) p[i] += factor * x.lane[i];
}
OP void transpose_baseline(eight_baseline *square) {
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < i; j++) {
            float mirrored = square[i].lane[j];
            square[i].lane[j] = square[j].lane[i], square[j].lane[i] = mirrored;
        }
}
#undef OP

/* The 128-bit level is written once, with the compiler's vector types. SSE4 and NEON differ only
   in the three operations that those types lack. */
#if RC_X86 || RC_ARM
typedef uint8_t bytes_v128 __attribute__((vector_size(16)));
typedef float floats_v128 __attribute__((vector_size(16)));
typedef double doubles_v128 __attribute__((vector_size(16)));
typedef int32_t mask_v128 __attribute__((vector_size(16))); /* a lane is all ones or all zeros */
#define OP static RC_FORCE_INLINE RC_V128

#if RC_X86
#include <immintrin.h>
#include <smmintrin.h> /* for clang-cl, as below */
#define RC_V128 __attribute__((target("sse4.2,popcnt")))
OP bytes_v128 shuffle_bytes_v128(bytes_v128 table, bytes_v128 codes) {
    return (bytes_v128)_mm_shuffle_epi8((__m128i)table, (__m128i)codes);
}
OP int any_bit_v128(bytes_v128 x) { return !_mm_testz_si128((__m128i)x, (__m128i)x); }
OP int lane_bits_v128(mask_v128 mask) { return _mm_movemask_ps((__m128)mask); }
#else
#include <arm_neon.h>
#define RC_V128
OP bytes_v128 shuffle_bytes_v128(bytes_v128 table, bytes_v128 codes) {
    return (bytes_v128)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)codes);
}
OP int any_bit_v128(bytes_v128 x) { return vmaxvq_u32((uint32x4_t)x) != 0; }
OP int lane_bits_v128(mask_v128 mask) {
    return vaddvq_s32((int32x4_t)(mask & (mask_v128){1, 2, 4, 8}));
}
#endif

/* gcc has clang's __builtin_shufflevector only from version 12. */
#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (mask_v128){__VA_ARGS__})
#endif

/* An eight takes two registers, of which SSE4 has 16 and NEON 32. */
enum { BYTES_v128 = 16, FLOATS_v128 = 4, TILE_v128 = 4, EIGHTS_v128 = RC_ARM ? 8 : 4 };
OP bytes_v128 fill_bytes_v128(uint8_t x) { return (bytes_v128){0} + x; }
OP bytes_v128 load_bytes_v128(const uint8_t *p) {
    bytes_v128 x;
    return memcpy(&x, p, sizeof x), x;
}
OP void store_bytes_v128(uint8_t *p, bytes_v128 x) { memcpy(p, &x, sizeof x); }
OP bytes_v128 count_equal_v128(bytes_v128 n, bytes_v128 a, bytes_v128 b) {
    return n - (bytes_v128)(a == b);
}
OP bytes_v128 look_up_bytes_v128(const uint8_t *table, bytes_v128 codes) {
    return shuffle_bytes_v128(load_bytes_v128(table), codes);
}
OP int differ_within_v128(const char *a, const char *b, const char *mask) {
    bytes_v128 bits = {0};
    for (int i = 0; i < 32; i += 16) {
        bytes_v128 differences =
            load_bytes_v128((const uint8_t *)a + i) ^ load_bytes_v128((const uint8_t *)b + i);
        bits |= differences & load_bytes_v128((const uint8_t *)mask + i);
    }
    return any_bit_v128(bits);
}
OP doubles_v128 load_doubles_v128(const double *p) {
    doubles_v128 x;
    return memcpy(&x, p, sizeof x), x;
}
OP void add_two_doubles_v128(double *p, doubles_v128 x) {
    x = load_doubles_v128(p) + x;
    memcpy(p, &x, sizeof x);
}
OP int add_where_below_v128(double *sums, const double *bounds, double x, double weight) {
    mask_v128 low = (mask_v128)((doubles_v128){x, x} < load_doubles_v128(bounds));
    mask_v128 high = (mask_v128)((doubles_v128){x, x} < load_doubles_v128(bounds + 2));
    mask_v128 weights = (mask_v128)(doubles_v128){weight, weight};
    add_two_doubles_v128(sums, (doubles_v128)(low & weights));
    add_two_doubles_v128(sums + 2, (doubles_v128)(high & weights));
    return lane_bits_v128(SHUFFLE(low, high, 0, 2, 4, 6));
}
OP floats_v128 fill_v128(float x) { return (floats_v128){x, x, x, x}; }
OP floats_v128 load_v128(const float *p) {
    floats_v128 x;
    return memcpy(&x, p, sizeof x), x;
}
OP void store_v128(float *p, floats_v128 x) { memcpy(p, &x, sizeof x); }
OP floats_v128 add_where_number_v128(floats_v128 s, floats_v128 t, floats_v128 x) {
    return s + (floats_v128)((mask_v128)t & (x == x));
}

typedef struct { floats_v128 low, high; } eight_v128;
OP eight_v128 fill_eight_v128(float x) { return (eight_v128){fill_v128(x), fill_v128(x)}; }
OP eight_v128 load_eight_v128(const float *p) {
    return (eight_v128){load_v128(p), load_v128(p + 4)};
}
OP eight_v128 plus_v128(eight_v128 a, eight_v128 b) {
    return (eight_v128){a.low + b.low, a.high + b.high};
}
OP eight_v128 plus_four_v128(eight_v128 a, eight_v128 b) {
    return (eight_v128){a.low + b.low, a.high};
}
OP eight_v128 times_v128(eight_v128 a, eight_v128 b) {
    return (eight_v128){a.low * b.low, a.high * b.high};
}
OP int lanes_above_v128(eight_v128 a, eight_v128 b) {
    return lane_bits_v128(a.low > b.low) | lane_bits_v128(a.high > b.high) << 4;
}
OP void store_eight_v128(float *p, eight_v128 x) {
    store_v128(p, x.low), store_v128(p + 4, x.high);
}
OP void add_to_doubles_v128(double *p, eight_v128 x, double factor) {
    add_two_doubles_v128(p, factor * (doubles_v128){x.low[0], x.low[1]});
    add_two_doubles_v128(p + 2, factor * (doubles_v128){x.low[2], x.low[3]});
    add_two_doubles_v128(p + 4, factor * (doubles_v128){x.high[0], x.high[1]});
    add_two_doubles_v128(p + 6, factor * (doubles_v128){x.high[2], x.high[3]});
}
OP void transpose_four_v128(floats_v128 *square) {
    floats_v128 twos[4];
    for (int i = 0; i < 4; i += 2) {
        twos[i] = SHUFFLE(square[i], square[i + 1], 0, 4, 1, 5);
        twos[i + 1] = SHUFFLE(square[i], square[i + 1], 2, 6, 3, 7);
    }
    for (int i = 0; i < 2; i++) {
        square[2 * i] = SHUFFLE(twos[i], twos[i + 2], 0, 1, 4, 5);
        square[2 * i + 1] = SHUFFLE(twos[i], twos[i + 2], 2, 3, 6, 7);
    }
}
OP void transpose_v128(eight_v128 *square) {
    floats_v128 left[8], right[8];
    for (int i = 0; i < 8; i++) left[i] = square[i].low, right[i] = square[i].high;
    for (int i = 0; i < 8; i += 4) transpose_four_v128(left + i), transpose_four_v128(right + i);
    for (int i = 0; i < 4; i++) {
        square[i] = (eight_v128){left[i], left[i + 4]};
        square[i + 4] = (eight_v128){right[i], right[i + 4]};
    }
}
#undef SHUFFLE
#undef OP
#endif

#if RC_X86
#if defined(_MSC_VER) /* before version 19, clang-cl's immintrin.h leaves these out */
#include <avxintrin.h>
#include <avx2intrin.h>
#include <avx512fintrin.h>
#include <avx512bwintrin.h>
#endif
#define RC_AVX2 __attribute__((target("avx2")))
#define RC_AVX512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))

#define OP static RC_FORCE_INLINE RC_AVX2
enum { BYTES_avx2 = 32, FLOATS_avx2 = 8, TILE_avx2 = 2, EIGHTS_avx2 = 8 };
typedef __m256i bytes_avx2;
typedef __m256 floats_avx2;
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
OP int differ_within_avx2(const char *a, const char *b, const char *mask) {
    __m256i bits = load_bytes_avx2((const uint8_t *)a) ^ load_bytes_avx2((const uint8_t *)b);
    return !_mm256_testz_si256(bits, load_bytes_avx2((const uint8_t *)mask));
}
OP int add_where_below_avx2(double *sums, const double *bounds, double x, double weight) {
    __m256d is_below = _mm256_cmp_pd(_mm256_set1_pd(x), _mm256_loadu_pd(bounds), _CMP_LT_OQ);
    _mm256_storeu_pd(sums, _mm256_loadu_pd(sums) + _mm256_and_pd(is_below, _mm256_set1_pd(weight)));
    return _mm256_movemask_pd(is_below);
}
OP __m256 fill_avx2(float x) { return _mm256_set1_ps(x); }
OP __m256 load_avx2(const float *p) { return _mm256_loadu_ps(p); }
OP void store_avx2(float *p, __m256 x) { _mm256_storeu_ps(p, x); }
OP __m256 add_where_number_avx2(__m256 s, __m256 t, __m256 x) {
    return s + _mm256_and_ps(t, _mm256_cmp_ps(x, x, _CMP_ORD_Q));
}

typedef __m256 eight_avx2;
OP __m256 fill_eight_avx2(float x) { return _mm256_set1_ps(x); }
OP __m256 load_eight_avx2(const float *p) { return _mm256_loadu_ps(p); }
OP __m256 plus_avx2(__m256 a, __m256 b) { return a + b; }
#define plus_four_avx2 plus_avx2
OP __m256 times_avx2(__m256 a, __m256 b) { return a * b; }
OP int lanes_above_avx2(__m256 a, __m256 b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ));
}
OP void store_eight_avx2(float *p, __m256 x) { _mm256_storeu_ps(p, x); }
OP void add_to_doubles_avx2(double *p, __m256 x, double factor) {
    __m256d low = _mm256_cvtps_pd(_mm256_castps256_ps128(x));
    __m256d high = _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1));
    _mm256_storeu_pd(p, _mm256_loadu_pd(p) + factor * low);
    _mm256_storeu_pd(p + 4, _mm256_loadu_pd(p + 4) + factor * high);
}
OP void transpose_avx2(__m256 *square) {
    __m256 twos[8], fours[8];
    for (int i = 0; i < 8; i += 2) {
        twos[i] = _mm256_unpacklo_ps(square[i], square[i + 1]);
        twos[i + 1] = _mm256_unpackhi_ps(square[i], square[i + 1]);
    }
    for (int i = 0; i < 8; i += 4)
        for (int j = 0; j < 2; j++) {
            fours[i + 2 * j] = _mm256_shuffle_ps(twos[i + j], twos[i + j + 2], 0x44);
            fours[i + 2 * j + 1] = _mm256_shuffle_ps(twos[i + j], twos[i + j + 2], 0xee);
        }
    for (int i = 0; i < 4; i++) {
        square[i] = _mm256_insertf128_ps(fours[i], _mm256_castps256_ps128(fours[i + 4]), 1);
        square[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
    }
}
#undef OP

#define OP static RC_FORCE_INLINE RC_AVX512
enum { BYTES_avx512 = 64, FLOATS_avx512 = 16, TILE_avx512 = 4, EIGHTS_avx512 = 8 };
typedef __m512i bytes_avx512;
typedef __m512 floats_avx512;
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
OP __m512 fill_avx512(float x) { return _mm512_set1_ps(x); }
OP __m512 load_avx512(const float *p) { return _mm512_loadu_ps(p); }
OP void store_avx512(float *p, __m512 x) { _mm512_storeu_ps(p, x); }
OP __m512 add_where_number_avx512(__m512 s, __m512 t, __m512 x) {
    return _mm512_mask_add_ps(s, _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), s, t);
}

#define differ_within_avx512 differ_within_avx2
#define add_where_below_avx512 add_where_below_avx2
#define eight_avx512 eight_avx2
#define fill_eight_avx512 fill_eight_avx2
#define load_eight_avx512 load_eight_avx2
#define plus_avx512 plus_avx2
#define plus_four_avx512 plus_avx2
#define times_avx512 times_avx2
#define lanes_above_avx512 lanes_above_avx2
#define store_eight_avx512 store_eight_avx2
#define add_to_doubles_avx512 add_to_doubles_avx2
#define transpose_avx512 transpose_avx2
#undef OP
#endif

#endif
