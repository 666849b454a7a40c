"""The starts of a search: random ones, a seeder's, or the user's own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from roughclust._arrays import Indices, Singles
from roughclust._checks import check_choice
from roughclust._columns.schema import Schema
from roughclust._core.centre_selection import greedy_centres
from roughclust._engine.centres import Seeds
from roughclust._engine.driver import Run
from roughclust._engine.passes import TablePasses, passes_over
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.training import Training
from roughclust._reading.encoding import encode_records
from roughclust._reading.information import InformationTable
from roughclust._sources import open_input
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.seeding import SEEDERS, Seeder

N_STARTS = 10  # unless the user says otherwise, as in scikit-learn and kmodes
# Candidates for each greedy seed. Noisy rows make poor centres, so it pays to try many.
_CANDIDATES = 16


def gives_centres(init: Any) -> bool:
    """Return whether `init` is the user's own centres."""
    return not isinstance(init, str | Seeder)


@dataclass(frozen=True)
class Starts:
    """Draws seeds from one table, under a hard rule's distance.

    Seeds are whatever the rule's `start` takes. They repeat only if few rows are distinct.
    """

    table: Any
    rule: Any
    rng: np.random.Generator
    workers: Workers

    random_starts: ClassVar[tuple[str, ...]]  # names for `init`, each also the name of a method
    seeder_names: ClassVar[tuple[str, ...]] = ()  # names that `chosen` takes in place of a seeder
    failed_swaps: ClassVar[int]  # the search stops swapping after this many failures in a row

    @classmethod
    def resolve(cls, init: Any) -> Any:
        """Return a known name in its usual spelling, or its seeder, or whatever else was given."""
        if not isinstance(init, str):
            return init
        name = check_choice("init", init, ["auto", *cls.seeder_names, *SEEDERS, *cls.random_starts])
        return SEEDERS[name]() if name in SEEDERS else name

    @classmethod
    def for_search(cls, rule: Any, table: Any) -> tuple[Rule, Any]:
        """Return the rule under which starts are compared, and the rows to compare them on."""
        return rule, table

    def named(
        self, init: Any, n_init: int | None, n_clusters: int, training: Training
    ) -> Iterator[Any]:
        """Yield the seeds of each start that a named or given `init` makes."""
        if gives_centres(init):
            if len(given := self.given(init, training.schema)) != n_clusters:
                raise ValueError(f"init has {len(given)} centres, but n_clusters={n_clusters}.")
            yield given
        elif init in self.random_starts:
            for _ in self.workers.track(range(n_init or N_STARTS), "starts"):
                yield getattr(self, init)(n_clusters)
        else:
            yield self.chosen(init, training, n_clusters)

    @cached_property
    def whole(self) -> Statistics:
        """The statistics of the table as one cluster, from which the gaps of seeds are filled."""
        return passes_over(self.table, self.workers).count_all()

    def seeds_at(self, rows: Indices) -> Any:
        """Return these rows of the table as seeds, with their gaps filled."""
        return self.rule.seeds_at(self.table, rows, self.whole)

    def greedy(self, n_clusters: int) -> Any:
        """Return greedy k-means++ seeds.

        The first is a random row. Each other is the one of a few candidates that lowers the total
        cost most.
        """
        raise NotImplementedError

    def swap(self, run: Run, n_failures: int) -> Any:
        """Return the run's centres as seeds, with the least useful one replaced by a greedy seed.

        `n_failures` is the number of swaps of this run that have just failed.
        """
        raise NotImplementedError

    def chosen(self, seeder: Any, training: Training, n_clusters: int) -> Any:
        """Return the seeds that a seeder chooses from the whole training table."""
        raise NotImplementedError

    def given(self, init: Any, schema: Schema) -> Any:
        """Return the user's centres as seeds."""
        raise NotImplementedError


class RowStarts(Starts):
    """The starts among single rows, whose seeds are `Seeds`."""

    table: Table
    rule: Rule
    random_starts = ("huang", "random", "greedy")
    failed_swaps = 2

    def random(self, n_clusters: int) -> Seeds:
        """Return distinct rows, drawn by weight."""
        n_drawn = 2 * n_clusters
        while True:
            drawn: Seeds = self.seeds_at(self._draw(min(n_drawn, self.table.n_rows), replace=False))
            cells = np.vstack([drawn.modes, drawn.means]).T + 0.0  # adding 0 turns −0 into 0
            first_of_each = {row.tobytes(): i for i, row in reversed(list(enumerate(cells)))}
            if len(first_of_each) >= n_clusters or n_drawn >= self.table.n_rows:
                return drawn.take(np.resize(sorted(first_of_each.values()), n_clusters))
            n_drawn *= 8

    def huang(self, n_clusters: int) -> Seeds:
        """Draw each column's value by its frequency, and then move to the nearest unused row."""
        is_used, rows = np.zeros(self.table.n_rows, bool), []
        for _ in range(n_clusters):
            distances = self._distances(self._mixed_row(self._draw(self.table.width, replace=True)))
            rows.append(int(np.where(is_used, np.inf, distances).argmin()))
            is_used |= self._distances(self.seeds_at(np.array(rows[-1:]))) == 0
        return self.seeds_at(np.array(rows))

    def _mixed_row(self, donors: Indices) -> Seeds:
        """Return one seed that takes its value in column j from the row `donors[j]`."""
        row = Table.zeros(self.table.layout, 1)
        for source, target in zip(self.table.arrays, row.arrays, strict=True):
            target[:, 0] = source[np.arange(len(source)), donors[: len(source)]]
            donors = donors[len(source) :]
        return self.rule.seeds_at(row, np.zeros(1, np.int64), self.whole)

    def greedy(self, n_clusters: int) -> Seeds:
        # Equal chances are spelled out, so that a weight draws the same row as its repeats would.
        weights = self.table.weights_or_ones()
        first = self.rng.choice(len(weights), 1, p=weights / weights.sum())
        others = self._greedy_rows(self.seeds_at(first), n_clusters - 1)
        return self.seeds_at(np.append(first, others))

    def swap(self, run: Run, n_failures: int) -> Seeds:
        seeds, k = run.rule.typical(run.centres), len(run.centres)
        losses = TablePasses(self.table, self.workers).removal_losses(run.rule.costs(run.centres))
        is_weakest = np.arange(k) == losses.argmin()
        added = self.seeds_at(self._greedy_rows(seeds.take(np.flatnonzero(~is_weakest)), 1))
        return seeds.followed_by(added).take(np.where(is_weakest, k, np.arange(k)))

    def chosen(self, seeder: Seeder, training: Training, n_clusters: int) -> Seeds:
        information = InformationTable.of_frame(training.typed, seeder.keeps_numbers)
        groups = seeder.choose_groups(information, n_clusters, self.workers)
        labels = np.repeat(np.arange(len(groups), dtype=np.int32), [len(g) for g in groups])
        members = TablePasses(training.records.take(np.concatenate(groups)), self.workers)
        seeds = Seeds.of(members.count(labels, len(groups)), Seeds.of(self.whole))
        # Bins can hide differences between rows. The driver moves repeated seeds apart.
        return seeds.take(np.resize(np.arange(len(groups)), n_clusters))

    def given(self, init: Any, schema: Schema) -> Seeds:
        """Return a table of centres as seeds. Unnamed columns may be just those of the centres."""
        try:
            frame, shown = open_input(init).frame, [column.name for column in schema.shown]
            if schema.is_named and not frame.is_named and len(frame.names) == len(shown):
                frame = replace(frame, names=shown, is_named=True)
            table, unseen = encode_records(schema, frame, self.workers)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"init is neither a name, a seeder nor a table of centres: {error}"
            ) from None
        for name, cells in unseen.items():
            raise unknown_value_error(name, cells.example)
        return self.rule.seeds_at(table, np.arange(table.n_rows), self.whole)

    def _greedy_rows(self, seeds: Seeds, count: int) -> Indices:
        """Return the rows of `count` more seeds, each the best of candidates drawn by cost."""
        uniforms = np.sort(self.rng.random((count, _CANDIDATES)))
        return greedy_centres(
            self.table.rows(), self._overall_costs, self._distances(seeds), uniforms
        )

    @cached_property
    def _overall_costs(self) -> Any:
        """The costs of a single cluster at the centre of the whole table."""
        prototypes = self.rule.prototypes
        return prototypes.costs(prototypes.update(self.whole))

    def _distances(self, seeds: Seeds) -> Singles:
        """Return each row's distance from the nearest seed."""
        prototypes = self.rule.prototypes
        costs = prototypes.costs(prototypes.start(seeds))
        return TablePasses(self.table, self.workers).least_costs(costs)

    def _draw(self, count: int, replace: bool) -> Indices:
        """Return the positions of `count` rows, drawn in proportion to their weights."""
        weights = self.table.weights
        chances = None if weights is None else np.maximum(weights / weights.sum(), 1e-300)
        return self.rng.choice(self.table.n_rows, count, replace, chances)


def unknown_value_error(name: object, value: object) -> ValueError:
    """Return the error for a given centre that has a level which the table lacks."""
    return ValueError(
        f"init has {value!r} in column {name!r}, where the table does not. Use one of the "
        "column's values, or a gap."
    )
