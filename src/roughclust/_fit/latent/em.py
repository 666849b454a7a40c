"""EM on the rows among which a search looks, with an account of the work that it has done."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from roughclust._core.em import iterate
from roughclust._core.merging import merge_down
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run
from roughclust._engine.mixtures import WholeRunMixture, mixture_of
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.passes import TablePasses, passes_over
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import sample_rows
from roughclust._table.table import Table

# Optima are told apart at the first tolerance. Only the best is then refined to the user's.
# Without a prior the likelihood has long flat ridges, so the second applies.
_SEARCH_TOL, _PLAIN_SEARCH_TOL = 1e-5, 1e-8
_MOST_STEPS = 200
_FEW_ROWS = 2_000  # on which a correlation has a standard error of about 0.02
# Two objectives are the same optimum within half a unit of log-likelihood, or this much a row.
_SAME_OPTIMUM, _SAME_OPTIMUM_A_ROW = 0.5, 1e-4
# Without a prior that margin has this factor, since published likelihoods have two decimals.
_PLAIN_MARGIN = 0.02
# The time that a step of EM takes, in microseconds on a typical core. Work is estimated from these
# and never timed, so that a busy machine gives the same result.
_CELL_WORK, _CLASSES_IN_A_VECTOR = 0.0008, 8  # in a pass, for each cell and vector of classes
_ROW_WORK = 0.0005  # in a pass, for each row and class
_PRODUCT_WORK = 0.00006  # the same, for each product of two numbers in a covariance block
_ENTRY_WORK, _MATRIX_WORK = 0.02, 0.1  # in an update, for each statistic, and more for a product
_COMPILED_WORK, _PYTHON_WORK = 2, 40  # for the calls of each family, if compiled or in Python
_SLOWNESS_OF_A_GAP = 40  # the factor on products in a row with a gap, which no vector loop takes


@dataclass
class Optimum:
    """Where a run of EM has got to, which is a local optimum if it has `converged`."""

    rule: Rule
    source: Statistics  # from which its centres are estimated
    statistics: Statistics  # of a pass at those centres
    objective: float
    n_iter: int
    converged: bool

    @property
    def k(self) -> int:
        return self.statistics.n_clusters

    @cached_property
    def centres(self) -> Centres:
        return self.rule.update(self.source)

    @cached_property
    def costs(self) -> Any:
        return self.rule.costs(self.centres)

    def beats(self, other: "Optimum") -> bool:
        """Return whether it is better than the other by more than rounding."""
        return self.rule.is_lower(self.objective, other.objective)

    def as_run(self) -> Run:
        return Run(self.rule, self.centres, self.statistics, self.n_iter, self.converged)


@dataclass
class Em:
    """Runs EM on one table, and adds up the estimated `work` in microseconds.

    `row_weight` is the weight of a row that counts once. `has_prior` is false at `smoothing=0`.
    """

    passes: TablePasses | ObjectPasses
    limits: Limits
    row_weight: float
    has_prior: bool
    n_drawn: int  # the rows of the search's sample, before its repeats were collapsed
    work: float = 0.0
    _mixtures: dict[Rule, Any] = field(default_factory=dict, init=False)
    _work_of_a_step: dict[object, float] = field(default_factory=dict, init=False)

    def on(self, table: AnyTable) -> "Em":
        """Return an `Em` with the same settings, which runs on another table."""
        return replace(self, passes=passes_over(table, self.passes.workers))

    @cached_property
    def few_rows(self) -> AnyTable:
        """Enough of the rows to show which columns are correlated."""
        return self.passes.table.take(sample_rows(self.passes.table, _FEW_ROWS))

    def mixture(self, rule: Rule) -> Any:
        """Return the steps of EM under this rule. The last few are kept, with their memory."""
        if rule not in self._mixtures:
            self._mixtures = dict(list(self._mixtures.items())[-2:])
            self._mixtures[rule] = mixture_of(self.passes, rule)
        return self._mixtures[rule]

    def run(self, rule: Rule, start: Statistics, n_steps: int = _MOST_STEPS) -> Optimum:
        """Run EM from the classes that `start` describes, to the search's rough tolerance.

        With `n_steps=0`, it only estimates the centres from `start` and makes one pass at them.
        """
        limits = self.limits
        tol = max(limits.tol, _SEARCH_TOL if self.has_prior else _PLAIN_SEARCH_TOL)
        return self.run_within(
            rule, start, Limits(min(n_steps, limits.max_iter), tol, limits.noise)
        )

    def run_within(self, rule: Rule, start: Statistics, limits: Limits) -> Optimum:
        """Do as `run`, but within exactly these limits and not those of the search."""
        mixture, layout = self.mixture(rule), rule.layout
        _, source, matrix, objective, n_updates, converged = iterate(
            mixture, mixture.step(start.matrix), limits.max_iter, limits.tol, limits.noise
        )
        statistics, n_iter = Statistics(layout, matrix), limits.n_iter(n_updates)
        self.count_steps(rule, statistics, n_updates + 1)
        start = start if source is None else Statistics(layout, source)
        return Optimum(rule, start, statistics, objective, n_iter, converged)

    def go_on(self, run: Optimum) -> Optimum:
        """Carry a run on to its optimum."""
        return run if run.converged else self.run(run.rule, run.statistics)

    def merge_down(self, rule: Rule, statistics: Statistics, k: int) -> Statistics:
        """Keep merging the two classes that lose the least likelihood, until k are left."""
        return self.merge_and_list(rule, statistics, k)[0]

    def merge_and_list(
        self, rule: Rule, statistics: Statistics, k: int
    ) -> tuple[Statistics, list[int]]:
        """Do as `merge_down`, and also return the lowest old number in each class, ascending."""
        matrix, kept = merge_down(self.mixture(rule), statistics.matrix, k)
        return Statistics(rule.layout, matrix), kept

    def count_steps(self, rule: Rule, statistics: Statistics, n_steps: float) -> None:
        """Add the work of so many steps that each give statistics like these."""
        if (key := (rule, statistics.matrix.shape)) not in self._work_of_a_step:
            self._work_of_a_step[key] = self._estimate_work(rule, statistics)
        self.work += n_steps * self._work_of_a_step[key] + _PYTHON_WORK

    def _estimate_work(self, rule: Rule, statistics: Statistics) -> float:
        """Return the microseconds of one step: its pass, its update and the calls between them."""
        table, k, n_products = self.passes.table, statistics.n_clusters, len(statistics.products)
        n_cells = (
            table.n_rows * table.width
            if isinstance(table, Table)
            else len(table.slots) * _CLASSES_IN_A_VECTOR
        )
        in_pass = (
            _CELL_WORK * n_cells * -(-k // _CLASSES_IN_A_VECTOR) + _ROW_WORK * table.n_rows * k
        )
        if n_products:
            n_gaps = (1 - statistics.moments.seen.sum(axis=1) / statistics.sizes.sum()).sum()
            slowness = 1 + min(n_gaps, 1) * _SLOWNESS_OF_A_GAP
            in_pass += _PRODUCT_WORK * table.n_rows * n_products * k * slowness
        in_update = _ENTRY_WORK * statistics.matrix.size + _MATRIX_WORK * k * n_products
        is_quick = rule.is_mixture and isinstance(self.mixture(rule), WholeRunMixture)
        in_calls = (_COMPILED_WORK if is_quick else _PYTHON_WORK) * len(rule.families)
        return in_pass + in_update + in_calls

    @cached_property
    def margin(self) -> float:
        """The difference in the objective within which two runs have found the same optimum."""
        by_rows = _SAME_OPTIMUM_A_ROW * self.passes.table.total_weight
        margin = max(_SAME_OPTIMUM * self.row_weight, by_rows)
        return margin if self.has_prior else margin * _PLAIN_MARGIN
