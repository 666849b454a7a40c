"""The `init` and `n_init` parameters: from a training table to its best run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._checks import check_choice
from roughclust._engine import passes
from roughclust._engine.centres import Centres, centres_at_rows, estimate
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.rules import Rule
from roughclust._table.encode import encode_frame
from roughclust._table.frames import open_frame
from roughclust._table.information import InformationTable
from roughclust._table.schema import LEFT_OUT
from roughclust.cluster.training import Training
from roughclust.exceptions import TooFewRowsError
from roughclust.seeding import SEEDERS, Seeder
from roughclust.seeding.draws import Draws
from roughclust.seeding.search import sample_rows, sample_size, search

DRAWS: dict[str, Callable[[Draws, int], Centres]] = {
    "huang": Draws.huang,
    "random": Draws.random,
    "greedy": Draws.greedy,
}
_RANDOM_STARTS = 10


def resolve_init(init: Any) -> Any:
    """A known name in its usual spelling, a seeder, or whatever else was given."""
    if not isinstance(init, str):
        return init
    name = check_choice("init", init, ["auto", *SEEDERS, *DRAWS])
    return SEEDERS[name]() if name in SEEDERS else name


def gives_centres(init: Any) -> bool:
    return not isinstance(init, str | Seeder)


@dataclass(frozen=True)
class Starts:
    """The starts that one fit may make, and their refinement.

    `n_init` is None for "auto".
    """

    training: Training
    n_clusters: int
    init: Any
    n_init: int | None
    limits: Limits
    rng: np.random.Generator

    def draws(self, rule: Rule) -> Draws:
        """Random seeds from a sample that is large enough to show every cluster."""
        sample = sample_rows(self.training.usable, sample_size(self.n_clusters), self.rng)
        return Draws(sample, rule, self.rng, self.training.workers)

    def refine(self, rule: Rule, centres: Centres) -> Run:
        """Refine on all rows."""
        return refine(self.training.source, rule, centres, self.limits, self.training.workers)

    def best_run(self, rule: Rule) -> Run:
        if not self.is_auto:
            return best_run(self.refine(rule, rule.start(seeds)) for seeds in self.seeds(rule))
        draws = self.draws(rule)
        run = self.search(draws)
        is_whole = draws.table is self.training.usable and not self.training.is_sample
        return run if is_whole else self.finish(run)

    def finish(self, on_sample: Run) -> Run:
        """Carry a run on to all rows."""
        final = self.refine(on_sample.rule, on_sample.centres)
        return replace(final, n_iter=max(final.n_iter, on_sample.n_iter))

    @property
    def is_auto(self) -> bool:
        return isinstance(self.init, str) and self.init == "auto"

    def search(self, draws: Draws) -> Run:
        """The best run of a hard rule on the sample, or on all rows if the sample is too plain."""
        try:
            return search(draws, self.n_clusters, self.n_init, self.limits)
        except TooFewRowsError:
            return self.refine(draws.rule, draws.rule.start(draws.greedy(self.n_clusters)))

    def seeds(self, rule: Rule) -> list[Centres]:
        """The modes and means of each start that a named or given `init` makes."""
        training = self.training
        draws = Draws(training.usable, rule, self.rng, training.workers)
        if isinstance(self.init, str):
            count = self.n_init or _RANDOM_STARTS
            return [DRAWS[self.init](draws, self.n_clusters) for _ in range(count)]
        if isinstance(self.init, Seeder):
            return [self._chosen(self.init, draws)]
        return [self._given(draws)]

    def _chosen(self, seeder: Seeder, draws: Draws) -> Centres:
        training = self.training
        information = InformationTable.of_dataset(training.dataset, seeder.keeps_numbers)
        groups = seeder.choose_groups(information, self.n_clusters, training.workers)
        labels = np.repeat(np.arange(len(groups), dtype=np.int32), [len(g) for g in groups])
        members = training.table.take(np.concatenate(groups))
        seeds = estimate(
            passes.count(members, labels, len(groups), training.workers), draws.overall
        )
        # Bins can hide differences between rows. The engine moves repeated seeds apart.
        return seeds.take(np.resize(np.arange(len(groups)), self.n_clusters))

    def _given(self, draws: Draws) -> Centres:
        schema = self.training.schema
        try:
            frame = open_frame(self.init)
            shown = [column.name for column in schema.columns if column.role not in LEFT_OUT]
            if schema.is_named and not frame.is_named and len(frame.names) == len(shown):
                frame = replace(frame, names=shown, is_named=True)
            table, unseen = encode_frame(schema, frame, self.training.workers)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"init is neither a name, a seeder nor a table of centres: {error}"
            ) from None
        for name, cells in unseen.items():
            raise ValueError(
                f"init has {cells.example!r} in column {name!r}, where the table does not. Use "
                "one of the column's values, or a gap."
            )
        if table.n_rows != self.n_clusters:
            raise ValueError(f"init has {table.n_rows} centres, but n_clusters={self.n_clusters}.")
        return centres_at_rows(table, np.arange(table.n_rows), draws.overall)
