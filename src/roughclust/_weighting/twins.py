"""Finding twins, which are columns that say the same thing, so that they can share one vote.

A column's vote is its default weight. Cheap signatures pick the pairs that may be twins, and only
those are compared row by row.
"""

from dataclasses import replace

import numpy as np

from roughclust._arrays import Floats, Indices, Mask, Singles
from roughclust._columns.schema import Schema
from roughclust._core.dependence import alike_pairs, signatures, twin_strengths
from roughclust._table.coarsening import quartile_groups
from roughclust._table.sampling import sample_rows
from roughclust._table.table import Table

# Dependence starts to count at the first of these, and counts fully from the second.
# Lower bars harmed the clustering of clean tables.
_WEAKEST, _FULL = 0.85, 0.98
# Beside a coarser twin, a column's entropy counts as at most that of six equally common levels.
_MOST_INFORMATION = np.log(6)
_LEAST_ROWS = 20  # below which columns agree by chance
_LEAST_DISTINCT_ROWS = 16
# The rest bound the work on large and on wide tables.
_SAMPLE_ROWS = 256, 1_000  # the least and the most
_SAMPLE_CELLS = 2_000_000
_SIGNATURE_BITS = 512
_SCREENED_PAIRS = 2_000_000
_COMPARED_PAIRS = 5_000
_CLOSE = 0.6  # the least agreement of signatures, for two columns without an order
_FEW_CELLS = 20_000  # If all pairs of columns have no more cells, none is screened out.
_MOST_NAMED = 8  # twins that a column lists


def share_votes(schema: Schema, table: Table) -> Schema:
    """Return the schema with each column's `vote` and `twins`, judged on a sample of the rows."""
    size = int(np.clip(_SAMPLE_CELLS // table.width, *_SAMPLE_ROWS))
    rows = sample_rows(table, size)
    if len(rows) < _LEAST_ROWS or table.width < 2:
        return schema
    is_coded = np.arange(table.width) < table.layout.n_columns
    has_order = schema.each_used(lambda column: column.kind.scores is not None) | ~is_coded
    pairs = _pairs_to_compare(table, rows, has_order)
    if len(pairs):  # The parts of one of the user's columns are never twins.
        pairs = pairs[schema.sources[pairs[:, 0]] != schema.sources[pairs[:, 1]]]
    if not len(pairs):
        return schema
    involved, places = np.unique(pairs, return_inverse=True)
    cells = _as_floats(table, involved, rows)
    dependence, overlaps, entropies = twin_strengths(
        cells,
        np.argsort(cells, axis=1).astype(np.int32),
        is_coded[involved],
        has_order[involved],
        places.reshape(-1, 2).astype(np.int64),
    )
    dependence -= 2 * np.sqrt(np.maximum(1 - dependence, 0) / len(rows))  # its sampling error
    strengths = np.clip((dependence - _WEAKEST) / (_FULL - _WEAKEST), 0, 1)
    if not (is_twin := strengths > 0).any():
        return schema
    information = np.minimum(entropies[places.reshape(-1, 2)[is_twin]], _MOST_INFORMATION)
    # The share of each column that its twin repeats. A yes/no flag repeats little of a number.
    repeated = np.minimum(information[:, ::-1] / information, 1) * overlaps[is_twin]
    return _with_votes(schema, pairs[is_twin], repeated * strengths[is_twin, None])


def _pairs_to_compare(table: Table, rows: Indices, has_order: Mask) -> Indices:
    """Return the pairs of columns [pair, 2] that are worth comparing in these sampled rows."""
    # Signatures compare each row with the next, and neighbours in a sample are alike.
    shuffled = table.take(np.random.default_rng(0).permutation(rows)[:_SIGNATURE_BITS])
    # Among a handful of distinct rows, many columns agree by chance, however often those repeat.
    if table.width >= _LEAST_ROWS:
        head = replace(shuffled, n_rows=min(len(rows), 100))
        if head.count_distinct(_LEAST_DISTINCT_ROWS) < _LEAST_DISTINCT_ROWS:
            return np.zeros((0, 2), np.int64)
    if table.width**2 * len(rows) <= 2 * _FEW_CELLS:
        return np.column_stack(np.triu_indices(table.width, 1))
    return _suspects(shuffled, has_order)


def _as_floats(table: Table, columns: Indices, rows: Indices) -> Singles:
    """Return the cells [column, row] of ascending columns, with NaN for skipped gaps."""
    layout, parts = table.layout, []
    for array, first in zip(table.arrays, (0, layout.n_narrow, layout.n_columns), strict=True):
        in_array = columns[(columns >= first) & (columns < first + len(array))] - first
        parts.append(
            array[in_array[:, None], rows]
            if table.n_rows > 4 * len(rows)
            else array[in_array].take(rows, axis=1)
        )
    cells = np.concatenate(parts, dtype=np.float32)
    skipped = layout.skipped_codes[columns[columns < layout.n_columns], None].astype(np.float32)
    codes = cells[: len(skipped)]
    codes[codes == skipped] = np.nan
    return cells


def _suspects(table: Table, has_order: Mask) -> Indices:
    """Return the pairs of columns [pair, 2] whose signatures suggest that they are twins.

    Each bit of a column's signature says whether one pair of rows has the same level or quartile in
    it. Twins tell the same pairs of rows apart, and so have similar signatures.
    """
    layout, n_columns = table.layout, table.width
    groups, gaps = np.empty((n_columns, table.n_rows), np.uint8), np.full(n_columns, 255, np.int32)
    groups[: layout.n_narrow] = table.narrow[:, : table.n_rows]
    gaps[: layout.n_narrow] = layout.skipped_codes[: layout.n_narrow]
    if len(others := np.flatnonzero(has_order | (np.arange(n_columns) >= layout.n_narrow))):
        cells = _as_floats(table, others, np.arange(table.n_rows))
        is_gap = np.isnan(cells)
        cells[has_order[others]] = quartile_groups(cells[has_order[others]])
        codes = np.where(is_gap, 0, cells).astype(np.int32) % 255  # Levels may clash, harmlessly.
        groups[others], gaps[others] = np.where(is_gap, 255, codes), 255
    same, known = signatures(groups, gaps)
    # In a very wide table, a column is compared only with those near it, both in the table's order
    # and in the order of the signatures.
    window = max(_SCREENED_PAIRS // n_columns, 16)
    orders = [np.arange(n_columns)] + [np.argsort(same[:, 0])] * (window < n_columns)
    screened = [alike_pairs(same, known, order.astype(np.int64), window) for order in orders]
    pairs, scores = (np.concatenate(parts) for parts in zip(*screened, strict=True))
    if not len(pairs):
        return pairs.reshape(0, 2)
    # Noise moves numbers across quartiles, but twins without order agree on nearly every pair.
    is_close = has_order[pairs // n_columns] | has_order[pairs % n_columns] | (scores > _CLOSE)
    pairs, scores = (x[is_close | np.isnan(scores)] for x in (pairs, scores))
    best = pairs[np.argsort(-scores, kind="stable")[: _COMPARED_PAIRS + n_columns // 4]]
    return np.column_stack(np.divmod(np.unique(best), n_columns))


def _with_votes(schema: Schema, pairs: Indices, repeated: Floats) -> Schema:
    """Return the schema with the votes and the twins of the columns in `pairs` [pair, 2].

    `repeated` [pair, 2] is the share of each column that its twin repeats. A column's vote is 1 /
    (1 + the sum of those shares), averaged over its parts if it has several.
    """
    votes = 1 / (1 + np.bincount(pairs.ravel(), repeated.ravel(), len(schema.sources)))
    votes = (schema.by_column(votes) / np.bincount(schema.sources)).round(6)[schema.sources]
    twins: dict[int, set[int]] = {}
    for a, b in schema.used_positions[pairs].tolist():
        twins.setdefault(a, set()).add(b)
        twins.setdefault(b, set()).add(a)
    by_position = dict(
        zip(schema.used_positions[pairs].ravel().tolist(), votes[pairs].flat, strict=True)
    )
    changed = [
        schema.column_at(position)._replace(
            vote=float(by_position[position]),
            twins=tuple(schema.column_at(p).name for p in sorted(others)[:_MOST_NAMED]),
        )
        for position, others in twins.items()
    ]
    return schema.with_changed(changed)
