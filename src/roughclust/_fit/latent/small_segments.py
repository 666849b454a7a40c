"""A small segment hides in a sample, but its rows are among those that the model fits worst."""

from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._engine.driver import Run
from roughclust._engine.passes import TablePasses, costliest_rows
from roughclust._fit.latent.em import Em
from roughclust._fit.latent.moves import improve
from roughclust._table.sampling import sample_table

# One row in a thousand is a hundred of these, and a third of their misfits.
_SCREENED_ROWS = 100_000
_MISFIT_SHARE = 0.003
_FAILED_MOVES = 3


def seek_small_segments(run: Run, table: Any, em: Em, rng: np.random.Generator) -> Run:
    """Go on with the moves, on a sample that holds all the worst-fitting of many more rows."""
    size, workers = em.passes.table.n_rows, em.passes.workers
    if table.n_rows <= size or len(run.centres) == 1:
        return run
    screened = sample_table(table, max(_SCREENED_ROWS, size), rng)
    costs = -TablePasses(screened, workers).log_likelihoods(run.rule.costs(run.centres))
    worst = np.sort(costliest_rows(costs, round(_MISFIT_SHARE * screened.n_rows)))
    weights = np.ones(screened.n_rows) if screened.weights is None else screened.weights.copy()
    misfits = screened.take(worst).with_weights(weights[worst])
    weights[worst] = 0
    others = sample_table(screened.with_weights(weights), size, rng)
    wider = replace(em, passes=TablePasses(misfits.followed_by(others), workers))
    statistics = wider.passes.share(run.rule, run.centres)
    start = wider.run(run.rule, statistics)
    improved = improve(start, wider, _FAILED_MOVES, rng)
    return run if improved is start else improved
