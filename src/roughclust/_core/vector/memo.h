/* A memo is a cache of the codes of a column's first 255 distinct values. It encodes a tile of
   cells without a branch. It gives 0 for any cell that it does not know, and encoding.pyx then
   looks that cell up in the dictionary. */
#ifndef TARGET
#include "common.h"

#define RC_LONGEST_TEXT 128
#define RC_MEMO_BITS 12

typedef struct {
    uint8_t of_small_key[256]; /* the code of each integer below 256 */
    /* Codes by hash: of the strings of up to 7 bytes, and of all strings. */
    uint8_t of_short_text[1 << RC_MEMO_BITS], of_text[1 << RC_MEMO_BITS];
    uint64_t short_texts[256]; /* by code, as rc_short_text packs them */
    int32_t is_thorough;       /* set once two strings have had the same quick hash */
    /* The strings by code, against which a code that was found by hash is checked. */
    int32_t lengths[256];
    char texts[256][RC_LONGEST_TEXT];
} rc_memo;

#define RC_ONES ~0ull, ~0ull, ~0ull, ~0ull
static const uint64_t rc_masks[RC_LONGEST_TEXT / 4 + 1] = {RC_ONES, RC_ONES, RC_ONES, RC_ONES};
/* Points at `length` bytes of ones, which are followed by zeros. */
#define rc_mask(length) ((const char *)rc_masks + RC_LONGEST_TEXT - (length))

/* Returns a string of up to 7 bytes as one word, padded with ones. */
static RC_FORCE_INLINE uint64_t rc_short_text(const char *text, int64_t length) {
    return rc_word(text) | ~rc_word(rc_mask(length)); /* UTF-8 has no byte of all ones */
}

static RC_FORCE_INLINE size_t rc_memo_bucket(uint64_t key) {
    return key * 0x9E3779B97F4A7C15u >> (64 - RC_MEMO_BITS);
}

/* Hashes a string's length and its last 8 bytes, and if `is_thorough` its first and middle 8 too.
   It may read up to 8 bytes before the string. */
static RC_FORCE_INLINE size_t rc_hash_text(const char *text, int64_t length,
                                           const int is_thorough) {
    uint64_t before = rc_word(rc_mask(8) + length); /* covers the bytes before a short string */
    uint64_t key = (rc_word(text + length - 8) | before) + (uint64_t)length;
    if (is_thorough) {
        uint64_t mask = rc_word(rc_mask(length));
        uint64_t middle = rc_word(text + (length > 8 ? length - 8 : 0) / 2);
        key += 0xD6E8FEB86659FD93u * ((rc_word(text) & mask) + 5 * (middle & mask));
    }
    return rc_memo_bucket(key);
}

static inline void rc_forget_all(rc_memo *memo) {
    memset(memo, 0, offsetof(rc_memo, texts));
    memset(memo->texts[0], 0, RC_LONGEST_TEXT);
}

/* Stores a string and its code. It reads RC_LONGEST_TEXT bytes, whatever the length. At the first
   collision it changes to the thorough hash, and empties `of_text` to be filled again. */
static inline void rc_remember_text(rc_memo *memo, const char *text, int64_t length, uint8_t code) {
    char *copy = (char *)memcpy(memo->texts[code], text, RC_LONGEST_TEXT);
    memo->lengths[code] = (int32_t)length;
    uint8_t *bucket = memo->of_text + rc_hash_text(copy, length, memo->is_thorough);
    if (*bucket && *bucket != code && !memo->is_thorough) {
        memo->is_thorough = 1;
        memset(memo->of_text, 0, sizeof memo->of_text);
        bucket = memo->of_text + rc_hash_text(copy, length, 1);
    }
    /* Of two texts with one hash, the first is likely the commoner. */
    *bucket = *bucket ? *bucket : code;
    if (length > 7) return;
    bucket = memo->of_short_text +
        rc_memo_bucket(memo->short_texts[code] = rc_short_text(copy, length));
    *bucket = *bucket ? *bucket : code;
}

/* Reads an unsigned integer of `size` bytes. */
static RC_FORCE_INLINE uint64_t rc_key(const char *item, const int64_t size) {
    uint32_t four;
    uint16_t two;
    if (size == 8) return rc_word(item);
    if (size == 4) return memcpy(&four, item, 4), four;
    if (size == 2) return memcpy(&two, item, 2), two;
    return (uint8_t)*item;
}

/* Encodes `count` integers of `size` bytes, which lie `stride` bytes apart. Returns whether all
   were below 256. If not, the codes are wrong and must not be used. */
static RC_NOINLINE int rc_recall_keys(const rc_memo *memo, const char *items, int64_t stride,
                                      int64_t size, int64_t count, uint8_t *restrict codes) {
    uint64_t all = 0;
#define RECALL(size)                                                     \
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < count; i++) {        \
        uint64_t key = rc_key(items + i * stride, size);                 \
        all |= key, codes[i] = memo->of_small_key[(uint8_t)key];         \
    }
    if (size == 8) {
        RECALL(8)
    } else if (size == 1) {
        RECALL(1)
    } else {
        RECALL(size)
    }
#undef RECALL
    return all < 256;
}

#define rc_recall_texts(level, ...) RC_PICK(recall_texts, level)(__VA_ARGS__)

#define RC_BODY "memo.h"
#include "each_level.h"
#else

/* Encodes strings of at most `longest` bytes by their hashes, and then compares them in full. */
HELPER void V(recall_long)(const rc_memo *memo, const char *offsets, const int size,
                           const char *data, int64_t count, const uint64_t longest,
                           const int is_thorough, uint8_t *restrict codes) {
    uint64_t start = rc_key(offsets, size);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < count; i++) {
        uint64_t stop = rc_key(offsets + (i + 1) * size, size);
        int64_t length = stop - start;
        size_t code = memo->of_text[rc_hash_text(data + start, length, is_thorough)];
        codes[i] = (uint8_t)code;
        if (rc_is_rare(memo->lengths[code] != length)) codes[i] = 0;
        for (uint64_t at = 0; at < longest; at += 32)
            if (rc_is_rare(V(differ_within)(data + start + at, memo->texts[code] + at,
                                            rc_mask(length) + at)))
                codes[i] = 0;
        start = stop;
    }
}

/* Does the work of recall_texts, for offsets whose `size` is a constant once this is inlined. */
HELPER int V(recall_sized)(const rc_memo *memo, const char *offsets, const int size,
                           const char *data, const char *end, int64_t count,
                           uint8_t *restrict codes) {
    uint64_t bits = 0, last = rc_key(offsets + count * size, size), start = rc_key(offsets, size);
    for (int64_t i = 0; i < count; i++)
        bits |= rc_key(offsets + (i + 1) * size, size) - rc_key(offsets + i * size, size);
    /* `bits` is the OR of the lengths, so it is below a power of two only if all of them are. */
    if (bits >= RC_LONGEST_TEXT || start < 8 || last + RC_LONGEST_TEXT > (uint64_t)(end - data))
        return 0;
    /* Hardware does not prefetch across pages. */
    for (int64_t i = 0; i < count * size; i += RC_LINE) rc_prefetch_ahead(offsets + i, size);
    for (uint64_t i = start; i < last; i += RC_LINE) rc_prefetch_ahead(data + i, 8);
    if (bits < 8) {
        const uint8_t *by_hash = memo->of_short_text;
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {
            uint64_t stop = rc_key(offsets + (i + 1) * size, size);
            uint64_t key = rc_short_text(data + start, stop - start);
            uint8_t code = by_hash[rc_memo_bucket(key)];
            codes[i] = memo->short_texts[code] == key ? code : 0, start = stop;
        }
        return 1;
    }
#define RECALL(longest)                                                        \
    if (memo->is_thorough)                                                     \
        V(recall_long)(memo, offsets, size, data, count, longest, 1, codes);   \
    else                                                                       \
        V(recall_long)(memo, offsets, size, data, count, longest, 0, codes)
    if (bits < 32) {
        RECALL(32);
    } else if (bits < 64) {
        RECALL(64);
    } else {
        RECALL(RC_LONGEST_TEXT);
    }
#undef RECALL
    return 1;
}

/* Encodes Arrow strings, whose offsets have `size` bytes. Returns 0 without encoding if a string
   is too long or too near an end of the buffer. */
KERNEL int V(recall_texts)(const rc_memo *memo, const char *offsets, int64_t size, const char *data,
                           const char *end, int64_t count, uint8_t *restrict codes) {
    return size == 8 ? V(recall_sized)(memo, offsets, 8, data, end, count, codes)
                     : V(recall_sized)(memo, offsets, 4, data, end, count, codes);
}

#endif
