"""Column weights from granular neighbourhood entropy."""

from functools import partial
from typing import Literal

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import RandomState, check_number
from roughclust._core.granular_entropy import neighborhood_sizes
from roughclust._public import public
from roughclust._reading.information import InformationTable
from roughclust._sources.selectors import Selector
from roughclust._weighting.base import Weighting, Weights
from roughclust._weighting.blocks import Blocks
from roughclust._weighting.pairwise import rows_to_compare, run_in_slices
from roughclust._workers import Workers


@public()
class NeighborhoodWeighting(Weighting):
    """Weighs each column of a mixed table by how much neighbourhoods grow without it.

    A row's neighbours equal it in the categorical columns, and lie within `radius` of it in
    the numeric ones, scaled to [0, 1]. With s the neighbours' share of all rows,
    EG = (1 − mean s²) · (−mean log₂ s) and S(a) = (EG(A) − EG(A∖a)) / (EG(A) + EG(A∖a)). The
    weight is 1 + √S(a), or 2/3 if no neighbourhood grew. From the IKP-ODD paper.

    Args:
        radius: The Euclidean radius of a neighbourhood.
        exact: Whether to measure every row's neighbourhood, at a cost of up to O(rows²), or
            those of 2,048 sampled rows. "auto" is exact up to 20,000 rows.
        random_state: Seeds that sample.
    """

    keeps_numbers = True

    def __init__(
        self,
        radius: float = 0.15,
        *,
        exact: bool | Literal["auto"] = "auto",
        random_state: RandomState = 0,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.exact = exact
        self.random_state = random_state
        self.categorical = categorical
        self.numeric = numeric
        self.ignore = ignore
        self.n_jobs = n_jobs

    def weigh(self, table: InformationTable, workers: Workers) -> Weights:
        # The allowance keeps a row at exactly the radius inside it, despite rounding.
        limit = check_number("radius", self.radius) ** 2 + 1e-12
        queries = rows_to_compare(table, self.exact, self.random_state)
        blocks, n_coded = Blocks(table.codes), table.codes.layout.n_columns
        query_weights, total = table.row_weights[queries], table.codes.total_weight

        def granular_entropy(sizes: Floats) -> float:
            """Return EG, given the weight of each query's neighbourhood."""
            shares = np.minimum(sizes / total, 1)
            granularity = np.average(shares**2, weights=query_weights)
            mean_log = np.average(np.log2(shares), weights=query_weights)
            return abs(float((1 - granularity) * mean_log))

        measure = partial(_neighborhood_sizes, table, queries, limit, workers)
        sizes, *gains = measure(blocks.first_rows, leave_numbers_out=True).T
        # The sizes without each column, for the columns without which some neighbourhood grows.
        grown = {n_coded + j: sizes + gain for j, gain in enumerate(gains) if gain.any()}
        for j in np.flatnonzero(blocks.entropy_losses(workers)).tolist():
            first_rows = blocks.partitioner.first_rows(j, j + 1)
            sizes_without = measure(first_rows, leave_numbers_out=False)[:, 0]
            if (sizes_without > sizes).any():
                grown[j] = sizes_without

        entropy = granular_entropy(sizes)
        significance, weights = np.zeros(len(table.positions)), np.full(len(table.positions), 2 / 3)
        for j, sizes_without in grown.items():
            entropy_without = granular_entropy(sizes_without)
            significance[j] = max(entropy - entropy_without, 0) / (entropy + entropy_without or 1)
            weights[j] = 1 + np.sqrt(significance[j])
        return Weights(entropy, significance, weights)


def _neighborhood_sizes(
    table: InformationTable,
    queries: Indices,
    limit: float,
    workers: Workers,
    first_rows: Indices,
    leave_numbers_out: bool,
) -> Floats:
    """Return the weight of each query row's neighbourhood, as [query, 1].

    Neighbours share a block of `first_rows`, and lie within a squared distance of `limit`. With
    `leave_numbers_out`, the result is [query, 1 + numeric column]: each further entry is the weight
    that the neighbourhood gains without that column.
    """
    n_numbers = table.numbers.shape[1]
    if not n_numbers:
        return np.bincount(first_rows, table.row_weights).astype(float)[first_rows[queries], None]

    # Only rows in a query's block can be its neighbours, so group those and drop the rest.
    firsts, query_blocks = np.unique(first_rows[queries], return_inverse=True)
    block_of_first = np.full(table.n_rows, len(firsts), np.min_scalar_type(len(firsts)))
    block_of_first[firsts] = np.arange(len(firsts))
    row_blocks = block_of_first[first_rows]
    bounds = np.concatenate([[0], np.cumsum(np.bincount(row_blocks))])
    members = np.argsort(row_blocks, kind="stable")[: bounds[len(firsts)]]
    numbers, weights = table.numbers.take(members, axis=0), table.row_weights[members]

    order = np.argsort(query_blocks, kind="stable")
    points = table.numbers[queries[order]]
    starts, stops = bounds[query_blocks[order]], bounds[query_blocks[order] + 1]
    out = np.empty((len(queries), 1 + n_numbers * leave_numbers_out))
    run_in_slices(
        len(queries),
        int((stops - starts).max()) * n_numbers,
        workers,
        lambda part: neighborhood_sizes(
            points[part], starts[part], stops[part], numbers, weights, limit, out[part]
        ),
    )
    return out[np.argsort(order)]
