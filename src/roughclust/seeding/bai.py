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
    """Chooses each seed as the mode of the rows around a dense, distant exemplar.

    A row's density is that of `Wu`, and g is its least number of mismatches with the seeds so far,
    or at first with the densest row. The exemplar is the unused row of highest density + g. The
    candidates are the modes of the rows within 1, 2, … mismatches of it, and the seed is the one of
    highest density + g − its mismatches with the exemplar. `select` gives the nearest distinct rows
    to the seeds.

    It costs O(k × rows × columns). Reconstructed; from Bai, Liang, Dang and Cao, "A cluster centers
    initialization method for clustering categorical data".
    """

    def group(self, codes: Table, n_clusters: int, workers: Workers) -> list[Indices]:
        density = mean_matches(codes, workers)
        shares = TablePasses(codes, workers).count_all().counts[:, 0] / codes.total_weight
        seeds = [row_at(codes, first_best(density))]  # a stand-in until there is a seed
        to_seeds, is_unused = mismatches(codes, seeds[0], workers), np.ones(codes.n_rows, bool)
        groups: list[Indices] = []
        while len(groups) < n_clusters and (is_free := (to_seeds > 0) | (not groups)).any():
            if (is_free & is_unused).any():
                is_free &= is_unused
            exemplar = row_at(codes, first_best(np.where(is_free, density + to_seeds, -np.inf)))
            distances = mismatches(codes, exemplar, workers)
            is_unused &= distances > 0

            radii, modes = _modes_by_radius(codes, distances, workers)
            nearest = np.min([(modes != seed).sum(axis=1) for seed in seeds], axis=0)
            scores = shares[codes.layout.starts[:-1] + modes].sum(axis=1)
            scores += nearest + (modes == exemplar).sum(axis=1)
            # The exemplar itself, at radius 0, serves if every candidate repeats a seed.
            scores[(radii == 0) | ((nearest == 0) & bool(groups))] = -1
            best = first_best(scores)

            to_new_seed = mismatches(codes, modes[best], workers)
            to_seeds = np.minimum(to_seeds, to_new_seed) if groups else to_new_seed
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
