"""`init="auto"`: several starts on a sample, and then swaps that mend the best one."""

from collections.abc import Iterator

import numpy as np

from roughclust._core.seeding import removal_losses
from roughclust._engine import passes
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.sources import TableSource
from roughclust._table.information import InformationTable
from roughclust._table.table import Table
from roughclust.seeding.draws import Draws
from roughclust.seeding.ikp_odd import IKPODD
from roughclust.seeding.ini_weight import IniWeight

_SAMPLE_ROWS = 10_000
_SAMPLE_ROWS_A_CLUSTER = 100
_PAIRWISE_ROWS = 1_000
_STARTS = 10
_STARTS_THAT_AGREE = 3
_FAILED_SWAPS = 2


def sample_size(n_clusters: int) -> int:
    return max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLUSTER * n_clusters)


def sample_rows(table: Table, size: int, rng: np.random.Generator) -> Table:
    """A seeded sample, or the table itself. Weighted rows are drawn by weight, with repeats."""
    if table.n_rows <= size:
        return table
    if table.weights is None:
        return table.take(np.sort(rng.choice(table.n_rows, size, replace=False, shuffle=False)))
    drawn = rng.choice(table.n_rows, size, p=table.weights / table.total_weight)
    rows, repeats = np.unique(drawn, return_counts=True)
    return table.take(rows).with_weights(repeats.astype(float) * (table.total_weight / size))


def search(draws: Draws, n_clusters: int, n_init: int | None, limits: Limits) -> Run:
    """The best run of a hard rule. Without `n_init`, the starts end once a few agree."""
    source = TableSource(draws.table, draws.workers)

    def run(seeds: Centres) -> Run:
        return refine(source, draws.rule, draws.rule.start(seeds), limits)

    starts = map(run, _starts(draws, n_clusters, n_init or _STARTS))
    best = best_run(starts, None if n_init else _STARTS_THAT_AGREE)
    failures = 0
    for _ in range(2 * (n_clusters - 1)):
        swapped = run(_swap(draws, best))
        best, failures = (swapped, 0) if swapped.beats(best) else (best, failures + 1)
        if failures == min(_FAILED_SWAPS, n_init or _STARTS):
            break
    return best


def _starts(draws: Draws, n_clusters: int, count: int) -> Iterator[Centres]:
    for start in draws.workers.track(range(count), "starts"):
        yield _papers_seeds(draws, n_clusters) if start == 1 else draws.greedy(n_clusters)


def _papers_seeds(draws: Draws, n_clusters: int) -> Centres:
    table, rows = draws.table, np.arange(draws.table.n_rows)
    if table.layout.n_numbers and table.n_rows > _PAIRWISE_ROWS:
        rows = np.sort(draws.rng.choice(table.n_rows, _PAIRWISE_ROWS, replace=False))
        table = table.take(rows)
    seeder = IKPODD() if table.layout.n_numbers else IniWeight()
    chosen = seeder.choose(InformationTable.of_table(table), n_clusters, draws.workers)
    return draws.centres_at(np.resize(rows[chosen], n_clusters))


def _swap(draws: Draws, run: Run) -> Centres:
    """Move the centre that would be missed least to where it is needed most.

    With many clusters nearly every start splits one and merges two, and passes cannot undo that.
    """
    table, centres = draws.table, Centres(run.centres.modes, run.centres.means)
    rows, costs = table.rows(), run.rule.costs(run.centres)
    losses = [removal_losses(rows, costs, *span) for span in passes.chunks(table, len(centres))]
    weakest = np.sum(losses, axis=0).argmin(keepdims=True)
    others = centres.take(np.delete(np.arange(len(centres)), weakest))
    return centres.replace_some(weakest, draws.centres_at(draws.greedy_rows(others, 1)))
