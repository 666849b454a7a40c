"""From the best optimum of a search's sample to the fit of all rows.

The way depends on the table's length:

- If the search had all rows, EM only goes on to the user's tolerance.
- A longer table gets a larger sample, in which small segments are sought, and then EM on all rows.
- A table that `is_long` is estimated from samples alone, and all rows are only labelled.

A refit or a named `init` must keep its classes, so it takes `finish_without_moves`.
"""

from dataclasses import replace

import numpy as np

from roughclust._engine.driver import LabelledRun, Limits, Run, refine
from roughclust._engine.passes import TablePasses, passes_over
from roughclust._fit.latent.em import Em, Optimum
from roughclust._fit.latent.moves import seek_small_segments, seek_small_segments_quickly
from roughclust._fit.search import Search
from roughclust._fit.training import sample_size
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import patterns, sample_table
from roughclust._table.table import Table

# Small segments are sought among this many rows. A segment of one row in a thousand has a hundred
# of them, which is a third of the misfits that the move takes.
_SCREENED_ROWS = 100_000
# Estimates from so many rows a parameter lose a hundredth of a unit of log-likelihood a row.
_ROWS_A_PARAMETER = 50
_SAMPLES_OF_THE_SEARCH = 8  # a large sample is this many times the search's usual one
_GROWTH = 4  # in a long table, from the sample on which EM settles to the largest
# Passes over all rows cost most and mend least, so they stop at this many times the usual noise.
_LAST_NOISE = 12
_FEW_PATTERNS = 0.25  # of a sample's rows; with more, collapsing the repeats would not pay
# The likelihood is flat along shares that near zero, above all without a prior. So a last run of
# EM has this factor on its tolerance.
TIGHTER = 1e-4
_TRACE = 0.5  # the rows with which a level counts if the table has it but the sample does not


def is_long(search: Search) -> bool:
    """Return whether samples can give all the estimates, so that all rows need only be labelled."""
    training = search.training
    is_in_memory = isinstance(training.passes, TablePasses)
    return bool(
        search.limits.noise and is_in_memory and training.usable.n_rows > 2 * _SCREENED_ROWS
    )


def finish(best: Optimum, em: Em, search: Search) -> Run:
    """Carry the best run of `em` on to all rows, and add any small segment that they show."""
    training, table, limits = search.training, search.training.usable, search.limits
    if table.n_rows <= em.n_drawn:
        if training.is_sample:
            return finish_without_moves(best.as_run(), search)
        return _with_most_steps(best, _settled(best, em, limits))
    size = max(_SCREENED_ROWS, sample_size(search.n_clusters))
    if is_long(search):
        n_parameters = best.rule.n_parameters(best.statistics)
        size = max(size, _large_sample_size(search), _ROWS_A_PARAMETER * n_parameters)
        if 2 * size < table.n_rows:
            return _with_most_steps(best, _from_samples(best, em, search, size))
    if _has_repeats(em, table) and not training.is_sample:
        size = table.n_rows  # all rows are cheap, since they collapse into a few patterns
    larger = em.on(_sample(table, size, em, search.rng))
    run = seek_small_segments(larger.run(best.rule, best.statistics), larger, search.rng)
    if table.n_rows > size or training.is_sample:
        return _with_most_steps(best, _on_all_rows(run.as_run(), search))
    return _with_most_steps(best, larger.run_within(run.rule, run.source, limits).as_run())


def finish_without_moves(run: Run, search: Search) -> Run:
    """Carry a sample's run on to all rows by EM alone, by way of a large sample if that pays."""
    if _spares_passes(search):
        sample = sample_table(search.training.usable, _large_sample_size(search), search.rng)
        passes = passes_over(sample, search.training.workers)
        run = refine(passes, run.rule, run.centres, search.limits)
    return _on_all_rows(run, search)


def _large_sample_size(search: Search) -> int:
    return _SAMPLES_OF_THE_SEARCH * sample_size(search.n_clusters)


def _spares_passes(search: Search) -> bool:
    """Return whether passes over all rows are costly, and EM may stop within sampling noise."""
    training = search.training
    is_costly = training.is_sample or training.usable.n_rows > 2 * _large_sample_size(search)
    return bool(search.limits.noise) and is_costly


def _on_all_rows(run: Run, search: Search) -> Run:
    """Run EM on all rows. If they are costly, `run` is of a large sample, and EM stops early."""
    if _spares_passes(search):
        run = replace(run, centres=run.updated)
        limits = replace(search.limits, noise=_LAST_NOISE * search.limits.noise)
        search = replace(search, limits=limits)
    return search.finish(run)


def _settled(best: Optimum, em: Em, limits: Limits) -> Run:
    """Run EM to the user's tolerance, where the search had all rows.

    It goes on to a tighter one if repeated rows make steps cheap, or if there is no prior.
    """
    run = em.run_within(best.rule, best.source, limits)
    if not em.has_prior or _has_repeats(em, em.passes.table):
        further = em.run_within(run.rule, run.source, replace(limits, tol=limits.tol * TIGHTER))
        run = replace(further, converged=run.converged or further.converged)
    return run.as_run()


def _with_most_steps(best: Optimum, run: Run) -> Run:
    """Return the final run, reporting the steps of the search's best if it took more."""
    return replace(run, n_iter=max(run.n_iter, best.n_iter))


def _has_repeats(em: Em, table: AnyTable) -> bool:
    """Return whether the search's sample collapsed into far fewer distinct rows."""
    return isinstance(table, Table) and em.passes.table.n_rows < _FEW_PATTERNS * em.n_drawn


def _sample(table: AnyTable, size: int, em: Em, rng: np.random.Generator) -> AnyTable:
    """Return up to `size` rows, with their repeats collapsed if the search's sample had many."""
    if isinstance(table, Table) and _has_repeats(em, table):
        return patterns(table if table.n_rows <= size else sample_table(table, size, rng))
    return sample_table(table, size, rng)


def _from_samples(best: Optimum, em: Em, search: Search, size: int) -> Run:
    """Settle on a middling sample, update on a large one, and then label all rows in one pass."""
    rule, rng, passes = best.rule, search.rng, search.training.passes
    assert isinstance(passes, TablePasses)
    rows = sample_table(passes.table, size, rng)
    large, middling = (em.on(_sample(rows, n, em, rng)) for n in (size, size // _GROWTH))
    limits = replace(search.limits, noise=_GROWTH * search.limits.noise)
    run = middling.run_within(rule, best.statistics, limits)
    growth = large.passes.table.total_weight / middling.passes.table.total_weight
    run = replace(run, source=run.statistics * growth, statistics=run.statistics * growth)

    statistics = large.run(rule, seek_small_segments_quickly(run, large, rng), 0).statistics

    is_lacking = statistics.counts.sum(axis=1) == 0
    is_lacking[rule.layout.missing_slots] = False
    statistics.counts[is_lacking] = (
        _TRACE * em.row_weight * statistics.sizes / statistics.sizes.sum()
    )
    centres = rule.update(statistics)
    by_label, cost = passes.assign_with_cost(rule, centres)
    penalty = rule.penalty(centres, statistics)
    return LabelledRun(
        rule, centres, by_label, run.n_iter, run.converged, total_cost=cost, penalty=penalty
    )
