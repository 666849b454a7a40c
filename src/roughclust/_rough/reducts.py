"""Reducts: minimal sets of columns that make as many rows certain as all columns do.

A row is certain, or in the positive region, if all its neighbours share its decision. A conflict is
a pair of neighbours with different decisions, of which one is certain under all columns. A set of
columns fails if it leaves a conflict.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from roughclust._arrays import Floats, Indices, Mask
from roughclust._rough.decisions import DecisionTable
from roughclust._workers import spans

MOST_COLUMNS = 24
MOST_SUBSET_ROWS = 2**35  # the limit on rows × 2^columns in the search for all reducts
_SAMPLE_ROWS = 50_000  # beyond this many rows, a sample ranks the columns by entropy
_SAMPLE_ROWS_PER_BLOCK = 5_000
_CHUNK_CELLS = 2**21  # cells that are sorted at once, which bounds the memory
_WITNESS_ROWS = 2_000  # the rows in which `_proven_core` looks for conflicts
_MOST_UNPROVEN = 2  # `_proven_core` gives up after failing for this many columns
_MOST_CONFLICTS = 2_000  # the conflicts that are examined for each set that fails
_FIRST_ROUND_FAILURES = 8  # failures before the candidates are listed again; doubles each round


def greedy_reduct(table: DecisionTable, needed: Sequence[int] = ()) -> list[int]:
    """Return the ascending columns of one reduct, given any that are known to be `needed`.

    While conflicts remain, add the column that leaves the least conditional entropy of the
    decision. Then drop each column that the others have made unnecessary.
    """
    chosen, rng = list(needed), np.random.default_rng(0)
    remaining = [column for column in table.columns if column not in needed]
    in_conflict = table.positive
    while (in_conflict := (opponents := table.conflicts(chosen, in_conflict)) >= 0).any():
        rows = _sample_conflicts(np.flatnonzero(in_conflict), rng)
        is_involved = in_conflict.copy()
        is_involved[opponents[in_conflict]] = True
        entropies = _conditional_entropies(
            table, chosen, remaining, np.flatnonzero(is_involved), rng
        )
        # Entropies use binned numbers, and bins can part neighbours that still conflict. So a
        # column must separate some conflict, and ties go to the one that separates them most.
        distances = table.squared_distances(rows, opponents[rows], remaining)
        separation = np.minimum(distances, table.squared_radius).sum(axis=0)
        best = np.lexsort([-separation, entropies.round(6), separation == 0])[0]
        chosen.append(remaining.pop(best))
    for column in chosen[-2::-1]:  # the last one was needed
        fewer = [j for j in chosen if j != column]
        if column not in needed and table.preserves(fewer):
            chosen = fewer
    return sorted(chosen)


def core_columns(table: DecisionTable) -> list[int]:
    """Return the core: the columns without which some certain row becomes uncertain.

    The core lies in every reduct, so only the columns of one reduct need a test.
    """
    proven = _proven_core(table)
    if len(proven) == len(table.columns):
        return proven
    return [
        column
        for column in greedy_reduct(table, proven)
        if column in proven or not table.preserves([j for j in table.columns if j != column])
    ]


def _proven_core(table: DecisionTable) -> list[int]:
    """Return some columns of the core: those without which a row of a sample becomes uncertain.

    The search for all rows' neighbours is slow where numbers lie close together. But in just those
    tables, a few rows nearly always suffice to prove that a column is needed.
    """
    if not table.numbers or table.n_rows < 2 * _WITNESS_ROWS:
        return []
    is_sampled = np.arange(table.n_rows) % (table.n_rows // _WITNESS_ROWS) == 0
    is_certain = is_sampled & (table.conflicts(table.columns, is_sampled) < 0)
    proven: list[int] = []
    for n_tried, column in enumerate(table.columns):
        if n_tried - len(proven) == _MOST_UNPROVEN:
            break
        others = [j for j in table.columns if j != column]
        if table.conflicts(others, is_certain, any_will_do=True).max() >= 0:
            proven.append(column)
    return proven


def all_reducts(table: DecisionTable) -> list[list[int]]:
    """Return every reduct, shortest first.

    A set of columns is an integer with a bit for each. Each round tests the minimal sets that are
    not known to fail, and one that passes is a reduct. The conflicts of one that fails rule out
    many other sets, which then need no test.
    """
    columns = [
        j for j in table.columns if np.ptp(table.binned_codes(j, np.arange(table.n_rows))[0])
    ]
    width, rng = len(columns), np.random.default_rng(0)
    if width > MOST_COLUMNS or table.n_rows << width > MOST_SUBSET_ROWS:
        raise ValueError(
            f"All reducts need at most {MOST_COLUMNS} columns, and rows × 2^columns of at most "
            f"2^{MOST_SUBSET_ROWS.bit_length() - 1}, but there are {table.n_rows:,} rows and "
            f"{width:,} columns. Pass method='greedy', or fewer columns."
        )
    fails, bits = np.zeros(1 << width, bool), 1 << np.arange(width)
    reducts, most_failures = dict[int, list[int]](), _FIRST_ROUND_FAILURES
    while untested := [s for s in _minimal_candidates(fails, width).tolist() if s not in reducts]:
        n_failures = 0
        for subset in rng.permutation(untested).tolist():
            is_in = subset & bits > 0
            candidate = np.compress(is_in, columns).tolist()
            opponents = table.conflicts(candidate, table.positive, any_will_do=True)
            if not len(rows := _sample_conflicts(np.flatnonzero(opponents >= 0), rng)):
                reducts[subset] = candidate
                continue
            distances = table.squared_distances(rows, opponents[rows], columns)
            fails[_widest_failing(distances, is_in, table.squared_radius)] = True
            if (n_failures := n_failures + 1) == most_failures:
                break
        most_failures *= 2
    return sorted(reducts.values(), key=lambda reduct: (len(reduct), reduct))


def _sample_conflicts(rows: Indices, rng: np.random.Generator) -> Indices:
    """Return these rows, or a random `_MOST_CONFLICTS` of them if there are more."""
    if len(rows) <= _MOST_CONFLICTS:
        return rows
    return rng.choice(rows, _MOST_CONFLICTS, replace=False)


def _widest_failing(distances: Floats, is_in: Mask, squared_radius: float) -> Indices:
    """Return, for each conflict, a large set of columns that still leaves it, as bits.

    `distances` is each column's part of the squared distance, as [conflict, column]. The set starts
    as `is_in`, and gains the nearest columns while the two rows stay within `squared_radius`.
    """
    order = np.argsort(np.where(is_in, -1, distances), axis=1)
    running = np.take_along_axis(distances, order, axis=1).cumsum(axis=1)
    stay_neighbors = running <= squared_radius * (1 - 1e-12)
    return ((stay_neighbors | is_in[order]).astype(np.int64) << order).sum(axis=1)


def _minimal_candidates(fails: Mask, width: int) -> Indices:
    """Return the sets that are not known to fail, although all their proper subsets are.

    `fails` has a flag for each of the 2**width sets. It is updated in place, since every subset of
    a failing set fails too.
    """

    def halves(sets: Mask, bit: int) -> Sequence[Mask]:
        """Return views of the flags of the sets without this bit, and of those with it."""
        # Up to 8 adjacent flags are read as one integer.
        words = sets.view(f"u{1 << min(bit, 3)}")
        return words.reshape(-1, 2, 1 << max(bit - 3, 0)).transpose(1, 0, 2)  # type: ignore[return-value]

    for bit in range(width):
        without_bit, with_bit = halves(fails, bit)
        without_bit |= with_bit
    is_minimal = ~fails
    for bit in range(width):
        halves(is_minimal, bit)[1][:] &= halves(fails, bit)[0]
    return np.flatnonzero(is_minimal)


def _conditional_entropies(
    table: DecisionTable,
    chosen: list[int],
    remaining: list[int],
    rows: Indices,
    rng: np.random.Generator,
) -> Floats:
    """Return H(decision | chosen columns and j) among `rows`, for each remaining column j.

    Numbers are binned. The results are not divided by the number of rows, which keeps their order.
    """
    blocks = table.first_rows([table.binned_codes(j, rows) for j in chosen], len(rows))
    if len(rows) > _SAMPLE_ROWS:  # whole blocks, since rows of different ones never conflict
        chances = np.minimum(_SAMPLE_ROWS_PER_BLOCK / np.bincount(blocks)[blocks], 1)
        is_drawn = rng.random(len(rows))[blocks] < _SAMPLE_ROWS / chances.sum()
        is_kept = is_drawn & (rng.random(len(rows)) < chances)
        rows, blocks = rows[is_kept], blocks[is_kept]
    blocks = np.unique(blocks, return_inverse=True)[1]
    classes, decisions = np.unique(table.decisions[rows], return_inverse=True)
    entropies = []
    for start, stop in spans(len(remaining), _CHUNK_CELLS // len(rows) + 1):
        codes = np.array([table.binned_codes(j, rows)[0] for j in remaining[start:stop]], np.int64)
        keys = np.sort((codes * len(rows) + blocks) * len(classes) + decisions, axis=1)
        entropies.append(_sum_n_log_n(keys // len(classes)) - _sum_n_log_n(keys))
    return np.concatenate(entropies)


def _sum_n_log_n(keys: Indices) -> Floats:
    """Return Σ n ln n for each sorted row of `keys`, where n counts a run of equal keys."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    lengths = np.diff(starts, append=keys.size)
    return np.bincount(starts // keys.shape[1], xlogy(lengths, lengths)).astype(np.float64)
