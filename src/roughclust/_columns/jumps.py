"""The steps that tell whole numbers which name categories from those which are quantities.

The first looks for a hole in a column's values, as in 1, 2, 3, 99. The second is the jump test:
along a quantity, the other columns change steadily, but from one category to the next they jump.
"""

from typing import Any

import numpy as np

from roughclust._arrays import Bytes, Floats, Indices
from roughclust._columns.gap_codes import is_code_shaped
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.type_rules import MOST_STEPS, first_cell_type, is_whole, repeats
from roughclust._core.jumps import departures_from_order
from roughclust._sources.values import MOST_NARROW_LEVELS, Factor, Numbers
from roughclust._table.coarsening import quartile_groups

# A longer table counts as this many rows, since any slight curve would otherwise be significant.
_MOST_ROWS_OF_EVIDENCE = 2_000
_SPARSEST = 1.5  # codes use most of the whole numbers in their range
# The χ² above chance, for each degree of freedom. A tenth of the rows in duplicate gives any column
# about 0.15, which is significant if it has many values. The census's true codes have 0.67 or more.
_LEAST_JUMP = 0.5
_LEAST_STEPS_FOR_STYLE = 5  # from which a battery's test allows for response styles
_LEAST_PAST_A_HOLE = 10  # rows, which the thin tail of a count would not have there
# These bound the work. A partner is one of the columns with which the candidates are compared.
_COMPARED_CELLS = 4_000_000
_MANY_ROWS = 100_000
_LEAST_PARTNERS, _MOST_PARTNERS = 3, 32
_PARTNER_LEVELS = 15
_WHY = "codes, whose order says nothing of the other columns"


def mark_uneven_codes(table: TableProfile) -> TableProfile:
    """Return the table with `why_codes` set for numbers such as 1, 2, 5, 9 or 1, 2, 3, 99."""
    columns: list[ColumnProfile] = []
    for column in table.columns:
        if not (beyond := _values_past_a_hole(column, table)):
            columns.append(column)
            continue
        for single in column.each_column():  # copies differ in their counts
            factor: Any = single.factor
            counts = factor.counts(table.weights_of(len(factor)))[np.isin(factor.levels, beyond)]
            is_uneven = beyond[0] > 10 or counts.sum() >= _LEAST_PAST_A_HOLE
            columns.append(single._replace(why_codes="uneven codes") if is_uneven else single)
    return table.with_columns(columns)


def _values_past_a_hole(column: ColumnProfile, table: TableProfile) -> list[int]:
    """Return the values that lie well past a run of steps from 0 or 1, if they look like codes.

    In 1, 2, 3, 98, 99 those are 98 and 99. For any other column the list is empty.
    """
    factor = column.factor
    if factor is None or len(factor.levels) > MOST_STEPS or not _is_undecided(column, table):
        return []
    values: list[Any] = sorted(factor.levels)
    n_steps = next((i for i, x in enumerate(values) if x != values[0] + i), len(values))
    beyond = values[n_steps:]
    if column.battery or values[0] not in (0, 1) or n_steps < 2 or not beyond:
        return []
    are_codes = is_code_shaped(beyond[-1]) and sum(not is_code_shaped(x) for x in beyond) < 2
    return beyond if are_codes and beyond[0] > values[n_steps - 1] + 2 else []


def _is_undecided(column: ColumnProfile, table: TableProfile) -> bool:
    """Say whether these are whole numbers, which no rule has yet made levels."""
    if column.factor is None or column.given or not isinstance(column.cells, Numbers):
        return False
    return not first_cell_type(column, table) and is_whole(column)


def mark_jumps(table: TableProfile) -> TableProfile:
    """Return the table with `why_codes` set for the columns that the jump test finds to be codes.

    Each candidate is compared with some partner columns over all rows in memory, so their order
    does not matter. A battery is judged as a whole.
    """
    groups: dict[object, list[ColumnProfile]] = {}
    for column in table.columns:
        if _may_be_codes(column, table):
            for single in [column] if column.battery else column.each_column():
                groups.setdefault(column.battery or single.position, []).append(single)
    columns = [column for column in table.columns if not column.is_ignored]
    if not groups or sum(column.n_columns for column in columns) < 2:
        return table
    rows = _weighted_rows(table)
    n_rows = len(rows) if isinstance(rows, np.ndarray) else rows.stop
    n_pairs = max(_COMPARED_CELLS // (n_rows * len(groups)), 1)
    if n_rows > _MANY_ROWS:  # prefer partners of few levels, which need no grouping
        columns = [column for column in columns if _has_few_levels(column)] or columns
    partners = _evenly_chosen(columns, int(np.clip(n_pairs, _LEAST_PARTNERS, _MOST_PARTNERS)))
    grouped = np.array([_in_few_groups(column, rows) for column in partners], np.uint8)
    n_items = int(np.clip(n_pairs // len(partners), 1, _MOST_PARTNERS))
    marked: dict[int, ColumnProfile] = {}
    for group in groups.values():
        why = _WHY if _partners_jump(_evenly_chosen(group, n_items), rows, grouped) else None
        marked |= {column.position: column._replace(why_codes=why) for column in group}
    return table.with_changed(marked)


def _may_be_codes(column: ColumnProfile, table: TableProfile) -> bool:
    """Say whether the column is a candidate for the jump test.

    Codes count up from 0 or 1, with few holes. Other numbers along which columns jump are some
    attribute of a group, and stay numbers.
    """
    factor = column.factor
    if factor is None or column.notation.labels or not _is_undecided(column, table):
        return False
    levels: Any = column.battery or factor.levels
    if not (2 < len(levels) <= MOST_NARROW_LEVELS and repeats(factor)):
        return False
    return min(levels) in (0, 1) and max(levels) <= _SPARSEST * len(levels)


def _weighted_rows(table: TableProfile) -> Indices | slice:
    """Return the positions of the rows in memory, each repeated as often as its weight says.

    Large weights are first scaled down, to bound the length of the result.
    """
    n_rows, weights = table.n_in_memory, table.weights
    if weights is None:
        return slice(n_rows)
    shrink = min(max(n_rows, _MANY_ROWS) / weights.sum(), 1)
    return np.arange(n_rows).repeat(np.rint(weights * shrink).astype(np.int64))


def _evenly_chosen(columns: list[ColumnProfile], count: int) -> list[ColumnProfile]:
    """Return at most `count` columns at even steps across the table, copies included."""
    with_copies = [(column, column.copies.positions) for column in columns if column.copies]
    positions = np.concatenate([[c.position for c in columns], *(p for _, p in with_copies)])
    chosen = np.sort(positions)[:: -(-len(positions) // count)]
    by_position = {column.position: column for column in columns}
    for column, copies in with_copies:
        if unread := copies[np.isin(copies, chosen)].tolist():
            by_position.update(zip(unread, column.read_copies(unread), strict=True))
    return [by_position[position] for position in chosen.tolist()]


def _has_few_levels(column: ColumnProfile) -> bool:
    return column.factor is not None and len(column.factor.levels) <= _PARTNER_LEVELS


def _in_few_groups(column: ColumnProfile, rows: Indices | slice) -> Any:
    """Return a partner column's group for each of the `rows`, from 1 on, with 0 for a gap.

    A column of few values keeps them. Other numbers are cut at their quartiles. Of other levels,
    the commonest keep a group each, and the rest share one.
    """
    cells = column.cells
    if column.factor is not None and _has_few_levels(column):
        return column.factor.codes[rows]
    if not isinstance(cells, Factor):
        return quartile_groups(cells.take(rows).floats()) + 1
    # Levels that tie for the last place all join the rare ones, whichever came first.
    counts = np.bincount(codes := cells.codes[rows], minlength=len(cells.levels) + 1)[1:]
    is_common = counts > np.sort(counts)[-_PARTNER_LEVELS]
    return np.append(0, np.where(is_common, is_common.cumsum(), _PARTNER_LEVELS))[codes]


def _partners_jump(items: list[ColumnProfile], rows: Indices | slice, partners: Bytes) -> bool:
    """Say whether the `partners` [partner, row] jump along these columns, taken together.

    The χ² between the items and the partners is split into a steady trend along the items' order,
    and all other contrasts. The partners jump if the latter exceed a multiple of the trend by four
    standard deviations of a χ².
    """
    factors: list[Any] = [item.factor for item in items]
    lengths = np.array([len(factor.levels) for factor in factors], np.int64)
    levels: Floats = np.concatenate([factor.levels for factor in factors], dtype=np.float64)
    codes = np.array([factor.codes[rows] for factor in factors], np.uint8)
    starts = np.append(0, lengths.cumsum())
    steady, jumping, degrees = departures_from_order(codes, levels, starts, partners).sum(axis=0)
    if len(scale := items[0].battery) >= _LEAST_STEPS_FOR_STYLE:
        # Some people like the ends of a scale, and others its middle. That is no jump.
        from_middle = np.abs(levels - (scale[0] + scale[-1]) / 2)
        style = departures_from_order(codes, from_middle, starts, partners)[:, 0].sum()
        steady, jumping = steady + style, jumping - style
    # In a random order, each of the other contrasts would have as much as the steady one.
    threshold = max((lengths.max() - 2) / 4, 1) * max(steady, 0)
    share = min(_MOST_ROWS_OF_EVIDENCE / partners.shape[1], 1)
    is_significant = (jumping - threshold) * share > 4 * np.sqrt(2 * degrees)
    return bool(is_significant and jumping > _LEAST_JUMP * degrees)
