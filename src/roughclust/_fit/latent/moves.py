"""The split-and-merge move, which leaves an optimum that EM alone cannot.

The classes are split by adding more: those of another start, one around a row, or a few for the
rows that fit worst. After some steps of EM, the most alike are merged until there are k again. The
result is kept if its objective is better.
"""

import numpy as np

from roughclust._engine.passes import costliest_rows, passes_over
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.em import Em, Optimum

# Misfits are the rows of least likelihood. They are this share of the rows, within these bounds,
# and at most a tenth of a small table.
_MISFIT_SHARE, _LEAST_MISFITS, _MOST_MISFITS = 0.03, 30, 300
_CLASSES_OF_MISFITS, _STEPS_AMONG_MISFITS = 3, 4
_TILT = 0.3  # the share of a class around a row that comes from the row, and not from its old class
# The steps of EM before the merge and after it. New classes need longer to gather their rows than
# those of another start do. A small segment stands out at once, and is sought among many rows.
_STEPS_WITH_NEW, _STEPS_WITH_OTHER, _STEPS_WITH_SEGMENT = (8, 8), (1, 8), (2, 1)
_LEAST_GAIN = 0.1  # a move must lower the objective by this share of `Em.margin`


def split_and_merge(
    run: Optimum, more_classes: Statistics, n_steps: tuple[int, int], em: Em
) -> Optimum:
    """Run EM from more than k classes, merge them down to the run's k, and run EM again.

    `n_steps` has the steps of EM before the merge and after it. The result is the new optimum if
    that is better, and otherwise the very same `run`.
    """
    rule, k = run.rule, run.k
    apart = em.run(rule, more_classes, n_steps[0]).statistics
    em.count_steps(rule, apart, 1 + apart.n_clusters - k)
    merged = em.run(rule, em.merge_down(rule, apart, k), n_steps[1])
    is_better = merged.objective < run.objective - _LEAST_GAIN * em.margin
    return em.go_on(merged) if is_better else run


def combine(run: Optimum, other: Optimum, em: Em) -> Optimum:
    """Try the move with another run's classes added, since it may have some that this lacks."""
    both = run.statistics.followed_by(other.statistics) * 0.5
    return split_and_merge(run, both, _STEPS_WITH_OTHER, em)


def try_new_classes(run: Optimum, turn: int, em: Em, rng: np.random.Generator) -> Optimum:
    """Try the move with new classes added: of misfits in every third `turn`, else around a row."""
    kinds = _classes_of_misfits, _class_around_a_row, _class_around_a_row
    more_classes = run.statistics.followed_by(kinds[turn % len(kinds)](run, em, rng))
    return split_and_merge(run, more_classes, _STEPS_WITH_NEW, em)


def seek_small_segments(run: Optimum, em: Em, rng: np.random.Generator) -> Optimum:
    """Try the move with classes of misfits until it fails, for a run that has settled on `em`.

    Among many rows, that finds a segment too small to show in the search's sample.
    """
    for _ in range(run.k - 1):
        more_classes = _with_classes_of_misfits(run, em, rng)
        if (moved := split_and_merge(run, more_classes, _STEPS_WITH_SEGMENT, em)) is run:
            break
        run = moved
    return run


def seek_small_segments_quickly(run: Optimum, em: Em, rng: np.random.Generator) -> Statistics:
    """Return the statistics of k classes on the rows of `em`, for a run that settled on others.

    This serves a long table, whose time goes mostly to a few passes over one large sample. Unlike
    `seek_small_segments`, it gives the new classes no steps of EM before the merge, and compares
    objectives only if one of them survives it. Otherwise its one E step is also the run's update
    on these rows. That saves several passes, but finds faint segments a little less well.
    """
    for _ in range(run.k - 1):
        apart = em.run(run.rule, _with_classes_of_misfits(run, em, rng), 0).statistics
        merged, kept = em.merge_and_list(run.rule, apart, run.k)
        if kept[-1] < run.k:  # each new class was merged into an old one
            return merged
        moved, run = em.run(run.rule, merged, 0), em.run(run.rule, run.statistics, 1)
        if moved.objective > run.objective - em.margin:
            break
        run = moved
    return run.statistics


def _with_classes_of_misfits(run: Optimum, em: Em, rng: np.random.Generator) -> Statistics:
    """Return the run's classes, followed by a few for the rows of `em` that fit worst."""
    return run.statistics.followed_by(_classes_of_misfits(run, em, rng))


def _classes_of_misfits(run: Optimum, em: Em, rng: np.random.Generator) -> Statistics:
    """Fit a few classes to the rows that fit worst. A small segment among them gets its own."""
    table, rule = em.passes.table, run.rule
    count = int(np.clip(_MISFIT_SHARE * table.n_rows, _LEAST_MISFITS, _MOST_MISFITS))
    count = min(count, -(-table.n_rows // 10))
    costs = -em.passes.log_likelihoods(run.costs)
    misfits = em.on(table.take(costliest_rows(costs, count)))
    n_classes = min(_CLASSES_OF_MISFITS, count)
    statistics = misfits.passes.count(
        (rng.permutation(count) % n_classes).astype(np.int32), n_classes
    )
    em.count_steps(rule, statistics, _STEPS_AMONG_MISFITS / 2)
    return misfits.run(rule, statistics, _STEPS_AMONG_MISFITS).statistics


def _class_around_a_row(run: Optimum, em: Em, rng: np.random.Generator) -> Statistics:
    """Return half of a random row's class, tilted towards that row."""
    table, rule = em.passes.table, run.rule
    alone = passes_over(table.take(rng.integers(table.n_rows, size=1)), em.passes.workers)
    label = alone.label(run.costs).astype(np.int64)
    row, parent = alone.share(rule, run.centres.take(label)), run.statistics.take(label)
    return (row * (_TILT * parent.sizes[0] / row.sizes[0]) + parent * (1 - _TILT)) * 0.5
