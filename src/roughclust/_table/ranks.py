"""Exact order statistics of a numeric column, in which a weight of 2 is two rows."""

import math

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.scaling import number_range

_PROBES = 8_192


class Ranks:
    def __init__(self, numbers: Floats, weights: Floats | None) -> None:
        self.numbers, self.weights = numbers, weights
        self.least, self.greatest, n_missing = number_range(numbers)
        self.count = len(numbers) - n_missing
        self._found: dict[int, float] = {}
        if weights is None:
            probes = numbers[:: max(len(numbers) // _PROBES, 1)]
            self._ordered = np.sort(probes[~np.isnan(probes)])
        else:
            order = np.argsort(numbers)[: self.count]
            self._ordered = numbers[order]
            self._running = np.cumsum(weights[order]), np.cumsum(weights[order[::-1]])

    def inner(self, parts: int, from_top: bool) -> float:
        """The first value that remains when 1/parts of the weight is cut from one end."""
        cut = self.count // parts
        if self.weights is not None:
            running = self._running[from_top]
            cut = int(np.searchsorted(running, running[-1] / parts * (1 + 1e-9)))
        rank = self.count - 1 - cut if from_top else cut
        if len(self._ordered) == self.count:
            return float(self._ordered[rank])
        if rank not in self._found:
            self._found[rank] = self._select(rank)
        return self._found[rank]

    def _select(self, rank: int) -> float:
        """Search between two probes that very likely enclose the rank, or else everywhere."""
        numbers, probes = self.numbers, self._ordered
        if len(probes):
            middle = rank * len(probes) // self.count
            margin = int(4 * math.sqrt(middle * (1 - middle / len(probes)) + 1))
            low, high = probes.take([middle - margin, middle + margin], mode="clip")
            is_below = numbers < low
            between = numbers.take(np.flatnonzero((numbers <= high) ^ is_below))
            if 0 <= (rest := rank - int(np.count_nonzero(is_below))) < len(between):
                numbers, rank = between, rest
        return float(np.partition(numbers, rank)[rank])  # NaN goes last
