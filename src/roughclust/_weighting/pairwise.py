"""Comparisons of pairs of rows: which rows take part, and how threads share the work."""

from collections.abc import Callable
from typing import Any

import numpy as np

from roughclust._arrays import Indices
from roughclust._checks import RandomState, is_auto, make_generator
from roughclust._reading.information import InformationTable
from roughclust._table.sampling import sample_positions
from roughclust._workers import Workers, spans

EXACT_ROWS = 20_000
MOST_EXACT_ROWS = 250_000
SAMPLE_ROWS = 2_048

_QUERIES_PER_TILE = 32  # RC_QUERIES in pairs.h: the kernels compare this many at once
_CELLS_PER_TASK = 2**26  # pairs × columns


def rows_to_compare(table: InformationTable, exact: Any, random_state: RandomState) -> Indices:
    """Return the positions of the rows that are compared with every row.

    They are all rows if the comparison is exact, and otherwise a seeded sample.
    """
    n_rows = table.n_rows
    if is_auto(exact):
        exact = n_rows <= EXACT_ROWS
    elif not isinstance(exact, bool | np.bool_):
        raise ValueError(f"exact must be True, False or 'auto', not {exact!r}.")
    if exact and n_rows > MOST_EXACT_ROWS:
        raise ValueError(
            f"exact=True compares all pairs of rows, for at most {MOST_EXACT_ROWS:,} rows, but "
            f"the table has {n_rows:,}. Use exact='auto'."
        )
    if exact or n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    drawn = sample_positions(n_rows, None, SAMPLE_ROWS, make_generator(random_state))
    return table.order()[drawn].astype(np.int64)


def run_in_slices(
    n_queries: int, cells_per_query: int, workers: Workers, kernel: Callable[[slice], None]
) -> None:
    """Call `kernel` on consecutive slices of the queries, on the workers' threads.

    A query is a row that is compared with others, which takes `cells_per_query` cells of work.
    """
    size = max(_CELLS_PER_TASK // cells_per_query // _QUERIES_PER_TILE, 1) * _QUERIES_PER_TILE
    tasks = [slice(*span) for span in spans(n_queries, size)]
    workers.map(kernel, tasks, n_queries * cells_per_query)
