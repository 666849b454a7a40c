"""What is counted over all rows of a column, since a sample may miss its rare values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roughclust._columns.gap_codes import is_code_shaped, outer_values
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
from roughclust._text.numbers import plain_numbers_of
from roughclust._text.privacy import LEAST_SHARING


class Totals(NamedTuple):
    """A column's gaps, distinct values and range. The totals of separate rows add up."""

    n_missing: int
    counts: Mapping[Level, int] | None  # None if the values are continuous, or too many
    most_levels: int  # the number of distinct values past which they are no longer counted
    extremes: Numbers | None  # the least and the greatest numbers, with any codes beyond them
    n_missing_in_sample: int = 0  # set once the sample is drawn, before its text is read

    @classmethod
    def of(cls, cells: Values, factor: Factor | None, most_levels: int) -> "Totals":
        """Count the cells. `factor` has them as levels, unless they are known to be too many."""
        counts, extremes = None, None
        if factor is not None and len(factor.levels) <= most_levels:
            counts = dict(zip(factor.levels, factor.counts().tolist(), strict=True))
        if isinstance(cells, Numbers):
            numbers = cells
            if counts is not None and not cells.time:
                repeats = np.minimum(list(counts.values()), LEAST_SHARING).astype(np.int64)
                numbers = Numbers(cells.name, np.array(list(counts), float).repeat(repeats))
            extremes = _extremes_of(numbers)
        else:
            extremes = _codes_in_text(cells)
        return cls((cells if factor is None else factor).n_missing, counts, most_levels, extremes)

    def merge(self, other: "Totals") -> "Totals":
        """Return the totals of both sets of rows together."""
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = dict(self.counts)
            for level, count in other.counts.items():
                counts[level] = counts.get(level, 0) + count
            counts = counts if len(counts) <= self.most_levels else None
        extremes = self.extremes or other.extremes
        if self.extremes and other.extremes:
            ends = np.concatenate([self.extremes.cells, other.extremes.cells])
            extremes = _extremes_of(replace(self.extremes, cells=ends))
        return Totals(self.n_missing + other.n_missing, counts, self.most_levels, extremes)

    def complete(self, sample: Values) -> Values:
        """Return the sample, followed by cells for each level, extreme or gap that it lacks.

        A value gets as many cells as it has in the table, up to `LEAST_SHARING`. So a value that
        repeats in the table repeats here too, and the rules can work on these cells alone.
        """
        pieces = [sample]
        if self.counts is not None:
            seen, levels = as_factor(sample), sort_levels(self.counts)
            in_sample = np.append(seen.counts(), 0)[LevelIndex(seen.levels).codes(levels)]
            wanted = np.minimum([self.counts[level] for level in levels], LEAST_SHARING)
            lacking = np.maximum(wanted - in_sample, 0).astype(np.int64)
            if rare := [levels[i] for i in np.flatnonzero(lacking).tolist()]:
                codes = np.arange(len(rare), dtype=np.int32).repeat(lacking[lacking > 0])
                pieces.append(numbers_if_possible(merge_levels(sample.name, codes, rare)))
        elif self.extremes:
            known = sample.floats() if isinstance(sample, Numbers) else np.zeros(0)
            values, wanted = np.unique(self.extremes.cells, return_counts=True)
            lacking = wanted - [np.count_nonzero(known == value) for value in values]
            pieces.append(replace(self.extremes, cells=values.repeat(np.maximum(lacking, 0))))
        if self.n_missing and not sample.n_missing:
            pieces.append(Factor(sample.name, np.zeros(1, np.uint8), []))
        return concatenate([piece for piece in pieces if len(piece)])


def _extremes_of(numbers: Numbers) -> Numbers | None:
    """Return the column's `outer_values` as a column, or None if it has only gaps."""
    cells = outer_values(numbers, LEAST_SHARING)
    return Numbers(numbers.name, cells, None, numbers.time) if len(cells) else None


def _codes_in_text(text: Factor) -> Numbers | None:
    """Return the long codes for gaps at either end of text that mostly spells numbers, or None."""
    numbers, _ = plain_numbers_of(text.levels)
    if 2 * np.count_nonzero(numbers == numbers) <= len(numbers):
        return None
    ends = np.unique(outer_values(Numbers(text.name, numbers), 1)).tolist()
    if not (codes := [x for x in ends if abs(x) > 100 and x % 1 == 0 and is_code_shaped(x)]):
        return None
    counts = text.counts()
    repeats = [min(counts[numbers == code].sum(), LEAST_SHARING) for code in codes]
    return Numbers(text.name, np.repeat(codes, repeats))
