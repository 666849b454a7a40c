"""What `describe()` returns: its records, and how they read."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

from roughclust._render import Grid, Measure, Report, show, show_duration, show_measure, show_number

_MOST_PRINTED = 20  # columns


class ClusterSize(NamedTuple):
    cluster: int
    size: float  # a sum of weights, if rows had them
    share: float


class LevelShare(NamedTuple):
    """`share` is of the cluster's cells that are not skipped, and `lift` is `share / overall`."""

    cluster: int
    column: Hashable
    level: Any  # a value or a bin; None is a gap that counts as a level
    share: float
    overall: float
    lift: float


class NumberSummary(NamedTuple):
    """The mean and the standard deviation of a column as the model reads it, in the user's units.

    `scale="auto"` pulls extreme values in first, and reads a skewed column on a log scale, where
    `spread` is half the width of mean ± deviation. A binned value counts as its bin's middle.
    `shift` is `typical − overall` in the whole table's deviations. A cluster without any number
    in the column has None for all three.
    """

    cluster: int
    column: Hashable
    typical: Measure | None
    spread: float | timedelta | None
    overall: Measure
    shift: float | None


class ColumnSeparation(NamedTuple):
    """`separation` is the share of the column's variation that lies between clusters, 0 to 1."""

    column: Hashable
    role: str
    separation: float
    weight: float


@dataclass(frozen=True, repr=False)
class Description(Report):
    """What sets each cluster apart. `pandas.DataFrame` takes any of the first four attributes.

    Attributes:
        clusters: The size of each cluster.
        levels: Each cluster's telling levels, the most telling first.
        numbers: Each numeric or binned column in each cluster.
        columns: The columns in use, the most separating first.
        unused: Why each other column plays no part.
        notes: What the numbers are, where they are not plain means.
        unit: What the sizes count: "row" or "object".
    """

    clusters: tuple[ClusterSize, ...]
    levels: tuple[LevelShare, ...]
    numbers: tuple[NumberSummary, ...]
    columns: tuple[ColumnSeparation, ...]
    unused: dict[Hashable, str]
    notes: tuple[str, ...]
    unit: str

    def _blocks(self) -> Iterator[str | Grid]:
        k, total = len(self.clusters), sum(cluster.size for cluster in self.clusters)
        yield f"{_count(k, 'cluster')} of {_count(total, self.unit)}"
        levels, numbers = _by_cluster(self.levels), _by_cluster(self.numbers)
        printed = self.columns[:_MOST_PRINTED]
        names = {column.column for column in printed}
        for cluster, size, share in self.clusters:
            title = f"Cluster {cluster}: {_count(size, self.unit)} ({share:.1%})"
            rows = [_level_row(level) for level in levels.get(cluster, [])]
            rows += [_number_row(n) for n in numbers.get(cluster, []) if n.column in names]
            header = "column", "level", "here", "overall", "lift or shift"
            yield Grid(title, header, "<<>>>", rows) if rows else f"{title}, with no telling level"
        yield Grid(
            "Separation: the share of a column's variation that lies between clusters",
            ("column", "role", "separation", "weight"),
            "<<>>",
            [(show(c.column), c.role, f"{c.separation:.2f}", f"{c.weight:.3g}") for c in printed],
        )
        notes = list(self.notes)
        if hidden := len(self.columns) - len(printed):
            notes.insert(0, f"{hidden:,} columns that separate less are in .columns and .numbers.")
        if self.unused:
            reasons = [f"{show(name)} ({why})" for name, why in self.unused.items()]
            more = ", …" * (len(reasons) > _MOST_PRINTED)
            notes.append(f"Not used: {', '.join(reasons[:_MOST_PRINTED])}{more}.")
        if notes:
            yield "\n".join(notes)


def _count(number: float, noun: str) -> str:
    return f"{show_number(number)} {noun}{'s' * (number != 1)}"


def _by_cluster(records: tuple[Any, ...]) -> dict[int, list[Any]]:
    return {cluster: list(own) for cluster, own in groupby(records, lambda r: r.cluster)}


def _level_row(level: LevelShare) -> tuple[str, ...]:
    shares = f"{level.share:.1%}", f"{level.overall:.1%}"
    return show(level.column), show(level.level), *shares, f"×{level.lift:.1f}"


def _number_row(number: NumberSummary) -> tuple[str, ...]:
    spread = number.spread
    overall = show_measure(number.overall, spread)
    if spread is None:
        return show(number.column), "", "(no values)", overall, ""
    around = show_duration(spread) if isinstance(spread, timedelta) else show_number(spread, 3)
    here = f"{show_measure(number.typical, spread)} ± {around}"
    return show(number.column), "", here, overall, f"{number.shift:+.1f} sd"
