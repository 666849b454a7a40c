"""Reads a column from its Arrow buffers: polars, pyarrow and Arrow-backed pandas."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Array, Mask
from roughclust._core.arrow import Chunk, read_chunks
from roughclust._core.encoding import Encoder
from roughclust._sources.cells import TimeKind, nested_error
from roughclust._sources.numpy_columns import read_array, read_dictionary
from roughclust._sources.values import Factor, Numbers, Texts, Values, concatenate

_NUMBERS = {"c": "i1", "s": "i2", "i": "i4", "l": "i8", "e": "f2", "f": "f4", "g": "f8"}
_NUMBERS |= {"C": "u1", "S": "u2", "I": "u4", "L": "u8"}
_OFFSETS = {"u": np.int32, "U": np.int64}
_TICKS_A_SECOND = {"s": 1.0, "m": 1e3, "u": 1e6, "n": 1e9}


class UnreadFormatError(Exception):
    """A rare Arrow type, which is left to its library to turn into Python objects."""


def read_arrow(name: Hashable, column: Any) -> Values:
    chunks = read_chunks(column)
    if not chunks:
        return Factor(name, np.zeros(0, np.uint8), [])
    return _read(name, chunks)


def _read(name: Hashable, chunks: Sequence[Chunk]) -> Values:
    if chunks[0].format in ("u", "U", "vu"):
        return _read_strings(name, chunks)
    return concatenate([_read_chunk(name, chunk) for chunk in chunks])


def _items(chunk: Chunk, dtype: Any, per_row: int = 1, extra: int = 0) -> Array:
    stop = (chunk.offset + chunk.length) * per_row + extra
    return chunk.buffer(1, dtype, stop)[chunk.offset * per_row :]


def _bits(chunk: Chunk, buffer: int) -> Mask:
    skipped_bytes, skipped_bits = divmod(chunk.offset, 8)
    packed = chunk.buffer(buffer, np.uint8, (chunk.offset + chunk.length + 7) // 8)
    bits = np.unpackbits(packed[skipped_bytes:], bitorder="little")
    return bits[skipped_bits : skipped_bits + chunk.length].view(bool)


def _missing(chunk: Chunk) -> Mask | None:
    return ~_bits(chunk, 0) if chunk.has_nulls else None


def _read_strings(name: Hashable, chunks: Sequence[Chunk]) -> Factor:
    encoder = Encoder(sum(chunk.length for chunk in chunks))
    for chunk in chunks:
        if not chunk.length:
            continue
        if chunk.format in _OFFSETS:
            offsets = _items(chunk, _OFFSETS[chunk.format], extra=1)
            encoder.add_strings(offsets, chunk.buffer(2, np.uint8, offsets[-1]), _missing(chunk))
        else:
            sizes = chunk.buffer(chunk.n_buffers - 1, np.int64, chunk.n_buffers - 3)
            buffers = [chunk.buffer(2 + i, np.uint8, size) for i, size in enumerate(sizes)]
            encoder.add_views(_items(chunk, np.uint8, 16), buffers, _missing(chunk))
    is_complete = not any(chunk.has_nulls for chunk in chunks)
    return Factor(name, encoder.codes, Texts(encoder), is_complete=is_complete)


def _read_chunk(name: Hashable, chunk: Chunk) -> Values:
    code = chunk.format
    if code == "n":
        return Factor(name, np.zeros(chunk.length, np.uint8), [])
    if code in ("+s", "+m") or code.startswith("+u"):
        raise nested_error(name)
    if code in _NUMBERS:
        numbers = Numbers(name, _items(chunk, _NUMBERS[code]), _missing(chunk))
        if chunk.dictionary is None:
            return numbers
        return read_dictionary(numbers, _read(name, [chunk.dictionary]), chunk.is_ordered)
    if code == "b":
        return read_array(name, _bits(chunk, 1), _missing(chunk))
    if code == "tdD":
        return Numbers(name, _items(chunk, np.int32) * 86400.0, _missing(chunk), "date")
    if code[:2] in ("ts", "tD"):
        kind: TimeKind = "duration" if code[1] == "D" else "instant" if code[4:] else "datetime"
        seconds = _items(chunk, np.int64) / _TICKS_A_SECOND[code[2]]
        return Numbers(name, seconds, _missing(chunk), kind)
    if code[:2] == "tt":
        ticks = _items(chunk, np.int32 if code[2] in "sm" else np.int64)
        return Numbers(name, ticks / _TICKS_A_SECOND[code[2]], _missing(chunk), "clock")
    if code.startswith("d:"):
        return _read_decimals(name, chunk)
    raise UnreadFormatError


def _read_decimals(name: Hashable, chunk: Chunk) -> Numbers:
    _, scale, *bits = map(int, chunk.format[2:].split(","))
    if bits not in ([], [128]) or not 0 <= scale <= 22:
        raise UnreadFormatError
    low, high = _items(chunk, np.int64, 2).reshape(-1, 2).T
    missing = _missing(chunk)
    # Division is correctly rounded while both sides are exact floats.
    is_exact = (high == low >> 63) & ((np.abs(low) <= 2**53) | (scale == 0))
    if not (is_exact if missing is None else is_exact | missing).all():
        raise UnreadFormatError
    return Numbers(name, low / 10.0**scale if scale else low, missing)
