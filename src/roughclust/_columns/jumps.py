"""The jump test, which tells codes from quantities.

Along a quantity, the other columns change steadily. From one code to the next, they jump.
"""

from typing import Any

import numpy as np

from roughclust._arrays import Array, Bytes, Floats, Indices, Mask
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.type_rules import (
    MOST_STEPS,
    SPARSEST_CODES,
    first_cell_type,
    is_whole,
    repeats,
)
from roughclust._core.dependence import departures_from_order
from roughclust._sources.values import MOST_NARROW_LEVELS, Numbers
from roughclust._table.coarsening import commonest_groups, quartile_groups
from roughclust._table.sampling import sample_positions
from roughclust._text import names

# These bound the work. A partner is one of the columns with which the candidates are compared.
_COMPARED_ROWS = 2_000
_COMPARED_CELLS = 20_000_000
_LEAST_PARTNERS, _MOST_PARTNERS = 4, 32
_PARTNER_LEVELS = 15


def mark_jumps(table: TableProfile) -> TableProfile:
    """Return the table with `has_jumps` set for the columns of numbers that are codes."""
    candidates = [column for column in table.columns if _may_be_codes(column, table)]
    if not candidates:
        return table
    columns = [column for column in table.columns if not column.is_ignored]
    if sum(column.n_columns for column in columns) < 2:
        return table
    n_rows = min(len(column.cells) for column in columns)
    rows = sample_positions(n_rows, table.weights_of(n_rows), _COMPARED_ROWS)
    n_cells = sum(column.n_columns for column in candidates) * len(rows)
    n_partners = int(np.clip(_COMPARED_CELLS // n_cells, _LEAST_PARTNERS, _MOST_PARTNERS))
    partners = np.array([_in_few_groups(c, rows) for c in _spread(columns, n_partners)], np.uint8)

    factors: list[Any] = [column.factor for column in candidates]
    levels = [np.array(factor.levels, np.float64) for factor in factors]
    codes = np.array([factor.codes.take(rows) for factor in factors], np.uint8)
    results = zip(candidates, factors, levels, _jump(codes, levels, partners).tolist(), strict=True)
    marked: dict[int, list[ColumnProfile]] = {}
    for column, factor, values, has_jumps in results:
        if copies := column.copies:
            copy_codes = copies.codes(factor.codes, rows)
            jumps = np.append(has_jumps, _jump(copy_codes, [values] * len(copy_codes), partners))
            positions = np.append(column.position, copies.positions)
            marked[column.position] = [
                column.standing_for(positions[jumps == answer])._replace(has_jumps=answer)
                for answer in np.unique(jumps).tolist()
            ]
        elif has_jumps:
            marked[column.position] = [column._replace(has_jumps=True)]
    return table.with_columns(new for c in table.columns for new in marked.get(c.position, [c]))


def _may_be_codes(column: ColumnProfile, table: TableProfile) -> bool:
    factor = column.factor
    if (
        factor is None
        or column.given
        or column.notation.labels
        or not isinstance(column.cells, Numbers)
    ):
        return False
    levels: Any = factor.levels
    if not 2 < len(levels) <= MOST_NARROW_LEVELS or first_cell_type(column, table):
        return False
    if (len(levels) > MOST_STEPS or not table.reading.mixed) and (
        not is_whole(column) or max(levels) - min(levels) > SPARSEST_CODES * len(levels)
    ):
        return False
    # A score that each district has of its own jumps against the districts too.
    return repeats(factor) and not names.says_quantity(factor.name)


def _spread(columns: list[ColumnProfile], count: int) -> list[ColumnProfile]:
    """Return at most `count` columns at even steps across the table, copies included."""
    with_copies = [(column, column.copies.positions) for column in columns if column.copies]
    positions = np.concatenate([[c.position for c in columns], *(p for _, p in with_copies)])
    chosen = np.sort(positions)[:: -(-len(positions) // count)]
    by_position = {column.position: column for column in columns}
    for column, copies in with_copies:
        if unread := copies[np.isin(copies, chosen)].tolist():
            by_position.update(zip(unread, column.read_copies(unread), strict=True))
    return [by_position[position] for position in chosen.tolist()]


def _in_few_groups(column: ColumnProfile, rows: Indices) -> Array:
    """Return each row's group from 1 on, or 0 for a gap: the commonest levels, or quartiles."""
    cells, factor = column.cells, column.factor
    if factor is not None and (factor is cells or len(factor.levels) <= _PARTNER_LEVELS):
        return commonest_groups(factor.codes.take(rows), 0, _PARTNER_LEVELS) + 1
    assert isinstance(cells, Numbers)
    return quartile_groups(cells.take(rows).floats()) + 1


def _jump(codes: Bytes, levels: list[Floats], partners: Bytes) -> Mask:
    """Say along which rows of `codes` [candidate, row] the `partners` [partner, row] jump."""
    lengths = np.array(list(map(len, levels)), np.int64)
    starts = np.append(0, lengths.cumsum())
    departures = departures_from_order(codes, np.concatenate(levels), starts, partners)
    steady, jumping, degrees = departures.T
    # In a random order, each of the other contrasts would have as much as the steady one.
    bar = np.maximum((lengths - 2) / 4, 1) * np.maximum(steady, 0) + 4 * np.sqrt(2 * degrees)
    return jumping > bar
