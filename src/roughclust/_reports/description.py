"""The records that `describe()` returns, and their printed form."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._render import (
    Grid,
    Measure,
    Report,
    count_of,
    show_cluster,
    show_measure,
    show_spread,
)

MOST_PRINTED_COLUMNS = 20


class ClusterSize(NamedTuple):
    """A cluster's size, its share of the table, and its name."""

    cluster: int
    size: float  # a sum of weights, if rows had them
    share: float
    name: str


class LevelShare(NamedTuple):
    """How common one level is in one cluster, and in the whole table (`overall`).

    `share` is of the cluster's cells that are not skipped as gaps, and `lift` is `share / overall`.
    """

    cluster: int
    column: Hashable
    level: Any  # a value or a bin; None is a gap that counts as a level
    share: float
    overall: float
    lift: float


class NumberSummary(NamedTuple):
    """One column of numbers or times in one cluster, in the user's units.

    `typical` is the median, and `spread` is the standard deviation. `overall` and `overall_mean`
    are the whole table's median and mean. `shift` is `mean − overall_mean` in the table's standard
    deviations. A cluster without any number in the column has None for its own four figures.
    """

    cluster: int
    column: Hashable
    typical: Measure | None
    spread: float | timedelta | None
    overall: Measure
    shift: float | None
    mean: Measure | None
    overall_mean: Measure | None


class ColumnSeparation(NamedTuple):
    """A column's `separation`: the share of its variation that lies between clusters, 0 to 1.

    If under half the rows have a value in the column, that share is scaled down in proportion.
    """

    column: Hashable
    role: str
    separation: float
    weight: float


@dataclass(frozen=True, repr=False)
class Description(Report):
    """What sets each cluster apart. `pandas.DataFrame` takes any of the first four attributes.

    Attributes:
        clusters: The size and the name of each cluster.
        levels: The levels that are commoner in a cluster than overall, the most telling first.
        numbers: Each numeric or binned column in each cluster.
        columns: The columns in use, the most separating first.
        unused: Why each other column plays no part.
        notes: Remarks on how to read the figures, such as that medians are those of a sample.
        unit: What the sizes count: "row" or "object".
        display: Gives the label by which a column or a level is shown.
    """

    clusters: tuple[ClusterSize, ...]
    levels: tuple[LevelShare, ...]
    numbers: tuple[NumberSummary, ...]
    columns: tuple[ColumnSeparation, ...]
    unused: dict[Hashable, str]
    notes: tuple[str, ...]
    unit: str
    display: DisplayNames = field(default=NO_LABELS, compare=False)

    def _blocks(self) -> Iterator[str | Grid]:
        k, total = len(self.clusters), sum(cluster.size for cluster in self.clusters)
        yield f"{count_of(k, 'cluster')} of {count_of(total, self.unit)}"
        levels, numbers = grouped(self.levels, "cluster"), grouped(self.numbers, "cluster")
        printed = self.columns[:MOST_PRINTED_COLUMNS]
        names = {column.column for column in printed}
        for cluster, size, share, name in self.clusters:
            title = (
                f"Cluster {show_cluster(cluster, name)}: {count_of(size, self.unit)} ({share:.1%})"
            )
            rows = [_level_row(level, self.display) for level in levels.get(cluster, [])]
            rows += [
                _number_row(n, self.display) for n in numbers.get(cluster, []) if n.column in names
            ]
            header = "column", "level", "share or mean", "overall", "lift or shift"
            yield Grid(title, header, "<<>>>", rows) if rows else f"{title}, with no telling level"
        yield Grid(
            "Separation: the share of a column's variation that lies between clusters",
            ("column", "role", "separation", "weight"),
            "<<>>",
            [
                (self.display(c.column), c.role, f"{c.separation:.2f}", f"{c.weight:.3g}")
                for c in printed
            ],
        )
        notes = list(self.notes)
        if hidden := len(self.columns) - len(printed):
            notes.insert(0, f"{hidden:,} columns that separate less are in .columns and .numbers.")
        if self.unused:
            reasons = [f"{self.display(name)} ({why})" for name, why in self.unused.items()]
            more = ", …" * (len(reasons) > MOST_PRINTED_COLUMNS)
            notes.append(f"Not clustered on: {', '.join(reasons[:MOST_PRINTED_COLUMNS])}{more}.")
        if notes:
            yield "\n".join(notes)


def grouped(records: Iterable[Any], attribute: str) -> dict[Any, list[Any]]:
    """Return lists of the records, keyed by their value of one field."""
    groups: dict[Any, list[Any]] = {}
    for record in records:
        groups.setdefault(getattr(record, attribute), []).append(record)
    return groups


def _level_row(level: LevelShare, display: DisplayNames) -> tuple[str, ...]:
    shares = f"{level.share:.1%}", f"{level.overall:.1%}"
    return display(level.column), display(level.column, level.level), *shares, f"×{level.lift:.1f}"


def _number_row(number: NumberSummary, display: DisplayNames) -> tuple[str, ...]:
    """Return a number's printed cells. Where the means are unknown, the medians stand in."""
    name, spread = display(number.column), number.spread
    has_means = number.overall_mean is not None
    overall = show_measure(number.overall_mean if has_means else number.overall, spread)
    if spread is None:
        return name, "", "(no values)", overall, ""
    mean = show_measure(number.mean if has_means else number.typical, spread)
    median = f"median {show_measure(number.typical, spread)}" if has_means else ""
    return name, median, f"{mean} ± {show_spread(spread)}", overall, f"{number.shift:+.1f} sd"
