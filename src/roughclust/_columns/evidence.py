"""A column's profile together with its cell type, from which each kind recognises its columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Floats, Mask
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.reading import Given
from roughclust._columns.type_rules import decide_cell_type
from roughclust._sources.cells import infinity_error
from roughclust._sources.values import Factor, Numbers, Values
from roughclust._text import privacy


class Evidence(NamedTuple):
    """What a kind's `recognise` sees. `cells`, `why` and `steps` are those of a `CellType`."""

    profile: ColumnProfile
    table: TableProfile
    cells: Values
    why: str
    steps: Factor | None
    weights: Floats | None  # of the cells

    @classmethod
    def of(cls, profile: ColumnProfile, table: TableProfile) -> "Evidence":
        cells, why, steps = decide_cell_type(profile, table)
        if isinstance(cells, Numbers):
            low, high, n_missing = cells.range()
            if n_missing < len(cells) and (low == -np.inf or high == np.inf):
                raise infinity_error(cells.name)
        return cls(profile, table, cells, why, steps, table.weights_of(len(cells)))

    @property
    def given(self) -> Given | None:
        return self.profile.given

    @property
    def gap_is_level(self) -> bool | None:
        """Whether gaps count as a level, or None if the user left that open."""
        return self.profile.instructions.gap_is_level

    @property
    def missing_share(self) -> float:
        return missing_share(self.cells, self.weights)

    def rare(self, counts: Array) -> Any:
        """Return a mask of the levels that are too rare to inform a cluster, given their counts."""
        n_cells = len(self.cells)
        rows_for_each_cell = max(self.table.n_rows / n_cells, 1)
        total = n_cells if self.weights is None else self.weights.sum()
        return counts < max(np.sqrt(total / rows_for_each_cell) / 4, 2)

    def private(self, cells: Factor) -> Mask:
        """Return a mask of the levels that must not be saved: text that too few rows share."""
        if not any(map(privacy.may_be_private, cells.levels)):
            return np.zeros(len(cells.levels), bool)
        if cells.all_occur(privacy.LEAST_SHARING):  # which saves counting all rows
            return np.array(list(map(privacy.is_contact, cells.levels)), bool)
        return self.private_among(cells.levels, cells.counts(self.frequencies))

    def private_among(self, levels: Sequence[Any], counts: Array) -> Mask:
        """Return the same mask, given the levels' counts under the `frequencies`."""
        n_rows = max(self.table.n_rows, 0 if self.frequencies is None else self.frequencies.sum())
        pairs = zip(levels, counts.tolist(), strict=True)
        return np.array([privacy.is_private(*pair, n_rows) for pair in pairs], bool)

    @property
    def frequencies(self) -> Floats | None:
        """The weights, if they may count rows. A record's quantity counts no persons."""
        weights = self.weights
        return None if weights is None or self.table.has_objects or (weights % 1).any() else weights


def missing_share(cells: Values, weights: Floats | None) -> float:
    """Return the share of the weight that is in gaps."""
    if (n_missing := cells.n_missing) and weights is not None:
        return float(weights[cells.is_gap()].sum() / weights.sum())
    return n_missing / len(cells)
