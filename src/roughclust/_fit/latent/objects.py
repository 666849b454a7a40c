"""Latent classes of objects: a mixture of multinomials, from annealed starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.bags import BagPasses, BagRule
from roughclust._engine.centres import Centres, estimate_shares
from roughclust._engine.densities import ItemDensityRule
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.passes import passes_over
from roughclust._engine.statistics import Statistics
from roughclust._fields import Fields
from roughclust._fit.latent.rows import blended
from roughclust._fit.refit import WarmSearch
from roughclust._fit.search import Search
from roughclust._fit.starts import STARTS, gives_centres
from roughclust._fit.training import sample_size
from roughclust._models.latent_rule import LatentClassRule
from roughclust._table.bags import Bags
from roughclust._table.sampling import sample_table
from roughclust._table.table import Layout

_DRAWS_A_LEVEL = 0.1  # that smoothing adds to each class
# How far an object's costs may spread over the classes, at each step of annealing.
_SPREADS = np.geomspace(0.7, 4, 12)
_PROBES = 256  # objects, on which that is measured
_ENTRIES_OF_ALL_STARTS = 200_000
_TOL = 1e-6
_BLEND = 0.001  # of the table's shares in given ones, since a share of zero never recovers


@dataclass(frozen=True, eq=False)
class ItemMixtureRule(ItemDensityRule, LatentClassRule):
    name = "item-mixture"
    centre_parts = ("shares", "priors")

    @classmethod
    def of(cls, bags: Bags, weights: Floats, smoothing: float) -> Self:
        """Classes explain some of the objects' loyalty, so only its square counts as likeness.

        Purchases then count nearly in full, a usual store about twice, and an age once.
        """
        loyalties = bags.loyalties()
        likeness = np.square(loyalties) if smoothing else np.floor(loyalties)
        return cls(bags.layout, weights, smoothing=smoothing, likeness=likeness)

    def update(self, statistics: Statistics) -> Centres:
        extra = self.smoothing * np.maximum(_DRAWS_A_LEVEL * self.layout.missing_codes, 1)
        shares, none = estimate_shares(statistics, extra[:, None]), statistics.moments[0]
        priors = statistics.sizes / statistics.sizes.sum()
        return Centres(none.astype(np.int32), none, shares, none, priors)

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        for entries, likeness in zip(columns, np.asarray(self.likeness).tolist(), strict=True):
            entries["likeness"] = likeness
        return {"smoothing": self.smoothing}

    @classmethod
    def read(
        cls, layout: Layout, weights: Floats, fields: Fields, columns: Sequence[Fields]
    ) -> Self:
        likeness = np.array([own.number("likeness", 0, 1) for own in columns])
        return cls(layout, weights, smoothing=fields.number("smoothing", 0), likeness=likeness)


def best_mixture(search: Search, rule: ItemMixtureRule, is_tol_open: bool) -> Run:
    if is_tol_open and rule.smoothing:
        search = replace(search, limits=replace(search.limits, noise=_TOL))
    hard, training = BagRule(rule.layout, rule.weights), search.training
    if isinstance(search, WarmSearch):
        return search.refine(rule, _of_labels(rule, training.table, search.labels, search))
    if gives_centres(search.init):
        seeds = next(search.seeds(hard))
        assert seeds.shares is not None
        overall = rule.update(passes_over(training.usable, training.workers).count_all())
        shares = seeds.shares * (1 - _BLEND) + _BLEND * np.asarray(overall.shares)
        return search.refine(
            rule, replace(overall.take(np.zeros(len(seeds), np.int64)), shares=shares)
        )
    if not search.is_auto:
        runs = (search.refine(hard, seeds) for seeds in search.seeds(hard))
        every = passes_over(training.usable, training.workers)
        labels = (every.label(run.rule.costs(run.centres)) for run in runs)
        starts = (_of_labels(rule, training.usable, own, search) for own in labels)
        return best_run(search.refine(rule, centres) for centres in starts)
    sample = sample_table(training.usable, sample_size(search.n_clusters), search.rng)
    passes = training.passes if sample is training.usable else BagPasses(sample, training.workers)
    assert isinstance(passes, BagPasses)
    n_starts = search.n_init or int(np.clip(_ENTRIES_OF_ALL_STARTS // len(sample.slots), 1, STARTS))
    starts = (_annealed(passes, rule, search.n_clusters, search.rng) for _ in range(n_starts))
    best = best_run(refine(passes, rule, centres, search.limits) for centres in starts)
    return best if passes is training.passes else search.finish(best)


def _of_labels(rule: ItemMixtureRule, table: Any, labels: Codes, search: Search) -> Centres:
    passes = BagPasses(table, search.training.workers)
    return rule.update(blended(rule, passes.count_draws(labels, search.n_clusters, rule.likeness)))


def _annealed(
    passes: BagPasses, rule: ItemMixtureRule, k: int, rng: np.random.Generator
) -> Centres:
    """Twice the classes form slowly from random ones, and are then merged down.

    An object's many draws would hold it fast in any class, unless costs are flattened at first.
    """
    table, smooth = passes.table, replace(rule, smoothing=rule.smoothing or 1.0)
    if k == 1:
        return rule.update(passes.count_all())
    n_classes = min(2 * k, table.n_rows)
    probes = BagPasses(sample_table(table, _PROBES, rng), passes.workers)
    statistics = passes.count(
        (rng.permutation(table.n_rows) % n_classes).astype(np.int32), n_classes
    )
    for spread in _SPREADS:
        centres = replace(smooth.update(statistics), priors=np.full(n_classes, 1 / n_classes))
        now = probes.distances(smooth.costs(centres)).std(axis=1).mean()
        flat = replace(smooth, weights=rule.weights * (spread / max(now, 1e-6)))
        statistics = passes.share(flat, centres)
    statistics = refine(passes, smooth, smooth.update(statistics), Limits(1, 0)).statistics
    return smooth.update(rule.merge_down(statistics, k))
