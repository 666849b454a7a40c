"""Hashes of cells as a source gives them, which go by a cell's value and not by its type.

The parts of one table may hold 10 as an integer, as a float or as text, and all three hash alike.
A gap hashes to 0.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .rows cimport code_t, require

cdef enum:
    EXACT_DIGITS = 15  # which a double always holds


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """Mix the bits of x, by one step of the generator SplitMix64."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline uint64_t hash_number(double number) noexcept nogil:
    cdef uint64_t bits
    number += 0.0  # which makes −0 plain 0
    memcpy(&bits, &number, sizeof(bits))
    return scramble(bits) if number == number else 0


cdef bint read_number(const char* text, int64_t length, double* number) noexcept nogil:
    """Return whether the text is a short decimal number, and if so set `number` to it.

    Only a number's plainest spelling counts: 010 and 1.10 stay text.
    """
    cdef bint is_negative = length > 0 and text[0] == c"-"
    cdef int64_t i, point = 0
    cdef double digits = 0, divisor = 1
    text, length = text + is_negative, length - is_negative
    if not 0 < length <= EXACT_DIGITS or (text[0] == c"0" and length > 1 and text[1] != c"."):
        return False
    for i in range(length):
        if text[i] == c"." and not point and 0 < i < length - 1 and text[length - 1] != c"0":
            point = i
        elif c"0" <= text[i] <= c"9":
            digits = 10 * digits + (text[i] - c"0")
            divisor *= 10 if point else 1
        else:
            return False
    number[0] = (-digits if is_negative else digits) / divisor
    return digits != 0 or not is_negative


cdef uint64_t hash_text(bytes encoded):
    """Return the hash of UTF-8 text, which is that of a number if the text spells one."""
    cdef const char* text = encoded
    cdef int64_t i, length = len(encoded)
    cdef uint64_t state = 0xCBF29CE484222325ULL
    cdef double number
    if read_number(text, length, &number):
        return hash_number(number)
    for i in range(length):  # FNV-1a
        state = (state ^ <uint8_t>text[i]) * 0x100000001B3ULL
    return scramble(state)


def hash_levels(levels, plain):
    """Return the hash of each code of a factor: that of a gap, and then those of its levels.

    `plain` turns a level that is not text into text or a float.
    """
    result = np.zeros(len(levels) + 1, np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef int64_t code = 0
    for level in levels:
        code += 1
        cell = level if isinstance(level, str) else plain(level)
        if isinstance(cell, str):
            hashes[code] = hash_text(cell.encode("utf-8", "surrogatepass"))
        else:
            hashes[code] = hash_number(cell)
    return result


def add_codes(
    const code_t[::1] codes not None,
    const uint64_t[::1] by_code not None,
    uint64_t salt,
    uint64_t[::1] hashes not None,
):
    """Add a column of codes to the rows' `hashes`.

    `by_code` comes from `hash_levels`. `salt` differs between columns, so that one value hashes
    differently in each.
    """
    require(codes.shape[0] == hashes.shape[0], "a code for each row")
    cdef uint64_t[::1] terms = np.empty(by_code.shape[0], np.uint64)
    cdef int64_t i
    with nogil:
        for i in range(by_code.shape[0]):
            terms[i] = scramble(by_code[i] ^ salt)
        for i in range(codes.shape[0]):
            hashes[i] += terms[codes[i]]


def add_numbers(const double[::1] numbers not None, uint64_t salt, uint64_t[::1] hashes not None):
    """Add a column of numbers to the rows' `hashes`. `salt` is as in `add_codes`."""
    require(numbers.shape[0] == hashes.shape[0], "a number for each row")
    cdef int64_t i
    with nogil:
        for i in range(numbers.shape[0]):
            hashes[i] += scramble(hash_number(numbers[i]) ^ salt)
