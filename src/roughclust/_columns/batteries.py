"""Batteries: questions that are answered on one scale. Their items share one role."""

from collections.abc import Hashable, Sequence
from typing import Any

from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.type_rules import MOST_STEPS, is_whole, repeats
from roughclust._sources.values import Numbers
from roughclust._text.names import stem

_LEAST_ITEMS = 3


def mark_batteries(table: TableProfile) -> TableProfile:
    """Return the table with `battery` set for the items of each battery of numbers.

    A battery is three or more columns with the same consecutive steps. An item that lacks some of
    the steps belongs to it if it is named like the others.
    """
    by_steps: dict[tuple[int, ...], list[ColumnProfile]] = {}
    for column in table.columns:
        if steps := _steps(column):
            by_steps.setdefault(steps, []).append(column)
    marked: dict[int, ColumnProfile] = {}
    scales = [s for s in by_steps if len(s) > 2 and s[-1] - s[0] == len(s) - 1]
    for scale in sorted(scales, key=lambda steps: (-len(steps), steps)):
        items = by_steps[scale]
        # Flags of 0 and 1 are no ratings, whatever their names.
        subsets = [steps for steps in by_steps if set(steps) < set(scale) and steps != (0, 1)]
        stems = {stem(name) for c in items for name in _names(c)} - {""} if subsets else set()
        kin = {
            steps: [single for column in by_steps[steps] for single in column.each_column()]
            for steps in subsets
            if any(_is_kin(name, steps, stems) for c in by_steps[steps] for name in _names(c))
        }
        joining = [c for steps in kin for c in kin[steps] if _is_kin(c.name, steps, stems)]
        n_full = sum(column.n_columns for column in items)
        if n_full + len(joining) < _LEAST_ITEMS or n_full < len(joining):
            continue
        for steps, columns in kin.items():
            by_steps[steps] = [c for c in columns if not _is_kin(c.name, steps, stems)]
            marked |= {column.position: column for column in columns}
        marked |= {c.position: c._replace(battery=scale) for c in items + joining}
    if not marked:
        return table
    unchanged = [column for column in table.columns if column.position not in marked]
    return table.with_columns([*unchanged, *marked.values()])


def _steps(column: ColumnProfile) -> tuple[int, ...]:
    """Return the few whole numbers of a column whose role is still open, or else none."""
    factor = column.factor
    if factor is None or column.given or column.order or column.is_labelled:
        return ()
    if not isinstance(column.cells, Numbers) or not 2 <= len(factor.levels) <= MOST_STEPS:
        return ()
    levels: Any = factor.levels
    return (
        tuple(sorted(levels))
        if not column.cells.time and is_whole(column) and repeats(factor)
        else ()
    )


def _names(column: ColumnProfile) -> Sequence[Hashable]:
    copies = column.copies
    return (
        [column.name, *(copies.frame.names[p] for p in copies.positions)]
        if copies
        else [column.name]
    )


def _is_kin(name: Hashable, steps: tuple[int, ...], stems: set[str]) -> bool:
    """Q1 and Q2 may be any two questions, so two values need a grid's name, such as Q5_2."""
    return (start := stem(name)) in stems and (len(steps) > 2 or not start.isalpha())
