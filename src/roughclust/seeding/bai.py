"""Bai's seeds: modes of the rows around dense, distant exemplars."""

import numpy as np

from roughclust._arrays import Codes, Indices
from roughclust._engine.passes import TablePasses
from roughclust._engine.statistics import Statistics
from roughclust._public import public
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.seeding.base import first_best
from roughclust.seeding.groups import GroupSeeder, mismatches, row_at
from roughclust.seeding.wu import mean_matches


@public()
class Bai(GroupSeeder):
    """Each seed is the best mode of the rows within some radius of an exemplar.

    Dens is `Wu`'s density, and g the least distance to the seeds so far, or at first to the
    densest row. The exemplar E is the unused row that maximises Dens + g. The candidates are the
    modes of the rows within 1, 2, … mismatches of E, and the seed maximises Dens + g − d(·, E).
    `select` gives the nearest distinct rows to the seeds. Costs O(k × rows × columns).
    Reconstructed; from Bai, Liang, Dang and Cao, "A cluster centers initialization method for
    clustering categorical data".
    """

    def group(self, codes: Table, n_clusters: int, workers: Workers) -> list[Indices]:
        density = mean_matches(codes, workers)
        shares = TablePasses(codes, workers).count_all().counts[:, 0] / codes.total_weight
        seeds = [row_at(codes, first_best(density))]  # the densest row stands in for one round
        gaps, is_unused = mismatches(codes, seeds[0], workers), np.ones(codes.n_rows, bool)
        groups: list[Indices] = []
        while len(groups) < n_clusters and (is_free := (gaps > 0) | (not groups)).any():
            if (is_free & is_unused).any():
                is_free &= is_unused
            exemplar = row_at(codes, first_best(np.where(is_free, density + gaps, -np.inf)))
            distances = mismatches(codes, exemplar, workers)
            is_unused &= distances > 0

            radii, modes = _modes_by_radius(codes, distances, workers)
            nearest = np.min([(modes != seed).sum(axis=1) for seed in seeds], axis=0)
            scores = shares[codes.layout.starts[:-1] + modes].sum(axis=1)
            scores += nearest + (modes == exemplar).sum(axis=1)
            # The exemplar itself, at radius 0, serves if every candidate repeats a seed.
            scores[(radii == 0) | ((nearest == 0) & bool(groups))] = -1
            best = first_best(scores)

            new_gaps = mismatches(codes, modes[best], workers)
            gaps = np.minimum(gaps, new_gaps) if groups else new_gaps
            seeds = [*seeds, modes[best]] if groups else [modes[best]]
            groups.append(np.flatnonzero(distances <= radii[best]))
        return groups


def _modes_by_radius(table: Table, distances: Codes, workers: Workers) -> tuple[Indices, Codes]:
    """Return radii 0, 1 and those that add rows, and the mode within each as [radius, column]."""
    adds_rows = np.bincount(distances, minlength=2) > 0
    adds_rows[1] = True
    radii, shell_of = np.flatnonzero(adds_rows), np.cumsum(adds_rows, dtype=np.int32) - 1
    shells = TablePasses(table, workers).count(shell_of[distances], len(radii))
    return radii, Statistics(table.layout, shells.matrix.cumsum(axis=1)).modes().T
