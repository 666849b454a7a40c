"""The records that `profile()` returns, and their printed form."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._columns.kinds.levels import Without
from roughclust._render import (
    Grid,
    Measure,
    Report,
    count_of,
    show,
    show_cluster,
    show_measure,
    show_p_value,
    show_spread,
)
from roughclust._reports.description import MOST_PRINTED_COLUMNS, ClusterSize, grouped

_PRINTED_LEVELS = 4
_PRINTED_PAIRS = 10


class LevelEstimate(NamedTuple):
    """The fields of a `LevelShare`, and the share's confidence interval from `low` to `high`."""

    cluster: int
    column: Hashable
    level: Any
    share: float
    overall: float
    lift: float
    low: float
    high: float


class NumberEstimate(NamedTuple):
    """The fields of a `NumberSummary`, and the mean's confidence interval from `low` to `high`.

    A cluster with a single value in the column has no interval.
    """

    cluster: int
    column: Hashable
    typical: Measure | None
    spread: float | timedelta | None
    overall: Measure
    shift: float | None
    mean: Measure | None
    overall_mean: Measure | None
    low: Measure | None
    high: Measure | None


class LevelComparison(NamedTuple):
    """How far a level's share in `cluster` lies above that in the later cluster `other`.

    `p_value` is adjusted by Holm's method for all comparisons of the column's levels.
    """

    column: Hashable
    level: Any
    cluster: int
    other: int
    difference: float
    standard_error: float
    p_value: float
    unadjusted_p_value: float


class NumberComparison(NamedTuple):
    """How far a column's mean in `cluster` lies above that in the later cluster `other`.

    `p_value` is adjusted by Holm's method for all comparisons of the column's means.
    """

    column: Hashable
    cluster: int
    other: int
    difference: float | timedelta
    standard_error: float | timedelta
    p_value: float
    unadjusted_p_value: float


class ColumnEffect(NamedTuple):
    """How much the clusters differ in one column.

    The effect size is `separation`, the share of the column's variation that lies between clusters.
    `p_value` tests whether a column that was not clustered on is independent of the clusters.
    `is_corrected` says whether its figures have the BCH correction for uncertain membership, or
    simply group the rows by label.
    """

    column: Hashable
    role: str
    separation: float
    weight: float
    is_used: bool
    p_value: float | None
    is_corrected: bool


@dataclass(frozen=True, repr=False)
class Profile(Report):
    """Every column by cluster. `pandas.DataFrame` takes any of the first six attributes.

    Attributes:
        clusters: The size and the name of each cluster.
        levels: Each level of each column in each cluster that has a value there.
        numbers: Each column of numbers or times in each cluster.
        columns: Those that were not clustered on and then the others, the most separating first.
        level_comparisons, number_comparisons: A test of each pair of clusters, in each column
            that was not clustered on.
        unused: Why each other column has no profile.
        notes: How to read the figures.
        unit: What the sizes count: "row" or "object".
        confidence: The level of the intervals.
        display: Gives the label by which a column or a level is shown.
    """

    clusters: tuple[ClusterSize, ...]
    levels: tuple[LevelEstimate, ...]
    numbers: tuple[NumberEstimate, ...]
    columns: tuple[ColumnEffect, ...]
    level_comparisons: tuple[LevelComparison, ...]
    number_comparisons: tuple[NumberComparison, ...]
    unused: dict[Hashable, str]
    notes: tuple[str, ...]
    unit: str
    confidence: float
    display: DisplayNames = field(default=NO_LABELS, compare=False)

    def _blocks(self) -> Iterator[str | Grid]:
        total = sum(cluster.size for cluster in self.clusters)
        title = f"{count_of(len(self.clusters), 'cluster')} of {count_of(total, self.unit)}"
        sizes = [
            (show_cluster(c.cluster, c.name), f"{c.size:,.0f}", f"{c.share:.1%}")
            for c in self.clusters
        ]
        yield Grid(
            f"{title}, with {self.confidence * 100:g}% intervals",
            ("cluster", "size", "share"),
            "<>>",
            sizes,
        )
        numbers, levels = grouped(self.numbers, "column"), grouped(self.levels, "column")
        by_mean = grouped(self.number_comparisons, "column")
        by_level = grouped(self.level_comparisons, "column")
        for column in self.columns[:MOST_PRINTED_COLUMNS]:
            title = f"{self.display(column.column)}: {_show_effect(column)}"
            if column.column in numbers:
                yield self._number_grid(title, numbers[column.column])
            elif column.column in levels:
                yield self._level_grid(title, levels[column.column])
            if comparisons := by_mean.get(column.column) or by_level.get(column.column):
                yield self._differing_pairs(comparisons)
        notes = list(self.notes)
        if (hidden := len(self.columns) - MOST_PRINTED_COLUMNS) > 0:
            notes.insert(0, f"{hidden:,} more columns are in .levels and .numbers.")
        unused = list(self.unused.items())[:MOST_PRINTED_COLUMNS]
        yield "\n".join(
            notes
            + [f"No profile of {self.display(name)}: {show(why, 400)}." for name, why in unused]
        )

    def _differing_pairs(self, comparisons: Iterable[LevelComparison | NumberComparison]) -> str:
        """Return a sentence that lists the pairs of clusters that differ in one column."""
        limit = 1 - self.confidence
        pairs = sorted({(c.cluster, c.other) for c in comparisons if c.p_value < limit})
        listed = ", ".join(f"{first}–{second}" for first, second in pairs[:_PRINTED_PAIRS])
        more = f" and {len(pairs) - _PRINTED_PAIRS:,} more" * (len(pairs) > _PRINTED_PAIRS)
        return f"Pairs that differ, at an adjusted p < {limit:.3g}: {listed or 'none'}{more}."

    def _name(self, cluster: int) -> str:
        return f"{cluster} {show(self.clusters[cluster].name, 32)}"

    def _number_grid(self, title: str, numbers: list[NumberEstimate]) -> Grid:
        """Lay out a column of numbers, with a row for each cluster and one for the whole table."""
        rows = [
            (
                self._name(n.cluster),
                show_measure(n.mean, n.spread),
                _show_interval(n),
                show_measure(n.typical, n.spread),
                show_spread(n.spread),
            )
            for n in numbers
            if n.spread is not None
        ]
        spread = widest_spread(numbers)
        overall = (
            show_measure(numbers[0].overall_mean, spread),
            "",
            show_measure(numbers[0].overall, spread),
            "",
        )
        header = "cluster", "mean", "interval", "median", "spread"
        return Grid(title, header, "<>>>>", [*rows, ("overall", *overall)])

    def _level_grid(self, title: str, estimates: list[LevelEstimate]) -> Grid:
        """Lay out the shares of a column's most telling levels, with a row for each cluster."""
        shown = _most_telling(estimates, _PRINTED_LEVELS)
        rows = [
            (
                self._name(of_cluster[0].cluster),
                *(f"{e.share:.1%} ({e.low:.1%} to {e.high:.1%})" for e in of_cluster),
            )
            for of_cluster in zip(*shown, strict=True)
        ]
        header = "cluster", *(self.display(e.column, e.level, 24) for e, *_ in shown)
        overall = "overall", *(f"{of_level[0].overall:.1%}" for of_level in shown)
        return Grid(title, header, "<" + ">" * len(shown), [*rows, overall])


def widest_spread(numbers: list[NumberEstimate]) -> float | timedelta | None:
    """Return the clusters' largest standard deviation, which sets how many digits are shown."""
    return max((n.spread for n in numbers if n.spread is not None), default=None)


def most_different_first(
    levels: Iterable[Any], by_level: dict[Any, list[LevelEstimate]]
) -> list[Any]:
    """Sort levels by the largest difference between a cluster's share and the overall one."""
    return sorted(levels, key=lambda level: -max(abs(e.share - e.overall) for e in by_level[level]))


def _most_telling(estimates: list[LevelEstimate], count: int) -> list[list[LevelEstimate]]:
    """Return, as [level][cluster], the `count` levels of a column whose shares differ most.

    The levels keep their order. False and "not chosen" are left out, as they mirror another level.
    """
    shown = (
        estimate
        for estimate in estimates
        if estimate.level is not False and not isinstance(estimate.level, Without)
    )
    by_level = grouped(shown, "level")
    kept = set(most_different_first(by_level, by_level)[:count])
    return [of_level for level, of_level in by_level.items() if level in kept]


def _show_interval(number: NumberEstimate) -> str:
    ends = (show_measure(end, number.spread) for end in (number.low, number.high))
    return "" if number.low is None else " to ".join(ends)


def _show_effect(column: ColumnEffect) -> str:
    """Return a phrase such as "separation 0.31, p < 0.001"."""
    separation = f"separation {column.separation:.2f}"
    if column.p_value is None:
        return separation
    return f"{separation}, {show_p_value(column.p_value)}"
