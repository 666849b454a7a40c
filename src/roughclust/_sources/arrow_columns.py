"""Reads a column from its Arrow buffers, for polars, pyarrow and Arrow-backed pandas.

Types are named by the format strings of the Arrow C data interface, such as "i" for int32. In a
chunk, buffer 0 is the validity bitmap, and buffer 1 holds the values, offsets or views.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Array, Mask
from roughclust._core.arrow import Chunk, read_chunks
from roughclust._core.encoding import Encoder
from roughclust._sources.cells import DAY, TimeKind, nested_error
from roughclust._sources.numpy_columns import read_array, read_dictionary
from roughclust._sources.values import Factor, Numbers, Texts, Values, concatenate

_NUMBER_TYPES = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "e": "f2", "f": "f4", "g": "f8"}
_NUMBER_TYPES |= {"C": "u1", "S": "u2", "I": "u4", "L": "u8"}
_OFFSET_TYPES = {"u": np.int32, "U": np.int64}
_TICKS_PER_SECOND = {"s": 1.0, "m": 1e3, "u": 1e6, "n": 1e9}


class UnreadFormatError(Exception):
    """The Arrow type is a rare one, whose library should turn it into Python objects instead."""


def read_arrow(name: Hashable, column: Any) -> Values:
    """Read a column that exports an Arrow stream, or raise `UnreadFormatError`."""
    chunks = read_chunks(column)
    if not chunks:
        return Factor(name, np.zeros(0, np.uint8), [])
    return _read_column(name, chunks)


def _read_column(name: Hashable, chunks: Sequence[Chunk]) -> Values:
    """Read and join the chunks of one column. There must be at least one."""
    if chunks[0].format in ("u", "U", "vu"):
        return _read_strings(name, chunks)
    return concatenate([_read_chunk(name, chunk) for chunk in chunks])


def _items(chunk: Chunk, dtype: Any, per_row: int = 1, extra: int = 0) -> Array:
    """Return a view of the chunk's values: `per_row` items for each row, and `extra` at the end."""
    stop = (chunk.offset + chunk.length) * per_row + extra
    return chunk.buffer(1, dtype, stop)[chunk.offset * per_row :]


def _bits(chunk: Chunk, buffer: int) -> Mask:
    """Unpack one of the chunk's bitmaps into a mask [row]."""
    skipped_bytes, skipped_bits = divmod(chunk.offset, 8)
    packed = chunk.buffer(buffer, np.uint8, (chunk.offset + chunk.length + 7) // 8)
    bits = np.unpackbits(packed[skipped_bytes:], bitorder="little")
    return bits[skipped_bits : skipped_bits + chunk.length].view(bool)


def _missing(chunk: Chunk) -> Mask | None:
    """Return the mask [row] of the chunk's nulls, or None if it has none."""
    return ~_bits(chunk, 0) if chunk.has_nulls else None


def _read_strings(name: Hashable, chunks: Sequence[Chunk]) -> Factor:
    """Encode the strings of all chunks with one encoder, so that equal strings share a code."""
    encoder = Encoder(sum(chunk.length for chunk in chunks))
    for chunk in chunks:
        if not chunk.length:
            continue
        if chunk.format in _OFFSET_TYPES:
            offsets = _items(chunk, _OFFSET_TYPES[chunk.format], extra=1)
            encoder.add_strings(offsets, chunk.buffer(2, np.uint8, offsets[-1]), _missing(chunk))
        else:  # string views, whose last buffer holds the sizes of the data buffers
            sizes = chunk.buffer(chunk.n_buffers - 1, np.int64, chunk.n_buffers - 3)
            buffers = [chunk.buffer(2 + i, np.uint8, size) for i, size in enumerate(sizes)]
            encoder.add_views(_items(chunk, np.uint8, 16), buffers, _missing(chunk))
    is_complete = not any(chunk.has_nulls for chunk in chunks)
    return Factor(name, encoder.codes, Texts(encoder), is_complete=is_complete)


def _read_chunk(name: Hashable, chunk: Chunk) -> Values:
    """Read one chunk of any type but strings. Times become float seconds."""
    format_ = chunk.format
    if format_ == "n":  # the null type
        return Factor(name, np.zeros(chunk.length, np.uint8), [])
    if format_ in ("+s", "+m") or format_.startswith("+u"):  # struct, map or union
        raise nested_error(name)
    if format_ in _NUMBER_TYPES:
        numbers = Numbers(name, _items(chunk, _NUMBER_TYPES[format_]), _missing(chunk))
        if chunk.dictionary is None:
            return numbers
        return read_dictionary(numbers, _read_column(name, [chunk.dictionary]), chunk.is_ordered)
    if format_ == "b":
        return read_array(name, _bits(chunk, 1), _missing(chunk))
    if format_ == "tdD":  # days since 1970
        return Numbers(name, _items(chunk, np.int32) * float(DAY), _missing(chunk), "date")
    if format_[:2] in ("ts", "tD"):  # a timestamp such as "tsu:UTC", or a duration such as "tDu"
        stamp_kind: TimeKind = "instant" if format_[4:] else "datetime"
        kind: TimeKind = "duration" if format_[1] == "D" else stamp_kind
        seconds = _items(chunk, np.int64) / _TICKS_PER_SECOND[format_[2]]
        return Numbers(name, seconds, _missing(chunk), kind)
    if format_[:2] == "tt":  # a time of day
        ticks = _items(chunk, np.int32 if format_[2] in "sm" else np.int64)
        return Numbers(name, ticks / _TICKS_PER_SECOND[format_[2]], _missing(chunk), "clock")
    if format_ == "tin":
        return _read_intervals(name, chunk)
    if format_.startswith("d:"):
        return _read_decimals(name, chunk)
    raise UnreadFormatError


def _read_intervals(name: Hashable, chunk: Chunk) -> Numbers:
    """Read SQL's intervals as durations. A month has 30 days, as when DuckDB compares them."""
    parts = _items(chunk, [("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
    seconds = (parts["months"] * 30.0 + parts["days"]) * DAY + parts["nanoseconds"] / 1e9
    return Numbers(name, seconds, _missing(chunk), "duration")


def _read_decimals(name: Hashable, chunk: Chunk) -> Numbers:
    """Read 128-bit decimals, provided that each can be converted with correct rounding."""
    _, scale, *bits = map(int, chunk.format[2:].split(","))
    if bits not in ([], [128]) or not 0 <= scale <= 22:  # 10**22 is the last exact power
        raise UnreadFormatError
    low, high = _items(chunk, np.int64, 2).reshape(-1, 2).T
    missing = _missing(chunk)
    # Division is correctly rounded while both sides are exact floats.
    is_exact = (high == low >> 63) & ((np.abs(low) <= LARGEST_EXACT) | (scale == 0))
    if not (is_exact if missing is None else is_exact | missing).all():
        raise UnreadFormatError
    return Numbers(name, low / 10.0**scale if scale else low, missing)
