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
from roughclust._engine.centres import Centres, estimate
from roughclust._engine.driver import Run
from roughclust._engine.passes import TablePasses, passes_over
from roughclust._engine.rules import Rule
from roughclust._fit.training import Training
from roughclust._reading.encoding import encode_records
from roughclust._reading.information import InformationTable
from roughclust._sources import open_input
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.seeding import SEEDERS, Seeder

STARTS = 10
# Candidates for each greedy seed. Noisy rows make poor centres, so it pays to try many.
_TRIALS = 16


def gives_centres(init: Any) -> bool:
    return not isinstance(init, str | Seeder)


@dataclass(frozen=True)
class Draws:
    """Seeds from one table, under a rule's distance. They repeat only if few rows are distinct."""

    table: Any
    rule: Any
    rng: np.random.Generator
    workers: Workers

    random_starts: ClassVar[tuple[str, ...]]  # names for `init`, each a method
    own_seeders: ClassVar[tuple[str, ...]] = ()
    failed_swaps: ClassVar[int]  # running, end the swaps

    @classmethod
    def resolve(cls, init: Any) -> Any:
        """A known name in its usual spelling, a seeder, or whatever else was given."""
        if not isinstance(init, str):
            return init
        name = check_choice("init", init, ["auto", *cls.own_seeders, *SEEDERS, *cls.random_starts])
        return SEEDERS[name]() if name in SEEDERS else name

    @classmethod
    def for_search(cls, rule: Any, table: Any) -> tuple[Rule, Any]:
        """The rule under which starts are compared, and the rows to compare them on."""
        return rule, table

    def starts(
        self, init: Any, n_init: int | None, n_clusters: int, training: Training
    ) -> Iterator[Centres]:
        """The seeds of each start that a named or given `init` makes."""
        if gives_centres(init):
            if len(given := self.given(init, training.schema)) != n_clusters:
                raise ValueError(f"init has {len(given)} centres, but n_clusters={n_clusters}.")
            yield given
        elif init in self.random_starts:
            for _ in self.workers.track(range(n_init or STARTS), "starts"):
                yield getattr(self, init)(n_clusters)
        else:
            yield self.chosen(init, training, n_clusters)

    @cached_property
    def overall(self) -> Centres:
        return self.rule.overall(passes_over(self.table, self.workers).count_all())

    def seeds_at(self, rows: Indices) -> Centres:
        return self.rule.seeds_at(self.table, rows, self.overall)

    def greedy(self, n_clusters: int) -> Centres:
        """A random row, and then each time the candidate that lowers the total cost most."""
        raise NotImplementedError

    def swap(self, run: Run, n_failures: int) -> Centres:
        """Move the centre that would be missed least to where it is needed most."""
        raise NotImplementedError

    def chosen(self, seeder: Any, training: Training, n_clusters: int) -> Centres:
        raise NotImplementedError

    def given(self, init: Any, schema: Schema) -> Centres:
        raise NotImplementedError


class RowDraws(Draws):
    table: Table
    rule: Rule

    random_starts = ("huang", "random", "greedy")
    failed_swaps = 2

    def random(self, n_clusters: int) -> Centres:
        """Distinct rows, drawn by weight."""
        n_drawn = 2 * n_clusters
        while True:
            drawn = self.seeds_at(self._draw(min(n_drawn, self.table.n_rows), replace=False))
            cells = np.vstack([drawn.modes, drawn.means]).T + 0.0  # which makes −0 plain 0
            firsts = list(
                {row.tobytes(): i for i, row in reversed(list(enumerate(cells)))}.values()
            )
            if len(firsts) >= n_clusters or n_drawn >= self.table.n_rows:
                return drawn.take(np.resize(np.sort(firsts), n_clusters))
            n_drawn *= 8

    def huang(self, n_clusters: int) -> Centres:
        """Draw each column's value by its frequency, then move to the nearest unused row."""
        table, rows = self.table, []
        is_used = np.zeros(table.n_rows, bool)
        for _ in range(n_clusters):
            donors = self._draw(table.width, replace=True)
            cells = self._centre_of_cells(donors)
            distances = self._distances(cells)
            rows.append(int(np.where(is_used, np.inf, distances).argmin()))
            is_used |= self._distances(self.seeds_at(np.array(rows[-1:]))) == 0
        return self.seeds_at(np.array(rows))

    def _centre_of_cells(self, donors: Indices) -> Centres:
        """One centre that takes each column's value from another row."""
        table = self.table
        cell = Table.zeros(table.layout, 1)
        for source, target in zip(table.arrays, cell.arrays, strict=True):
            target[:, 0] = source[np.arange(len(source)), donors[: len(source)]]
            donors = donors[len(source) :]
        return self.rule.seeds_at(cell, np.zeros(1, np.int64), self.overall)

    def greedy(self, n_clusters: int) -> Centres:
        first = self._draw(1, replace=True)
        others = self._greedy_rows(self.seeds_at(first), n_clusters - 1)
        return self.seeds_at(np.append(first, others))

    def swap(self, run: Run, n_failures: int) -> Centres:
        centres = Centres(run.centres.modes, run.centres.means)
        losses = TablePasses(self.table, self.workers).removal_losses(run.rule.costs(run.centres))
        weakest = losses.argmin(axis=0, keepdims=True)
        others = centres.take(np.delete(np.arange(len(centres)), weakest))
        return centres.replace_some(weakest, self.greedy_next(others))

    def greedy_next(self, centres: Centres) -> Centres:
        """The seed that these centres lack most."""
        return self.seeds_at(self._greedy_rows(Centres(centres.modes, centres.means), 1))

    def chosen(self, seeder: Seeder, training: Training, n_clusters: int) -> Centres:
        information = InformationTable.of_frame(training.typed, seeder.keeps_numbers)
        groups = seeder.choose_groups(information, n_clusters, self.workers)
        labels = np.repeat(np.arange(len(groups), dtype=np.int32), [len(g) for g in groups])
        members = TablePasses(training.records.take(np.concatenate(groups)), self.workers)
        seeds = estimate(members.count(labels, len(groups)), self.overall)
        # Bins can hide differences between rows. The engine moves repeated seeds apart.
        return seeds.take(np.resize(np.arange(len(groups)), n_clusters))

    def given(self, init: Any, schema: Schema) -> Centres:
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
        return self.rule.seeds_at(table, np.arange(table.n_rows), self.overall)

    def _greedy_rows(self, centres: Centres, count: int) -> Indices:
        draws = np.sort(self.rng.random((count, _TRIALS)))
        overall = self.rule.prototypes.costs(self.overall)
        return greedy_centres(self.table.rows(), overall, self._distances(centres), draws)

    def _distances(self, centres: Centres) -> Singles:
        return TablePasses(self.table, self.workers).least_costs(
            self.rule.prototypes.costs(centres)
        )

    def _draw(self, count: int, replace: bool) -> Indices:
        weights = self.table.weights
        chances = None if weights is None else np.maximum(weights / weights.sum(), 1e-300)
        return self.rng.choice(self.table.n_rows, count, replace, chances)


def unknown_value_error(name: object, value: object) -> ValueError:
    return ValueError(
        f"init has {value!r} in column {name!r}, where the table does not. Use one of the "
        "column's values, or a gap."
    )
