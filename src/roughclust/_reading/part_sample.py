"""The sample of a table in parts, which depends on its rows and not on their order or parts.

Each row has a seeded hash of its cells. The sample keeps the distinct rows whose hashes are least,
each with the number of its copies, so the samples of two parts merge into that of both. A row that
makes up much of the table must not be left to that chance. If `Sketch` shows that there is one, a
second pass favours such rows, as in Duffield, Lund and Thorup's priority sampling.
"""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import LARGEST_EXACT, Array, Floats, Indices
from roughclust._core import cell_hashes
from roughclust._sources.cells import to_seconds
from roughclust._sources.values import Factor, Values
from roughclust._table.sampling import sample_positions

_SKETCH_SHAPE = 3, 2**13  # hash functions, and buckets for each
# A bucket holds a much repeated row if it lies this many rows and deviations above the median.
_LEAST_EXCESS, _DEVIATIONS = 100, 6


def hash_rows(columns: Iterable[Values], n_rows: int, seed: int) -> Array:
    """Return a 64-bit hash of each row, which depends on its columns' names and its values.

    It does not depend on the order of the columns, or on how their levels are coded.
    """
    hashes = np.zeros(n_rows, np.uint64)
    for cells in columns:
        digest = hashlib.blake2b(ascii(f"{seed} {cells.name}").encode(), digest_size=8).digest()
        salt = int.from_bytes(digest)
        if isinstance(cells, Factor):
            by_code = cell_hashes.hash_levels(cells.levels, _text_or_float)
            cell_hashes.add_codes(cells.codes, by_code, salt, hashes)
            continue
        for rows, numbers in cells.chunks():
            cell_hashes.add_numbers(numbers, salt, hashes[rows])
        least, greatest, _ = cells.range()
        if cells.cells.dtype.kind in "iu" and max(-least, greatest) >= LARGEST_EXACT:
            is_rounded = np.abs(cells.floats()) >= LARGEST_EXACT  # so their last digits were lost
            hashes[is_rounded] += cells.cells[is_rounded].astype(np.uint64) * np.uint64(salt | 1)
    return hashes


def _text_or_float(level: Any) -> str | float:
    """Return a level that is not text as the text or the number that is hashed for it."""
    if isinstance(level, date | time | timedelta):
        return to_seconds(level)
    if isinstance(level, frozenset):
        return repr(sorted(map(repr, level)))
    return str(level) if isinstance(level, int) and abs(level) >= LARGEST_EXACT else float(level)


class Sketch(NamedTuple):
    """A count-min sketch, which counts rows in buckets under several hash functions."""

    counts: Indices  # [hash function, bucket]

    @classmethod
    def of(cls, hashes: Array) -> "Sketch":
        return cls(np.array([np.bincount(b, minlength=_SKETCH_SHAPE[1]) for b in _buckets(hashes)]))

    def merge(self, other: "Sketch") -> "Sketch":
        return Sketch(self.counts + other.counts)

    def excess(self) -> Floats | None:
        """Return the rows [hash function, bucket] by which a count lies above the median count.

        An excess that chance could explain becomes 0. The result is None if no row repeats much.
        """
        excess = self.counts - np.median(self.counts)
        deviation = 1.5 * np.median(np.abs(excess))  # estimates the standard deviation
        excess[excess < _LEAST_EXCESS + _DEVIATIONS * deviation] = 0
        return excess if excess.any(axis=1).all() else None


def _buckets(hashes: Array) -> list[Indices]:
    """Return each row's bucket under each hash function. Each takes other bits of its hash."""
    n_functions, n_buckets = _SKETCH_SHAPE
    return [
        (hashes.view(np.int64) >> 16 * function) & (n_buckets - 1)
        for function in range(n_functions)
    ]


class Candidates(NamedTuple):
    """The rows that may enter the sample. Each array has an entry for each of them."""

    keys: Floats  # a hash from 0 to 1, divided by the boost; equal only for equal rows
    boosts: Floats  # 1, or about the number of copies of a much repeated row
    counts: Floats  # the copies for which the row stands
    weights: Floats  # their total weight
    bar: float = np.inf  # the cutoff: rows with greater keys have been dropped

    @classmethod
    def of(cls, hashes: Array, weights: Floats, excess: Floats | None) -> "Candidates":
        """Return all rows of one part. `excess` is that of the whole table's sketch, if known."""
        keys, ones = hashes * 2.0**-64, np.ones(len(hashes))
        if excess is None:
            return cls(keys, ones, ones, weights)
        by_function = [counts[b] for counts, b in zip(excess, _buckets(hashes), strict=True)]
        boosts = 1 + np.min(by_function, axis=0)
        return cls(keys / boosts, boosts, ones, weights)

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        *arrays, bars = zip(*parts, strict=True)
        keys, boosts, counts, weights = map(np.concatenate, arrays)
        return cls(keys, boosts, counts, weights, min(bars))

    def least(self, size: int, bar: float = np.inf) -> tuple[Indices, "Candidates"]:
        """Keep the `size` distinct rows of least key, in that order, and merge their copies.

        Return a position in this object for each, and their `Candidates`. The caller may already
        know that keys above `bar` are too great.
        """
        bar = min(bar, self.bar)
        keys = np.sort(self.keys[self.keys <= bar])
        keys = keys[np.diff(keys, prepend=-1) > 0][:size]
        bar = keys[-1] if len(keys) == size else bar
        copies = np.flatnonzero(self.keys <= bar)
        ranks = np.unique(self.keys[copies], return_inverse=True)[1]
        rows = np.empty(len(keys), np.int64)
        rows[ranks] = copies
        counts, weights = (
            np.bincount(ranks, x[copies]).astype(np.float64) for x in (self.counts, self.weights)
        )
        return rows, Candidates(keys, self.boosts[rows], counts, weights, bar)

    def draw(self, size: int, are_whole: bool) -> tuple[Indices, Floats]:
        """Return up to `size` positions that stand for equally many rows each, and their weights.

        A row comes up in proportion to its copies, and gets their mean weight. If weights
        `are_whole`, that is rounded up or down at random.
        """
        # A row was kept with the chance boost × bar, or else for certain.
        oversampling = np.clip(1 / self.bar, 1, self.boosts)
        rows = sample_positions(len(self.keys), self.counts / oversampling, size)
        weights = self.weights[rows] / self.counts[rows]
        if are_whole:
            weights = np.floor(weights) + (np.random.default_rng(0).random(len(rows)) < weights % 1)
        return rows, weights
