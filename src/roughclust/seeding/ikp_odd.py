"""IKP-ODD: seeds for mixed tables that avoid outliers."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import RandomState, check_number
from roughclust._core.centre_selection import Candidates
from roughclust._core.weighted_density import sum_distances, weigh_distant, weigh_mismatched
from roughclust._engine.passes import TablePasses
from roughclust._public import public
from roughclust._reading.information import InformationTable
from roughclust._sources.selectors import Selector
from roughclust._weighting import NeighborhoodWeighting
from roughclust._weighting.blocks import Blocks
from roughclust._weighting.pairwise import rows_to_compare, run_in_slices
from roughclust._workers import Workers
from roughclust.seeding.base import Seeder, first_best, select_centres, weighted_density


class RowScores(NamedTuple):
    """What IKP-ODD measures before it chooses.

    Attributes:
        mean_numeric_distance: The mean distance between two rows' numbers, over all pairs.
        density: Each row's density ρ.
        outlier_factor: Each row's outlier factor O.
    """

    mean_numeric_distance: float
    density: Floats
    outlier_factor: Floats


@public()
class IKPODD(Seeder):
    """Chooses the least outlying row, and then dense, ordinary rows far from the seeds.

    With the columns weighted by `NeighborhoodWeighting`, dN is the Euclidean distance between two
    rows' numbers, and dC the mismatch of their levels. A row's outlier factor O is the share of
    rows whose dN from it is above the mean of all pairs, plus the share whose dC is above `dis`.
    With ρ for its density, its penalty is b = tau1·√O − tau2·ρ. The next seed maximises d − b + d /
    (1 + b), where d is the row's mean dN + dC to the seeds so far. From "Mixed data clustering
    initialization method using outlier detection technology".

    Args:
        radius: The Euclidean radius of a neighbourhood, among numbers scaled from 0 to 1.
        dis: The weighted mismatch above which two rows are far apart. The default is below every
            weight, so any difference counts.
        tau1: The importance of the outlier factor.
        tau2: The importance of the density.
        exact: Whether to compare all pairs of rows, in O(rows²), or each row with 2,048 sampled
            ones. "auto" is exact up to 20,000 rows.
        random_state: Seeds that sample.
    """

    keeps_numbers = True

    def __init__(
        self,
        radius: float = 0.15,
        *,
        dis: float = 0.55,
        tau1: float = 1.0,
        tau2: float = 0.1,
        exact: bool | Literal["auto"] = "auto",
        random_state: RandomState = 0,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(categorical=categorical, numeric=numeric, ignore=ignore, n_jobs=n_jobs)
        self.radius = radius
        self.dis = dis
        self.tau1 = tau1
        self.tau2 = tau2
        self.exact = exact
        self.random_state = random_state

    def score_rows(self, X: Any) -> RowScores:
        """Return each row's density and outlier factor, and the mean dN over all pairs."""
        with Workers(self.n_jobs) as workers:
            table = InformationTable.of_frame(self._read(X, None, workers), keeps_numbers=True)
            return self._score(table, *self._weigh_columns(table, workers), workers)

    def choose(self, table: InformationTable, n_clusters: int, workers: Workers) -> Indices:
        tau1, tau2 = check_number("tau1", self.tau1), check_number("tau2", self.tau2)
        weights, numbers = self._weigh_columns(table, workers)
        _, density, outlier_factor = self._score(table, weights, numbers, workers)
        penalty = tau1 * np.sqrt(outlier_factor) - tau2 * density
        if penalty.min() <= -1:
            raise ValueError(
                f"tau2={self.tau2} lets 1 + tau1·√O − tau2·ρ reach 0 on this table. Lower tau2; "
                "below 1/3 it is always safe."
            )
        return select_centres(
            TablePasses(table.codes, workers),
            Candidates(table.codes.rows(), weights, penalty, numbers),
            Candidates.outlier_adjusted_distance,
            first_best(-outlier_factor),
            n_clusters,
        )

    def _weigh_columns(self, table: InformationTable, workers: Workers) -> tuple[Floats, Floats]:
        """Return the categorical columns' weights, and the numbers as [row, column].

        Each number is multiplied by the root of its column's weight, so that the plain Euclidean
        distance between two rows is the weighted one.
        """
        weighting = NeighborhoodWeighting(
            self.radius, exact=self.exact, random_state=self.random_state
        )
        code_weights, number_weights = np.split(
            weighting.weigh(table, workers).weights, [table.codes.width]
        )
        return code_weights, table.numbers * np.sqrt(number_weights)

    def _score(
        self, table: InformationTable, weights: Floats, numbers: Floats, workers: Workers
    ) -> RowScores:
        """Return the scores, each of which is a categorical part plus a numeric part."""
        dis = check_number("dis", self.dis)
        others = rows_to_compare(table, self.exact, self.random_state)
        other_weights = table.row_weights[others]

        def mean_over_others(
            kernel: Callable[..., None], cells_of: Callable[[Any], Floats], *settings: Any
        ) -> Floats:
            """Return each row's weighted mean of a kernel's measure against the other rows.

            `cells_of(rows)` gives the cells that the kernel compares, as [row, column].
            """
            sums, other_cells = np.empty(table.n_rows), cells_of(others)
            run_in_slices(
                table.n_rows,
                other_cells.size,
                workers,
                lambda part: kernel(
                    cells_of(part), other_cells, other_weights, *settings, sums[part]
                ),
            )
            return sums / other_weights.sum()

        def codes(rows: Any) -> Floats:
            return np.ascontiguousarray(table.codes.codes(rows).T, np.float64)

        density = weighted_density(table.codes, weights, workers)
        if dis < weights.min(initial=np.inf):  # then only a row's own block is near it
            blocks = Blocks(table.codes)
            total = blocks.masses.sum()
            outlier_factor = (total - blocks.masses[blocks.first_rows]) / total
        else:
            outlier_factor = mean_over_others(weigh_mismatched, codes, weights, dis)

        mean_distance = 0.0
        if numbers.any():
            distances = mean_over_others(sum_distances, numbers.__getitem__)
            mean_distance = float(np.average(distances, weights=table.codes.weights))
            density += mean_distance / (distances + mean_distance)
            # The allowance keeps a pair at exactly the mean distance from counting as far.
            limit = mean_distance**2 * (1 + 1e-14)
            outlier_factor += mean_over_others(weigh_distant, numbers.__getitem__, limit)
        return RowScores(mean_distance, density, outlier_factor)
