"""What the deterministic seeders share: the public call, densities and the greedy loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_count
from roughclust._core import weighted_density as kernels
from roughclust._core.centre_selection import Candidates
from roughclust._engine.passes import TablePasses
from roughclust._reading.information import InformationTable
from roughclust._sources.selectors import Selector
from roughclust._table.table import Table
from roughclust._weighting.base import ReadsInformation
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError

_TIE = 1e-12  # scores that differ by less than this share differ only by rounding


class Seeder(ReadsInformation):
    """The base of the deterministic seeders. Any of them serves as a model's `init`.

    Example:
        >>> import roughclust as rc
        >>> table = {"a": list("xxxyy"), "b": list("pppqq")}
        >>> sorted(rc.Seeder().select(table, 2).tolist())
        [0, 3]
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
        """Return the positions of the `n_clusters` rows that are the seeds, in the order of choice.

        `X` and `sample_weight` are as in a model's `fit`, and the table is read into memory.

        Raises:
            TooFewRowsError: The table has fewer distinct rows than `n_clusters`.
        """
        n_clusters = check_count("n_clusters", n_clusters)
        with Workers(self.n_jobs) as workers:
            frame = self._read(X, sample_weight, workers)
            table = InformationTable.of_frame(frame, self.keeps_numbers)
            rows = self.choose(table, n_clusters, workers)
        if len(rows) < n_clusters:
            raise TooFewRowsError(n_clusters, len(rows))
        return rows if frame.kept is None else frame.kept[rows]

    def choose(self, table: InformationTable, n_clusters: int, workers: Workers) -> Indices:
        """Return the positions of the seeds. They are fewer only if distinct rows run out."""
        raise NotImplementedError

    def choose_groups(
        self, table: InformationTable, n_clusters: int, workers: Workers
    ) -> list[Indices]:
        """Return, for each cluster, the rows whose mode and mean start it."""
        return list(self.choose(table, n_clusters, workers)[:, None])


def weighted_density(table: Table, weights: Floats, workers: Workers) -> Floats:
    """Return each row's mean over the columns of weight × the share of rows with its level."""
    passes, density = TablePasses(table, workers), np.zeros(table.n_rows)
    counts = passes.count_all().counts[:, 0]
    shares = counts * table.layout.per_slot(weights) / (table.total_weight * max(len(weights), 1))
    passes.for_chunks(1, partial(kernels.weighted_density, table.rows(), shares, density))
    return density


def first_best(scores: Floats, best: float | None = None) -> int:
    """Return the first row whose score is the highest up to rounding. `best` is that, if known."""
    best = scores.max() if best is None else best
    return int(np.argmax(scores >= best - _TIE * abs(best)))


def select_centres(
    passes: TablePasses,
    candidates: Candidates,
    criterion: Callable[[Candidates, list[int], int, int], float],
    first: int,
    n_clusters: int,
) -> Indices:
    """Return the positions of up to `n_clusters` seeds, each the row that the criterion rates best.

    `criterion(candidates, seeds, start, stop)` writes `candidates.scores` for a range of rows, and
    returns the highest. The seeds begin with the row `first`, and end early if no distinct row is
    left.
    """
    centres = [first]
    while len(centres) < n_clusters:
        best = max(passes.for_chunks(1, partial(criterion, candidates, centres)))
        if best == -np.inf:
            break
        centres.append(first_best(candidates.scores, best))
    return np.array(centres, np.int64)
