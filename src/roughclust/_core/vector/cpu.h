/* The best vector level of this processor and operating system. Reads CPUID itself, because
   __builtin_cpu_supports needs a run-time library that some cross compilers leave out. */
#include "common.h"

#if RC_X86
#include <cpuid.h>

static int rc_best_level(void) {
    const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return 0;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
    if ((b & avx512) == avx512 && (saved & zmm_state) == zmm_state) return 2;
    return (b & bit_AVX2) && (saved & ymm_state) == ymm_state;
}
#else
static int rc_best_level(void) { return 0; }
#endif
