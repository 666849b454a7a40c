"""A profile's pairwise comparisons of clusters, with Holm's adjustment within each column."""

import math
from collections.abc import Iterator

import numpy as np

from roughclust._arrays import Indices, Mask
from roughclust._columns.kinds import Column
from roughclust._inference.significance import holm
from roughclust._reports.profile_estimates import ColumnEstimates, LevelPart, NumberPart
from roughclust._reports.profile_records import LevelComparison, NumberComparison


def count_comparisons(estimates: ColumnEstimates) -> int:
    """Return how many records `compare_levels` and `compare_numbers` would give for a column."""
    by_level = (len(p.levels) * math.comb(p.has_values.sum(), 2) for p in estimates.levels)
    return sum(by_level) + sum(math.comb(p.has_values.sum(), 2) for p in estimates.numbers)


def compare_levels(column: Column, parts: list[LevelPart]) -> Iterator[LevelComparison]:
    """Yield the comparisons of all levels of a column's parts, which are adjusted together."""
    keys, figures, test_numbers, n_tests = [], [], [], 0
    for part in parts:
        firsts, seconds = _pairs(part.has_values)
        shape = len(part.levels), len(firsts)
        covariances = (
            np.zeros(shape) if part.covariances is None else part.covariances[:, firsts, seconds]
        )
        figures.append(np.reshape(part.shares.compare(firsts, seconds, covariances), (3, -1)))
        pairs = list(zip(firsts.tolist(), seconds.tolist(), strict=True))
        keys += [(column.name, level, *pair) for level in part.levels for pair in pairs]
        # Two levels mirror each other, so they make one test.
        n_distinct = len(pairs) * (1 if len(part.levels) == 2 else len(part.levels))
        test_numbers.append(n_tests + np.resize(np.arange(n_distinct), math.prod(shape)))
        n_tests += n_distinct
    if not keys:
        return
    (differences, errors, p_values), test_of_key = np.hstack(figures), np.concatenate(test_numbers)
    by_test = np.empty(n_tests)
    by_test[test_of_key] = p_values
    rows = np.column_stack([differences, errors, holm(by_test)[test_of_key], by_test[test_of_key]])
    yield from (LevelComparison(*key, *row) for key, row in zip(keys, rows.tolist(), strict=True))


def compare_numbers(column: Column, part: NumberPart) -> Iterator[NumberComparison]:
    """Yield the comparisons of a column's means, in the user's units."""
    firsts, seconds = _pairs(part.has_values)
    differences, errors, p_values = part.means.compare(firsts, seconds)
    fields = firsts, seconds, differences, errors, holm(p_values), p_values
    for first, second, difference, error, *tests in zip(*(x.tolist() for x in fields), strict=True):
        lengths = (column.kind.user_length(part.unit * x) for x in (difference, error))
        yield NumberComparison(column.name, first, second, *lengths, *tests)


def _pairs(has_values: Mask) -> tuple[Indices, ...]:
    """Return the first and the second cluster of each pair in which both have values."""
    return np.nonzero(np.triu(has_values[:, None] & has_values, 1))
