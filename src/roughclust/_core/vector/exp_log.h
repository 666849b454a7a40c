/* Our own exp and log, for a kernel's body to include. Those of libm do not vectorise, and their
   results differ by platform. */

/* Returns 2^x for x <= 0, to within 2e-7. From x = -100 down it returns 0, well before the slow
   subnormal numbers. The terms of each series are paired, since one long chain of operations
   would leave the processor waiting. */
HELPER float V(exp2)(float x) {
    const float rounder = 12582912.0f; /* adding it leaves the nearest integer in the low bits */
    float shifted = x + rounder, r = x - (shifted - rounder), q = r * r, power;
    float series = (1.0f + 0.693146978f * r) + q * (0.240222421f + 0.0555073374f * r) +
                   q * q * (0.00967151265f + 0.00132647271f * r);
    uint32_t n, bits;
    memcpy(&n, &shifted, sizeof n);
    memcpy(&bits, &series, sizeof bits);
    bits = (bits + (n << 23)) & -(uint32_t)(x > -100.0f);
    memcpy(&power, &bits, sizeof power);
    return power;
}

HELPER float V(exp)(float x) { return V(exp2)(x * 1.44269504f); }

/* ln(x) for x > 0, as n ln(2) + 2 artanh((m - 1) / (m + 1)) with m within a factor √2 of 1. */
HELPER float V(log)(float x) {
    const int32_t root_half = 0x3f3504f3;
    int32_t bits;
    float m;
    memcpy(&bits, &x, sizeof bits);
    int32_t n = ((bits & INT32_MAX) - root_half) >> 23;
    bits = (bits & INT32_MAX) - n * (1 << 23);
    memcpy(&m, &bits, sizeof m);
    float s = (m - 1.0f) / (m + 1.0f), q = s * s;
    float series = (1.0f + q * (1.0f / 3)) +
        q * q * ((1.0f / 5 + q * (1.0f / 7)) + q * q * (1.0f / 9));
    return (float)n * 0.693147181f + 2.0f * s * series;
}
