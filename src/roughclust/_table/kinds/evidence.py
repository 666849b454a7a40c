"""What a column's kind is decided on: the user's parameters, and what its cells show."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import check_choice, check_count
from roughclust._core.scaling import number_range
from roughclust._table.cells import Level, infinity_error
from roughclust._table.kinds.grammar import Request, is_near_unique
from roughclust._table.notation import PLAIN, Hints, Notation, gap_values
from roughclust._table.selectors import Selector, find_columns
from roughclust._table.values import Factor, Numbers, Values

_GLANCE = 100  # rows; a fraction among them saves counting a continuous column's values


class Given(NamedTuple):
    """A role that is settled before the cells are looked at, by the parameter that asks for it."""

    parameter: str
    why: str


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
    group: Hashable = None
    gaps: Any = None
    weight: Hashable = None  # the column of row weights
    notations: tuple[Notation, ...] = ()  # by position, of an earlier fit

    @classmethod
    def of_parameters(cls, parameters: Mapping[str, Any]) -> "Reading":
        """A model that takes a `scale` keeps numbers as numbers."""
        if (scale := parameters.get("scale")) is not None:
            scale = check_choice("scale", scale, ["auto", "minmax", "standard"])
        return cls(
            "scale" in parameters,
            parameters["categorical"],
            parameters["numeric"],
            parameters["ignore"],
            check_choice("missing", parameters["missing"], ["skip", "level"]) == "skip",
            scale,
            check_count("n_bins", parameters.get("n_bins", cls.n_bins), least=2),
            parameters.get("group"),
            parameters["gaps"],
        )

    def given_roles(self, names: Sequence[Hashable]) -> dict[int, Given]:
        """By position. The group column is ignored, whatever else names it."""
        roles: dict[int, Given] = {}
        for parameter in ("categorical", "numeric", "ignore"):
            given = Given(parameter, f"named in {parameter}=")
            for position in find_columns(parameter, getattr(self, parameter), names):
                if roles.setdefault(position, given) != given:
                    raise ValueError(
                        f"Column {names[position]!r} is in both {roles[position].parameter}= and "
                        f"{parameter}=. Keep it in one."
                    )
        if self.weight is not None and self.weight in names:  # a refit may have dropped it
            roles[names.index(self.weight)] = Given("ignore", "named in sample_weight=")
        if (group := self.find_group(names)) is not None:
            roles[group] = Given("ignore", "named in group=")
        return roles

    def requests(
        self, names: Sequence[Hashable], given: dict[int, Given], hints: Hints
    ) -> dict[int, Request]:
        """For the columns of which anything is known, by position."""
        gaps = self._gaps_by_position(names)
        requests = {}
        for position in gaps.keys() | given.keys() | set(range(len(self.notations))):
            parameter = given[position].parameter if position in given else None
            notation = PLAIN._replace(case="keep") if parameter == "categorical" else PLAIN
            if self.notations:
                old = self.notations[position]
                notation = Notation(
                    old.decimal, old.dates, old.gaps, case="fold" if old.case == "fold" else "keep"
                )
            notation = notation.under(hints._replace(gaps=hints.gaps + gaps.get(position, ())))
            requests[position] = Request(parameter, notation, gaps.get(position) == ())
        return requests

    def _gaps_by_position(self, names: Sequence[Hashable]) -> dict[int, tuple[Level, ...]]:
        if self.gaps is None:
            return {}
        if not isinstance(self.gaps, Mapping):
            return dict.fromkeys(range(len(names)), gap_values(self.gaps))
        positions = find_columns("gaps", list(self.gaps), names)
        return dict(zip(positions, map(gap_values, self.gaps.values()), strict=True))

    def find_group(self, names: Sequence[Hashable]) -> int | None:
        return None if self.group is None else find_columns("group", [self.group], names)[0]


def positions_to_read(n_columns: int, given: dict[int, Given]) -> list[int]:
    return [p for p in range(n_columns) if p not in given or given[p].parameter != "ignore"]


def may_be_levels(numbers: Numbers, given: Given | None, reading: Reading) -> bool:
    """Whether `Evidence` needs these numbers as a factor too."""
    if given or numbers.time:
        return bool(given and given.parameter == "categorical")
    if reading.mixed:
        return _are_too_long(numbers)
    if numbers.cells.dtype.kind != "f":
        return True
    return all(x != x or x.is_integer() for x in numbers.head(_GLANCE).floats().tolist())


def _are_too_long(numbers: Numbers) -> bool:
    """Integers that a float would round are ids or codes. The first few tell."""
    cells = numbers.cells[:_GLANCE]
    if cells.dtype.kind not in "iu" or cells.dtype.itemsize < 8:
        return False
    cells = cells if numbers.missing is None else cells[~numbers.missing[:_GLANCE]]
    return max(map(abs, cells.tolist()), default=0) > 2**53


class TableEvidence(NamedTuple):
    """What the columns of one table share. Their cells may be a sample of its `n_rows`."""

    reading: Reading
    weights: Floats | None
    n_rows: int
    known_kinds: dict[Hashable, Any]  # those that another column may use too


class Evidence:
    """One column of a training table.

    `cells` is a factor if they are values to tell apart, and packed floats from `low` to `high`
    if they are measurements. `why` says what settled that.
    """

    __slots__ = ("cells", "given", "high", "is_empty", "low", "missing_share", "table", "why")

    def __init__(
        self, values: Values, factor: Factor | None, given: Given | None, table: TableEvidence
    ) -> None:
        """`factor` is the column as levels, if it is text or `may_be_levels`."""
        self.given, self.table, self.missing_share = given, table, 0.0
        cells, self.why = _settle(values, factor, given)
        if isinstance(cells, Factor):
            n_missing, self.is_empty = cells.n_missing, not cells.levels
        else:
            cells = Numbers(cells.name, cells.floats(), None, cells.time)
            self.low, self.high, n_missing = number_range(cells.cells)
            self.is_empty = n_missing == len(cells)
            if not self.is_empty and (self.low == -np.inf or self.high == np.inf):
                raise infinity_error(cells.name)
        self.cells = cells
        if n_missing and table.weights is None:
            self.missing_share = n_missing / len(cells)
        elif n_missing and table.weights is not None:
            self.missing_share = float(table.weights[cells.is_gap()].sum() / table.weights.sum())


def _settle(values: Values, factor: Factor | None, given: Given | None) -> tuple[Values, str]:
    if given:
        if given.parameter == "categorical" and factor is not None:
            return factor, given.why
        return values, given.why
    if isinstance(values, Factor):
        return values, "a categorical type" if values.is_dictionary else "text or booleans"
    if values.time:
        return values, "times"
    if (
        factor is not None
        and is_whole(values, factor)
        and (not is_near_unique(factor) or _are_too_long(values))
    ):
        return factor, "whole numbers"
    return values, "numbers"


def is_whole(numbers: Numbers, factor: Factor) -> bool:
    return numbers.cells.dtype.kind != "f" or all(type(level) is int for level in factor.levels)
