"""How much of a quadratic comparison is made, and its division among threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from roughclust._arrays import Indices
from roughclust._checks import RandomState, is_auto, make_generator
from roughclust._table.sampling import sample_positions
from roughclust._workers import Workers, spans

EXACT_ROWS = 20_000
MOST_EXACT_ROWS = 250_000
SAMPLE_ROWS = 2_048

_TILE = 32
_CELLS_A_TASK = 2**26  # pairs × columns


def rows_to_compare(n_rows: int, exact: Any, random_state: RandomState) -> Indices:
    """All rows, or a seeded sample of them: the side of each pair that may be sampled."""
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
    return sample_positions(n_rows, None, SAMPLE_ROWS, make_generator(random_state))


def for_queries(
    n_queries: int, cells_a_query: int, workers: Workers, kernel: Callable[[slice], None]
) -> None:
    size = max(_CELLS_A_TASK // cells_a_query // _TILE, 1) * _TILE
    tasks = [slice(*span) for span in spans(n_queries, size)]
    workers.map(kernel, tasks, n_queries * cells_a_query)
