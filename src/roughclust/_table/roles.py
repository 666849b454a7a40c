"""Decides each column's role at fit, and measures what that role needs."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from roughclust._arrays import Floats
from roughclust._core.scaling import number_range
from roughclust._table.levels import infinity_error, sort_levels
from roughclust._table.scales import fit_bins, fit_scale, is_constant
from roughclust._table.schema import Column, Role
from roughclust._table.selectors import Selector, find_columns
from roughclust._table.text import FEW_LEVELS, as_numbers, interpret_text
from roughclust._table.values import Factor, Numbers, Values

NEAR_UNIQUE = 0.8
_COUNTER_UNIQUE = 0.98  # a counter survives a few repeated rows
_STORED_INDEX = re.compile(r"__index_level_\d+__")
_ONLY_GAPS_DIFFER = " and gaps, which only missing='level' tells apart"
_GLANCE = 100  # rows; a fraction among them saves counting a continuous column's values


@dataclass(frozen=True)
class Reading:
    """How a table is to be read. Unless it is `mixed`, numbers become levels or bins."""

    mixed: bool
    categorical: Selector = None
    numeric: Selector = None
    ignore: Selector = None
    skip_missing: bool = False
    scale: str | None = "minmax"
    n_bins: int = 10

    def given_roles(self, names: Sequence[Hashable]) -> dict[int, str]:
        """The parameter that names a column, by its position."""
        roles: dict[int, str] = {}
        for parameter in ("categorical", "numeric", "ignore"):
            for position in find_columns(parameter, getattr(self, parameter), names):
                if roles.setdefault(position, parameter) != parameter:
                    raise ValueError(
                        f"Column {names[position]!r} is in both {roles[position]}= and "
                        f"{parameter}=. Keep it in one."
                    )
        return roles


def may_be_levels(numbers: Numbers, given: str | None, reading: Reading) -> bool:
    """Whether `Roles.infer` needs these numbers as a factor too."""
    if given or reading.mixed or numbers.time:
        return given == "categorical"
    if numbers.cells.dtype.kind != "f":
        return True
    return all(x != x or x.is_integer() for x in numbers.head(_GLANCE).floats().tolist())


@dataclass(frozen=True)
class Roles:
    """Infers the columns of one table of `n_rows`, from all of its rows or from a sample."""

    reading: Reading
    weights: Floats | None
    n_rows: int

    def infer(
        self, position: int, values: Values, factor: Factor | None, given: str | None
    ) -> tuple[Column, Values]:
        """A column's schema entry, and its values in the form that its role takes.

        `factor` is the column as levels, if it is text or `may_be_levels`.
        """
        if given == "categorical" and factor is not None:
            return self._categorical(position, factor, "named in categorical=")
        if given == "numeric":
            return self._measured(position, as_numbers(values), "named in numeric=", False)
        if isinstance(values.name, str) and _STORED_INDEX.fullmatch(values.name):
            return Column(values.name, position, "identifier", "a stored pandas index"), values
        if isinstance(values, Factor):
            values = interpret_text(values, whole_numbers_are_levels=not self.reading.mixed)
        if isinstance(values, Factor):
            if is_near_unique(values, skip_blank=True):
                return Column(values.name, position, "identifier", "near-unique text"), values
            why = "a categorical type" if values.is_dictionary else "text or booleans"
            return self._categorical(position, values, why)
        if values.time:
            return self._measured(position, values, "times", False)
        if factor is not None and not is_near_unique(factor) and _is_whole(values, factor):
            return self._categorical(position, factor, "whole numbers")
        return self._measured(position, values, "numbers", True)

    def _categorical(self, position: int, factor: Factor, why: str) -> tuple[Column, Values]:
        missing_share = factor.n_missing / len(factor)
        if missing_share and self.weights is not None:
            missing_share = float(self.weights[factor.codes == 0].sum() / self.weights.sum())
        role: Role = "categorical"
        levels = sort_levels(factor.levels)
        if not levels:
            role, why = "empty", "no values"
        elif len(levels) == 1 and (self.reading.skip_missing or not missing_share):
            role, why = "constant", "one value" + (_ONLY_GAPS_DIFFER if missing_share else "")
        return Column(factor.name, position, role, why, missing_share, levels), factor

    def _measured(
        self, position: int, values: Numbers, why: str, may_be_counter: bool
    ) -> tuple[Column, Values]:
        name, numbers, weights = values.name, values.floats(), self.weights
        low, high, n_missing = number_range(numbers)
        missing_share = n_missing / len(numbers)
        if n_missing and weights is not None:
            missing_share = float(weights[np.isnan(numbers)].sum() / weights.sum())
        column = Column(name, position, "numeric", why, missing_share, time=values.time)
        if n_missing == len(numbers):
            column = column._replace(role="empty", why="no values")
        elif low == -np.inf or high == np.inf:
            raise infinity_error(name)
        elif is_constant(low, high):
            value = low if values.time or abs(low) > 2**53 or low % 1 else int(low)
            column = column._replace(role="constant", why="one value", levels=(value,))
        elif may_be_counter and self._is_counter(numbers, high - low, missing_share):
            column = column._replace(role="identifier", why="a row counter")
        elif self.reading.mixed:
            column = column._replace(scale=fit_scale(name, numbers, weights, self.reading.scale))
        else:
            bins = fit_bins(numbers, weights, self.reading.n_bins)
            column = column._replace(role="binned", levels=bins.middles(), bins=bins)
        return column, Numbers(name, numbers, None, values.time)

    def _is_counter(self, numbers: Floats, extent: float, missing_share: float) -> bool:
        """Distinct whole numbers that fill half of their range: a measurement would repeat."""
        count = self.n_rows * (1 - missing_share)
        if not (count >= FEW_LEVELS and _COUNTER_UNIQUE * count <= extent + 1 <= 2 * count):
            return False
        ordered = np.sort(numbers[~np.isnan(numbers)])
        # Two rows are both in a sample far less often than one is, and so are their repeats.
        repeats = np.count_nonzero(np.diff(ordered) == 0) * (count / len(ordered)) ** 2
        return bool(
            (ordered == np.floor(ordered)).all() and repeats <= (1 - _COUNTER_UNIQUE) * count
        )


def _is_whole(numbers: Numbers, factor: Factor) -> bool:
    return numbers.cells.dtype.kind != "f" or all(type(level) is int for level in factor.levels)


def is_near_unique(factor: Factor, skip_blank: bool = False) -> bool:
    distinct = len(factor.levels)
    if distinct < FEW_LEVELS:
        return False
    cells = len(factor) - factor.n_missing
    if skip_blank and distinct < NEAR_UNIQUE * cells:  # free text is often left empty
        blank = [i + 1 for i, level in enumerate(factor.levels) if level == ""]
        cells -= sum(int(np.count_nonzero(factor.codes == code)) for code in blank)
    return distinct >= NEAR_UNIQUE * cells
