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

    A battery is three or more columns that hold the same consecutive whole numbers, its steps. A
    column that lacks some of the steps belongs to it if it is named like the others, provided that
    at least half of the items have all steps. Longer scales take their items first.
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
        # A profile stands for its copies too, whose names differ, so these are taken one by one.
        related = {
            steps: [single for column in by_steps[steps] for single in column.each_column()]
            for steps in subsets
            if any(_is_named_like(n, steps, stems) for c in by_steps[steps] for n in _names(c))
        }
        partial_items = [
            c for steps in related for c in related[steps] if _is_named_like(c.name, steps, stems)
        ]
        n_full = sum(column.n_columns for column in items)
        if n_full + len(partial_items) < _LEAST_ITEMS or n_full < len(partial_items):
            continue
        for steps, columns in related.items():
            by_steps[steps] = [c for c in columns if not _is_named_like(c.name, steps, stems)]
            marked |= {column.position: column for column in columns}
        marked |= {c.position: c._replace(battery=scale) for c in items + partial_items}
    return table.with_changed(marked) if marked else table


def _steps(column: ColumnProfile) -> tuple[int, ...]:
    """Return a column's sorted values if it could be a rating, and otherwise ().

    It could be if its role is still open, and it holds a few whole numbers that repeat.
    """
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
    """Return the names of the column and of its copies."""
    copies = column.copies
    return (
        [column.name, *(copies.frame.names[p] for p in copies.positions)]
        if copies
        else [column.name]
    )


def _is_named_like(name: Hashable, steps: tuple[int, ...], stems: set[str]) -> bool:
    """Say whether a column with these steps has a name whose stem is one of a battery's.

    Q1 and Q2 may be any two questions. So a column of only two values must be named as part of a
    grid, such as Q5_2, and a stem of only letters is not enough.
    """
    return (start := stem(name)) in stems and (len(steps) > 2 or not start.isalpha())
