"""Gives each column of a table its kind, by the rules about one column and then about several."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from roughclust._columns.cell_steps import find_distinct_values, remove_gap_codes
from roughclust._columns.evidence import Evidence
from roughclust._columns.items import is_private, mark_shared_columns
from roughclust._columns.jumps import mark_jumps
from roughclust._columns.kinds import KINDS
from roughclust._columns.kinds.base import Kind, Verdict
from roughclust._columns.kinds.levels import Levels
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.ordered import Ordered
from roughclust._columns.kinds.scales import Scale
from roughclust._columns.kinds.unused import Constant, Identifier, Ignored
from roughclust._columns.orders import find_orders
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._sources.cells import sort_levels
from roughclust._sources.values import Factor, Numbers, as_factor
from roughclust._text.names import is_stored_index
from roughclust._workers import Workers

_LEAST_ORDERED_COLUMNS = 3


class Decision(NamedTuple):
    """A profile, and the verdict on the columns for which it stands."""

    profile: ColumnProfile
    verdict: Verdict

    @property
    def kind(self) -> Kind:
        return self.verdict.kind


def decide_columns(table: TableProfile, workers: Workers) -> list[Decision]:
    """Return the decisions about a table whose text has been read, in the order of its columns."""
    table = find_orders(table)
    table = find_distinct_values(table, workers)
    table = remove_gap_codes(table, workers)
    table = mark_shared_columns(table)
    table = mark_jumps(table)
    decisions = _decide_each(table.columns, table, workers)
    for rule in TABLE_RULES:
        decisions = rule(decisions, table, workers)
    return sorted(decisions, key=lambda decision: decision.profile.position)


def _decide_each(
    profiles: Sequence[ColumnProfile], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Apply the rules about one column. Identical profiles are decided once."""

    def decide_all(columns: list[ColumnProfile]) -> list[Decision]:
        n_cells = table.n_rows * sum(isinstance(column.cells, Numbers) for column in columns)
        return workers.map(lambda column: _decide(column, table), columns, n_cells)

    identical: dict[object, list[ColumnProfile]] = {}
    for profile in profiles:
        identical.setdefault(profile.signature(), []).append(profile)
    groups, decisions, undecided = list(identical.values()), [], []
    firsts = decide_all([group[0] for group in groups])
    for (first, verdict), (_, *others) in zip(firsts, groups, strict=True):
        # A verdict on the distinct values holds for all. The scale of numbers does not.
        if verdict.cells is first.factor:
            decisions.append(Decision(first, verdict))
            decisions += [Decision(c, Verdict(c.factor, *verdict[1:])) for c in others]  # type: ignore[arg-type]
        else:
            alone, *copies = first.each_column()
            decisions.append(Decision(alone, verdict))
            undecided += [*copies, *(single for c in others for single in c.each_column())]
    return decisions + decide_all(undecided)


def _decide(profile: ColumnProfile, table: TableProfile) -> Decision:
    """Return the verdict of the first kind that recognises the column."""

    def recognise(column: ColumnProfile) -> Verdict:
        evidence = Evidence.of(column, table)
        return next(verdict for kind in KINDS if (verdict := kind.recognise(evidence)))

    if (given := profile.given) and profile.is_ignored:
        return Decision(
            profile, Verdict(profile.cells, Ignored(given.outside), given.why, given.stated_by)
        )
    if not given and is_stored_index(profile.name):
        return Decision(profile, Verdict(profile.cells, Identifier(), "a stored pandas index"))
    result = table.attempt(recognise, profile)
    return Decision(profile, result) if isinstance(result, Verdict) else _decide(result, table)


def too_few_for_order(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Ordered levels become numbers if the table has only one or two columns in use.

    The shares of so few columns cannot tell latent classes apart, but distances can.
    """
    if not table.reading.orders_levels:
        return decisions
    widths = (d.profile.n_columns * (len(d.kind.parts) or 1) for d in decisions if d.kind.lowers_to)
    if sum(widths) >= _LEAST_ORDERED_COLUMNS:
        return decisions
    ordered = [decision.profile for decision in decisions if isinstance(decision.kind, Ordered)]
    as_numbers = table._replace(reading=replace(table.reading, orders_levels=False))
    others = [decision for decision in decisions if not isinstance(decision.kind, Ordered)]
    return others + _decide_each(ordered, as_numbers, workers)


def private_to_objects(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Levels that objects do not share are identifiers, unless no other column is in use."""
    if table.owners is None:
        return decisions
    in_use = [decision for decision in decisions if decision.kind.lowers_to]
    private = {
        profile.position: Decision(
            profile, Verdict(verdict.cells, Identifier(), "values that objects do not share")
        )
        for profile, verdict in in_use
        if not profile.given and is_private(verdict.cells, table.owners)
    }
    if len(private) == len(in_use):
        return decisions
    return [private.get(decision.profile.position, decision) for decision in decisions]


def nothing_varies(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """If no column is in use, the constant ones serve. The table is then one cluster."""
    if any(decision.kind.lowers_to for decision in decisions):
        return decisions

    def in_use(verdict: Verdict) -> Verdict:
        if not isinstance(kind := verdict.kind, Constant):
            return verdict
        if not table.reading.mixed or isinstance(verdict.cells, Factor):
            factor = as_factor(verdict.cells)
            return verdict._replace(cells=factor, kind=Levels(sort_levels(factor.levels)))
        origin = float(kind.value)  # type: ignore[arg-type]
        return verdict._replace(kind=Number(Scale(origin, abs(origin) or 1.0), time=kind.time))

    return [Decision(profile, in_use(verdict)) for profile, verdict in decisions]


# The rules about several columns, in order. Each returns new decisions in place of the old.
TABLE_RULES: list[Callable[[list[Decision], TableProfile, Workers], list[Decision]]] = [
    too_few_for_order,
    private_to_objects,
    nothing_varies,
]
