"""Reads a column held in a NumPy array."""

from collections.abc import Hashable

import numpy as np

from roughclust._arrays import Array, Mask
from roughclust._core.encoding import Encoder
from roughclust._core.objects import encode_objects, objects_as_floats
from roughclust._sources.cells import complex_error, nested_error, numpy_seconds, to_level
from roughclust._sources.values import (
    Factor,
    Numbers,
    Values,
    as_factor,
    factor_of_cells,
    merge_levels,
    numbers_if_possible,
    objects,
)


def read_array(name: Hashable, cells: Array, missing: Mask | None = None) -> Values:
    """Read the cells [row] as `Numbers` or a `Factor`. `missing` marks further gaps."""
    dtype = cells.dtype
    if not dtype.isnative:
        return read_array(name, cells.astype(dtype.newbyteorder("=")), missing)
    if dtype.kind in "iu":
        return Numbers(name, cells, missing)
    if dtype.kind == "f":
        # A long double is a type of its own to the kernels, even where it has only eight bytes.
        return Numbers(name, cells.astype(float) if dtype.char == "g" else cells, missing)
    if dtype.kind == "b":
        return as_factor(Numbers(name, cells, missing))
    if dtype.kind in "mM":
        seconds, kind = numpy_seconds(cells)
        return Numbers(name, seconds, missing, kind)
    if dtype.kind in "US":
        return _read_fixed_width(name, cells, missing)
    if dtype.kind == "c":
        raise complex_error(name)
    if dtype.kind == "V":
        raise nested_error(name)
    cells = cells.astype(object, copy=False)
    return _read_objects(name, cells if missing is None else np.where(missing, np.nan, cells))


def _read_fixed_width(name: Hashable, cells: Array, missing: Mask | None) -> Factor:
    """Read fixed-width strings or bytes. Only the distinct ones become Python objects."""
    encoder = Encoder(len(cells))
    encoder.add_padded(cells, missing)
    texts = np.ndarray(len(encoder), cells.dtype, b"".join(map(encoder.text, range(len(encoder)))))
    return factor_of_cells(name, encoder.codes, texts.tolist())


def _read_objects(name: Hashable, cells: Array) -> Values:
    """Read Python objects, as `Numbers` if they are all numbers or all times."""
    if (numbers := objects_as_floats(cells)) is not None:
        return Numbers(name, numbers)
    try:
        codes, distinct = encode_objects(cells)
    except TypeError:  # lists, which are not hashable
        codes, distinct = encode_objects(objects([to_level(cell, name) for cell in cells]))
    return numbers_if_possible(factor_of_cells(name, codes, distinct))


def read_dictionary(indices: Numbers, dictionary: Values, is_ordered: bool) -> Factor:
    """Read a dictionary-coded column, whose `indices` [row] point into `dictionary`.

    Negative indices are missing. Unused entries are not levels, but keep their place in the order.
    """
    used = as_factor(indices)
    positions = np.array([0, *used.levels], np.int64)  # in the dictionary, by code; code 0 is a gap
    is_entry = positions >= 0
    is_entry[0] = False
    entries = as_factor(dictionary.take(positions[is_entry]))
    entry_codes = np.zeros(len(positions), np.int64)
    entry_codes[is_entry] = entries.codes
    levels = [None, *entries.levels]
    factor = merge_levels(indices.name, used.codes, [levels[c] for c in entry_codes.tolist()])
    factor.is_dictionary = True
    if is_ordered:
        entries = as_factor(dictionary)
        factor.order = tuple(entries.levels[code - 1] for code in entries.codes.tolist() if code)
    return factor
