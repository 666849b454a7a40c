"""Decides each column's role at fit, and measures what that role needs."""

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

_NEAR_UNIQUE = 0.9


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
    """Whether `infer_column` needs these numbers as a factor too."""
    if given or reading.mixed or numbers.time:
        return given == "categorical"
    if numbers.cells.dtype.kind != "f":
        return True
    return all(
        x != x or x.is_integer()
        for x in numbers.take(np.arange(min(len(numbers), 100))).floats().tolist()
    )


def infer_column(
    position: int,
    values: Values,
    factor: Factor | None,
    given: str | None,
    reading: Reading,
    weights: Floats | None,
) -> tuple[Column, Values]:
    """A column's schema entry, and its values in the form that its role takes.

    `factor` is the column as levels, if it is text or `may_be_levels`.
    """
    if given == "categorical" and factor is not None:
        return _categorical(position, factor, "named in categorical=", reading, weights), factor
    if given == "numeric":
        return _measured(position, as_numbers(values), "named in numeric=", reading, weights, False)
    if isinstance(values, Factor):
        values = interpret_text(values, whole_numbers_are_levels=not reading.mixed)
    if isinstance(values, Factor):
        if _is_near_unique(values):
            return Column(values.name, position, "identifier", "near-unique text"), values
        why = "a categorical type" if values.is_dictionary else "text or booleans"
        return _categorical(position, values, why, reading, weights), values
    if (
        factor is not None
        and not values.time
        and not _is_near_unique(factor)
        and (values.cells.dtype.kind != "f" or all(type(level) is int for level in factor.levels))
    ):
        return _categorical(position, factor, "whole numbers", reading, weights), factor
    why = "times" if values.time else "numbers" if reading.mixed else "continuous numbers"
    return _measured(position, values, why, reading, weights, not values.time)


def _is_near_unique(factor: Factor) -> bool:
    distinct = len(factor.levels)
    return distinct >= FEW_LEVELS and distinct >= _NEAR_UNIQUE * int(np.count_nonzero(factor.codes))


def _is_counter(numbers: Floats, low: float, high: float) -> bool:
    """Distinct whole numbers that fill half of their range: a measurement would repeat."""
    if not (len(numbers) >= FEW_LEVELS and len(numbers) - 1 <= high - low < 2 * len(numbers)):
        return False
    steps = (numbers - low).astype(np.int64)
    return bool(
        low.is_integer() and (steps + low == numbers).all() and np.bincount(steps).max() == 1
    )


def _categorical(
    position: int, factor: Factor, why: str, reading: Reading, weights: Floats | None
) -> Column:
    missing_share = 1 - np.count_nonzero(factor.codes) / len(factor.codes)
    if missing_share and weights is not None:
        missing_share = weights[factor.codes == 0].sum() / weights.sum()
    role: Role = "categorical"
    if not factor.levels:
        role, why = "empty", "no values"
    elif len(factor.levels) == 1 and (reading.skip_missing or not missing_share):
        role, why = "constant", "one value"
    levels = sort_levels(factor.levels)
    return Column(factor.name, position, role, why, float(missing_share), levels)


def _measured(
    position: int,
    values: Numbers,
    why: str,
    reading: Reading,
    weights: Floats | None,
    may_be_counter: bool,
) -> tuple[Column, Numbers]:
    name, numbers = values.name, values.floats()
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
        value = low if values.time or not low.is_integer() else int(low)
        column = column._replace(role="constant", why="one value", levels=(value,))
    elif may_be_counter and not n_missing and _is_counter(numbers, low, high):
        column = column._replace(role="identifier", why="a row counter")
    elif reading.mixed:
        column = column._replace(scale=fit_scale(name, numbers, weights, reading.scale))
    else:
        bins = fit_bins(numbers, weights, reading.n_bins)
        column = column._replace(role="binned", levels=bins.middles(), bins=bins)
    return column, Numbers(name, numbers, None, values.time)
