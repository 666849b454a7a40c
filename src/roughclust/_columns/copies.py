"""Finds the columns of a matrix that have identical profiles, without a Python loop over them.

The genotypes, flags or ratings of a wide table hold the same few small numbers. Only the first
column of each such set is read. The others are its copies: they differ row by row, but have the
same distinct values and as many gaps.
"""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Array, Bytes, Indices, Mask
from roughclust._core.few_values import GAP, OTHER, TYPES, as_bytes
from roughclust._core.lookups import recode
from roughclust._sources import Frame
from roughclust._sources.values import Factor, Values, as_factors
from roughclust._text import FEW_LEVELS, names
from roughclust._workers import Workers

_MOST_ROWS = 20_000  # in a longer column, the cells take far more time than the Python around them


class MatrixCopies(NamedTuple):
    """The columns at `positions`, whose profiles are identical to that of the one at `original`."""

    original: int
    positions: Indices
    frame: Frame
    matrix_positions: Indices  # the position of each row of `matrix`
    matrix: Bytes  # [column, row], with one byte for each distinct value

    def read(self, positions: list[int]) -> list[tuple[Values, Factor]]:
        """Return the cells of the copies at these positions, each as read and as a `Factor`."""
        cells = self.frame.read(positions, Workers())
        return list(zip(cells, as_factors(cells, Workers()), strict=True))

    def codes(self, original_codes: Array, rows: Indices | None = None) -> Bytes:
        """Return the copies' codes [copy, row], for all rows or for `rows`.

        `original_codes` [row] has the codes of all rows of the original. Each value gets the same
        code in the copies as it has there.
        """
        code_of_byte = np.zeros(OTHER + 1, np.uint8)
        original = self.matrix[self.matrix_positions.searchsorted(self.original)]
        code_of_byte[original] = original_codes
        cells = self.matrix.take(self.matrix_positions.searchsorted(self.positions), axis=0)
        cells = cells if rows is None else cells.take(rows, axis=1)
        recode(cells.ravel(), code_of_byte.tolist(), cells.ravel())
        return cells


def find_copies(frame: Frame, excluded: Collection[int]) -> dict[int, MatrixCopies]:
    """Return the sets of copies by their original's position. `excluded` columns join no set."""
    if frame.n_rows > _MOST_ROWS or not (block := frame.matrix()):
        return {}
    matrix_positions, numbers = block
    numbers = numbers.view(np.uint8) if numbers.dtype == bool else numbers
    # A long double of eight bytes, as on Windows, equals float64 for NumPy but not for a kernel.
    if numbers.dtype not in TYPES or numbers.dtype.char == "g" or not numbers.flags.aligned:
        return {}
    # value_sets[column] has bit b set if the column holds byte b. GAP and OTHER are the top bits.
    matrix, value_sets = as_bytes(numbers)
    may_join = value_sets < np.uint64(1 << OTHER)
    if frame.is_named:
        may_join &= [not names.may_affect_role(frame.names[p]) for p in matrix_positions.tolist()]
    if excluded:
        may_join &= ~np.isin(matrix_positions, list(excluded))
    n_gaps = np.zeros(len(value_sets), np.int64)
    if (has_gaps := may_join & (value_sets >= np.uint64(1 << GAP))).any():
        n_gaps[has_gaps] = np.count_nonzero(matrix[has_gaps] == GAP, axis=1)
    # Sorting brings together the columns that have the same values and as many gaps.
    order = np.lexsort((n_gaps, value_sets))
    order = order[may_join[order]]
    value_sets, n_gaps, positions = value_sets[order], n_gaps[order], matrix_positions[order]
    changes = np.flatnonzero((value_sets[1:] != value_sets[:-1]) | (n_gaps[1:] != n_gaps[:-1])) + 1
    copies = (
        MatrixCopies(
            int(positions[start]), positions[start + 1 : stop], frame, matrix_positions, matrix
        )
        for start, stop in pairwise([0, *changes.tolist(), len(order)])
        if stop - start > 1 and int(value_sets[start]).bit_count() < FEW_LEVELS
    )
    return {one_set.original: one_set for one_set in copies}


def without_copies(n_columns: int, sets: Iterable[MatrixCopies]) -> Mask:
    """Return a mask [position] of the columns that are no copies, and so are read themselves."""
    is_read = np.ones(n_columns, bool)
    for one_set in sets:
        is_read[one_set.positions] = False
    return is_read
