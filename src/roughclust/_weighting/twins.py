"""Columns that say the same thing share one vote.

Cheap signatures pick the pairs that may be twins, and only those are compared row by row.
"""

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask, Singles
from roughclust._core.dependence import alike_pairs, twin_strengths
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._table.values import sample_positions

# Dependence starts to count at the first of these, and counts fully from the second.
_WEAKEST, _FULL = 0.85, 0.98
# A column says no more than one of six even levels, when it is set against a coarser twin.
_MOST_INFORMATION = np.log(6)
_LEAST_ROWS = 20
_FEW_ROWS = 16
_SAMPLE_ROWS = 256, 1_000
_SAMPLE_CELLS = 2_000_000
_SIGNATURE_BITS = 512
_SCREENED_PAIRS = 2_000_000
_COMPARED_PAIRS = 5_000
_CLOSE = 0.6
_FEW_CELLS = 20_000  # of all pairs, which then need no screen
_MOST_NAMED = 8


def share_votes(schema: Schema, table: Table) -> Schema:
    """The schema with each column's `vote` and `twins`."""
    size = int(np.clip(_SAMPLE_CELLS // table.width, *_SAMPLE_ROWS))
    rows = sample_positions(table.n_rows, table.weights, size)
    if len(rows) < _LEAST_ROWS or len(schema.in_use) < 2:
        return schema
    has_order = np.ones(table.width, bool)
    has_order[: len(schema.coded)] = [c.kind.scores is not None for c in schema.coded]
    is_coded = np.arange(table.width) < len(schema.coded)
    cells = _as_floats(table, rows)
    # Among a handful of distinct rows, many columns agree by chance, however often those repeat.
    if table.width >= _LEAST_ROWS and len({row.tobytes() for row in cells.T[:100]}) < _FEW_ROWS:
        return schema
    pairs = _suspects(cells, has_order)
    pairs = pairs[schema.sources[pairs[:, 0]] != schema.sources[pairs[:, 1]]]
    if not len(pairs):
        return schema
    involved, places = np.unique(pairs, return_inverse=True)
    cells = cells[involved]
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
    # What each of a pair repeats of the other: a flag repeats little of its number.
    repeated = np.minimum(information[:, ::-1] / information, 1) * overlaps[is_twin]
    return _with_votes(schema, pairs[is_twin], repeated * strengths[is_twin, None])


def _as_floats(table: Table, rows: Indices) -> Singles:
    """[column, row], with NaN for the gaps that are skipped."""
    layout = table.layout
    cells = np.concatenate([array.take(rows, axis=1) for array in table.arrays], dtype=np.float32)
    skipped = layout.skipped_codes.astype(np.float32)
    codes = cells[: layout.n_columns]
    codes[codes == skipped[:, None]] = np.nan
    return cells


def _suspects(cells: Singles, has_order: Mask) -> Indices:
    """Twins tell the same pairs of rows apart. Each bit of a signature is one such pair."""
    n_columns, n_rows = cells.shape
    if n_columns**2 * n_rows <= 2 * _FEW_CELLS:
        return np.column_stack(np.triu_indices(n_columns, 1))
    groups = cells[:, :_SIGNATURE_BITS].copy()
    if has_order.any():
        groups[has_order] = _quartiles(groups[has_order])
    n_rows = groups.shape[1]
    shifts = range(1, 1 - (-_SIGNATURE_BITS // n_rows))
    is_known = groups == groups
    groups = np.where(is_known, groups, 0).astype(np.int32).astype(np.uint8)  # a clash is no harm
    known = _packed([is_known & np.roll(is_known, shift, axis=1) for shift in shifts])
    same = known & _packed([groups == np.roll(groups, shift, axis=1) for shift in shifts])
    # Past a limit, a column meets only its neighbours in the table and in order of signature.
    window = max(_SCREENED_PAIRS // n_columns, 16)
    orders = [np.arange(n_columns)] + [np.argsort(same[:, 0])] * (window < n_columns)
    found = [alike_pairs(same, known, order.astype(np.int64), window) for order in orders]
    pairs, scores = (np.concatenate(parts) for parts in zip(*found, strict=True))
    # Noise moves numbers across quartiles, but twins without order agree on nearly every pair.
    is_close = has_order[pairs // n_columns] | has_order[pairs % n_columns] | (scores > _CLOSE)
    pairs, scores = (x[is_close | np.isnan(scores)] for x in (pairs, scores))
    best = pairs[np.argsort(-scores, kind="stable")[: _COMPARED_PAIRS + n_columns // 4]]
    return np.column_stack(np.divmod(np.unique(best), n_columns))


def _quartiles(cells: Singles) -> Array:
    counts = np.count_nonzero(~np.isnan(cells), axis=1)
    edges = np.take_along_axis(np.sort(cells, axis=1), counts[:, None] * np.arange(1, 4) // 4, 1)
    groups = (cells >= edges[:, :1]).astype(np.float32) + (cells > edges[:, 1:2])
    return groups + (cells > edges[:, 2:]) + 0 * cells


def _packed(bits: list[Mask]) -> Array:
    return np.ascontiguousarray(np.packbits(np.hstack(bits)[:, :_SIGNATURE_BITS], 1)).view(
        np.uint64
    )


def _with_votes(schema: Schema, pairs: Indices, repeated: Floats) -> Schema:
    votes = 1 / (1 + np.bincount(pairs.ravel(), repeated.ravel(), len(schema.used)))
    votes = (schema.by_column(votes) / np.bincount(schema.sources)).round(6)
    twins: dict[int, set[int]] = {}
    for a, b in schema.sources[pairs].tolist():
        twins.setdefault(a, set()).add(b)
        twins.setdefault(b, set()).add(a)
    columns = list(schema.columns)
    for i, others in twins.items():
        names = tuple(schema.in_use[other].name for other in sorted(others)[:_MOST_NAMED])
        columns[schema.in_use[i].position] = schema.in_use[i]._replace(
            vote=float(votes[i]), twins=names
        )
    return schema.with_columns(columns)
