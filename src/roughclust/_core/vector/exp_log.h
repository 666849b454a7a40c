/* exp and log for a kernel body to include. libm's do not vectorise, and differ by platform. */

/* e^x for x <= 0, as 2^n e^r with |r| <= ln(2) / 2. Zero well above the slow subnormals. */
HELPER float V(exp)(float x) {
    /* Masks, because gcc turns two tests of one condition into a branch that it cannot vectorise. */
    int32_t keep = -(int32_t)(x > -70.0f), raw;
    float bounded;
    memcpy(&raw, &x, sizeof raw);
    raw &= keep;
    memcpy(&bounded, &raw, sizeof bounded);
    int32_t n = (int32_t)(bounded * 1.44269504f - 0.5f), bits = ((n + 127) << 23) & keep;
    float r = bounded - (float)n * 0.693359375f + (float)n * 2.12194440e-4f, power;
    float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    memcpy(&power, &bits, sizeof power);
    return power * (1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail))));
}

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
    float series = 1.0f + q * (1.0f / 3 + q * (1.0f / 5 + q * (1.0f / 7 + q * (1.0f / 9))));
    return (float)n * 0.693147181f + 2.0f * s * series;
}
