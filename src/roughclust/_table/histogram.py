"""A fine histogram of a long column, which leads to its exact percentiles without a sort."""

from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Array, Floats, Mask
from roughclust._core.histograms import N_BUCKETS, add_numbers, rows_in
from roughclust._sources.values import Numbers


@dataclass(frozen=True)
class Histogram:
    """A column's numbers counted in ascending buckets. Only the occupied buckets are listed.

    The buckets' edges may depend on the order of the rows, so no result is read from them. The
    histogram only says which buckets to open, and `condensed` gives the exact numbers in those.
    """

    cells: Numbers
    row_weights: Floats | None
    row_buckets: Array  # [row], as the kernel numbers them
    in_use: Array  # [bucket]: the kernel's number for it
    weights: Floats  # [bucket]
    lows: Floats  # [bucket]: its least number
    highs: Floats  # [bucket]: its greatest

    @classmethod
    def of(cls, cells: Numbers, weights: Floats | None) -> "Histogram":
        """Return the histogram of a column, which must have at least one number."""
        least, greatest, _ = cells.range()
        # Any centre is right, but one among the usual numbers makes their buckets finest.
        sample = np.sort(cells.take(slice(None, None, len(cells) // 64 + 1)).floats())
        centre = np.nan_to_num(sample[np.count_nonzero(~np.isnan(sample)) // 2], nan=least)
        reach = max(greatest / 2 - centre / 2, centre / 2 - least / 2, 1e-300)
        buckets, figures = np.empty(len(cells), np.uint16), np.empty((N_BUCKETS, 3))
        figures[:] = 0, np.inf, -np.inf  # each bucket's weight, least number and greatest
        for rows, numbers in cells.chunks():
            chunk_weights = None if weights is None else weights[rows]
            add_numbers(numbers, chunk_weights, centre, reach, buckets[rows], figures)
        in_use = np.flatnonzero(figures[:-1, 0])
        return cls(cells, weights, buckets, in_use, *figures[in_use].T.copy())

    @property
    def is_mostly_repeats(self) -> bool:
        """Whether most weight is in buckets of one value, so that opening the rest costs little."""
        return bool(self.weights[self.lows == self.highs].sum() > 0.8 * self.weights.sum())

    def holds_shares(self, shares: Floats) -> Mask:
        """Return a mask of the buckets that hold the quantiles at `shares`, from 0 to 1."""
        ends = np.cumsum(self.weights)
        is_holder = np.zeros(len(ends), bool)
        is_holder[np.searchsorted(ends[:-1], shares * ends[-1], "right")] = True
        return is_holder

    def condensed(self, is_opened: Mask | bool) -> tuple[Floats, Floats]:
        """Return a short column of numbers with weights, which is exact within the opened buckets.

        `is_opened` is a mask [bucket], or True for all. Every other bucket is represented by its
        least and its greatest number, each with half of its weight.
        """
        is_opened = (self.lows < self.highs) & is_opened
        is_wanted = np.zeros(N_BUCKETS, np.uint8)
        is_wanted[self.in_use[is_opened]] = True
        rows = rows_in(self.row_buckets, is_wanted) if is_opened.any() else np.zeros(0, np.int64)
        weights = np.ones(len(rows)) if self.row_weights is None else self.row_weights[rows]
        lows, highs, halves = (x[~is_opened] for x in (self.lows, self.highs, self.weights / 2))
        return (
            np.concatenate([self.cells.take(rows).floats(), lows, highs]),
            np.concatenate([weights, halves, halves]),
        )
