"""The encoded table: a code for each categorical cell, and a scaled number for each other one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from roughclust._arrays import Array, Bytes, Codes, Floats, Indices, Mask, Singles
from roughclust._core.row_order import content_order, copy_rows
from roughclust._core.rows import BLOCK, Rows
from roughclust._sources.values import MOST_NARROW_LEVELS

_CACHE_LINE = 64  # bytes


class Layout:
    """The columns of an encoded table, and where each level lies in an array of all levels.

    Columns come in three runs. Narrow columns are categorical, with codes that fit in a byte. Wide
    columns are the other categorical ones, and numeric columns come last. A column of n levels has
    the codes 0 to n − 1, and the code n for a gap.

    A **slot** is the position of one level, or of a column's gaps, in the list of all coded
    columns' levels. It is the level's index in a one-hot encoding: `starts[column] + code`. If two
    columns have 2 and 3 levels, the first has the slots 0, 1 and 2, and the second has 3 to 6.
    Their gaps are the slots 2 and 6. Level counts and costs are arrays of [slot, cluster].

    Gaps count as a level, unless their column has `skip_missing`. With `has_items`, a row is an
    object, whose cells hold the levels of all its records.
    """

    def __init__(
        self,
        n_levels: Sequence[int] | Indices,
        n_numbers: int,
        skip_missing: Any,
        has_items: bool = False,
    ) -> None:
        self.has_items = has_items
        self.missing_codes = np.array(n_levels, np.int32)
        self.n_columns = len(n_levels)  # categorical ones only
        self.n_narrow = int(np.count_nonzero(self.missing_codes <= MOST_NARROW_LEVELS))
        self.n_numbers = n_numbers
        self.skip_missing: Mask = np.full(self.n_columns, skip_missing, bool)
        self.starts = np.zeros(self.n_columns + 1, np.int64)
        np.cumsum(self.missing_codes + 1, out=self.starts[1:])
        self.n_slots = int(self.starts[-1])
        self.missing_slots = self.starts[1:] - 1
        # By column: the code that adds nothing to any cost, or −1 if gaps are a level.
        self.skipped_codes = np.where(self.skip_missing, self.missing_codes, np.int32(-1))
        self.skipped_slots = self.missing_slots[self.skip_missing]

    @property
    def unit(self) -> str:
        """What a row is called in messages and reports."""
        return "object" if self.has_items else "row"

    def slots(self, column: int) -> slice:
        """Return the slots of one categorical column, of which the last is for its gaps."""
        return slice(int(self.starts[column]), int(self.starts[column + 1]))

    def per_slot(self, per_column: Array) -> Array:
        """Turn [column, ...] into [slot, ...] by repeating each column's entry for its slots."""
        return np.repeat(per_column, self.missing_codes + 1, axis=0)

    def per_column(self, per_slot: Floats) -> Floats:
        """Turn [slot, ...] into [column, ...] by summing over each column's slots."""
        return np.add.reduceat(per_slot, self.starts[:-1], axis=0) if self.n_columns else per_slot


class EncodedTable(Protocol):
    """What `Table` and `Bags` both offer. A row of `Bags` is an object of many records."""

    @property
    def layout(self) -> Layout:
        """The columns and their slots."""

    @property
    def n_rows(self) -> int:
        """The number of rows, whatever their weights."""

    @property
    def weights(self) -> Floats | None:
        """The weight of each row, or None if every row weighs 1."""

    @property
    def total_weight(self) -> float:
        """The sum of the rows' weights."""

    @property
    def order(self) -> Array:
        """The positions of the rows, in an order that does not depend on how they came."""

    def take(self, rows: Indices, /) -> Self:
        """Return a copy of these rows, in this order and with their weights."""

    def empty_rows(self) -> Indices:
        """Return the ascending positions of the rows that have no value in any column."""


def aligned_zeros(shape: tuple[int, int], dtype: Any) -> Array:
    """Return zeros that start on a cache line, so that no vector load straddles two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return np.zeros(shape, dtype)
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Table:
    """An `EncodedTable` with one value in each cell.

    `narrow` and `wide` hold codes, and `numbers` holds scaled numbers with NaN for gaps. Each is
    [column, row], and is padded with zeros past `n_rows`, because kernels read whole blocks of
    rows. Any `covariates` are further columns of the same rows, which define no cluster.
    """

    layout: Layout
    narrow: Bytes
    wide: Codes
    numbers: Singles
    n_rows: int
    weights: Floats | None = None
    covariates: "Table | None" = None  # which has no weights of its own

    @classmethod
    def zeros(cls, layout: Layout, n_rows: int, weights: Floats | None = None) -> "Table":
        """Return a table of zeros, for the caller to fill through `column`."""
        # An odd number of cache lines between columns keeps them in different cache sets.
        stride = -(-n_rows // BLOCK) * BLOCK + _CACHE_LINE
        return cls(
            layout,
            aligned_zeros((layout.n_narrow, stride), np.uint8),
            aligned_zeros((layout.n_columns - layout.n_narrow, stride), np.int32),
            aligned_zeros((layout.n_numbers, stride), np.float32),
            n_rows,
            weights,
        )

    @property
    def width(self) -> int:
        """The number of columns, both categorical and numeric."""
        return self.layout.n_columns + self.layout.n_numbers

    @property
    def total_weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    def weights_or_ones(self) -> Floats:
        """Return the weight of each row, also where the table has no weights."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @cached_property
    def order(self) -> Array:
        """The positions of the rows, sorted by content. The table must not change afterwards."""
        if not self.n_rows:
            return np.zeros(0, np.uint32)
        if not self.covariates:
            return content_order(self.rows())
        narrow, wide, numbers = map(
            np.vstack, zip(self.arrays, self.covariates.arrays, strict=True)
        )
        starts = np.zeros(len(narrow) + len(wide) + 1, np.int64)  # not needed for sorting
        return content_order(Rows(narrow, wide, numbers, starts, self.weights, self.n_rows))

    def rows(self) -> Rows:
        """Return the view of this table that kernels take."""
        starts = self.layout.starts
        return Rows(self.narrow, self.wide, self.numbers, starts, self.weights, self.n_rows)

    def column(self, index: int) -> Array:
        """Return a writable view of one column's codes or numbers, without the padding."""
        layout = self.layout
        if index < layout.n_narrow:
            return self.narrow[index, : self.n_rows]
        if index < layout.n_columns:
            return self.wide[index - layout.n_narrow, : self.n_rows]
        return self.numbers[index - layout.n_columns, : self.n_rows]

    def is_gap(self, index: int, rows: Indices | slice = slice(None)) -> Mask:
        """Return whether each of these rows has a gap in one column."""
        cells = self.column(index)[rows]
        if index < self.layout.n_columns:
            return cells == int(self.layout.missing_codes[index])
        return np.isnan(cells)

    def empty_rows(self) -> Indices:
        rows = np.flatnonzero(self.is_gap(0))
        for index in range(1, self.width):
            if not len(rows):
                break
            rows = rows[self.is_gap(index, rows)]
        return rows

    def count_distinct(self, enough: int) -> int:
        """Count the distinct rows, stopping early once there are `enough`.

        A result below `enough` is exact, and any other is a lower bound.
        """
        n_rows = min(2 * enough, self.n_rows)
        while True:
            rows = np.hstack(
                [np.ascontiguousarray(a[:, :n_rows].T).view(np.uint8) for a in self.arrays]
            )
            count = len(set(rows.view(f"V{rows.shape[1]}").ravel().tolist()))
            if count >= enough or n_rows == self.n_rows:
                return count
            n_rows = min(16 * n_rows, self.n_rows)

    def codes(self, rows: Indices | slice) -> Codes:
        """Return the codes of some rows in all categorical columns, as [column, row]."""
        parts = [codes[:, : self.n_rows][:, rows] for codes in (self.narrow, self.wide)]
        return np.concatenate(parts, dtype=np.int32)

    def take(self, rows: Indices) -> "Table":
        table = Table.zeros(self.layout, len(rows))
        if self.covariates:
            table = replace(table, covariates=self.covariates.take(rows))
        # Reading the rows in rising order is several times as fast, on a table beyond the cache.
        # A move has the source row in its upper 32 bits, and the target row in its lower 32.
        moves = np.sort(rows.astype(np.uint64) << 32 | np.arange(len(rows), dtype=np.uint64))
        for source, target in zip(self.arrays, table.arrays, strict=True):
            if len(source) and len(rows):
                copy_rows(source, moves, target)
        return table if self.weights is None else table.with_weights(self.weights[rows])

    def followed_by(self, other: "Table") -> "Table":
        """Return this table's rows and then the other's, with weights if both have them."""
        table = Table.zeros(self.layout, self.n_rows + other.n_rows)
        if self.covariates and other.covariates:
            table = replace(table, covariates=self.covariates.followed_by(other.covariates))
        for first, second, both in zip(self.arrays, other.arrays, table.arrays, strict=True):
            both[:, : self.n_rows] = first[:, : self.n_rows]
            both[:, self.n_rows : table.n_rows] = second[:, : other.n_rows]
        if self.weights is None or other.weights is None:
            return table
        return table.with_weights(np.append(self.weights, other.weights))

    def __sizeof__(self) -> int:
        """Return the bytes held, by which Dask decides whether to move a table or the work."""
        return sum(array.nbytes for array in self.all_arrays)

    def with_weights(self, weights: Floats | None) -> "Table":
        return replace(self, weights=weights)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.narrow, self.wide, self.numbers

    @property
    def layers(self) -> "list[Table]":
        """This table, and that of any covariates."""
        return [self, self.covariates] if self.covariates else [self]

    @property
    def all_arrays(self) -> list[Array]:
        """The `arrays` of this table, and then those of any covariates."""
        return [array for layer in self.layers for array in layer.arrays]
