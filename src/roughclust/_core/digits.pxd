# Parses plain decimal text, such as -12 or 3.25, to exactly the number that `float` would give.

from libc.stdint cimport int64_t, uint64_t

cdef extern from "<float.h>":
    """
    #ifdef _WIN32 /* which rounds long doubles to 53 bits, whatever the compiler stores */
    #define RC_HAS_LONG_DOUBLE 0
    #else
    #define RC_HAS_LONG_DOUBLE (LDBL_MANT_DIG >= 64)
    #endif
    """
    const bint RC_HAS_LONG_DOUBLE

# How a text is written.
cdef enum Form:
    OTHER  # not as a plain decimal number
    WHOLE  # such as -12
    POINT  # such as 3.25
    POINT_OR_GROUP  # such as 1.234, whose point may separate thousands


cdef inline int64_t add_digits(const char* text, const char* end, uint64_t* digits) noexcept:
    """Append the text's leading digits to the integer `digits`, and return their count."""
    cdef const char* start = text
    while text < end and c"0" <= text[0] <= c"9":
        digits[0] = 10 * digits[0] + (text[0] - c"0")
        text += 1
    return text - start


cdef inline bint divide_exactly(uint64_t digits, int64_t n_decimals, double* number) noexcept:
    """Set `number` to digits / 10**n_decimals, and return whether it is correctly rounded.

    `n_decimals` is at most 19, so that the power fits in 64 bits.
    """
    cdef uint64_t power = 1
    for _ in range(n_decimals):
        power *= 10
    if digits <= 1ULL << 53:
        number[0] = <double>digits / <double>power
        return True
    cdef long double quotient = <long double>digits / <long double>power
    number[0] = <double>quotient
    # Rounding twice errs only from exactly halfway between two doubles.
    cdef long double mirrored = 2 * quotient - number[0]
    return RC_HAS_LONG_DOUBLE and (mirrored == number[0] or <double>mirrored != mirrored)


cdef inline int read_plain(const char* text, int64_t length, double* number) except -1:
    """Return the text's `Form`. Unless that is OTHER, also set `number` to its value."""
    cdef const char* end = text + length
    cdef const char* first = text + (length > 0 and text[0] == c"-")
    cdef uint64_t digits = 0
    cdef int64_t n_whole = add_digits(first, end, &digits), n_decimals = 0
    if not n_whole or (first[0] == c"0" and n_whole > 1):
        return OTHER
    if first + n_whole < end:
        n_decimals = add_digits(first + n_whole + 1, end, &digits)
        if first[n_whole] != c"." or not n_decimals or first + n_whole + 1 + n_decimals != end:
            return OTHER
    if n_whole + n_decimals <= 19 and divide_exactly(digits, n_decimals, number):
        number[0] = -number[0] if first != text else number[0]
    else:
        number[0] = float(text[:length])
    if n_decimals == 3 and n_whole <= 3 and first[0] != c"0":
        return POINT_OR_GROUP
    return POINT if n_decimals else WHOLE
