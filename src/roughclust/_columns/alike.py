"""Columns that hold the same few numbers, as the genotypes, flags or ratings of a wide table do.

Only the first of each set, its leader, is read and recognised. The followers take over its kind
and its codes, so they cost no Python. A step that needs a follower's own cells releases it.
"""

from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np

from roughclust._arrays import Array, Bytes, Indices
from roughclust._core.encoding import recode
from roughclust._core.few_values import GAP, OTHER, TYPES, as_bytes
from roughclust._sources import Frame
from roughclust._sources.values import Factor, Values, as_factors
from roughclust._text import FEW_LEVELS, names
from roughclust._workers import Workers

_MOST_ROWS = 20_000  # beyond which a column's Python is little beside its cells
_NONE: Indices = np.zeros(0, np.int64)


class Alike:
    """`followers` has their positions, by that of their leader. Without a frame there are none."""

    def __init__(self, frame: Frame | None = None, apart: Collection[int] = ()) -> None:
        self.frame = frame
        self.followers: dict[int, Indices] = {}
        if not (frame and frame.n_rows <= _MOST_ROWS and (found := frame.matrix())):
            return
        positions, matrix = found
        matrix = matrix.view(np.uint8) if matrix.dtype == bool else matrix
        if matrix.dtype not in TYPES or not matrix.flags.aligned:
            return
        self._positions, (self._cells, sets) = positions, as_bytes(matrix)
        is_plain = sets < np.uint64(1 << OTHER)
        if frame.is_named:
            is_plain &= [not names.says_anything(frame.names[p]) for p in positions.tolist()]
        if apart:
            is_plain &= ~np.isin(positions, list(apart))
        n_gaps = np.zeros(len(sets), np.int64)
        if (is_gappy := is_plain & (sets >= np.uint64(1 << GAP))).any():
            n_gaps[is_gappy] = np.count_nonzero(self._cells[is_gappy] == GAP, axis=1)
        order = np.lexsort((n_gaps, sets))
        order = order[is_plain[order]]
        sets, n_gaps, positions = sets[order], n_gaps[order], positions[order]
        changes = np.flatnonzero((sets[1:] != sets[:-1]) | (n_gaps[1:] != n_gaps[:-1])) + 1
        edges = [0, *changes.tolist(), len(order)]
        for start, stop in pairwise(edges):
            if stop - start > 1 and int(sets[start]).bit_count() < FEW_LEVELS:
                self.followers[int(positions[start])] = positions[start + 1 : stop]

    def of(self, leader: int) -> Indices:
        return self.followers.get(leader, _NONE)

    def all_followers(self, leaders: Iterable[int] | None = None) -> list[int]:
        own = self.followers.values() if leaders is None else map(self.of, leaders)
        return np.concatenate([_NONE, *own]).tolist()

    def originals(self, positions: list[int]) -> Indices:
        """For each column, its own or its leader's index among all `positions` that lead."""
        originals = np.empty(len(positions) + sum(map(len, self.followers.values())), np.int64)
        originals[positions] = np.arange(len(positions))
        for leader, followers in self.followers.items():
            originals[followers] = originals[leader]
        return originals

    def release(
        self, positions: Iterable[int], values: dict[int, Values], factors: dict[int, Factor]
    ) -> list[int]:
        """Read those of the positions that follow a leader. They follow it no longer."""
        if not (released := [p for p in positions if p not in values]):
            return released
        assert self.frame
        is_kept = np.ones(len(self.frame.names), bool)
        is_kept[released] = False
        self.followers = {
            p: left for p, own in self.followers.items() if len(left := own[is_kept[own]])
        }
        values.update(zip(released, self.frame.read(released, Workers()), strict=True))
        factors.update(
            zip(released, as_factors([values[p] for p in released], Workers()), strict=True)
        )
        return released

    def translated(self, leader: int, codes: Array, rows: Indices | None = None) -> Bytes:
        """The followers' codes as [follower, row], given the leader's of all rows."""
        by_byte = np.zeros(OTHER + 1, np.uint8)
        by_byte[self._cells[self._positions.searchsorted(leader)]] = codes
        cells = self._cells.take(self._positions.searchsorted(self.of(leader)), axis=0)
        cells = cells if rows is None else cells.take(rows, axis=1)
        recode(cells.ravel(), by_byte.tolist(), cells.ravel())
        return cells
