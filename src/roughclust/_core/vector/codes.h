/* Translates byte codes through a small table. See lookups.pyx. */
#ifndef TARGET
#include "common.h"

/* Up to this many entries fit one shuffle. */
#define RC_FEW_CODES 16

#define rc_translate_few(level, ...) RC_PICK(translate_few, level)(__VA_ARGS__)
#define RC_BODY "codes.h"
#include "each_level.h"
#else

/* Sets out[i] to new_codes[codes[i]] for n codes. `new_codes` has RC_FEW_CODES entries. */
KERNEL void V(translate_few)(const uint8_t *codes, const int32_t *new_codes, uint8_t *out,
                             int64_t n) {
    uint8_t table[RC_FEW_CODES];
    int64_t i = 0;
    for (int code = 0; code < RC_FEW_CODES; code++) table[code] = (uint8_t)new_codes[code];
    for (; i + V(BYTES) <= n; i += V(BYTES))
        V(store_bytes)(out + i, V(look_up_bytes)(table, V(load_bytes)(codes + i)));
    for (; i < n; i++) out[i] = table[codes[i]];
}

#endif
