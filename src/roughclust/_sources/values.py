"""The two forms of a column that has been read from any container: `Factor` and `Numbers`."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import Any, Literal

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Array, Floats, Indices, Mask
from roughclust._core.encoding import Encoder, add_keys
from roughclust._core.lookups import recode
from roughclust._core.scaling import number_range
from roughclust._sources.cells import (
    Level,
    TimeKind,
    from_seconds,
    plain_value,
    time_kind,
    to_level,
    to_seconds,
)
from roughclust._sources.tally import Tally, count_codes
from roughclust._workers import Workers, spans

MOST_NARROW_LEVELS = 255  # the most levels whose codes fit in a byte, beside the code for gaps

# The most columns that are encoded together. Their tiles must share the first-level cache.
_PANEL_COLUMNS = 32
_CHUNK_ROWS = 2**15  # the floats of so many rows stay in cache
LONG_COLUMN = 20_000  # the number of rows from which a tally or a histogram saves time


@dataclass(slots=True)
class Factor:
    """A column as its distinct `levels`, and the `codes` [row] that point to them.

    Code 0 is a gap, and code i + 1 is `levels[i]`. Every level occurs in some row.
    """

    name: Hashable
    codes: Array
    levels: Sequence[Level]
    is_dictionary: bool = False  # its container's type says that it is categorical
    is_complete: bool = False  # known to have no gap, which saves a count
    order: tuple[Level, ...] = ()  # all the levels of an ordered categorical type

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def n_missing(self) -> int:
        return 0 if self.is_complete else len(self.codes) - int(np.count_nonzero(self.codes))

    def take(self, rows: Indices) -> "Factor":
        """Return these rows, without the levels that no longer occur."""
        codes, is_used = self.codes.take(rows), np.zeros(len(self.levels) + 1, bool)
        is_used[codes] = True
        kept = [
            self.levels[code - 1] if code else None for code in np.flatnonzero(is_used).tolist()
        ]
        factor = merge_levels(self.name, (np.cumsum(is_used, dtype=np.int32) - 1).take(codes), kept)
        return replace(factor, is_dictionary=self.is_dictionary, order=self.order)

    def is_gap(self) -> Mask:
        return self.codes == 0

    def counts(self, weights: Floats | None = None) -> Array:
        """Return the number of rows, or their weight, for each level."""
        return count_codes(self.codes, len(self.levels) + 1, weights)[1:]

    def all_occur(self, times: int) -> bool:
        """Say whether every level occurs at least this many times.

        It counts ever longer runs of rows and stops early, since the first rows mostly settle it.
        """
        counts, start, length = np.zeros(len(self.levels) + 1, np.int64), 0, 256
        while start < len(self):
            counts += np.bincount(self.codes[start : start + length], minlength=len(counts))
            if counts[1:].min(initial=times) >= times:
                return True
            start, length = start + length, min(8 * length, max(_CHUNK_ROWS, len(counts)))
        return not self.levels

    def relabelled(self, levels: Sequence[Level | None]) -> "Factor":
        """Return the column with these in place of its levels. Equal ones merge; None is a gap."""
        factor = merge_levels(self.name, self.codes, [None, *levels])
        factor.is_dictionary, factor.order = self.is_dictionary, self.order
        return factor

    def head(self, count: int) -> "Factor":
        """Return the first rows. All levels stay, even those that do not occur in them."""
        return replace(self, codes=self.codes[:count])


@dataclass(slots=True)
class Numbers:
    """A column of numbers, whose `cells` [row] keep their integer or float type.

    A cell is a gap if it is NaN, or if the mask `missing` [row] marks it. If `time` is set, the
    cells are times of that kind, as float seconds.
    """

    name: Hashable
    cells: Array
    missing: Mask | None = None
    time: TimeKind | None = None
    # Caches of `range` and `tally`. A tally of False has not been tried yet.
    _range: tuple[float, float, int] | None = field(default=None, init=False, repr=False)
    _tally: Tally | Literal[False] | None = field(default=False, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Indices | slice) -> "Numbers":
        missing = None if self.missing is None else self.missing[rows]
        return Numbers(self.name, self.cells[rows], missing, self.time)

    @property
    def n_missing(self) -> int:
        return self.range()[2]

    def range(self) -> tuple[float, float, int]:
        """Return the least and the greatest number, and how many are missing."""
        if self._range is None and self.is_integer and self.missing is None and len(self):
            pieces = (self.cells[start:stop] for start, stop in spans(len(self), _CHUNK_ROWS))
            lows, highs = zip(*((piece.min(), piece.max()) for piece in pieces), strict=True)
            self._range = float(min(lows)), float(max(highs)), 0
        if self._range is None:
            parts = [number_range(floats) for _, floats in self.chunks()] or [(inf, -inf, 0)]
            lows, highs, gaps = zip(*parts, strict=True)
            self._range = min(lows), max(highs), sum(gaps)
        return self._range

    @property
    def is_integer(self) -> bool:
        return self.cells.dtype.kind in "iu"

    def tally(self) -> Tally | None:
        """Return the distinct values and their counts, or None if a tally would not pay.

        It pays for a long column of whole numbers in a short range.
        """
        if self._tally is False:
            # The range of a strided column would be slow to find, and its cells cannot be tallied.
            is_long = len(self) >= LONG_COLUMN and self.cells.flags.c_contiguous
            self._tally = Tally.of(self.cells, self.missing, *self.range()[:2]) if is_long else None
        return self._tally

    def without(self, codes: Sequence[float]) -> "Numbers":
        """Return the column with gaps in place of these numbers."""
        is_gap = np.zeros(len(self), bool) if self.missing is None else self.missing.copy()
        with np.errstate(over="ignore"):
            for code in codes:
                is_gap |= self.cells == code
        if not is_gap.any():
            return self
        rest = Numbers(self.name, self.cells, is_gap, self.time)
        # Keeping the tally saves the two passes that would find the range and the counts again.
        if self._tally and (tally := self._tally.without(is_gap, codes)):
            low, high = tally.values[[0, -1]].tolist()
            rest._tally, rest._range = tally, (low, high, len(self) - int(tally.counts.sum()))
        return rest

    def condensed(self, weights: Floats | None) -> tuple["Numbers", Floats | None]:
        """Return a column and weights that have the same distribution as these rows.

        For an unweighted column with a tally, those are its distinct values and their counts. Any
        other column comes back as it is.
        """
        if weights is None and (tally := self.tally()):
            return Numbers(self.name, tally.values, None, self.time), tally.counts
        return self, weights

    def map(self, function: Callable[[Floats, Array], object], out: Array) -> None:
        """Fill `out` [row] by calling `function(floats, out)` on pieces of the column.

        Each result must depend on its own cell alone, since a column that has been tallied passes
        each distinct value only once.
        """
        if self._tally and out.dtype in (np.uint8, np.float32):
            return self._tally.map(function, out)
        for rows, floats in self.chunks():
            function(floats, out[rows])
        return None

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield a slice of rows and their `floats`, in pieces that are small enough for cache."""
        for start, stop in spans(len(self), _CHUNK_ROWS):
            yield slice(start, stop), self.take(slice(start, stop)).floats()

    def is_gap(self) -> Mask:
        return np.isnan(self.floats())

    def head(self, count: int) -> "Numbers":
        return self.take(np.arange(min(count, len(self))))

    def floats(self) -> Floats:
        """Return contiguous float64, with NaN for gaps. It may be the user's own memory."""
        if self.missing is None:
            return np.require(self.cells, np.float64, ["C", "A"])
        numbers = self.cells.astype(np.float64)
        np.putmask(numbers, self.missing, np.nan)
        return numbers


Values = Factor | Numbers


class Texts(Sequence[Level]):
    """An encoder's strings, decoded on demand: an identifier column never needs them all."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def __len__(self) -> int:
        return len(self.encoder)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __getitem__(self, index: Any) -> Any:
        """Decode only the one string or the first strings, as far as the index allows."""
        if isinstance(index, slice) and index.start is None and index.step is None:
            return self.encoder.texts(len(range(len(self))[index]))
        if isinstance(index, slice) or "_all" in vars(self):
            return self._all[index]
        return self.encoder.text(range(len(self))[index]).decode(errors="backslashreplace")

    @cached_property
    def _all(self) -> list[str]:
        return self[:]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._all,)


def holds_sets(values: Values) -> bool:
    """Say whether some cells were lists."""
    return (
        isinstance(values, Factor)
        and not isinstance(values.levels, Texts)
        and frozenset in map(type, values.levels)
    )


def objects(cells: Sequence[Any]) -> Array:
    """Return the cells as an object array [row], even if they are themselves lists."""
    return np.fromiter(cells, object, len(cells))


def merge_levels(name: Hashable, codes: Array, levels: Sequence[Level | None]) -> Factor:
    """Build a factor from raw `codes` [row], in which code i stands for `levels[i]`.

    Equal levels are merged, and a level of None becomes a gap.
    """
    distinct: dict[Level, int] = {}
    new_codes = [
        0 if level is None else distinct.setdefault(level, len(distinct) + 1) for level in levels
    ]
    out = np.empty(len(codes), np.uint8 if len(distinct) <= MOST_NARROW_LEVELS else np.int32)
    recode(codes, new_codes, out)
    return Factor(name, out, list(distinct))


def factor_of_cells(name: Hashable, codes: Array, cells: Sequence[Any]) -> Factor:
    """Build a factor from `codes` [row] and the Python objects that they stand for.

    Code 0 is a gap, and code i + 1 is `cells[i]`. Objects that turn into the same level are merged.
    """
    levels = [to_level(cell, name) for cell in cells]
    if len({type(level) for level in levels} - {type(None)}) > 1:
        # 10 and "10" are one level.
        typed = {plain_value(v): v for v in levels if v is not None and not isinstance(v, str)}
        levels = [None if v is None else typed.get(plain_value(v), v) for v in levels]
    return merge_levels(name, codes, [None, *levels])


def numbers_if_possible(factor: Factor) -> Values:
    """Return the column as `Numbers` if its levels are all numbers or all times.

    Any other factor comes back as it is, and so does one whose integers would be rounded.
    """
    name, codes = factor.name, factor.codes
    levels: Sequence[Any] = factor.levels
    kinds = {type(level) for level in levels}
    if not levels or kinds & {str, bool}:
        return factor
    if kinds == {int} and max(map(abs, levels)) < 2**63:
        return Numbers(name, np.array([0, *levels], np.int64)[codes], codes == 0)
    if kinds <= {int, float} and all(type(v) is float or abs(v) <= LARGEST_EXACT for v in levels):
        return Numbers(name, np.array([np.nan, *levels])[codes])
    if kind := time_kind(levels):
        if kind == "instant" and not all(getattr(level, "tzinfo", None) for level in levels):
            raise ValueError(f"Column {name!r} has times with and without a zone. Give all one.")
        return Numbers(name, np.array([np.nan, *map(to_seconds, levels)])[codes], None, kind)
    return factor


def factorize(columns: Sequence[Numbers], workers: Workers) -> list[Factor]:
    """Return the columns with each distinct number as a level."""
    if not columns:
        return []
    n_rows = len(columns[0])
    if any(len(column) != n_rows for column in columns):
        return list(map(as_factor, columns))

    def encode(span: tuple[int, int]) -> list[Factor]:
        panel = columns[span[0] : span[1]]
        if all(map(_has_short_tally, panel)):
            return list(map(_factor_of_tally, panel))
        encoders = [Encoder(n_rows) for _ in panel]
        add_keys(encoders, [c.cells for c in panel], [c.missing for c in panel])
        return list(map(_factor_of_encoder, panel, encoders))

    cells = n_rows * len(columns)
    size = min(_PANEL_COLUMNS, -(-len(columns) // workers.count_for(cells)))
    return [f for panel in workers.map(encode, spans(len(columns), size), cells) for f in panel]


def _has_short_tally(column: Numbers) -> bool:
    """Say whether these are integers whose tally, which they may need anyway, has few values."""
    tally = column.tally() if column.is_integer else None
    return tally is not None and len(tally.values) <= MOST_NARROW_LEVELS


def _factor_of_tally(column: Numbers) -> Factor:
    """Return a tallied column of integers as a factor, by looking up each cell's code."""
    tally = column.tally()
    assert tally
    codes = np.empty(len(column), np.uint8)
    code_of_value = np.append(1 + np.arange(len(tally.values)), 0)  # the last entry is for gaps
    tally.map(lambda _, out: np.copyto(out, code_of_value, "unsafe"), codes)
    levels = tuple(map(int, tally.values.tolist()))
    return Factor(column.name, codes, levels, is_complete=column.missing is None)


def _factor_of_encoder(column: Numbers, encoder: Encoder) -> Factor:
    """Return the factor of a column that the encoder has read. Its keys are the cells' bits."""
    dtype = column.cells.dtype
    keys = encoder.keys((kind := dtype.kind) == "i")
    if kind in "iu":
        return Factor(column.name, encoder.codes, keys, is_complete=column.missing is None)
    cells: Any = np.array(keys, f"u{dtype.itemsize}").view(dtype)
    if column.time:
        cells = [from_seconds(s, column.time) if s == s else None for s in cells.tolist()]
    return factor_of_cells(column.name, encoder.codes, cells)


def as_factors(columns: Sequence[Values], workers: Workers) -> list[Factor]:
    """Return every column as a factor. The columns of numbers are factorised together."""
    factors = iter(factorize([c for c in columns if isinstance(c, Numbers)], workers))
    return [next(factors) if isinstance(c, Numbers) else c for c in columns]


def as_factor(values: Values) -> Factor:
    return values if isinstance(values, Factor) else factorize([values], Workers())[0]


def _gaps_like(numbers: Numbers, count: int) -> Numbers:
    """Return a column of the same type that holds `count` gaps."""
    return replace(
        numbers, cells=np.zeros(count, numbers.cells.dtype), missing=np.ones(count, bool)
    )


def concatenate(parts: Sequence[Values]) -> Values:
    """Join the pieces of one column, end to end. Levels are matched by value, not by code."""
    if len(parts) == 1:
        return parts[0]
    numbers = [part for part in parts if isinstance(part, Numbers)]
    if len(numbers) == len(parts) and len({(n.cells.dtype, n.time) for n in numbers}) == 1:
        missing = None
        if any(n.missing is not None for n in numbers):
            masks = [np.zeros(len(n), bool) if n.missing is None else n.missing for n in numbers]
            missing = np.concatenate(masks)
        return replace(
            numbers[0], cells=np.concatenate([n.cells for n in numbers]), missing=missing
        )

    if (
        numbers
        and len(numbers) < len(parts)
        and all(isinstance(p, Numbers) or not p.levels for p in parts)
    ):
        # A part without any value may have come with any type.
        typed = [p if isinstance(p, Numbers) else _gaps_like(numbers[0], len(p)) for p in parts]
        return concatenate(typed)

    factors = [as_factor(part) for part in parts]
    code_of_level: dict[Level, int] = {}
    codes, start = np.empty(sum(map(len, factors)), np.int32), 0
    for factor in factors:
        new_codes = [
            code_of_level.setdefault(level, len(code_of_level) + 1) for level in factor.levels
        ]
        recode(factor.codes, [0, *new_codes], codes[start:])
        start += len(factor)
    whole = factor_of_cells(parts[0].name, codes, list(code_of_level))
    whole.is_dictionary = any(factor.is_dictionary for factor in factors)
    whole.order = max((factor.order for factor in factors), key=len)
    return whole if whole.is_dictionary else numbers_if_possible(whole)
