"""The distinct values of a long column of whole numbers in a short range, with their counts.

Ages, counts and amounts are such columns. Whatever does not depend on the rows' order can then be
computed from a few values, and whatever goes cell by cell is computed once for each value.

A value's place in the table of counts is its distance from the least value. Gaps have the last
place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Array, Codes, Floats, Indices, Mask
from roughclust._core import tallies

_CELL_TYPES = tuple(map(np.dtype, ["u1", "i4", "i8", "f8"]))
_LEAST_CELLS_PER_PLACE = 2  # a sparser table of counts costs more to scan than it saves
_MOST_COUNTS = 2**20  # which take 4 MB
# Each value has several counts, which the rows fill in turn so that no addition waits for the one
# before. A tally of many places has only one, since all its counts must be cleared and scanned.
_TURNS, _MOST_PLACES_IN_TURNS = 4, 2**12
_CHUNK_ROWS = 2**15  # bincount copies its input, and a copy of so many rows stays in cache


def count_codes(codes: Array, n_codes: int, weights: Floats | None = None) -> Array:
    """Return the number of rows, or their weight, for each code from 0 to `n_codes` − 1."""
    if weights is None and len(codes) and codes.dtype in _CELL_TYPES:
        counts = np.zeros(
            (n_codes + 1, _TURNS if n_codes < _MOST_COUNTS // _TURNS else 1), np.uint32
        )
        tallies.count(np.ascontiguousarray(codes), None, 0, None, counts)
        return counts[:-1].sum(axis=1, dtype=np.int64)
    totals = np.zeros(n_codes, np.int64 if weights is None else np.float64)
    for start in range(0, len(codes), step := max(_CHUNK_ROWS, 8 * n_codes)):
        rows = slice(start, start + step)
        totals += np.bincount(codes[rows], None if weights is None else weights[rows], n_codes)
    return totals


@dataclass(frozen=True)
class Tally:
    """The distinct `values` of a column in ascending order, and their `counts`.

    It keeps the column's `cells` [row] and mask of `missing` cells, to look the rows up again.
    """

    cells: Array
    missing: Mask | None
    values: Floats
    counts: Floats

    @classmethod
    def of(cls, cells: Array, missing: Mask | None, least: float, most: float) -> "Tally | None":
        """Count a column whose numbers range from `least` to `most`.

        Return None if they are not all whole, if the kernel cannot read their array, or if the
        range is so long that counting would not pay.
        """
        is_readable = (
            cells.dtype in _CELL_TYPES and cells.flags.c_contiguous and cells.flags.aligned
        )
        if not (is_readable and -(2**52) < least <= most < 2**52) or least % 1 or most % 1:
            return None
        n_places = int(most - least) + 2
        missing = None if missing is None else np.ascontiguousarray(missing)
        if n_places > min(len(cells) // _LEAST_CELLS_PER_PLACE, _MOST_COUNTS):
            return None
        counts = np.zeros((n_places, _TURNS if n_places < _MOST_PLACES_IN_TURNS else 1), np.uint32)
        if not tallies.count(cells, missing, int(least), None, counts):
            return None
        totals = counts[:-1].sum(axis=1) if counts.shape[1] > 1 else counts[:-1, 0]
        places = np.flatnonzero(totals != 0)
        values = places.astype(np.float64) + least
        return cls(cells, missing, values, totals[places].astype(np.float64))

    def without(self, is_gap: Mask, codes: Sequence[float]) -> "Tally | None":
        """Return the tally with the values in `codes` as gaps, or None if no value is left.

        `is_gap` [row] marks both the old gaps and the new.
        """
        is_kept = ~np.isin(self.values, codes)
        kept = Tally(self.cells, is_gap, self.values[is_kept], self.counts[is_kept])
        return kept if is_kept.any() else None

    def map(self, function: Callable[[Floats, Array], object], out: Array) -> None:
        """Fill `out` [row] as `function(numbers, out)` would from all cells, with NaN for gaps.

        The function sees only the distinct values and then one NaN. The rows look up their results.
        """
        places = np.append(self._places, self._places[-1] + 1)
        results, table = np.empty(len(places), out.dtype), np.zeros(places[-1] + 1, out.dtype)
        function(np.append(self.values, np.nan), results)
        table[places] = results
        tallies.look_up(self.cells, self.missing, int(self.values[0]), table, out)

    def by_group(self, groups: Codes, n_groups: int) -> tuple[Floats, Codes, Floats] | None:
        """Return the value, the group and the count of each pair of them that occurs.

        Rows whose group is −1 are left out. Return None if there are too many possible pairs.
        """
        if (n_places := self._places[-1] + 2) * n_groups > 2 * _MOST_COUNTS:
            return None
        counts = np.zeros((n_places, n_groups), np.uint32)
        tallies.count(self.cells, self.missing, int(self.values[0]), groups, counts)
        pairs = np.nonzero(counts := counts[self._places])
        return self.values[pairs[0]], pairs[1].astype(np.int32), counts[pairs].astype(np.float64)

    @property
    def _places(self) -> Indices:
        return (self.values - self.values[0]).astype(np.int64)
