"""A small segment hides in a sample, but its rows are among those that the model fits worst."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._engine.centres import Centres
from roughclust._engine.driver import Run
from roughclust._engine.passes import TablePasses, costliest_rows
from roughclust._fit.starts import Draws, RowDraws
from roughclust._fit.training import sample_size
from roughclust._table.sampling import sample_positions, sample_table
from roughclust._table.table import Table

# One row in a thousand is a hundred of these, and a third of their misfits.
_SCREENED_ROWS = 100_000
_MISFIT_SHARE = 0.003
_LEAST_MISFITS = 30

# From a run, a table to judge on and the draws among its misfits: centres that give them a cluster.
Move = Callable[[Run, TablePasses, RowDraws], Centres | None]


def give_misfits_a_say(run: Run, table: Any, draws: Draws, move: Move) -> Run:
    """Keep making the move while it lowers the cost of many rows."""
    rule, k, workers, rng = run.rule, len(run.centres), draws.workers, draws.rng
    screened = TablePasses(sample_table(table, max(_SCREENED_ROWS, sample_size(k)), rng), workers)
    weights = screened.table.weights

    def row_costs(centres: Centres) -> np.ndarray:
        return -screened.log_likelihoods(rule.costs(centres))

    def total(costs: np.ndarray) -> float:
        return float(costs.sum(dtype=float) if weights is None else (costs * weights).sum())

    costs = row_costs(run.centres)
    for _ in range(k - 1):
        sample, misfits = _with_misfits(screened.table, costs, sample_size(k), rng)
        among_misfits = RowDraws(misfits, draws.rule, rng, workers)
        if (centres := move(run, TablePasses(sample, workers), among_misfits)) is None:
            break
        before, after = total(costs), total(costs := row_costs(centres))
        if not after < before - rule.same_cost * abs(before):
            break
        statistics = TablePasses(sample, workers).share(rule, centres)
        run = replace(run, centres=centres, statistics=statistics)
    return run


def _with_misfits(
    table: Table, costs: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[Table, Table]:
    """A weighted sample that has all the costliest rows, and those rows alone."""
    n_rows = table.n_rows
    count = min(max(round(_MISFIT_SHARE * n_rows), _LEAST_MISFITS), -(-n_rows // 10))
    worst = np.sort(costliest_rows(costs, count))
    if n_rows <= size:
        return table, table.take(worst)
    others = sample_positions(n_rows, None, size, rng)
    others = others[~np.isin(others, worst, kind="table")]
    sample = table.take(np.append(worst, others))
    weights = np.repeat([1.0, round((n_rows - count) / len(others))], [count, len(others)])
    return sample.with_weights(
        weights if sample.weights is None else weights * sample.weights
    ), table.take(worst)
