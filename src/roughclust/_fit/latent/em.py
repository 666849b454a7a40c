"""EM on the rows among which a search looks, with an account of the work that it has done."""

from dataclasses import dataclass

from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, refine
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._table.bags import Bags

# Optima are told apart at this tolerance. Only the best is then refined to the user's.
# Without a prior the likelihood has long flat ridges, on which optima take longer to show.
_SEARCH_TOL, _PLAIN_SEARCH_TOL = 1e-5, 1e-8
_MOST_STEPS = 200
# Two objectives are the same optimum within half a unit of log-likelihood, or this much a row.
_SAME_OPTIMUM, _SAME_OPTIMUM_A_ROW = 0.5, 1e-4
_PLAIN_MARGIN = 0.02  # of that, since published likelihoods are compared to two decimals
# What a step takes, in microseconds on a typical core. Work is reckoned and never timed, so that a
# busy machine gives the same result.
_FAMILY_WORK, _PRODUCT_WORK, _CELL_WORK, _CLASSES_IN_A_VECTOR = 90, 0.3, 0.001, 8
_CELLS_OF_AN_ENTRY = 20  # what NumPy spends on an entry of the statistics in an update
_CELLS_OF_A_GAP = 20  # what a product costs in a row with a gap, which no vector loop takes


@dataclass
class Em:
    """Runs EM on one table. `row_weight` is the weight of a row that counts once."""

    passes: TablePasses | ObjectPasses
    limits: Limits
    row_weight: float
    has_prior: bool
    work: float = 0.0

    def run(self, rule: Rule, statistics: Statistics, n_steps: int = _MOST_STEPS) -> Run:
        """Start from the classes that these statistics describe, and iterate."""
        return self._iterate(rule, rule.update(statistics), n_steps)

    def go_on(self, run: Run) -> Run:
        """Carry a run on to its optimum."""
        return run if run.converged else self._iterate(run.rule, run.updated, _MOST_STEPS)

    def _iterate(self, rule: Rule, centres: Centres, n_steps: int) -> Run:
        tol = max(self.limits.tol, _SEARCH_TOL if self.has_prior else _PLAIN_SEARCH_TOL)
        max_iter = min(n_steps, self.limits.max_iter)
        run = refine(self.passes, rule, centres, Limits(max_iter, tol, self.limits.noise))
        self.count_steps(rule, run.statistics, run.n_iter + 1)
        return run

    def count_steps(self, rule: Rule, statistics: Statistics, n_steps: float) -> None:
        """Add the work of so many steps that each give statistics like these."""
        table, k, n_products = self.passes.table, statistics.n_clusters, len(statistics.products)
        if isinstance(table, Bags):
            n_cells = len(table.slots) * _CLASSES_IN_A_VECTOR
        else:
            n_cells = table.n_rows * (table.width + n_products)
            n_gaps = (1 - statistics.moments.seen.sum(axis=1) / statistics.sizes.sum()).sum()
            n_cells += int(table.n_rows * min(n_gaps, 1) * n_products * _CELLS_OF_A_GAP)
        in_pass = _CELL_WORK * n_cells * -(-k // _CLASSES_IN_A_VECTOR)
        in_update = (
            _FAMILY_WORK * (len(rule.families) + 2 * (n_products > 0))
            + _PRODUCT_WORK * k * n_products
        )
        self.work += n_steps * (
            in_pass + in_update + _CELL_WORK * _CELLS_OF_AN_ENTRY * statistics.matrix.size
        )

    @property
    def margin(self) -> float:
        """The difference in the objective within which two runs have found the same optimum."""
        by_rows = _SAME_OPTIMUM_A_ROW * self.passes.table.total_weight
        margin = max(_SAME_OPTIMUM * self.row_weight, by_rows)
        return margin if self.has_prior else margin * _PLAIN_MARGIN
