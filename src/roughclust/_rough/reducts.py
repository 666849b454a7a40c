"""Reducts: the least sets of columns that make as many rows certain as all columns do."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from roughclust._arrays import Floats, Indices, Mask
from roughclust._rough.decisions import DecisionTable
from roughclust._workers import spans

MOST_COLUMNS = 24
MOST_SUBSET_ROWS = 2**35
_SAMPLE_ROWS = 50_000
_BLOCK_ROWS = 5_000  # in that sample
_CHUNK_CELLS = 2**21
_PAIRS = 2_000  # that one failure teaches
_FIRST_ROUND = 8  # candidates


def greedy_reduct(table: DecisionTable) -> list[int]:
    """Add the column that leaves least doubt of the decision, and then drop any that can go."""
    chosen, rest, rng = list[int](), list(table.columns), np.random.default_rng(0)
    doubtful = table.positive
    while (doubtful := (others := table.conflicts(chosen, doubtful)) >= 0).any():
        firsts = _some(np.flatnonzero(doubtful), rng)
        is_involved = doubtful.copy()
        is_involved[others[doubtful]] = True
        entropies = _entropies(table, chosen, rest, np.flatnonzero(is_involved), rng)
        # Bins can part neighbours, so the gaps between those decide where bins see no doubt.
        gaps = np.minimum(table.gaps(firsts, others[firsts], rest), table.limit).sum(axis=0)
        chosen.append(rest.pop(np.lexsort([-gaps, entropies.round(6), gaps == 0])[0]))
    for column in chosen[-2::-1]:  # the last one was needed
        if table.preserves(fewer := [j for j in chosen if j != column]):
            chosen = fewer
    return sorted(chosen)


def core_columns(table: DecisionTable) -> list[int]:
    """The core lies in every reduct, so only the columns of one need a test."""
    return [
        column
        for column in greedy_reduct(table)
        if not table.preserves([j for j in table.columns if j != column])
    ]


def all_reducts(table: DecisionTable) -> list[list[int]]:
    """A set that fails shows pairs of rows which rule out many other sets, without a test."""
    columns = [j for j in table.columns if np.ptp(table.coarse(j, np.arange(table.n_rows))[0])]
    width, rng = len(columns), np.random.default_rng(0)
    if width > MOST_COLUMNS or table.n_rows << width > MOST_SUBSET_ROWS:
        raise ValueError(
            f"All reducts need at most {MOST_COLUMNS} columns, and rows × 2^columns of at most "
            f"2^{MOST_SUBSET_ROWS.bit_length() - 1}, but there are {table.n_rows:,} rows and "
            f"{width:,} columns. Pass method='greedy', or fewer columns."
        )
    fails, bits = np.zeros(1 << width, bool), 1 << np.arange(width)
    reducts, size = dict[int, list[int]](), _FIRST_ROUND
    while untested := [s for s in _least_passing(fails, width).tolist() if s not in reducts]:
        n_failures = 0
        for subset in rng.permutation(untested).tolist():
            is_in = subset & bits > 0
            own = np.compress(is_in, columns).tolist()
            others = table.conflicts(own, table.positive, any_will_do=True)
            if not len(firsts := _some(np.flatnonzero(others >= 0), rng)):
                reducts[subset] = own
                continue
            gaps = table.gaps(firsts, others[firsts], columns)
            fails[_widest_failing(gaps, is_in, table.limit)] = True
            if (n_failures := n_failures + 1) == size:
                break
        size *= 2
    return sorted(reducts.values(), key=lambda own: (len(own), own))


def _some(rows: Indices, rng: np.random.Generator) -> Indices:
    return rows if len(rows) <= _PAIRS else rng.choice(rows, _PAIRS, replace=False)


def _widest_failing(gaps: Floats, is_in: Mask, limit: float) -> Indices:
    """For each pair, as bits: the set, and as many more columns as leave the two neighbours."""
    order = np.argsort(np.where(is_in, -1, gaps), axis=1)
    stays = np.take_along_axis(gaps, order, axis=1).cumsum(axis=1) <= limit * (1 - 1e-12)
    return ((stays | is_in[order]).astype(np.int64) << order).sum(axis=1)


def _least_passing(fails: Mask, width: int) -> Indices:
    """The sets that are not known to fail, though all their subsets are. Marks those too."""

    def halves(sets: Mask, bit: int) -> Sequence[Mask]:
        words = sets.view(f"u{1 << min(bit, 3)}")
        return words.reshape(-1, 2, 1 << max(bit - 3, 0)).transpose(1, 0, 2)  # type: ignore[return-value]

    for bit in range(width):
        without, within = halves(fails, bit)
        without |= within
    is_least = ~fails
    for bit in range(width):
        halves(is_least, bit)[1][:] &= halves(fails, bit)[0]
    return np.flatnonzero(is_least)


def _entropies(
    table: DecisionTable,
    chosen: list[int],
    rest: list[int],
    rows: Indices,
    rng: np.random.Generator,
) -> Floats:
    """Of the decision, given the chosen columns and each of the rest, up to a factor."""
    blocks = table.first_rows([table.coarse(j, rows) for j in chosen], len(rows))
    if len(rows) > _SAMPLE_ROWS:  # whole blocks, since rows of different ones never conflict
        chances = np.minimum(_BLOCK_ROWS / np.bincount(blocks)[blocks], 1)
        is_drawn = rng.random(len(rows))[blocks] < _SAMPLE_ROWS / chances.sum()
        is_kept = is_drawn & (rng.random(len(rows)) < chances)
        rows, blocks = rows[is_kept], blocks[is_kept]
    blocks = np.unique(blocks, return_inverse=True)[1]
    classes, decisions = np.unique(table.decisions[rows], return_inverse=True)
    entropies = []
    for start, stop in spans(len(rest), _CHUNK_CELLS // len(rows) + 1):
        codes = np.array([table.coarse(j, rows)[0] for j in rest[start:stop]], np.int64)
        keys = np.sort((codes * len(rows) + blocks) * len(classes) + decisions, axis=1)
        entropies.append(_information(keys // len(classes)) - _information(keys))
    return np.concatenate(entropies)


def _information(keys: Indices) -> Floats:
    """Σ n ln n over the runs in each sorted line."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    lengths = np.diff(starts, append=keys.size)
    return np.bincount(starts // keys.shape[1], xlogy(lengths, lengths)).astype(np.float64)
