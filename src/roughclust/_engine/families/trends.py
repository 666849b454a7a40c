"""A test of whether small integers are steps of a scale, or codes without an order.

Along a scale, the other columns' means rise or fall. Among codes they jump about. The columns whose
means are compared are called witnesses. A liking for the ends of a scale moves no mean, so response
styles do not count against an order.
"""

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._columns.schema import Schema
from roughclust._table.coarsening import commonest_groups
from roughclust._table.sampling import sample_rows
from roughclust._table.table import Table

_SAMPLE_ROWS = 2_000
_MOST_WITNESSES = 64
_LEVELS_OF_A_WITNESS = 3  # the most 0/1 flags that stand for a column of unordered levels
# An order is rejected if straight lines leave more than this share of the variance between the
# levels unexplained, and that is also this many standard errors above what chance would leave.
_MOST_MISSED, _STANDARD_ERRORS = 0.25, 2


def shows_trend(table: Table, schema: Schema, columns: Indices) -> Mask:
    """Return, for each of these coded columns, whether the others' means are linear in its rank.

    Some codes pass by luck. So a column counts only if at least half of the given columns with its
    number of levels pass too.
    """
    if not len(columns):
        return np.zeros(0, bool)
    sample = table.take(sample_rows(table, _SAMPLE_ROWS))
    chosen = np.unique(np.linspace(0, table.width - 1, _MOST_WITNESSES).astype(int)).tolist()
    by_column = [_as_numbers(sample, schema, j) for j in chosen]
    witness_columns = np.repeat(chosen, [len(rows) for rows in by_column])
    witnesses = _standardised(np.vstack(by_column))
    is_line = np.array(
        [_is_line(sample, j, witnesses[witness_columns != j]) for j in columns.tolist()]
    )
    n_levels = table.layout.missing_codes[columns]
    n_passing, n_tested = np.bincount(n_levels, is_line), np.bincount(n_levels)
    return is_line & (2 * n_passing >= n_tested)[n_levels]


def _as_numbers(table: Table, schema: Schema, column: int) -> Floats:
    """Return a column as [witness, row], with NaN for gaps. Levels without order become flags."""
    cells, kind = table.column(column), schema.used_at(column).kind
    if kind.encoded_as == "numbers" or kind.scores is not None:
        numbers = cells[None]
    else:
        groups = commonest_groups(cells, kind.n_codes, _LEVELS_OF_A_WITNESS + 1)
        numbers = groups == np.arange(min(_LEVELS_OF_A_WITNESS, kind.n_codes - 1))[:, None]
    return np.where(table.is_gap(column), np.nan, numbers)


def _standardised(numbers: Floats) -> Floats:
    """Give each [witness, row] a mean of 0 and a variance of 1 or 0. Gaps are put at the mean."""
    is_known = ~np.isnan(numbers)
    means = np.nansum(numbers, axis=1) / np.maximum(is_known.sum(axis=1), 1)
    errors = np.where(is_known, numbers - means[:, None], 0)
    return errors / np.sqrt(np.square(errors).mean(axis=1) + 1e-12)[:, None]


def _is_line(table: Table, column: int, witnesses: Floats) -> bool:
    """Test whether the means of the [witness, row] values are linear in one column's rank.

    This is the lack-of-fit test of an analysis of variance, summed over the witnesses.
    """
    steps = np.arange(table.layout.missing_codes[column])
    by_level = (table.column(column) == steps[:, None]).astype(np.float64)
    by_level = by_level[by_level.any(axis=1)]
    if len(by_level) < 3:
        return True
    counts = by_level.sum(axis=1)
    sums = by_level @ witnesses.T
    sums -= counts[:, None] * sums.sum(axis=0) / counts.sum()
    ranks = np.cumsum(counts) - counts / 2 - counts.sum() / 2
    between = (np.square(sums) / counts[:, None]).sum()
    lack_of_fit = between - np.square(ranks @ sums).sum() / (counts @ np.square(ranks))
    # By chance, each degree of freedom adds 1 to a sum of squares, with a variance of 2.
    n_witnesses, n_levels = len(witnesses), len(counts)
    by_chance = n_witnesses * (n_levels - 2)
    between_beyond_chance = between - n_witnesses * (n_levels - 1)
    limit = max(_MOST_MISSED * between_beyond_chance, _STANDARD_ERRORS * np.sqrt(2 * by_chance))
    return bool(lack_of_fit - by_chance <= limit)
