"""Runs the pass kernels over an in-memory table, in fixed chunks and on threads."""

from collections.abc import Callable

import numpy as np

from roughclust._arrays import Codes, Floats, Singles
from roughclust._core import passes
from roughclust._core.costs import Costs
from roughclust._core.rows import BLOCK
from roughclust._engine.statistics import Statistics
from roughclust._table.table import Table, aligned_zeros
from roughclust._workers import Workers, spans

_CHUNK_CELLS = 2**21
_MOST_CHUNK_WORK = 2**30  # cells × clusters; Ctrl-C is noticed between chunks
_MOST_PARTIAL_ENTRIES = 2**23  # in the statistics of chunks that wait to be added


def chunks(table: Table, n_clusters: int) -> list[tuple[int, int]]:
    """Row ranges that depend on the problem alone, so sums round alike on any threads."""
    cells = max(_CHUNK_CELLS, 8 * Statistics.height(table.layout) * n_clusters)
    rows = min(cells, _MOST_CHUNK_WORK // n_clusters) // max(table.width, 1)
    return spans(table.n_rows, max(rows // BLOCK, 1) * BLOCK)


def for_chunks(
    table: Table, n_clusters: int, workers: Workers, kernel: Callable[[int, int], None]
) -> None:
    workers.map(lambda span: kernel(*span), chunks(table, n_clusters), table.n_rows * table.width)


def _sum_chunks(
    table: Table, width: int, workers: Workers, kernel: Callable[[Floats, int, int], None]
) -> Floats:
    shape = Statistics.height(table.layout), width

    def run(span: tuple[int, int]) -> Floats:
        matrix = np.zeros(shape) if width % passes.GROUP else aligned_zeros(shape, np.float64)
        kernel(matrix, *span)
        return matrix

    ranges = chunks(table, width) or [(0, 0)]
    if len(ranges) == 1:
        return run(ranges[0])
    total, cells = np.zeros(shape), table.n_rows * table.width
    wave = max(_MOST_PARTIAL_ENTRIES // total.size, workers.count_for(cells))
    for start, stop in spans(len(ranges), wave):
        for matrix in workers.map(run, ranges[start:stop], cells):
            total += matrix
    return total


def label(table: Table, costs: Costs, workers: Workers, least: Singles | None = None) -> Codes:
    """Each row's cheapest cluster. `least` receives that cost."""
    rows, labels = table.rows(), np.empty(table.n_rows, np.int32)
    for_chunks(
        table,
        costs.n_clusters,
        workers,
        lambda start, stop: passes.assign(rows, costs, labels, least, None, start, stop),
    )
    return labels


def least_costs(table: Table, costs: Costs, workers: Workers) -> Singles:
    least = np.empty(table.n_rows, np.float32)
    label(table, costs, workers, least)
    return least


def relabel(table: Table, costs: Costs, labels: Codes, workers: Workers) -> Statistics:
    """Update the labels in place, and return the change in their statistics. -1 is uncounted."""
    rows = table.rows()
    matrix = _sum_chunks(
        table,
        costs.n_clusters,
        workers,
        lambda out, start, stop: passes.assign(rows, costs, labels, None, out, start, stop),
    )
    return Statistics(table.layout, matrix)


def count(table: Table, labels: Codes, n_clusters: int, workers: Workers) -> Statistics:
    rows = table.rows()
    matrix = _sum_chunks(
        table,
        n_clusters,
        workers,
        lambda out, start, stop: passes.count(rows, labels, out, start, stop),
    )
    return Statistics(table.layout, matrix)


def count_all(table: Table, workers: Workers) -> Statistics:
    """The whole table as one cluster."""
    return count(table, np.zeros(table.n_rows, np.int32), 1, workers)


def soft_count(table: Table, costs: Costs, fuzziness: float, workers: Workers) -> Statistics:
    rows, k = table.rows(), costs.n_clusters
    matrix = _sum_chunks(
        table,
        -(-k // passes.GROUP) * passes.GROUP,
        workers,
        lambda out, start, stop: passes.soften(
            rows, costs, fuzziness, None, None, out, start, stop
        ),
    )
    return Statistics(table.layout, np.ascontiguousarray(matrix[:, :k]))


def distances(table: Table, costs: Costs, workers: Workers) -> Floats:
    rows, out = table.rows(), np.empty((table.n_rows, costs.n_clusters))
    for_chunks(
        table,
        costs.n_clusters,
        workers,
        lambda start, stop: passes.distances(rows, costs, out, start, stop),
    )
    return out


def memberships(table: Table, costs: Costs, fuzziness: float, workers: Workers) -> Floats:
    rows, out = table.rows(), np.empty((table.n_rows, costs.n_clusters))

    def run(start: int, stop: int) -> None:
        passes.soften(rows, costs, fuzziness, out, None, None, start, stop)
        chunk = out[start:stop]
        chunk /= np.einsum("ic->i", chunk)[:, None]  # the kernel's sums are 1 only in float32

    for_chunks(table, costs.n_clusters, workers, run)
    return out


def log_likelihoods(table: Table, costs: Costs, workers: Workers) -> Floats:
    rows, losses = table.rows(), np.empty(table.n_rows)
    for_chunks(
        table,
        costs.n_clusters,
        workers,
        lambda start, stop: passes.soften(rows, costs, 0.0, None, losses, None, start, stop),
    )
    return -losses
