"""What a column's cells show, on which its kind is decided."""

from collections.abc import Collection
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Bytes, Floats, Mask
from roughclust._columns.alike import Alike
from roughclust._columns.reading import Given, Reading
from roughclust._core.dependence import departures_from_order
from roughclust._sources.cells import infinity_error, nested_error
from roughclust._sources.values import (
    MOST_NARROW_LEVELS,
    Factor,
    Numbers,
    Values,
    holds_sets,
)
from roughclust._table.coarsening import commonest_groups, quartile_groups
from roughclust._table.sampling import sample_positions
from roughclust._text import FEW_LEVELS, is_near_unique, names

MOST_STEPS = 12  # of a rating scale
_LEAST_REPEATS = 4  # of an average value, for numbers to be anything but measurements
_GLANCE = 256  # rows, which save counting the values of a continuous column
_SPARSEST_CODES = 10  # numbers in their range, for each that is used
_COMPARED_ROWS = 2_000
_COMPARED_CELLS = 20_000_000
_PARTNERS = 4, 32
_PARTNER_LEVELS = 15


def may_be_levels(numbers: Numbers, given: Given | None, reading: Reading) -> bool:
    """Whether `Evidence` needs these numbers as a factor too."""
    if given or numbers.time:
        return bool(given and given.parameter != "numeric")
    if not reading.mixed and numbers.cells.dtype.kind != "f":
        return True
    step = max(len(numbers) // _GLANCE, 1)
    cells = numbers.cells[::step]
    cells = cells if numbers.missing is None else cells[~numbers.missing[::step]]
    if cells.dtype.kind == "f":
        cells = cells[np.isfinite(cells)]
        if (cells != np.floor(cells)).any():
            return len(set(cells.tolist())) <= MOST_STEPS
    seen = set(cells.tolist())
    if len(seen) <= FEW_LEVELS or not reading.mixed or names.says_code(numbers.name):
        return True
    extent = max(seen) - min(seen)
    return extent <= _SPARSEST_CODES * MOST_NARROW_LEVELS or _are_too_long(numbers, seen)


def _are_too_long(numbers: Numbers, seen: Any) -> bool:
    """Integers that a float would round are ids or codes."""
    return numbers.cells.dtype.kind in "iu" and max(max(seen), -min(seen)) > 2**53


def _are_rounded(numbers: Numbers, factor: Factor) -> bool:
    """Floats so large that new cells, with all their digits, would not equal them."""
    return numbers.cells.dtype.kind == "f" and max(map(abs, factor.levels)) >= 2**53  # type: ignore[arg-type, operator, type-var]


def is_whole(numbers: Numbers, factor: Factor) -> bool:
    return numbers.cells.dtype.kind != "f" or all(type(level) is int for level in factor.levels)


class TableEvidence(NamedTuple):
    """What the columns of one table share. Their cells may be a sample of its `n_rows`.

    A sampled column ends in the rare cells that the sample missed, so `weights` may be longer.
    """

    reading: Reading
    weights: Floats | None
    n_rows: int
    has_objects: bool  # of several records


class Evidence:
    """One column of a training table.

    `cells` is a factor if they are values to tell apart, and numbers from `low` to `high`
    if they are measurements. `why` says what settled that. `steps` is set for the few numbers of
    a scale. A kind that recognises the column may put `cells` in the form that it takes.
    """

    __slots__ = (
        "cells",
        "gap_is_level",
        "given",
        "high",
        "is_empty",
        "low",
        "missing_share",
        "steps",
        "table",
        "why",
    )

    def __init__(
        self,
        values: Values,
        factor: Factor | None,
        given: Given | None,
        gap_is_level: bool | None,
        are_codes: bool,
        table: TableEvidence,
    ) -> None:
        """`factor` is the column as levels, if it is text or `may_be_levels`."""
        if table.weights is not None and len(table.weights) > len(values):
            table = table._replace(weights=table.weights[: len(values)])
        self.given, self.gap_is_level, self.table = given, gap_is_level, table
        self.steps: Factor | None = None
        cells, self.why = self._settle(values, factor, are_codes)
        if isinstance(cells, Numbers):
            self.low, self.high, n_missing = cells.range()
            if n_missing < len(cells) and (self.low == -np.inf or self.high == np.inf):
                raise infinity_error(cells.name)
        self.take(cells)

    def take(self, cells: Values) -> None:
        self.cells, n_missing, weights = cells, cells.n_missing, self.table.weights
        self.is_empty, self.missing_share = n_missing == len(cells), n_missing / len(cells)
        if n_missing and weights is not None:
            self.missing_share = float(weights[cells.is_gap()].sum() / weights.sum())

    def is_given(self, parameter: str) -> bool:
        return self.given is not None and self.given.parameter == parameter

    def rare(self, counts: Array) -> Any:
        """Which of a column's many levels are too rare to inform a cluster."""
        weights, n_cells = self.table.weights, len(self.cells)
        scale = max(self.table.n_rows / n_cells, 1)
        total = n_cells if weights is None else weights.sum()
        return counts < max(np.sqrt(total / scale) / 4, 2)

    def _settle(self, values: Values, factor: Factor | None, are_codes: bool) -> tuple[Values, str]:
        if self.given:
            if self.given.parameter != "multi" and holds_sets(values):
                raise nested_error(values.name)
            return values if factor is None or self.is_given("numeric") else factor, self.given.why
        if isinstance(values, Factor):
            return values, "a categorical type" if values.is_dictionary else "text or booleans"
        if factor is None or not factor.levels or _are_rounded(values, factor):
            return values, "times" if values.time else "numbers"
        if why := _why_levels(values, factor, self.table):
            return factor, why
        if are_codes:
            return factor, "codes, whose order says nothing of the other columns"
        if len(factor.levels) <= MOST_STEPS and _repeats(factor):
            self.steps = factor
        return values, "numbers"


def _repeats(factor: Factor) -> bool:
    return len(factor) - factor.n_missing >= _LEAST_REPEATS * len(factor.levels)


def _why_levels(numbers: Numbers, factor: Factor, table: TableEvidence) -> str | None:
    """The reasons that a column's own cells and name can give."""
    n_levels = len(factor.levels)
    are_items = table.has_objects or n_levels <= FEW_LEVELS
    if (
        not table.reading.mixed
        and are_items
        and is_whole(numbers, factor)
        and not is_near_unique(factor)
    ):
        return "whole numbers"
    if n_levels <= 2 and (_repeats(factor) or set(factor.levels) <= {0, 1}):
        return "two values"
    if _are_too_long(numbers, factor.levels):
        return "long numbers"
    return (
        "a code, by its name"
        if names.says_code(factor.name) and is_whole(numbers, factor)
        else None
    )


def find_codes(
    values: dict[int, Values],
    factors: dict[int, Factor],
    given: Collection[int],
    table: TableEvidence,
    alike: Alike,
) -> set[int]:
    """Of the factors of numbers without a given role, those that are labels and not quantities.

    Along a quantity the other columns change steadily. Along codes they jump.
    """

    def find_candidates() -> list[int]:
        numbers = (p for p in factors if p not in given and isinstance(values[p], Numbers))
        return [p for p in numbers if _may_be_codes(values[p], factors[p], table)]

    candidates, positions = find_candidates(), [*values, *alike.all_followers()]
    if not candidates or len(positions) < 2:
        return set()
    n_rows = min(map(len, values.values()))
    weights = None if table.weights is None else table.weights[:n_rows]
    rows = sample_positions(n_rows, weights, _COMPARED_ROWS)
    n_cells = sum(1 + len(alike.of(p)) for p in candidates) * len(rows)
    count = int(np.clip(_COMPARED_CELLS // n_cells, *_PARTNERS))
    partners = sorted(positions)[:: -(-len(positions) // count)]
    if alike.release(partners, values, factors):
        candidates = find_candidates()
    groups = np.array([_in_few_groups(values[p], factors.get(p), rows) for p in partners], np.uint8)
    own = np.array([factors[p].codes.take(rows) for p in candidates], np.uint8)
    jumps = _jump(own, [np.array(factors[p].levels, np.float64) for p in candidates], groups)
    codes, strays = set(compress(candidates, jumps)), []
    for p, is_code in zip(candidates, jumps, strict=True):
        if len(followers := alike.of(p)):
            levels = [np.array(factors[p].levels, np.float64)] * len(followers)
            differs = _jump(alike.translated(p, factors[p].codes, rows), levels, groups) != is_code
            strays += followers[differs].tolist()
            codes.update(() if is_code else followers[differs].tolist())
    alike.release(strays, values, factors)
    return codes


def _jump(codes: Bytes, levels: list[Floats], partners: Bytes) -> Mask:
    lengths = np.array(list(map(len, levels)), np.int64)
    starts = np.append(0, lengths.cumsum())
    departures = departures_from_order(codes, np.concatenate(levels), starts, partners)
    steady, jumping, degrees = departures.T
    # In a random order, each of the other contrasts would have as much as the steady one.
    bar = np.maximum((lengths - 2) / 4, 1) * np.maximum(steady, 0) + 4 * np.sqrt(2 * degrees)
    return jumping > bar


def _may_be_codes(numbers: Any, factor: Factor, table: TableEvidence) -> bool:
    n_levels, levels = len(factor.levels), factor.levels
    if not (2 < n_levels <= MOST_NARROW_LEVELS) or _why_levels(numbers, factor, table):
        return False
    if n_levels > MOST_STEPS or not table.reading.mixed:
        extent = max(levels) - min(levels)  # type: ignore[operator]
        if not is_whole(numbers, factor) or extent > _SPARSEST_CODES * n_levels:  # type: ignore[operator]
            return False
    # A score that each district has of its own jumps against the districts too.
    return _repeats(factor) and not names.says_quantity(factor.name)


def _in_few_groups(values: Values, factor: Factor | None, rows: Array) -> Array:
    """From 1, and 0 for a gap: the commonest levels and the rest, or quartiles."""
    if factor is not None and (factor is values or len(factor.levels) <= _PARTNER_LEVELS):
        return commonest_groups(factor.codes.take(rows), 0, _PARTNER_LEVELS) + 1
    return quartile_groups(values.take(rows).floats()) + 1  # type: ignore[union-attr]
