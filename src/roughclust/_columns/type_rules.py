"""The rules that say whether a column's cells are levels to tell apart, or measurements.

The first rule of `TYPE_RULES` that applies decides. The kinds then make the decision precise.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import LARGEST_EXACT
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.reading import Reading
from roughclust._sources.cells import nested_error
from roughclust._sources.values import MOST_NARROW_LEVELS, Factor, Numbers, Values, holds_sets
from roughclust._text import FEW_LEVELS, is_near_unique, names

MOST_STEPS = 12  # of a rating scale
_SPARSEST_CODES = 10  # codes use at least one in this many of the whole numbers in their range
_LEAST_REPEATS = 4  # numbers are measurements unless the average value occurs this often
_SAMPLED_ROWS = 256  # enough to see that a column is continuous, without factorizing it


class CellType(NamedTuple):
    """A rule's answer. `cells` is a `Factor` for levels, and `Numbers` for measurements."""

    cells: Values
    why: str
    steps: Factor | None = None  # the measurements as levels, if they are the steps of a scale


def stated_role(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """A role that the user gave, or that an earlier fit settled, always wins."""
    if not (given := column.given):
        return None
    if given.parameter != "multi" and holds_sets(column.cells):
        raise nested_error(column.name)
    if column.factor is None or given.parameter == "numeric":
        return CellType(column.cells, given.why)
    return CellType(column.factor, given.why)


def declared_levels(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """A categorical type, an order or a label for every value means levels, even for numbers."""
    if (factor := column.factor) is None:
        return None
    if column.is_labelled:
        return CellType(factor, "a label for every value")
    return CellType(factor, "a categorical type") if factor.is_dictionary or column.order else None


def words(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Text that spells no numbers or times, and booleans, are levels."""
    return CellType(column.cells, "text or booleans") if isinstance(column.cells, Factor) else None


def continuous_numbers(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Times are measurements, and so are numbers whose values were too varied to be listed."""
    cells, factor = column.cells, column.factor
    assert isinstance(cells, Numbers)
    if factor is not None and factor.levels:
        # Floats this large have lost digits, so as levels they would not match exact new cells.
        levels: Any = factor.levels
        if not (cells.cells.dtype.kind == "f" and max(map(abs, levels)) >= LARGEST_EXACT):
            return None
    return CellType(cells, "times" if cells.time else "numbers")


def whole_numbers(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """A model that knows only levels takes a few whole numbers as they are, and not in bins."""
    factor = _factor(column)
    are_few = table.has_objects or len(factor.levels) <= FEW_LEVELS
    if not table.reading.mixed and are_few and is_whole(column) and not is_near_unique(factor):
        return CellType(factor, "whole numbers")
    return None


def two_values(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Two numbers that repeat, or 0 and 1, are a flag."""
    factor = _factor(column)
    if (
        not column.battery
        and len(factor.levels) <= 2
        and (repeats(factor) or set(factor.levels) <= {0, 1})
    ):
        return CellType(factor, "two values")
    return None


def long_integers(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Integers that a float would round are identifiers or codes."""
    factor = _factor(column)
    return CellType(factor, "long numbers") if _are_too_long(column, factor.levels) else None


def code_by_name(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Whole numbers under a name such as store_id are codes."""
    has_few_values = len(_factor(column).levels) <= MOST_STEPS
    if names.says_code(column.name, has_few_values) and is_whole(column):
        return CellType(_factor(column), "a code, by its name")
    return None


def marked_as_codes(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Numbers are levels if a step in `jumps.py` has found them to be codes."""
    return CellType(_factor(column), column.why_codes) if column.why_codes else None


TYPE_RULES: list[Callable[[ColumnProfile, TableProfile], CellType | None]] = [
    # What the user says:
    stated_role,
    # What the source declares:
    declared_levels,
    # What the cells prove:
    words,
    continuous_numbers,
    whole_numbers,
    two_values,
    long_integers,
    # What the name suggests:
    code_by_name,
    # What their counts, or the other columns, show:
    marked_as_codes,
]


def first_cell_type(column: ColumnProfile, table: TableProfile) -> CellType | None:
    """Return the answer of the first rule that applies, if any does."""
    for rule in TYPE_RULES:
        if cell_type := rule(column, table):
            return cell_type
    return None


def decide_cell_type(column: ColumnProfile, table: TableProfile) -> CellType:
    """Return the column's type. Numbers to which no rule applies are measurements."""
    if cell_type := first_cell_type(column, table):
        return cell_type
    factor = _factor(column)
    is_scale = len(factor.levels) <= MOST_STEPS and repeats(factor)
    return CellType(column.cells, "numbers", factor if is_scale else None)


def may_be_levels(column: ColumnProfile, reading: Reading) -> bool:
    """Say whether a rule may need the distinct values of a column of numbers.

    This looks at only a few of the cells, so that a continuous column is never factorized.
    """
    numbers = column.cells
    if not isinstance(numbers, Numbers):
        return False
    if column.given:
        return column.given.parameter != "numeric"
    if column.order or column.is_labelled or numbers.time:
        return bool(column.order) or column.is_labelled
    if not reading.mixed and numbers.cells.dtype.kind != "f":
        return True
    step = max(len(numbers) // _SAMPLED_ROWS, 1)
    cells = numbers.cells[::step]
    cells = cells if numbers.missing is None else cells[~numbers.missing[::step]]
    if cells.dtype.kind == "f":
        cells = cells[np.isfinite(cells)]
        if (cells != np.floor(cells)).any():
            return len(set(cells.tolist())) <= MOST_STEPS
    # A sample of a column that is mostly 0 shows few of its values. A tally has them all.
    tally = numbers.tally()
    seen = set((tally.values if tally else cells).tolist())
    if len(seen) <= FEW_LEVELS or not reading.mixed or names.says_code(numbers.name):
        return True
    extent = max(seen) - min(seen)
    is_compact = extent <= _SPARSEST_CODES * MOST_NARROW_LEVELS
    return is_compact or _are_too_long(column, numbers.range()[:2])


def is_whole(column: ColumnProfile) -> bool:
    """Say whether a column of numbers, whose distinct values are known, has no fractions."""
    assert isinstance(column.cells, Numbers)
    is_float = column.cells.cells.dtype.kind == "f"
    return not is_float or all(type(level) is int for level in _factor(column).levels)


def repeats(factor: Factor) -> bool:
    """Say whether the values occur too often to be continuous measurements."""
    return len(factor) - factor.n_missing >= _LEAST_REPEATS * len(factor.levels)


def _factor(column: ColumnProfile) -> Factor:
    assert column.factor is not None  # or else `continuous_numbers` has applied
    return column.factor


def _are_too_long(column: ColumnProfile, values: Collection[Any]) -> bool:
    """Say whether the column holds integers, and a float would round one of these `values`."""
    assert isinstance(column.cells, Numbers)
    is_integer = column.cells.cells.dtype.kind in "iu"
    return is_integer and max(max(values), -min(values)) > LARGEST_EXACT
