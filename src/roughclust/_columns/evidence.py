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
    """All that a kind's `recognise` may look at.

    `cells`, `why` and `steps` come from the `CellType` that the type rules gave the column.
    """

    profile: ColumnProfile
    table: TableProfile
    cells: Values
    why: str
    steps: Factor | None
    weights: Floats | None  # of the cells

    @classmethod
    def of(cls, profile: ColumnProfile, table: TableProfile) -> "Evidence":
        """Apply the type rules to a column, and return the evidence. Infinite numbers raise."""
        cells, why, steps = decide_cell_type(profile, table)
        if isinstance(cells, Numbers):
            refuse_infinity(cells)
        return cls(profile, table, cells, why, steps, table.weights_of(len(cells)))

    @property
    def given(self) -> Given | None:
        return self.profile.given

    @property
    def gap_is_level(self) -> bool | None:
        """Whether gaps count as a level, or None if the user left that open."""
        return self.profile.instructions.gap_is_level

    def rare(self, counts: Array) -> Any:
        """Return a mask of the levels that are too rare to inform a cluster, given their counts.

        In a whole table of n rows, a level is rare below √n / 4 rows, and always below 2.
        """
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
        """Return a mask of the levels that must not be saved, given their counts.

        The counts must be weighted by `frequencies`.
        """
        n_rows = max(self.table.n_rows, 0 if self.frequencies is None else self.frequencies.sum())
        pairs = zip(levels, counts.tolist(), strict=True)
        return np.array([privacy.is_private(*pair, n_rows) for pair in pairs], bool)

    @property
    def frequencies(self) -> Floats | None:
        """The weights if they can be counts of persons, and otherwise None.

        Fractions cannot be, nor can the quantities of an object's records.
        """
        weights = self.weights
        return None if weights is None or self.table.has_objects or (weights % 1).any() else weights


def without_item_codes(cells: Factor, is_private: Mask) -> Mask:
    """Return the mask `is_private` [level] without a catalogue's codes, which name no one."""
    positions, is_wording = np.flatnonzero(is_private).tolist(), is_private.copy()
    is_wording[positions] = [not privacy.is_item_code(cells.levels[i]) for i in positions]
    return is_wording


def refuse_infinity(cells: Numbers) -> None:
    """Raise an error that names the column if any of its numbers is infinite."""
    low, high, n_missing = cells.range()
    if n_missing < len(cells) and (low == -np.inf or high == np.inf):
        raise infinity_error(cells.name)


def missing_share(cells: Values, weights: Floats | None) -> float:
    """Return the share of the weight that is in gaps."""
    if (n_missing := cells.n_missing) and weights is not None:
        return float(weights[cells.is_gap()].sum() / weights.sum())
    return n_missing / len(cells)
