"""A small segment hides in a sample, but its rows are among those that the model fits worst."""

from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, refine
from roughclust._engine.passes import TablePasses, costliest_rows
from roughclust._fit.latent.merging import merge_down
from roughclust._fit.starts import RowStarts, Starts
from roughclust._fit.training import sample_size
from roughclust._table.sampling import sample_positions, sample_table
from roughclust._table.table import Table

# One row in a thousand is a hundred of these, and a third of their misfits.
_SCREENED_ROWS = 100_000
_MISFIT_SHARE = 0.003
_LEAST_MISFITS = 30


def give_misfits_a_class(run: Run, table: Any, starts: Starts, limits: Limits) -> Run:
    """Keep moving a class to the worst-fitting rows, while that lowers the cost of many rows."""
    rule, k, workers, rng = run.rule, len(run.centres), starts.workers, starts.rng
    screened = TablePasses(sample_table(table, max(_SCREENED_ROWS, sample_size(k)), rng), workers)
    weights = screened.table.weights

    def total(costs: Floats) -> float:
        return float(costs.sum() if weights is None else (costs * weights).sum())

    costs = -screened.log_likelihoods(rule.costs(run.centres))
    for _ in range(k - 1):
        rows, misfits = _with_misfits(screened.table, costs, sample_size(k), rng)
        sample = TablePasses(rows, workers)
        centres = _move(run, sample, RowStarts(misfits, starts.rule, rng, workers), limits)
        if centres is None:
            break
        before, costs = total(costs), -screened.log_likelihoods(rule.costs(centres))
        if not total(costs) < before - rule.same_cost * abs(before):
            break
        run = replace(run, centres=centres, statistics=sample.share(rule, centres))
    return run


def _move(run: Run, sample: TablePasses, misfits: RowStarts, limits: Limits) -> Centres | None:
    """Add a class for the misfits, and merge the two most alike. Return None unless that gains."""
    rule, k, hard = run.rule, len(run.centres), misfits.rule.prototypes
    old = rule.typical(run.centres)
    seeds = hard.start(old.followed_by(misfits.greedy_next(old)))
    joiners = TablePasses(misfits.table, misfits.workers).assign(hard, seeds).take(np.array([k]))
    now = sample.share(rule, run.centres)
    grown = refine(sample, rule, rule.update(now.followed_by(joiners)), replace(limits, max_iter=4))
    merged = rule.update(merge_down(rule, grown.statistics, k))
    moved = refine(sample, rule, merged, replace(limits, max_iter=3))
    return moved.centres if moved.cost < now.loss.sum() else None


def _with_misfits(
    table: Table, costs: Floats, size: int, rng: np.random.Generator
) -> tuple[Table, Table]:
    """Return a weighted sample that has all the costliest rows, and those rows alone."""
    n_rows = table.n_rows
    count = min(max(round(_MISFIT_SHARE * n_rows), _LEAST_MISFITS), -(-n_rows // 10))
    worst = np.sort(costliest_rows(costs, count))
    if n_rows <= size:
        return table, table.take(worst)
    others = sample_positions(n_rows, None, size, rng)
    others = others[~np.isin(others, worst, kind="table")]
    sample = table.take(np.append(worst, others))
    weights = np.repeat([1.0, round((n_rows - count) / len(others))], [count, len(others)])
    if sample.weights is not None:
        weights *= sample.weights
    return sample.with_weights(weights), table.take(worst)
