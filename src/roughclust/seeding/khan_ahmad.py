"""Khan and Ahmad's seeds: the consensus of one K-modes run for each column."""

import math

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from roughclust._arrays import Array, Codes, Indices
from roughclust._engine.driver import Limits, refine
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._public import public
from roughclust._reading.information import table_of_codes
from roughclust._table.table import Table
from roughclust._weighting.blocks import Blocks
from roughclust._workers import Workers
from roughclust.seeding.groups import GroupSeeder

# These limits bound work that grows with their square. A larger k takes their place.
_MOST_VALUE_GROUPS = 32
_MOST_STRINGS = 2_000


@public()
class KhanAhmad(GroupSeeder):
    """Chooses the modes of groups of rows that many K-modes runs keep together.

    Each column with 2 to k levels starts one run, from the modes of the rows that have each level.
    If there is no such column, every column does, with its 32 commonest levels. A row's labels in
    all runs make its string. The √rows commonest strings, up to 2,000, are merged into k groups by
    single linkage. `select` gives the nearest distinct rows to the groups' modes.

    One pass of all the runs costs O(k × rows × columns²). Reconstructed; from Khan and Ahmad,
    "Cluster center initialization algorithm for K-modes clustering".
    """

    def group(self, codes: Table, n_clusters: int, workers: Workers) -> list[Indices]:
        counts = np.split(
            TablePasses(codes, workers).count_all().counts[:, 0], codes.layout.starts[1:-1]
        )
        few = [j for j, count in enumerate(counts) if 2 <= np.count_nonzero(count) <= n_clusters]
        most = max(n_clusters, _MOST_VALUE_GROUPS)
        runs = [
            (_labels_from(codes, j, _commonest(counts[j], most), workers), most)
            for j in few or range(codes.width)
        ]
        strings = table_of_codes(runs, codes.n_rows, codes.weights)
        blocks = Blocks(strings)
        n_kept = min(math.ceil(math.sqrt(max(codes.total_weight, codes.n_rows))), _MOST_STRINGS)
        kept = _commonest(blocks.masses, max(n_kept, n_clusters))
        return [
            np.flatnonzero(np.isin(blocks.first_rows, kept[members]))
            for members in _single_linkage(strings.codes(kept).T, n_clusters)
        ]


def _commonest(counts: Array, most: int) -> Indices:
    """Return the positions, in order, of the largest positive counts."""
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])


def _labels_from(table: Table, column: int, levels: Indices, workers: Workers) -> Array:
    """Return K-modes labels, started from the mode of the rows with each of these levels."""
    group_of = np.full(table.layout.missing_codes[column] + 1, -1, np.int32)
    group_of[levels] = np.arange(len(levels))
    passes, rule = TablePasses(table, workers), Rule.of_distance(table.layout, np.ones(table.width))
    centres = rule.update(passes.count(group_of[table.column(column)], len(levels)))
    run = refine(passes, rule, centres, Limits(300, 0.0))
    return passes.label(rule.costs(run.centres)).astype(np.min_scalar_type(len(levels)))


def _single_linkage(strings: Codes, n_groups: int) -> list[list[int]]:
    """Merge the [string, run] labels by Hamming distance, and return each group's strings."""
    groups = {i: [i] for i in range(len(strings))}
    if len(strings) > n_groups:
        tree = linkage(pdist(strings, "hamming"), "single")
        merges = tree[: len(strings) - n_groups, :2].astype(int)
        for new, (first, second) in enumerate(merges, len(strings)):
            groups[new] = groups.pop(first) + groups.pop(second)
    return sorted(groups.values(), key=min)
