"""The reader, which turns the profiles of a table's columns into its schema and typed cells.

`read_frame` profiles a table in memory, and `survey.py` one in parts. Both end in `read_table`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._arrays import Indices
from roughclust._columns.cell_steps import read_text
from roughclust._columns.copies import find_copies, without_copies
from roughclust._columns.evidence import missing_share
from roughclust._columns.kinds import Column, Reading
from roughclust._columns.profile import ColumnProfile, TableProfile, no_cells
from roughclust._columns.reading import Instructions
from roughclust._columns.recognition import Decision, decide_columns
from roughclust._columns.schema import Copies, Schema
from roughclust._messages import Message, Parameter
from roughclust._reading.notices import check_not_empty, report_decisions
from roughclust._reading.totals_row import refuse_totals
from roughclust._reading.typed_frame import TypedFrame
from roughclust._reading.weights import check_quantities, find_quantity_cap, read_weights
from roughclust._sources import Frame
from roughclust._sources.declared import UNDECLARED
from roughclust._sources.groups import read_groups
from roughclust._sources.notation import NO_HINTS, PLAIN
from roughclust._sources.row_weights import RowWeights
from roughclust._sources.values import Values
from roughclust._workers import Workers

_COVARIATE = "a covariate; "


def read_frame(frame: Frame, reading: Reading, sample_weight: Any, workers: Workers) -> TypedFrame:
    """Read a table in memory. Rows of weight 0 are left out before anything is decided."""
    check_not_empty(frame.n_rows, len(frame.names))
    given = RowWeights.of(sample_weight)
    if given.column is not None and (position := frame.find(given.column)) is not None:
        reading = replace(reading, weight=replace(given, source=frame.names[position]))
    instructions, group = reading.instructions(frame), reading.find_group(frame.names)
    groups = None if group is None else read_groups(frame, group, workers)
    # If each object has one record, the table is read as one of rows.
    has_objects = groups is not None and len(groups.ids) < frame.n_rows
    is_capped = has_objects and reading.caps_quantities
    cap = find_quantity_cap(frame, sample_weight, workers) if is_capped else None
    weights, totals = read_weights(frame, sample_weight, workers, cap)
    doubt = None if groups else totals.doubt(sample_weight)
    if groups:
        check_quantities(sample_weight)

    kept, n_rows, weight_unit = None, frame.n_rows, 1.0
    if weights is not None and not weights.all():
        if not len(kept := np.flatnonzero(weights)):
            problem = " is zero for every row. One weight must be above zero."
            raise ValueError(Message(Parameter("sample_weight"), problem))
        weights, n_rows = weights.take(kept), len(kept)
        groups = groups and replace(groups, owners=groups.owners[kept])
    if weights is not None and not groups and (weights == weights[0]).all():
        weight_unit, weights = float(weights[0]), None
    owners = groups.owners if groups and has_objects else None

    def profile() -> TableProfile:
        is_plain = not groups and kept is None and frame.hints == NO_HINTS
        copies = find_copies(frame, instructions) if is_plain else {}
        positions = np.flatnonzero(without_copies(len(frame.names), copies.values())).tolist()
        columns = profile_columns(frame, positions, reading, instructions, workers, kept)
        if copies:
            columns = [column._replace(copies=copies.get(column.position)) for column in columns]
        return TableProfile(tuple(columns), reading, frame.hints, n_rows, weights, None, owners)

    typed = read_table(profile(), frame, workers, doubt, group, cap)
    return replace(typed, kept=kept, weight_unit=weight_unit, groups=groups)


def profile_columns(
    frame: Frame,
    positions: Sequence[int],
    reading: Reading,
    instructions: Mapping[int, Instructions],
    workers: Workers,
    rows: Indices | None = None,
) -> list[ColumnProfile]:
    """Return the profiles of the columns at these positions, over all rows or over `rows`.

    `instructions` is `reading.instructions(frame)`. An ignored column's cells are never touched.
    """
    usual = reading.usual_instructions(frame.hints)
    wanted = [p for p in positions if p not in instructions or not instructions[p].is_ignored]
    optional = {p for p in wanted if instructions.get(p, usual).is_optional}
    required = [p for p in wanted if p not in optional]
    cells = dict(zip(required, frame.read(required, workers), strict=True))
    errors: dict[int, Exception] = {}
    for position in optional:
        try:
            (cells[position],) = frame.read([position], workers)
        except (ValueError, TypeError) as error:
            errors[position] = error

    def profile(position: int) -> ColumnProfile:
        if (values := cells.pop(position, None)) is None:
            values = no_cells(frame.names[position])
        elif rows is not None:
            values = values.take(rows)
        declared = frame.declared_at(position)
        column = ColumnProfile.of(position, values, declared, instructions.get(position, usual))
        return column.left_out(errors[position]) if position in errors else column

    return list(map(profile, positions))


def read_table(
    table: TableProfile,
    head: Frame,
    workers: Workers,
    doubt: Message | None,
    group: int | None = None,
    cap: float | None = None,
) -> TypedFrame:
    """Decide what each column is, and return the typed cells with their schema.

    `head` gives the table's names, and need not have rows. `doubt` is the error for weights that
    could be counts or survey weights. It is raised here if the two would give different columns.
    `group` and `cap` are as in `Schema`.
    """
    table = read_text(table._replace(names=head.names))
    if table.hints.is_file and not table.n_sampled:
        refuse_totals([column.cells for column in table.columns if not column.is_ignored])
    decisions = decide_columns(table, workers)
    if doubt and table.weights is not None:
        as_survey = table._replace(weights=table.weights / table.weights.mean())
        if _roles_and_levels(decide_columns(as_survey, workers)) != _roles_and_levels(decisions):
            raise ValueError(doubt)
    if table.weights is not None:  # copies differ in the weight of their gaps
        decisions = [single for decision in decisions for single in _split_if_gaps(decision)]
        decisions.sort(key=lambda decision: decision.profile.position)
    columns = [_fitted_column(decision, table) for decision in decisions]
    copies = tuple(profile.copies for profile, _ in decisions if profile.copies)
    originals = np.empty(len(head.names), np.int64)
    originals[[column.position for column in columns]] = np.arange(len(columns))
    for one_set in copies:
        originals[one_set.positions] = originals[one_set.original]
    report_decisions(columns)
    schema = Schema(columns, head.is_named, head.library, group, Copies(head.names, originals), cap)
    values = {
        profile.position: table.real_rows(verdict.cells)
        for profile, verdict in decisions
        if not profile.is_ignored
    }
    typed = TypedFrame(schema, values, table.n_in_memory, table.weights, table.reading)
    return replace(typed, copies=copies, zone=table.hints.zone, doubt=doubt)


def _roles_and_levels(decisions: Sequence[Decision]) -> list[tuple[str, int]]:
    """Return each column's role and number of levels, which show whether rare ones were pooled."""
    kinds = (verdict.kind for _, verdict in decisions)
    return [(kind.role, len(getattr(kind, "levels", ()))) for kind in kinds]


def _split_if_gaps(decision: Decision) -> list[Decision]:
    """Return a separate decision for each copy of a column that has gaps, or else just this one."""
    profile, verdict = decision
    return decision.each_column() if profile.copies and verdict.cells.n_missing else [decision]


def _fitted_column(decision: Decision, table: TableProfile) -> Column:
    """Return the schema's `Column` for a decision, without any values that must not be saved."""
    profile, (cells, kind, why, stated_by) = decision
    gap_is_level = profile.instructions.gap_is_level or kind.counts_blanks
    declared = profile.declared
    if declared is not UNDECLARED and not kind.encoded_as:
        declared = declared.without_values()
    notation = PLAIN if kind.is_left_out else profile.notation
    if notation.respelled and not (
        kind.encoded_as and notation.respelled[0] in getattr(kind, "levels", ())
    ):
        notation = notation._replace(respelled=())  # the example was pooled, or is not saved
    if profile.instructions.is_covariate and not why.startswith(_COVARIATE):
        why = _COVARIATE + why
    return Column(
        profile.name,
        profile.position,
        kind,
        why,
        missing_share=0.0 if profile.is_ignored else _missing_share(profile, cells, table),
        notation=notation,
        gap_is_level=kind.encoded_as == "codes" and gap_is_level,
        vote=0.0 if profile.instructions.is_covariate else 1.0,
        stated_by=stated_by,
        declared=declared,
        is_covariate=profile.instructions.is_covariate,
    )


def _missing_share(profile: ColumnProfile, cells: Values, table: TableProfile) -> float:
    """Return the share of gaps in the whole table, of which `cells` may be a sample."""
    weights = table.weights_of(len(cells))
    if not (totals := profile.totals):
        return missing_share(cells, weights)
    sample = table.real_rows(cells)
    if table.weights is not None and sample.n_missing:
        share = float(np.average(sample.is_gap(), weights=table.weights))
    else:  # Nulls were counted in all rows. Gaps that are spelled out are known from the sample.
        n_spelled = sample.n_missing - totals.n_missing_in_sample
        share = totals.n_missing / table.n_rows + n_spelled / len(sample)
    return min(share or missing_share(cells, weights), 1.0)
