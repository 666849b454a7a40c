"""What a sample may miss of a column: its rare levels, its extremes and its gaps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roughclust._columns.evidence import may_be_levels
from roughclust._columns.reading import Given, Reading
from roughclust._core.scaling import number_range
from roughclust._sources.cells import Level, LevelIndex, sort_levels
from roughclust._sources.values import (
    Factor,
    Numbers,
    Values,
    as_factor,
    concatenate,
    factorize,
    merge_levels,
    numbers_if_possible,
)
from roughclust._workers import Workers

MOST_LEVELS = 250_000
# Unless the user names the column, levels that are so many and so rare will be pooled or binned.
_MOST_SPARE_LEVELS = 1_000


@dataclass(frozen=True)
class Census:
    n_missing: int
    levels: frozenset[Level] | None  # None if they are too many, or continuous
    most_levels: int
    extremes: Numbers | None = None  # the least and greatest, where there are no levels

    def merge(self, other: "Census") -> "Census":
        levels, most = None, max(self.most_levels, other.most_levels)
        if self.levels is not None and other.levels is not None:
            levels = self.levels if other.levels <= self.levels else self.levels | other.levels
        extremes = self.extremes or other.extremes
        if self.extremes and other.extremes:
            cells = np.concatenate([self.extremes.cells, other.extremes.cells])
            extremes = replace(self.extremes, cells=np.array([cells.min(), cells.max()]))
        is_kept = levels is not None and len(levels) <= most
        return Census(self.n_missing + other.n_missing, levels if is_kept else None, most, extremes)

    def complete(self, sample: Values) -> Values:
        """The sample, followed by one cell for each thing that it lacks."""
        parts = [sample]
        if self.levels is not None:
            seen, levels = as_factor(sample).levels, sort_levels(self.levels)
            codes = LevelIndex(seen).codes(levels)
            if rare := [v for v, code in zip(levels, codes, strict=True) if code == len(seen)]:
                factor = merge_levels(sample.name, np.arange(len(rare), dtype=np.int32), rare)
                parts.append(numbers_if_possible(factor))
        elif self.extremes:
            known = sample.floats() if isinstance(sample, Numbers) else np.zeros(0)
            parts.append(self.extremes.take(np.flatnonzero(~np.isin(self.extremes.cells, known))))
        if self.n_missing and not sample.n_missing:
            parts.append(Factor(sample.name, np.zeros(1, np.uint8), []))
        return concatenate([part for part in parts if len(part)])


def take_census(
    columns: Sequence[Values],
    roles: Sequence[Given | None],
    reading: Reading,
    earlier: dict[Hashable, Census],
    workers: Workers,
) -> dict[Hashable, Census]:
    """The census of one part. Levels that `earlier` has given up on are not collected."""
    hopeless = {name for name, census in earlier.items() if census.levels is None}
    as_if_unmixed = replace(reading, mixed=False)
    countable = [
        column
        for column, role in zip(columns, roles, strict=True)
        if isinstance(column, Numbers)
        and column.name not in hopeless
        and may_be_levels(column, role, as_if_unmixed)
        and not (column.cells.dtype.kind == "f" and np.isinf(column.cells).any())  # refused later
    ]
    factors = {factor.name: factor for factor in factorize(countable, workers)}
    census = {}
    for column, role in zip(columns, roles, strict=True):
        factor = column if isinstance(column, Factor) else factors.get(column.name)
        is_named = role is not None and role.parameter == "categorical" and role.is_stated
        most = MOST_LEVELS if is_named else _MOST_SPARE_LEVELS
        levels = None
        if factor is not None and len(factor.levels) <= most and column.name not in hopeless:
            levels = frozenset(factor.levels)
        extremes = _extremes(column, levels) if isinstance(column, Numbers) else None
        n_missing = (column if factor is None else factor).n_missing
        census[column.name] = Census(n_missing, levels, most, extremes)
    return census


def _extremes(column: Numbers, levels: frozenset[Level] | None) -> Numbers | None:
    cells = column.floats() if levels is None or column.time else np.array(list(levels), float)
    low, high, _ = number_range(cells)
    return Numbers(column.name, np.array([low, high]), None, column.time) if low <= high else None
