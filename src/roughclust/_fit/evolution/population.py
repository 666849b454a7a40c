"""A population, and the genetic operators on it.

The paper's chromosome is a membership matrix, but after each update its centres determine it. So
a population holds centres side by side, as if they were one model of size × k clusters.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from roughclust._arrays import Floats, Indices, Singles
from roughclust._core.costs import Costs
from roughclust._core.passes import GROUP, HEADER
from roughclust._core.populations import count_population
from roughclust._core.rows import BLOCK
from roughclust._engine.centres import Centres, side_by_side
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.evolution.sample import join_columns
from roughclust._table.table import Table, aligned_zeros
from roughclust._workers import Workers, spans

# The paper's chances: that a child takes a fuzzy step, and that a row gets random memberships.
CROSSOVER = 0.8
MUTATION = 0.1
_BATCH = 48  # clusters in one kernel call, so that a block's costs stay in the nearest cache


@dataclass(frozen=True)
class Population:
    """Solutions of k clusters each, side by side, with the `statistics` of a pass at `centres`.

    Solution i has the clusters from i·k up to (i + 1)·k.
    """

    k: int
    centres: Centres
    statistics: Statistics

    def __len__(self) -> int:
        return len(self.centres) // self.k

    def clusters_of(self, solutions: Indices) -> Indices:
        return (solutions[:, None] * self.k + np.arange(self.k)).ravel()

    def centres_of(self, solution: int) -> Centres:
        return self.centres.take(self.clusters_of(np.array([solution])))

    def take(self, solutions: Indices) -> "Population":
        clusters = self.clusters_of(solutions)
        return Population(self.k, self.centres.take(clusters), self.statistics.take(clusters))

    def __add__(self, other: "Population") -> "Population":
        centres = side_by_side([self.centres, other.centres])
        return Population(self.k, centres, self.statistics.followed_by(other.statistics))


@dataclass(frozen=True)
class Operators:
    """Breeds solutions of k clusters on one table. Masses are summed only if `needs_mass`."""

    table: Table
    rule: Rule
    k: int
    rng: np.random.Generator
    workers: Workers
    needs_mass: bool = False

    def evaluate(self, centres: Centres) -> Population:
        """Make a fuzzy pass of each solution in `centres`, and return them as a population."""
        return Population(self.k, centres, self._share(centres, 0.0))

    def breed(self, parents: Population) -> Population:
        """Return a child of each. Most take a fuzzy step as crossover, and all are mutated."""
        crossed = parents.clusters_of(np.flatnonzero(self.rng.random(len(parents)) < CROSSOVER))
        stepped = self.rule.update(parents.statistics).take(crossed)
        mutated = self._share(parents.centres.replace_some(crossed, stepped), MUTATION)
        return self.evaluate(self.rule.update(mutated))

    def _share(self, centres: Centres, mutation: float) -> Statistics:
        """Make a fuzzy pass of each solution, in which rows have that chance of mutating."""
        table, k, rule, (joint, members, to_slots) = self.table, self.k, self.rule, self._joint
        rows, fuzziness = joint.rows(), rule.fuzziness
        joint_costs = members @ rule.terms(centres).level_table()

        def count_batch(task: tuple[tuple[int, int], np.random.Generator]) -> Floats:
            (start, stop), rng = task
            no_numbers = np.zeros((3, stop - start, 0), np.float32)
            costs = Costs.of_table(
                joint_costs[:, start:stop], np.zeros(stop - start, np.float32), no_numbers
            )
            width = -(-(stop - start) // GROUP) * GROUP
            part = Statistics(
                joint.layout, aligned_zeros((Statistics.height(joint.layout), width), np.float64)
            )
            n_cells = (stop - start) // k * -(-table.n_rows // BLOCK) * BLOCK
            mutated, powers = draw_mutations(n_cells, mutation, k, fuzziness, rng)
            masses = part.mass if self.needs_mass else None
            count_population(rows, costs, k, fuzziness, mutated, powers, part.counts, masses)
            return part.matrix[:, : stop - start]

        batches = spans(len(centres), max(_BATCH // k, 1) * k)
        # A generator for each batch keeps the draws the same on any number of threads.
        rngs = [self.rng] * len(batches)
        if mutation and len(batches) > 1:
            rngs = [np.random.default_rng(s) for s in self.rng.integers(2**63, size=len(batches))]
        cells = table.n_rows * table.width * len(centres) / GROUP
        parts = self.workers.map(count_batch, list(zip(batches, rngs, strict=True)), cells)
        header, counts = np.split(np.hstack(parts), [HEADER])
        return Statistics(table.layout, np.vstack([header, to_slots @ counts]))

    @cached_property
    def _joint(self) -> tuple[Table, csr_array, csr_array]:
        """The table of `join_columns`, its [joint slot, slot] matrix, and the transpose of that."""
        joint, members = join_columns(self.table)
        return joint, members, members.T.tocsr()


def draw_mutations(
    n_cells: int, chance: float, k: int, fuzziness: float, rng: np.random.Generator
) -> tuple[Indices, Singles]:
    """Choose the rows that mutate, and draw their random memberships u.

    A cell is one row of one solution, and each mutates with the given `chance`. The result is those
    cells in ascending order, and their u^f as [cluster, mutated cell].
    """
    if not chance:
        return np.zeros(0, np.int64), np.zeros((k, 0), np.float32)
    # The gaps between hits are geometric, and far fewer than the cells.
    count = round(chance * n_cells + 6 * (chance * n_cells) ** 0.5) + 10
    gaps = rng.standard_exponential(count, np.float32) * np.float32(-1 / math.log1p(-chance))
    cells = (gaps.astype(np.int64) + 1).cumsum() - 1
    cells = cells[: cells.searchsorted(n_cells)]
    draws = rng.integers(2**64, size=(k, -(-len(cells) // 4)), dtype=np.uint64)
    memberships = draws.view(np.uint16)[:, : len(cells)] + np.float32(0.5)
    memberships /= memberships.sum(axis=0)
    return cells, np.exp(np.log(memberships) * np.float32(fuzziness))
