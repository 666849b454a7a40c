"""What is counted over all rows of a column, since a sample may miss its rare values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roughclust._core.scaling import number_range
from roughclust._sources.cells import Level, LevelIndex, sort_levels
from roughclust._sources.values import (
    Factor,
    Numbers,
    Values,
    as_factor,
    concatenate,
    merge_levels,
    numbers_if_possible,
)


class Totals(NamedTuple):
    """A column's gaps, distinct values and range. The totals of separate rows add up."""

    n_missing: int
    counts: Mapping[Level, int] | None  # None if the values are continuous, or too many
    most_levels: int  # the number of distinct values past which they are no longer counted
    extremes: Numbers | None  # the least and the greatest number
    n_missing_in_sample: int = 0

    @classmethod
    def of(cls, cells: Values, factor: Factor | None, most_levels: int) -> "Totals":
        """Count the cells. `factor` has them as levels, unless they are known to be too many."""
        counts, extremes = None, None
        if factor is not None and len(factor.levels) <= most_levels:
            counts = dict(zip(factor.levels, factor.counts().tolist(), strict=True))
        if isinstance(cells, Numbers):
            is_counted = counts is not None and not cells.time
            numbers = np.array(list(counts or ()), float) if is_counted else cells.floats()
            low, high, _ = number_range(numbers)
            if low <= high:
                extremes = Numbers(cells.name, np.array([low, high]), None, cells.time)
        return cls((cells if factor is None else factor).n_missing, counts, most_levels, extremes)

    def merge(self, other: "Totals") -> "Totals":
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = dict(self.counts)
            for level, count in other.counts.items():
                counts[level] = counts.get(level, 0) + count
            counts = counts if len(counts) <= self.most_levels else None
        extremes = self.extremes or other.extremes
        if self.extremes and other.extremes:
            ends = np.concatenate([self.extremes.cells, other.extremes.cells])
            extremes = replace(self.extremes, cells=np.array([ends.min(), ends.max()]))
        return Totals(self.n_missing + other.n_missing, counts, self.most_levels, extremes)

    def complete(self, sample: Values) -> Values:
        """Return the sample, followed by a cell for each level, extreme or gap that it lacks."""
        pieces = [sample]
        if self.counts is not None:
            seen, levels = as_factor(sample).levels, sort_levels(self.counts)
            codes = LevelIndex(seen).codes(levels)
            if rare := [v for v, code in zip(levels, codes, strict=True) if code == len(seen)]:
                factor = merge_levels(sample.name, np.arange(len(rare), dtype=np.int32), rare)
                pieces.append(numbers_if_possible(factor))
        elif self.extremes:
            known = sample.floats() if isinstance(sample, Numbers) else np.zeros(0)
            pieces.append(self.extremes.take(np.flatnonzero(~np.isin(self.extremes.cells, known))))
        if self.n_missing and not sample.n_missing:
            pieces.append(Factor(sample.name, np.zeros(1, np.uint8), []))
        return concatenate([piece for piece in pieces if len(piece)])
