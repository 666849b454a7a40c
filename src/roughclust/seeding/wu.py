"""Wu's density-based seeds."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._core.centre_selection import Candidates
from roughclust._engine.passes import TablePasses
from roughclust._public import public
from roughclust._reading.information import InformationTable
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.seeding.base import Seeder, first_best, select_centres, weighted_density


@public()
class Wu(Seeder):
    """Chooses the densest row, and then rows of the highest density + distance to the seeds.

    A row's density is minus its mean number of mismatches with all rows, and the distance is its
    least number with a seed. Costs O(k × rows × columns). Reconstructed from the Ini-Weight
    paper's account of the method of Wu, Jiang and Huang.
    """

    def choose(self, table: InformationTable, n_clusters: int, workers: Workers) -> Indices:
        codes, matches = table.codes, mean_matches(table.codes, workers)
        return select_centres(
            TablePasses(codes, workers),
            Candidates(codes.rows(), np.ones(codes.width), matches),
            Candidates.density_plus_distance,
            first_best(matches),
            n_clusters,
        )


def mean_matches(table: Table, workers: Workers) -> Floats:
    """Return the mean number of columns in which each row matches the table's rows.

    This is Wu's density plus the number of columns. The shift changes no ranking, and keeps density
    + distance from cancelling to rounding noise.
    """
    return weighted_density(table, np.full(table.width, float(table.width)), workers)
