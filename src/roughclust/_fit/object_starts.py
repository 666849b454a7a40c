"""The starts of a search among objects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import check_number
from roughclust._columns.schema import Schema
from roughclust._core import bags as kernels
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Run
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.rule import ObjectRule
from roughclust._fit.item_columns import item_columns, rarities
from roughclust._fit.starts import Starts, gives_centres, unknown_value_error
from roughclust._fit.training import Training
from roughclust._reading.encoding import encode_values
from roughclust._reading.information import InformationTable, table_of_codes
from roughclust._sources.notation import NO_HINTS
from roughclust._sources.numpy_columns import read_array
from roughclust._sources.selectors import suggest
from roughclust._sources.values import objects
from roughclust._table.bags import Bags
from roughclust._table.table import Layout
from roughclust.seeding import Seeder
from roughclust.seeding.ic2sacmd import choose_sets

_CANDIDATES = 8  # objects that are tried for each greedy seed


class ObjectStarts(Starts):
    """The starts among objects, whose seeds are already centres."""

    table: Bags
    rule: ObjectRule

    random_starts = ("random", "greedy")
    seeder_names = ("ic2sacmd",)
    failed_swaps = 3

    @classmethod
    def resolve(cls, init: Any) -> Any:
        are_centres = isinstance(init, Sequence) and all(isinstance(c, Mapping) for c in init)
        if gives_centres(init) and not are_centres:
            raise ValueError(
                "init must be a name, a seeder, or a list of centres like cluster_centers_, not "
                f"{type(init).__name__}."
            )
        return super().resolve(init)

    @classmethod
    def for_search(cls, rule: ObjectRule, table: Bags) -> tuple[ObjectRule, Bags]:
        """Discount common items, and leave out tiny baskets.

        A centre that is one item would suit a tiny basket far better than any segment does.
        """
        if not item_columns(table).any():
            return rule, table
        if not (is_kept := table.substantial()).all():
            table = table.take(np.flatnonzero(is_kept))
        return replace(rule, families=(replace(rule.family, emphasis=rarities(table)),)), table

    def random(self, n_clusters: int) -> Centres:
        """Return random objects. If two are equal, the first pass moves one."""
        rows = self.rng.choice(self.table.n_rows, min(n_clusters, self.table.n_rows), replace=False)
        return self.seeds_at(np.resize(rows, n_clusters))

    def greedy(self, n_clusters: int) -> Centres:
        first = self.rng.choice(self.table.n_rows, 1, replace=False)
        others = self._greedy_rows(self._distances(first)[:, 0], n_clusters - 1)
        return self.seeds_at(np.append(first, others))

    def swap(self, run: Run, n_failures: int) -> Centres:
        """Replace a weak centre by a greedy seed. After each failure, the next weakest is tried."""
        passes, costs = ObjectPasses(self.table, self.workers), self.rule.costs(run.centres)
        (labels, least), second = passes.nearest(costs), passes.second_nearest(costs)
        losses = np.bincount(labels, second - least)
        weakest = np.argsort(losses, kind="stable")[[n_failures % len(losses)]]
        added = self._greedy_rows(np.where(labels == weakest, second, least), 1)
        return run.centres.replace_some(weakest, self.seeds_at(added))

    def chosen(self, seeder: Seeder | str, training: Training, n_clusters: int) -> Centres:
        """Return IC2SACMD's start, or what a seeder of rows chooses among the objects' modes."""
        bags, schema = self._with_gaps(training), training.schema
        # Constant columns change no distance, but count in the papers' densities.
        n_constant = len(schema.shown) - len(schema.in_use)
        if not isinstance(seeder, Seeder):
            return self._centres_of(choose_sets(bags, n_constant, n_clusters, self.workers))
        modes = kernels.modes(bags.entries, bags.layout.starts)
        columns = list(zip(modes, bags.layout.missing_codes.tolist(), strict=True))
        columns += [(np.zeros(bags.n_rows, np.int32), 1)] * n_constant
        information = InformationTable.of_table(table_of_codes(columns, bags.n_rows, None))
        sets = seeder.choose_groups(information, n_clusters, self.workers)
        # Modes can hide differences between bags. The first pass moves repeated seeds apart.
        return self._centres_of(
            [np.asarray(sets[c % len(sets)], np.int64) for c in range(n_clusters)]
        )

    def given(self, init: Sequence[Mapping[Any, Any]], schema: Schema) -> Centres:
        """Return the user's centres, each of which is `{column: {value: weight}}`.

        A column may have one value in place of a mapping to weights.
        """
        cells: dict[Any, list[tuple[int, Any, float]]] = {name: [] for name in schema}
        for cluster, centre in enumerate(init):
            for name, values in centre.items():
                if name not in schema:
                    hint = suggest(name, list(schema))
                    raise ValueError(f"init names {name!r}, which is not a column.{hint}")
                for value, weight in (
                    values if isinstance(values, Mapping) else {values: 1}
                ).items():
                    weight = check_number(f"init's weight of {value!r} in column {name!r}", weight)
                    cells[name].append((cluster, value, weight))
        shares, workers = np.zeros((len(init), schema.layout.n_slots)), self.workers
        for i, column in enumerate(schema.coded):
            if not (entries := cells[column.name]):
                continue
            clusters, values, weights = zip(*entries, strict=True)
            read = [column.interpret(read_array(column.name, objects(values)), NO_HINTS)]
            table, unseen = encode_values(
                schema.alone(column), read, len(entries), np.array(weights), workers
            )
            if unseen:
                raise unknown_value_error(column.name, unseen[column.name].example)
            bags = Bags.of_records(table, np.array(clusters, np.int32), len(init), workers)
            shares[:, schema.layout.slots(i)] = bags.dense(np.arange(len(init)))
        return self.rule.centres_from(shares, self.whole)

    def _with_gaps(self, training: Training) -> Bags:
        """Return the bags as seeders see them, with missing as a level."""
        schema, groups = training.schema, training.typed.groups
        if not (groups and any(c.missing_share and not c.gap_is_level for c in schema.used)):
            return self.table
        layout = Layout(schema.layout.missing_codes.tolist(), 0, False, has_items=True)
        records = replace(training.records, layout=layout)
        bags = Bags.of_records(records, groups.owners, len(groups.ids), self.workers)
        return bags.take(np.delete(np.arange(bags.n_rows), schema.blank_rows(training.table)))

    def _centres_of(self, sets: Sequence[Indices]) -> Centres:
        """Return one centre for each set of objects."""
        statistics = ObjectPasses(self.table, self.workers).count_sets(sets)
        return self.rule.centres_from(self.rule.family.centres(statistics), self.whole)

    def _distances(self, rows: Indices) -> Floats:
        """Return each object's distance from each of these, as [object, len(rows)]."""
        return ObjectPasses(self.table, self.workers).distances(
            self.rule.costs(self.seeds_at(rows))
        )

    def _greedy_rows(self, least: Floats, count: int) -> Indices:
        """Return `count` more seeds, given each object's `least` distance from those so far.

        Each is the one of a few candidates, drawn by that distance, which lowers its sum most.
        """
        chosen = np.zeros(count, np.int64)
        for i in range(count):
            chances = least / least.sum() if least.any() else None
            candidates = self.rng.choice(len(least), _CANDIDATES, p=chances)
            lowered = np.minimum(self._distances(candidates), least[:, None])
            best = lowered.sum(axis=0).argmin()
            chosen[i], least = candidates[best], lowered[:, best]
        return chosen
