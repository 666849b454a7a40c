"""The sample that a population evolves on, and the levels that it missed."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_count, is_auto
from roughclust._fit.training import sample_size
from roughclust._reading.information import table_of_codes
from roughclust._table.sampling import sample_table
from roughclust._table.table import Layout, Table

_MOST_COMBINATIONS = 32  # the levels of a joined column


def draw_sample(table: Any, size: Any, k: int, rng: np.random.Generator) -> Table:
    """Return the distinct rows of a sample, or of the whole table if the sample has under k.

    `size` is the estimator's `sample_size`: "auto", a number of rows or a share.
    """
    if is_auto(size):
        size = sample_size(k)
    elif isinstance(size, Integral):
        size = check_count("sample_size", size)
    elif isinstance(size, Real) and 0 < float(size) <= 1:
        size = round(float(size) * table.n_rows)
    else:
        raise ValueError(
            f"sample_size must be 'auto', a number of rows or a share up to 1.0, not {size!r}."
        )
    sample = _distinct_rows(sample_table(table, max(size, k), rng))
    return sample if sample.n_rows >= k else _distinct_rows(table)


def _distinct_rows(table: Table) -> Table:
    """Sort and weigh the distinct rows, so that mutation depends on neither order nor repeats."""
    table = table.take(np.lexsort([table.column(j) for j in range(table.width)]))
    is_first = np.zeros(table.n_rows, bool)
    is_first[:1] = True
    for codes in (table.narrow, table.wide):
        is_first[1:] |= (codes[:, 1 : table.n_rows] != codes[:, : table.n_rows - 1]).any(axis=0)
    weights = np.bincount(is_first.cumsum() - 1, table.weights).astype(np.float64)
    return table.take(np.flatnonzero(is_first)).with_weights(weights)


def join_columns(table: Table) -> tuple[Table, csr_array]:
    """Join neighbouring columns into one, whose levels are the few combinations that occur.

    A pass then visits fewer cells. The matrix has 1 at [joint slot, each slot that it holds].
    """
    layout, most = table.layout, min(_MOST_COMBINATIONS, table.n_rows // 16)
    joined: list[tuple[Indices, Indices]] = []  # each row's code, and [code, member] slots
    for j in range(layout.n_columns):
        codes, slots = table.column(j).astype(np.int64), np.arange(*layout.starts[j : j + 2])
        if joined and max(len(joined[-1][1]), len(slots)) <= most:
            pairs = joined[-1][0] * len(slots) + codes
            occurs = np.bincount(pairs) > 0
            if np.count_nonzero(occurs) <= most:
                old, new = np.divmod(np.flatnonzero(occurs), len(slots))
                members = np.column_stack([joined[-1][1][old], slots[new]])
                joined[-1] = (occurs.cumsum() - 1)[pairs], members
                continue
        joined.append((codes, slots[:, None]))
    joint = table_of_codes([(c, len(m) - 1) for c, m in joined], table.n_rows, table.weights)
    slots = np.concatenate([members.ravel() for _, members in joined])
    ends = np.concatenate([[0], *(np.full(len(m), m.shape[1]) for _, m in joined)]).cumsum()
    return joint, csr_array((np.ones(len(slots)), slots, ends), (len(ends) - 1, layout.n_slots))


def add_rare_levels(shares: Floats, layout: Layout, sampled: Floats, counts: Floats) -> Floats:
    """Give a share to each level that the table has and the sample missed.

    `shares` is [slot, cluster]. `sampled` and `counts` have each slot's count in the sample and in
    the table. A missed level takes the least share of its column's sampled levels, scaled down by
    the ratio of the two levels' counts. The column is then renormalised.
    """
    shares, is_missed = shares.copy(), (sampled == 0) & (counts > 0)
    for column in np.flatnonzero(layout.per_column(is_missed * 1.0)):
        slots = np.arange(*layout.starts[column : column + 2])
        seen, missed = slots[sampled[slots] > 0], slots[is_missed[slots]]
        if len(seen):
            least = seen[shares[seen].argmin(axis=0)]
            ratios = np.minimum(counts[missed, None] / counts[least], 1)
            shares[missed] = shares[seen].min(axis=0) * ratios
        else:
            shares[missed] = counts[missed, None]
        shares[slots] /= shares[slots].sum(axis=0)
    return shares
