"""The split-and-merge move, which leaves an optimum that EM alone cannot.

The classes are split by adding more: one around a row, or all those of another start. After a few
steps of EM, the most alike are merged until there are k again. The result is kept if its objective
is better.
"""

import numpy as np

from roughclust._engine.driver import Run
from roughclust._engine.passes import costliest_rows, passes_over
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.em import Em
from roughclust._fit.latent.merging import merge_down

_MISFIT_SHARE, _LEAST_MISFITS = 0.02, 3
_TILT = 0.3  # how much of the new class is the row, beside its parent
_SHARE_OF_PARENT = 0.1, 0.5  # for a class around a misfit, and around any row
# A class around one row needs longer to gather its rows than those of another start do.
_STEPS_AROUND_ROW, _STEPS_WITH_OTHER, _STEPS_MERGED = 8, 1, 8
_LEAST_GAIN = 0.1  # of the margin between optima


def split_and_merge(run: Run, more_classes: Statistics, n_steps: int, em: Em) -> Run:
    """Return the better optimum that the move finds, or else the run itself."""
    rule, k = run.rule, len(run.centres)
    apart = em.run(rule, more_classes, n_steps).statistics
    em.count_steps(rule, apart, 1 + apart.n_clusters - k)
    merged = em.run(rule, merge_down(rule, apart, k), _STEPS_MERGED)
    is_better = merged.objective < run.objective - _LEAST_GAIN * em.margin
    return em.go_on(merged) if is_better else run


def combine(run: Run, other: Run, em: Em) -> Run:
    """Move with the classes of another run, which may have some that this one lacks."""
    both = run.statistics.followed_by(other.statistics) * 0.5
    return split_and_merge(run, both, _STEPS_WITH_OTHER, em)


def improve(run: Run, em: Em, n_failures: int, rng: np.random.Generator) -> Run:
    """Move with classes around single rows, until so many moves in a row have failed.

    Every other row is one that the model fits badly, as those of a small segment are.
    """
    n_moves = n_failed = 0
    while n_failed < n_failures and len(run.centres) > 1:
        rows, takes_any = np.arange(em.passes.table.n_rows), n_moves % 2
        if not takes_any:
            costs = -em.passes.log_likelihoods(run.rule.costs(run.centres))
            rows = costliest_rows(costs, max(int(_MISFIT_SHARE * len(rows)), _LEAST_MISFITS))
        child = _class_around(rng.choice(rows), run, em) * _SHARE_OF_PARENT[takes_any]
        moved = split_and_merge(run, run.statistics.followed_by(child), _STEPS_AROUND_ROW, em)
        run, n_failed, n_moves = moved, n_failed + 1 if moved is run else 0, n_moves + 1
    return run


def _class_around(row: int, run: Run, em: Em) -> Statistics:
    """Return the statistics of the row's class, tilted towards the row."""
    rule, alone = run.rule, passes_over(em.passes.table.take(np.array([row])), em.passes.workers)
    label = alone.label(rule.costs(run.centres)).astype(np.int64)
    own, parent = alone.share(rule, run.centres.take(label)), run.statistics.take(label)
    return own * (_TILT * parent.sizes[0] / own.sizes[0]) + parent * (1 - _TILT)
