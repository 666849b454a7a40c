"""Profiles, which hold all that the rules for choosing roles may know of a column or a table.

Profiles are immutable. A step of the reader takes a `TableProfile` and returns a new one.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._columns.copies import MatrixCopies
from roughclust._columns.reading import Given, Instructions, Reading
from roughclust._columns.totals import Totals
from roughclust._sources.cells import Level
from roughclust._sources.declared import Declared
from roughclust._sources.notation import Hints, Notation
from roughclust._sources.values import Factor, Values, concatenate
from roughclust._text import FEW_LEVELS, names
from roughclust._text.privacy import LEAST_SHARING, may_be_private, without_private_cells

Result = TypeVar("Result")


class ColumnProfile(NamedTuple):
    """What is known about one column, from which its role is decided.

    `cells` gives the column's name and type, and computes its range, gaps and counts when a rule
    asks. If the table is read in parts, `cells` is a sample, and `totals` has those figures for all
    rows.
    """

    position: int
    cells: Values
    declared: Declared
    instructions: Instructions
    notation: Notation
    factor: Factor | None = None  # the cells as distinct values, if they may be levels
    totals: Totals | None = None
    copies: MatrixCopies | None = None  # the unread columns for which this profile stands too
    why_codes: str | None = None  # the reason, if its numbers were found to name categories
    order: tuple[Level, ...] = ()  # its levels from low to high, by declaration or by their words
    is_labelled: bool = False  # whether every value has a label
    battery: tuple[int, ...] = ()  # the steps of the scale, if it is one of several items on it

    @classmethod
    def of(
        cls, position: int, cells: Values, declared: Declared, instructions: Instructions
    ) -> "ColumnProfile":
        """Return the profile of cells as a source gives them."""
        factor = cells if isinstance(cells, Factor) else None
        declared = instructions.declared or declared
        if factor is not None and factor.order and not declared.order:
            declared = declared._replace(order=factor.order)
        return cls(position, cells, declared, instructions, instructions.notation, factor)

    @property
    def name(self) -> Hashable:
        return self.cells.name

    @property
    def given(self) -> Given | None:
        return self.instructions.given

    @property
    def is_ignored(self) -> bool:
        return self.instructions.is_ignored

    @property
    def n_columns(self) -> int:
        """The number of columns for which the profile stands."""
        return 1 + len(self.copies.positions) if self.copies else 1

    def with_cells(self, cells: Values, notation: Notation) -> "ColumnProfile":
        factor = cells if isinstance(cells, Factor) else None
        return self._replace(cells=cells, notation=notation, factor=factor)

    def with_role(self, given: Given) -> "ColumnProfile":
        return self._replace(instructions=self.instructions._replace(given=given))

    def left_out(self, error: Exception) -> "ColumnProfile":
        """Return this profile as that of an ignored column, with the error as the reason."""
        ignored = self.with_role(Given("ignore", without_private_cells(error).rstrip(".")))
        return ignored._replace(cells=no_cells(self.name), factor=None, totals=None)

    def read_copies(self, positions: list[int]) -> list["ColumnProfile"]:
        """Read the copies at these positions, and return a separate profile for each."""
        assert self.copies
        columns = zip(positions, self.copies.read(positions), strict=True)
        return [
            self._replace(position=position, cells=cells, factor=factor, copies=None)
            for position, (cells, factor) in columns
        ]

    def each_column(self) -> list["ColumnProfile"]:
        """Return a separate profile for this column and for each of its copies.

        A rule needs this if it depends on more than copies share, such as their counts or names.
        """
        if not self.copies:
            return [self]
        return [self._replace(copies=None), *self.read_copies(self.copies.positions.tolist())]

    def signature(self) -> object:
        """Return a key that is equal for columns whose levels the rules must treat alike.

        Such columns are decided once. A column that needs a decision of its own gets its position
        as the key, which no other column has.
        """
        factor, instructions = self.factor, self.instructions
        if instructions.given or factor is None or self.declared.order or self.notation.labels:
            return self.position
        if len(factor.levels) >= FEW_LEVELS or names.may_affect_role(factor.name):
            return self.position
        levels = frozenset(factor.levels)
        if any(map(may_be_private, levels)) and not factor.all_occur(LEAST_SHARING):
            return self.position  # which of its levels are private depends on their counts
        # A set cannot tell True from 1, so the key says whether there are booleans.
        types = bool in map(type, levels), self.cells is factor, factor.is_dictionary
        gaps = len(factor.codes), factor.n_missing, instructions.gap_is_level
        return levels, types, gaps, self.why_codes, self.battery, self.order


def no_cells(name: Hashable) -> Factor:
    """Return an empty placeholder for the cells of a column that is not read."""
    return Factor(name, np.zeros(0, np.uint8), [])


def add_profiles(parts: Sequence[ColumnProfile]) -> ColumnProfile:
    """Join the profiles that one column has in several parts of a table, adding their totals."""
    if ignored := [part for part in parts if part.is_ignored]:
        return ignored[0]
    whole = parts[0].with_cells(concatenate([part.cells for part in parts]), parts[0].notation)
    return whole._replace(
        declared=max((part.declared for part in parts), key=lambda declared: len(declared.order)),
        totals=reduce(Totals.merge, [part.totals for part in parts if part.totals]),
    )


class TableProfile(NamedTuple):
    """The profiles of a table's columns, and what they share. Rows of weight 0 are left out."""

    columns: tuple[ColumnProfile, ...]  # in the order of their positions
    reading: Reading
    hints: Hints
    n_rows: int  # of the whole table
    weights: Floats | None = None  # [row in memory]
    n_sampled: int | None = None  # the number of rows in memory, if the table is read in parts
    owners: Codes | None = None  # each row's object, if some object has several records
    names: Sequence[Hashable] = ()  # of all columns by position, with the copies

    @property
    def has_objects(self) -> bool:
        return self.owners is not None

    @property
    def n_in_memory(self) -> int:
        """The number of rows whose cells the profiles hold: the sample's, or else the table's."""
        return self.n_sampled or self.n_rows

    def real_rows(self, cells: Values) -> Values:
        """Return a column without the cells that `Totals.complete` appended to its sample."""
        return cells.head(self.n_sampled) if self.n_sampled else cells

    def with_columns(self, columns: Iterable[ColumnProfile]) -> "TableProfile":
        return self._replace(columns=tuple(sorted(columns, key=lambda column: column.position)))

    def with_changed(self, changed: Mapping[int, ColumnProfile]) -> "TableProfile":
        """Return the table with these profiles, by position, added or in place of the old ones."""
        unchanged = [column for column in self.columns if column.position not in changed]
        return self.with_columns([*unchanged, *changed.values()])

    def weights_of(self, n_cells: int) -> Floats | None:
        """Return the weights for a column of `n_cells` cells, or None if the rows have none.

        Any cells that `Totals.complete` appended to a sample get the least weight of its rows.
        """
        if self.weights is None or n_cells == len(self.weights):
            return self.weights
        return np.append(self.weights, np.full(n_cells - len(self.weights), self.weights.min()))

    def attempt(
        self, step: Callable[[ColumnProfile], Result], column: ColumnProfile
    ) -> Result | ColumnProfile:
        """Return the step's result or, if it fails on an optional column, that column left out."""
        try:
            return step(column)
        except (ValueError, TypeError) as error:
            if not column.instructions.is_optional:
                raise
            return column.left_out(error)
