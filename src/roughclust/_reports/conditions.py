"""The conditions of if-then rules, and the binned columns in which the search finds them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import OTHER, Without
from roughclust._render import LONGEST_NAME
from roughclust._reports.round_numbers import roundest, show_exactly
from roughclust._reports.segments import Segments

BINS = 64  # the most bins of a column; one more holds the cells that meet no condition
_BREAKS = 8  # this many edges go into the widest empty stretches of a column


class Condition(NamedTuple):
    """A test of one column, such as "age ≥ 30".

    For "in" and "not in", `value` is a tuple of levels. For "has" and "lacks", it is one answer of
    a column that allows several. A gap meets no condition, unless gaps are a level, which is then
    None.
    """

    column: Hashable
    operator: Literal["in", "not in", "has", "lacks", ">=", "<", "<="]
    value: Any

    def __str__(self) -> str:
        return self.text(NO_LABELS)

    def text(self, display: DisplayNames, longest: int = LONGEST_NAME) -> str:
        """Return the condition in words, with the labels of the column and its levels."""
        column, value = self.column, self.value
        name = display(column, longest=longest)
        if self.operator in ("in", "not in"):
            levels = [
                "blank" if level is None else display(column, level, longest) for level in value
            ]
            if len(levels) > 1:
                return f"{name} {self.operator} ({', '.join(levels)})"
            return f"{name} {'is' if self.operator == 'in' else 'is not'} {levels[0]}"
        text = show_exactly(value) if isinstance(value, float) else display(column, value, longest)
        return f"{name} {self.operator.replace('>=', '≥').replace('<=', '≤')} {text}"


@dataclass(frozen=True)
class Binning:
    """One encoded column, cut into at most `BINS` bins. A set of its bins is a condition.

    Attributes:
        column: The column.
        cells: Each row's number or code.
        values: Each bin's level. For numbers, the edges in the user's units.
        edges: For numbers, where each bin but the first starts.
        bin_of_code: For levels, the bin of each code.
        is_ordered: Whether the bins have an order.
        has_all_levels: Whether each level that occurs has a bin.
    """

    column: Column
    cells: Array
    values: Sequence[Any]
    edges: Floats | None = None
    bin_of_code: Indices | None = None
    is_ordered: bool = True
    has_all_levels: bool = True

    @classmethod
    def of(cls, segments: Segments, index: int, rows: Indices) -> "Binning":
        """Bin the encoded column at this index. The edges of numbers are placed by `rows` alone."""
        column, codes = segments.typed.schema.used[index], segments.table.column(index)
        kind = column.kind
        if kind.is_measured:
            numbers = kind.measurements(segments.typed.values[column.position]).floats()
            edges = _round_edges(np.sort(numbers[rows]), kind.time is not None)
            return cls(column, numbers, kind.user_values(edges.tolist()), edges)
        n_levels = column.n_modelled_levels
        counts = np.bincount(codes, minlength=n_levels)[:n_levels]
        kept = np.sort(
            np.argsort(-counts, kind="stable")[: min(BINS, np.count_nonzero(counts))]
        ).tolist()
        levels = {code: level for code in kept if (level := kind.level_at(code)) is not OTHER}
        bins = np.full(kind.n_codes + 1, BINS)
        bins[list(levels)] = np.arange(len(levels))
        has_all_levels = len(levels) == np.count_nonzero(counts)
        is_ordered = kind.scores is not None and has_all_levels and not column.gap_is_level
        return cls(column, codes, list(levels.values()), None, bins, is_ordered, has_all_levels)

    @property
    def n_bins(self) -> int:
        return len(self.values) + (self.edges is not None)

    def meets(self, is_chosen: Mask) -> Mask:
        """Return which rows meet the `condition` of the chosen bins. This is faster than `bins`."""
        if self.edges is None:
            return is_chosen[self.bin_of_code].take(self.cells)
        chosen = np.flatnonzero(is_chosen[: self.n_bins])
        if chosen[0]:
            return self.cells >= self.edges[chosen[0] - 1]
        return self.cells < self.edges[chosen[-1]]

    def bins(self, rows: Indices) -> Indices:
        """Return the bin of each of these rows, which is `BINS` for a cell that is in none."""
        cells = self.cells[rows]
        if self.edges is None:
            assert self.bin_of_code is not None
            return self.bin_of_code[cells]
        return np.where(np.isnan(cells), BINS, self.edges.searchsorted(cells, "right"))

    def condition(self, is_chosen: Mask) -> Condition:
        """Return the condition that the chosen bins meet. Ordered ones must reach one end."""
        name, chosen = self.column.name, np.flatnonzero(is_chosen[: self.n_bins]).tolist()
        if self.edges is not None:
            if chosen[0]:
                return Condition(name, ">=", self.values[chosen[0] - 1])
            return Condition(name, "<", self.values[chosen[-1]])
        levels = [self.values[i] for i in chosen]
        if self.column.part is not None:
            lacks = isinstance(levels[0], Without)
            return (
                Condition(name, "lacks", levels[0].answer)
                if lacks
                else Condition(name, "has", levels[0])
            )
        if self.is_ordered and len(levels) > 1:
            return (
                Condition(name, ">=", levels[0]) if chosen[0] else Condition(name, "<=", levels[-1])
            )
        # List the chosen levels, or the others if those are fewer and all are known.
        lists_chosen = not self.has_all_levels or 2 * len(levels) <= self.n_bins
        levels = [level for i, level in enumerate(self.values) if (i in chosen) == lists_chosen]
        plain = tuple(None if isinstance(level, Without) else level for level in levels)
        return Condition(name, "in" if lists_chosen else "not in", plain)


def _round_edges(ordered: Floats, is_time: bool) -> Floats:
    """Return the edges of the bins of some sorted numbers.

    Each is the roundest number just above one of the evenly spaced quantiles, or within one of the
    widest empty stretches.
    """
    ordered, n_quantiles = ordered[~np.isnan(ordered)], BINS - 1 - _BREAKS
    lows = np.arange(n_quantiles * bool(len(ordered))) * len(ordered) // n_quantiles
    highs = np.maximum(
        ordered.searchsorted(ordered[lows], "right"), lows + len(ordered) // (2 * BINS)
    )
    breaks = np.argsort(-np.diff(ordered / 2), kind="stable")[:_BREAKS]
    spans = zip(np.append(lows, breaks), np.append(highs, breaks + 1), strict=True)
    ends = (ordered[[low, high]].tolist() for low, high in spans if high < len(ordered))
    return np.unique([roundest(low, high, is_time) for low, high in ends if low < high])
