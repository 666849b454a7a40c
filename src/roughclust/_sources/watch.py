"""Checks that a source gives the same rows on each pass, in whatever order or batches."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.lookups import sum_by_code
from roughclust._sources.base import Convert, Frame, Merge, Names, Parts, Result
from roughclust._sources.values import Factor, Values
from roughclust._workers import Workers

_MOST_LEVELS = 1_000  # a column of more is likely an id, whose text is never decoded
_ROUNDING = 1e-9  # the relative amount by which a query's sums may differ between runs
_ADVICE = "It must give the same rows each time that it is read. Save it to a file first."


class _Checksums(NamedTuple):
    """The number of rows, and three figures for each column that was read.

    They are the number of gaps, the sum of the cells, and the sum of their absolute values, which
    scales the tolerance. A level counts as its hash. A figure that is unknown is NaN.
    """

    n_rows: int
    columns: dict[Hashable, Floats]

    def merge(self, other: "_Checksums") -> "_Checksums":
        """Return the checksums of both parts together, for the columns that both have read."""
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        shared = {
            name: sums + other.columns[name]
            for name, sums in self.columns.items()
            if name in other.columns
        }
        return _Checksums(self.n_rows + other.n_rows, shared)


class Watched:
    """Parts that raise an error if a pass over them sees other rows than earlier passes did.

    Each pass is compared with the first and with the latest, whose checksums are in `seen`. Only
    `map` gives that argument, so that the converted parts share the list. Each converted part is a
    pair of the result of `convert` and the checksums of its frame.
    """

    def __init__(self, parts: Parts, seen: list[_Checksums] | None = None) -> None:
        self.parts = parts
        self.is_sequential = parts.is_sequential
        self.seen = [] if seen is None else seen
        self.parts_carry_sums = seen is not None

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        watched = partial(_measure_summed if self.parts_carry_sums else _measure_and_sum, measure)
        result, sums = self.parts.fold(watched, partial(_merge, merge))
        for before in self.seen:
            _compare(before, sums)
        self.seen[:] = [*self.seen[:1], sums]
        return result

    def map(self, convert: Convert, columns: Names) -> "Watched":
        return Watched(self.parts.map(partial(_convert_and_sum, convert), columns), self.seen)


def _convert_and_sum(convert: Convert, frame: Frame, workers: Workers) -> tuple[Any, _Checksums]:
    """Convert the frame, and take the checksums of each column as the conversion reads it."""
    columns = {}

    def reader(name: Hashable, column: Any) -> Values:
        values = frame.reader(name, column)
        columns[name] = _checksums_of(values)
        return values

    return convert(replace(frame, reader=reader), workers), _Checksums(frame.n_rows, columns)


def _measure_and_sum(
    measure: Any, number: int, frame: Frame, workers: Workers
) -> tuple[Any, _Checksums]:
    """Measure a frame, and take its checksums."""
    return _convert_and_sum(partial(measure, number), frame, workers)


def _measure_summed(
    measure: Any, number: int, part: Any, workers: Workers
) -> tuple[Any, _Checksums]:
    """Measure a converted part, and pass on the checksums that it carries."""
    converted, sums = part
    return measure(number, converted, workers), sums


def _merge(merge: Any, first: Any, second: Any) -> tuple[Any, _Checksums]:
    """Merge two pairs of a result and its checksums."""
    return merge(first[0], second[0]), first[1].merge(second[1])


def _checksums_of(values: Values) -> Floats:
    """Return a column's three figures, as `_Checksums` describes them."""
    if isinstance(values, Factor):
        if len(values.levels) > _MOST_LEVELS:
            return np.array([values.n_missing, np.nan, np.nan])
        texts = (sorted(map(str, v)) if isinstance(v, frozenset) else v for v in values.levels)
        hashes = np.array([0, *(crc32(ascii(text).encode()) for text in texts)], np.int64)
        total = sum_by_code(values.codes, hashes)
        return np.array([values.n_missing, total, total], float)
    sums = np.zeros(3)
    with np.errstate(all="ignore"):
        for _, floats in values.chunks():
            known, total = floats, floats.sum()
            if np.isnan(total):
                known = floats[~np.isnan(floats)]
                total = known.sum()
            sums += len(floats) - len(known), total, np.abs(known).sum()
    return np.where(np.isfinite(sums), sums, np.nan)


def _compare(before: _Checksums, now: _Checksums) -> None:
    """Raise an error if two passes differ by more than rounding."""
    if before.n_rows != now.n_rows:
        raise ValueError(
            f"The source gave {before.n_rows:,} rows in one pass and {now.n_rows:,} in another. "
            f"{_ADVICE}"
        )
    for name, sums in now.columns.items():
        old = before.columns.get(name, sums)
        if old[0] != sums[0] or (np.abs(old - sums)[1:] > _ROUNDING * old[2]).any():
            raise ValueError(
                f"Column {name!r} changed between two passes over the source. {_ADVICE}"
            )
