"""Cao's density-based seeds."""

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._core.centre_selection import Candidates
from roughclust._engine.passes import TablePasses
from roughclust._public import public
from roughclust._reading.information import InformationTable
from roughclust._workers import Workers
from roughclust.seeding.base import Seeder, first_best, select_centres, weighted_density


@public()
class Cao(Seeder):
    """Chooses the densest row, and then rows of the highest density × distance to the seeds.

    A row's density is the mean share of rows that have its levels, and the distance is the least
    number of mismatches. Costs O(k × rows × columns). From Cao, Liang and Bai, "A new
    initialization method for categorical data clustering".
    """

    def column_weights(self, table: InformationTable, workers: Workers) -> Floats:
        """Return the weight of each column in densities and distances. Cao's are all 1."""
        return np.ones(table.codes.width)

    def choose(self, table: InformationTable, n_clusters: int, workers: Workers) -> Indices:
        weights = self.column_weights(table, workers)
        density = weighted_density(table.codes, weights, workers)
        return select_centres(
            TablePasses(table.codes, workers),
            Candidates(table.codes.rows(), weights, density),
            Candidates.density_times_distance,
            first_best(density),
            n_clusters,
        )
