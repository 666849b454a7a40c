"""The two ways in which `_core/em.pyx` takes the steps of EM: all compiled, or through Python."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._core.em import Mixture
from roughclust._core.mixture import CompiledMixture, Member
from roughclust._engine.centres import Centres
from roughclust._engine.families import CodedFamily, Family, NumericFamily
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.passes import Passes, TablePasses, passes_over
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._table.bags import AnyTable
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers


class StepwiseMixture(Mixture):
    """EM's steps, taken through the rule and the passes, which serves any family and any source.

    The loop keeps a few sets of centres, and refers to each by its number in `states`. It passes
    statistics as bare [entry, class] matrices. With `workers`, a progress bar may be shown.
    """

    def __init__(self, passes: Passes, rule: Rule, workers: Workers | None = None) -> None:
        super().__init__(_is_count(rule.layout))
        self.passes, self.rule = passes, rule
        self.states: dict[int, Centres] = {}
        self._ticks: Iterator[int] = iter(workers.track(count(), "passes")) if workers else count()

    def step(self, matrix: Floats, probes: AnyTable | None = None, spread: float = 0) -> Floats:
        """Estimate state 0 from the statistics, and return those of a pass at it.

        With `probes`, which are some rows, this is a step of deterministic annealing. The classes
        get equal shares. The costs are scaled so that the standard deviation of a probe's costs
        across the classes is `spread` on average.
        """
        self.update(0, matrix)
        if probes is None:
            return self.share(0)
        rule, k = self.rule, matrix.shape[1]
        centres = replace(self.states[0], prior=ClassShares.parameters(np.full(k, 1 / k)))
        current = passes_over(probes, Workers()).distances(rule.costs(centres)).std(axis=1).mean()
        tempered = replace(rule, weights=rule.weights * (spread / max(current, 1e-6)))
        return self.passes.share(tempered, centres).matrix

    def update(self, state: int, matrix: Floats) -> None:
        self.states[state] = self.rule.update(Statistics(self.rule.layout, matrix))

    def share(self, state: int) -> Floats:
        next(self._ticks)
        return self.passes.share(self.rule, self.states[state]).matrix

    def movement(self, old: int, new: int, matrix: Floats) -> float:
        statistics = Statistics(self.rule.layout, matrix)
        return self.rule.movement(self.states[old], self.states[new], statistics)

    def penalty(self, state: int, matrix: Floats) -> float:
        return self.rule.penalty(self.states[state], Statistics(self.rule.layout, matrix))

    def least_costs(self, matrix: Floats) -> Floats:
        return self.rule.least_costs(Statistics(self.rule.layout, matrix))


class WholeRunMixture(CompiledMixture):
    """EM's steps, all compiled. On a few thousand rows this is many times as fast as Python."""

    def __init__(self, table: Table, rule: Rule) -> None:
        correlated = (family for family in rule.families if isinstance(family, CorrelatedGaussian))
        blocks = [family.numbers[block] for family in correlated for block in family.blocks]
        members = [_member(family, rule) for family in rule.families]
        super().__init__(_is_count(rule.layout), table.rows(), members, blocks)

    def step(self, matrix: Floats, probes: Table | None = None, spread: float = 0) -> Floats:
        """Take the step that `StepwiseMixture.step` describes."""
        return self.first_step(matrix, probes.rows() if probes else None, spread)


def mixture_of(passes: Passes, rule: Rule) -> StepwiseMixture | WholeRunMixture:
    """Return a `WholeRunMixture` for a compiled rule on a table too small for threads."""
    is_compiled = type(rule.prior) is ClassShares and all(f.is_compiled for f in rule.families)
    if is_compiled and isinstance(passes, TablePasses) and passes.is_one_chunk:
        return WholeRunMixture(passes.table, rule)
    return StepwiseMixture(passes, rule)


def _member(family: Family, rule: Rule) -> Member:
    """Return a family's compiled steps, with the positions of its statistics and its costs."""
    weights = rule.weights[family.columns]
    if isinstance(family, CodedFamily):
        places, factors = family.slots, rule.column_weights.by_slot[family.slots, 0]
    else:
        assert isinstance(family, NumericFamily)
        places, factors = family.numbers, weights
    # Fill each row of some statistics with its own index, and see which ones the family selects.
    height = Statistics.height(rule.layout) + family.compiled.n_products
    positions = Statistics(rule.layout, np.arange(height, dtype=np.float64)[:, None])
    entries = family.sums(family.select(positions))[1][:, 0].astype(np.int64)
    return Member(family.compiled, entries, places, weights, factors)


def _is_count(layout: Layout) -> Mask:
    """Return which rows of the statistics' matrix are counts, and so are never negative."""
    marks = Statistics.zeros(layout, 1)
    marks.sizes[:] = marks.counts[:] = marks.moments.seen[:] = 1
    return marks.matrix[:, 0] > 0
