"""Gives each column of a table its kind, by the rules about one column and then about several."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from roughclust._columns.batteries import mark_batteries
from roughclust._columns.cell_steps import find_distinct_values, remove_gap_codes
from roughclust._columns.dummies import common_name, find_sets, is_flag
from roughclust._columns.evidence import Evidence
from roughclust._columns.identifiers import SERIAL
from roughclust._columns.items import is_unshared, mark_shared_columns
from roughclust._columns.jumps import mark_jumps, mark_uneven_codes
from roughclust._columns.kinds import KINDS
from roughclust._columns.kinds.banded import Banded, Heap, find_heap
from roughclust._columns.kinds.base import Kind, Verdict
from roughclust._columns.kinds.levels import Levels
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.one_hot import DUMMIES, NONE, Dummy, OneHot
from roughclust._columns.kinds.ordered import FEW_NUMBERS, Ordered
from roughclust._columns.kinds.scales import Scale
from roughclust._columns.kinds.unused import Constant, Identifier, Ignored
from roughclust._columns.orders import find_orders
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.reading import Given
from roughclust._render import show_number
from roughclust._sources.cells import sort_levels
from roughclust._sources.declared import Declared
from roughclust._sources.notation import Notation
from roughclust._sources.selectors import find_columns
from roughclust._sources.values import Factor, Numbers, as_factor
from roughclust._text.names import is_stored_index
from roughclust._workers import Workers

_LEAST_ORDERED_COLUMNS = 3
_MOST_BANDED_COLUMNS = 10  # bands did worse on labelled tables with 16 or more heaped columns
_LEAST_RANKINGS = 3


class Decision(NamedTuple):
    """A profile, and the verdict on the columns for which it stands."""

    profile: ColumnProfile
    verdict: Verdict

    @property
    def kind(self) -> Kind:
        return self.verdict.kind

    def applied_to(self, column: ColumnProfile) -> "Decision":
        """Return the same verdict about another column that has the same levels."""
        assert column.factor is not None
        return Decision(column, Verdict(column.factor, *self.verdict[1:]))

    def each_column(self) -> "list[Decision]":
        """Return a separate decision for the column and for each of its copies."""
        return list(map(self.applied_to, self.profile.each_column()))


TableRule = Callable[[list[Decision], TableProfile, Workers], list[Decision]]


def decide_columns(table: TableProfile, workers: Workers) -> list[Decision]:
    """Return the decisions about a table whose text has been read, in the order of its columns.

    Covariates are decided apart, so they change the role of no other column.
    """
    covariates = [column for column in table.columns if column.instructions.is_covariate]
    others = (column for column in table.columns if not column.instructions.is_covariate)
    decisions = _apply(TABLE_RULES, table.with_columns(others) if covariates else table, workers)
    if covariates:
        # Log odds are linear in the user's units, so no scale may bend them.
        linear = table._replace(reading=replace(table.reading, scale="standard"))
        decisions += _apply([steps_are_numbers], linear.with_columns(covariates), workers)
    return sorted(decisions, key=lambda decision: decision.profile.position)


def _apply(rules: Sequence[TableRule], table: TableProfile, workers: Workers) -> list[Decision]:
    """Mark the table's profiles, give each column a kind, and then apply the table `rules`."""
    table = find_orders(table)
    table = find_distinct_values(table, workers)
    table = remove_gap_codes(table, workers)
    table = mark_shared_columns(table)
    table = mark_batteries(table)
    table = mark_uneven_codes(table)
    table = mark_jumps(table)
    decisions = _decide_each(table.columns, table, workers)
    for rule in rules:
        decisions = rule(decisions, table, workers)
    return decisions


def _decide_each(
    profiles: Sequence[ColumnProfile], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Give each of these columns a kind. Profiles with equal signatures are decided once."""

    def decide_all(columns: list[ColumnProfile]) -> list[Decision]:
        n_cells = table.n_rows * sum(isinstance(column.cells, Numbers) for column in columns)
        return workers.map(lambda column: _decide(column, table), columns, n_cells)

    identical: dict[object, list[ColumnProfile]] = {}
    for profile in profiles:
        identical.setdefault(profile.signature(), []).append(profile)
    groups, decisions, undecided = list(identical.values()), [], []
    firsts = decide_all([group[0] for group in groups])
    for decision, (_, *others) in zip(firsts, groups, strict=True):
        first, verdict = decision
        # A verdict about levels holds for the whole group. Numbers each need their own scale.
        if verdict.cells is first.factor:
            decisions += [decision, *map(decision.applied_to, others)]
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


def several_counters_are_ranks(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Keep serial numbers as numeric ranks if three or more share a range but differ in order."""
    by_range: dict[object, list[ColumnProfile]] = {}
    for profile, verdict in decisions:
        if verdict.why == SERIAL and isinstance(verdict.cells, Numbers):
            by_range.setdefault(verdict.cells.range()[:2], []).append(profile)
    ranks = [
        profile.with_role(Given("numeric", "ranks", is_stated=False))
        for group in by_range.values()
        if len(group) >= _LEAST_RANKINGS
        and len({hash(p.cells.floats().tobytes()) for p in group}) >= _LEAST_RANKINGS  # type: ignore[union-attr]
        for profile in group
    ]
    if not ranks:
        return decisions
    positions = {profile.position for profile in ranks}
    others = [decision for decision in decisions if decision.profile.position not in positions]
    return others + _decide_each(ranks, table, workers)


def dummies_are_one_column(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Join each set of dummies into the one categorical column that it was made from.

    A refit keeps the sets of the earlier fit. A flag whose weight the user gave joins no set.
    """
    names, reading = table.names, table.reading
    sets: list[tuple[list[int], OneHot | None]] = [
        (list(map(names.index, given.argument.names)), given.argument)
        for profile, _ in decisions
        if (given := profile.given) and given.parameter == DUMMIES and given.argument
    ]
    if reading.shares_votes and reading.group is None:
        flags = [d.profile for d in decisions if type(d.kind) is Levels and is_flag(d.profile)]
        if weighted := set(find_columns("feature_weights", reading.weighted, names)):
            singles = (single for flag in flags for single in flag.each_column())
            flags = [flag for flag in singles if flag.position not in weighted]
        new_sets = find_sets(flags, names, table.n_in_memory)
        sets += [(positions.tolist(), None) for positions in new_sets]
    if not (members := set(chain.from_iterable(positions for positions, _ in sets))):
        return decisions
    by_position = {}
    for decision in decisions:
        profile = decision.profile
        if profile.copies and not members.isdisjoint([profile.position, *profile.copies.positions]):
            by_position.update({d.profile.position: d for d in decision.each_column()})
        else:
            by_position[profile.position] = decision
    for positions, kind in sets:
        joined = _as_one_column([by_position[p].profile for p in positions], kind, table)
        by_position.update(zip(positions, joined, strict=True))
    return list(by_position.values())


def _as_one_column(
    flags: list[ColumnProfile], kind: OneHot | None, table: TableProfile
) -> list[Decision]:
    """Return a decision for each flag of a set: `OneHot` for the first, and `Dummy` for the rest.

    `kind` is the set's kind from an earlier fit, or None for a set that has just been found.
    """
    names, first = [flag.name for flag in flags], flags[0]
    columns = [table.real_rows(flag.cells) for flag in flags]
    cells = (kind or OneHot.of(names, has_none=True)).combine(columns)
    kind = kind or OneHot.of(names, has_none=NONE in as_factor(cells).levels)
    prefix, declared = common_name(names), first.declared
    if prefix:
        labels = tuple((str(name), str(name).removeprefix(prefix)) for name in names)
        declared = Declared(prefix[:-1], labels)
    first = first._replace(declared=declared, notation=Notation(grammar=first.notation.grammar))
    why = f"{len(flags)} dummies, as one column"
    return [
        Decision(first, Verdict(cells, kind, why)),
        *(Decision(f, Verdict(f.cells, Dummy(), f"read with {first.name!r}")) for f in flags[1:]),
    ]


def too_few_for_order(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Read ordered levels as numbers if the table has only one or two columns in use.

    The shares of so few columns cannot tell latent classes apart, but distances can.
    """
    if not table.reading.orders_levels:
        return decisions
    widths = (
        d.profile.n_columns * (len(d.kind.parts) or 1) for d in decisions if d.kind.encoded_as
    )
    if sum(widths) >= _LEAST_ORDERED_COLUMNS:
        return decisions
    return _as_numbers(lambda d: isinstance(d.kind, Ordered), decisions, table, workers)


def steps_are_numbers(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Read a covariate of a few plain numbers as numeric, so that it has a single slope."""
    return _as_numbers(lambda d: d.verdict.why == FEW_NUMBERS, decisions, table, workers)


def _as_numbers(
    is_chosen: Callable[[Decision], bool],
    decisions: list[Decision],
    table: TableProfile,
    workers: Workers,
) -> list[Decision]:
    """Decide some columns again, as for a model that cannot use the order of levels."""
    chosen = [decision.profile for decision in decisions if is_chosen(decision)]
    as_numbers = table._replace(reading=replace(table.reading, orders_levels=False))
    others = [decision for decision in decisions if not is_chosen(decision)]
    return others + _decide_each(chosen, as_numbers, workers)


def heaps_become_bands(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Cut numbers that are heaped on one value into ordered bands.

    If many columns are heaped, all stay numbers: no single heap can then capture a class, and their
    correlations matter more. A refit keeps each column's earlier form.
    """
    n_used = sum(d.profile.n_columns for d in decisions if d.kind.encoded_as)
    if not table.reading.bands_heaps or n_used < _LEAST_ORDERED_COLUMNS:
        return decisions
    numbers = [d for d in decisions if type(d.kind) is Number and not d.kind.time]

    def heap_of(decision: Decision) -> Heap | None:
        cells, given = decision.verdict.cells, decision.profile.given
        assert isinstance(cells, Numbers)
        is_refit = given and not given.is_stated
        if given and is_refit and given.argument != Banded.saved_role:
            return None
        return find_heap(cells, table.weights_of(len(cells)), least_share=0 if is_refit else None)

    def in_bands(pair: tuple[Decision, Heap]) -> Decision:
        (profile, verdict), heap = pair
        cells = verdict.cells
        assert isinstance(cells, Numbers)
        kind = Banded.around(heap, cells, table.weights_of(len(cells)))
        why = f"{verdict.why}; in bands, as {heap.share:.0%} are {show_number(heap.value)}"
        return Decision(profile, verdict._replace(kind=kind, why=why))

    heaps = workers.map(heap_of, numbers, table.n_rows * len(numbers))
    heaped = [(decision, heap) for decision, heap in zip(numbers, heaps, strict=True) if heap]
    if len(heaped) > _MOST_BANDED_COLUMNS:
        return decisions
    banded = workers.map(in_bands, heaped, table.n_rows * len(heaped))
    by_position = {decision.profile.position: decision for decision in banded}
    return [by_position.get(decision.profile.position, decision) for decision in decisions]


def private_to_objects(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Leave out, as identifiers, the columns whose levels objects do not share.

    They stay if no other column is in use.
    """
    if table.owners is None:
        return decisions
    in_use = [decision for decision in decisions if decision.kind.encoded_as]
    private = {
        profile.position: Decision(
            profile, Verdict(verdict.cells, Identifier(), "values that objects do not share")
        )
        for profile, verdict in in_use
        if not profile.given and is_unshared(verdict.cells, table.owners)
    }
    if len(private) == len(in_use):
        return decisions
    return [private.get(decision.profile.position, decision) for decision in decisions]


def nothing_varies(
    decisions: list[Decision], table: TableProfile, workers: Workers
) -> list[Decision]:
    """Put the constant columns in use if no other is, so that the table fits as one cluster."""
    if any(decision.kind.encoded_as for decision in decisions):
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
TABLE_RULES: list[TableRule] = [
    several_counters_are_ranks,
    dummies_are_one_column,
    too_few_for_order,
    heaps_become_bands,
    private_to_objects,
    nothing_varies,
]
