"""What the deterministic seeders share: the public call, densities and the greedy loop."""

from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_count
from roughclust._core.densities import add_slot_values
from roughclust._core.seeding import rescore
from roughclust._engine import passes
from roughclust._table.information import InformationTable
from roughclust._table.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError
from roughclust.weighting.base import ReadsInformation

_TIE = 1e-12


class Seeder(ReadsInformation):
    """The base of the deterministic seeders. Any of them serves as a model's `init`.

    Args:
        categorical, numeric, ignore, n_jobs: As in `KModes`. Inside a model, the model's apply.
    """

    def __init__(
        self,
        *,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        n_jobs: int | None = None,
    ) -> None:
        self.categorical = categorical
        self.numeric = numeric
        self.ignore = ignore
        self.n_jobs = n_jobs

    def select(self, X: Any, n_clusters: int, sample_weight: Any = None) -> Indices:
        """The positions of the rows that this method chooses as seeds, in order of choice."""
        n_clusters = check_count("n_clusters", n_clusters)
        with Workers(self.n_jobs) as workers:
            dataset = self._read(X, sample_weight, workers)
            table = InformationTable.of_dataset(dataset, self.keeps_numbers)
            rows = self.choose(table, n_clusters, workers)
        if len(rows) < n_clusters:
            raise TooFewRowsError(n_clusters, len(rows))
        return rows if dataset.kept is None else dataset.kept[rows]

    def choose(self, table: InformationTable, n_clusters: int, workers: Workers) -> Indices:
        """Distinct rows; fewer than asked only if the table has no more."""
        raise NotImplementedError

    def choose_groups(
        self, table: InformationTable, n_clusters: int, workers: Workers
    ) -> list[Indices]:
        """For each cluster, the rows whose mode and mean start it."""
        return list(self.choose(table, n_clusters, workers)[:, None])


def weighted_density(table: Table, weights: Floats, workers: Workers) -> Floats:
    """For each row, the mean over columns of weight × the share of rows with its level."""
    counts = passes.count_all(table, workers).counts[:, 0]
    values = counts * table.layout.per_slot(weights) / (table.total_weight * max(len(weights), 1))
    rows, density = table.rows(), np.zeros(table.n_rows)
    passes.for_chunks(
        table, 1, workers, lambda start, stop: add_slot_values(rows, values, density, start, stop)
    )
    return density


def first_best(scores: Floats, best: float | None = None) -> int:
    """The lowest row whose score ties with the highest."""
    best = scores.max() if best is None else best
    return int(np.argmax(scores >= best - _TIE * abs(best)))


def spread_seeds(
    table: Table,
    weights: Floats,
    criterion: int,
    merit: Floats,
    first: int,
    n_clusters: int,
    workers: Workers,
    numbers: Floats | None = None,
) -> Indices:
    """From the first seed on, add the row that `rescore` rates highest, in O(k × cells)."""
    rows, seeds = table.rows(), [first]
    numbers = np.zeros((table.n_rows, 0)) if numbers is None else numbers
    distances, scores = np.zeros(table.n_rows), np.zeros(table.n_rows)
    chunks, cells = passes.chunks(table, 1), table.n_rows * table.width + numbers.size

    def rate(span: tuple[int, int]) -> float:
        seed, n_seeds = seeds[-1], len(seeds)
        return rescore(
            rows, weights, numbers, criterion, merit, seed, n_seeds, distances, scores, *span
        )

    while len(seeds) < n_clusters and (best := max(workers.map(rate, chunks, cells))) > -np.inf:
        seeds.append(first_best(scores, best))
    return np.array(seeds, np.int64)
