"""A source that is read several times must give the same rows, in any order or batches."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.encoding import sum_by_code
from roughclust._sources.base import Convert, Frame, Merge, Names, Parts, Result
from roughclust._sources.values import Factor, Values
from roughclust._workers import Workers

_MOST_LEVELS = 1_000  # past which a column is likely an id, whose text is never decoded
_ROUNDING = 1e-9  # by which a query's own sums may differ between runs
_ADVICE = "It must give the same rows each time that it is read. Save it to a file first."


class _Sums(NamedTuple):
    """For each column that was read: its gaps, and two sums of its cells. NaN is unknown."""

    n_rows: int
    columns: dict[Hashable, Floats]

    def merge(self, other: "_Sums") -> "_Sums":
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        both = {n: own + other.columns[n] for n, own in self.columns.items() if n in other.columns}
        return _Sums(self.n_rows + other.n_rows, both)


class Watched:
    """Parts whose every fold is compared with the earlier ones. `seen` holds their sums."""

    def __init__(self, parts: Parts, seen: list[_Sums] | None = None) -> None:
        self.parts, self.is_sequential = parts, parts.is_sequential
        self.seen, self.are_summed = seen if seen is not None else [], seen is not None

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        watched = partial(_with_known_sums if self.are_summed else _with_sums, measure)
        result, sums = self.parts.fold(watched, partial(_merge, merge))
        for before in self.seen:
            _compare(before, sums)
        self.seen[:] = [*self.seen[:1], sums]
        return result

    def map(self, convert: Convert, columns: Names) -> "Watched":
        return Watched(self.parts.map(partial(_with_sums, convert), columns), self.seen)


def _with_sums(function: Callable[..., Result], *arguments: Any) -> tuple[Result, _Sums]:
    *number, part, workers = arguments
    frame: Frame = part
    columns = {}

    def reader(name: Hashable, column: Any) -> Values:
        values = frame.reader(name, column)
        columns[name] = _sums_of(values)
        return values

    return function(*number, replace(frame, reader=reader), workers), _Sums(frame.n_rows, columns)


def _with_known_sums(measure: Any, number: int, part: Any, workers: Workers) -> tuple[Any, _Sums]:
    return measure(number, part[0], workers), part[1]


def _merge(merge: Any, first: Any, second: Any) -> tuple[Any, _Sums]:
    return merge(first[0], second[0]), first[1].merge(second[1])


def _sums_of(values: Values) -> Floats:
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
            known = floats[~np.isnan(floats)] if np.isnan(total := floats.sum()) else floats
            total = total if known is floats else known.sum()
            sums += len(floats) - len(known), total, np.abs(known).sum()
    return np.where(np.isfinite(sums), sums, np.nan)


def _compare(before: _Sums, now: _Sums) -> None:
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
