"""Latent classes of objects: a mixture of multinomials, from annealed starts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run, refine
from roughclust._engine.families.items import ItemMultinomial
from roughclust._engine.memberships import Posterior
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import ObjectRule, Rule
from roughclust._fit.latent.merging import merge_down
from roughclust._fit.latent.rows import Latent
from roughclust._fit.refit import RefitSearch
from roughclust._fit.search import Search
from roughclust._fit.starts import N_STARTS, gives_centres
from roughclust._fit.training import Training, sample_size
from roughclust._table.sampling import sample_table

# How far an object's costs may spread over the classes, at each step of annealing.
_SPREADS = np.geomspace(0.7, 4, 12)
_PROBES = 256  # objects, on which that spread is measured
_ENTRIES_OF_ALL_STARTS = 200_000
_NOISE = 1e-6
_BLEND = 0.001  # of the table's shares in given ones, since a share of zero never recovers


@dataclass(frozen=True)
class LatentObjects(Latent):
    def rule(self, training: Training, weights: Floats) -> Rule:
        bags: Any = training.usable
        families = (ItemMultinomial.for_objects(bags, self.smoothing),)
        return ObjectRule(
            bags.layout, weights, families, membership=Posterior(), prior=ClassShares()
        )

    def best_run(self, search: Search, rule: Rule) -> Run:
        assert isinstance(rule, ObjectRule)
        if self.stops_within_noise:
            search = replace(search, limits=replace(search.limits, noise=_NOISE))
        hard, training = ObjectRule.of_modes(rule.layout, rule.weights), search.training
        bags: Any = training.usable
        every = ObjectPasses(bags, training.workers)

        def from_labels(table: Any, labels: Codes) -> Run:
            passes, likeness = ObjectPasses(table, training.workers), rule.family.likeness
            statistics = passes.count_draws(labels, search.n_clusters, likeness)
            return search.refine(rule, rule.update(self.blended(statistics)))

        if isinstance(search, RefitSearch):
            return from_labels(training.table, search.labels)
        if gives_centres(search.init):
            given = hard.shares(next(search.seeds(hard)))
            overall = rule.shares(rule.update(every.count_all()))
            shares = {"shares": given * (1 - _BLEND) + _BLEND * overall}
            return search.refine(
                rule, Centres((shares,), ClassShares.parameters(np.ones(len(given.T))))
            )
        if not search.is_auto:
            runs = (search.refine(hard, seeds) for seeds in search.seeds(hard))
            return best_run(from_labels(bags, every.label(hard.costs(run.centres))) for run in runs)

        sample = sample_table(bags, sample_size(search.n_clusters), search.rng)
        passes = every if sample is bags else ObjectPasses(sample, training.workers)
        affordable = int(np.clip(_ENTRIES_OF_ALL_STARTS // len(sample.slots), 1, N_STARTS))
        k, n_starts = search.n_clusters, search.n_init or affordable
        starts = (_annealed(passes, rule, k, search.rng) for _ in range(n_starts))
        best = best_run(refine(passes, rule, centres, search.limits) for centres in starts)
        return best if sample is bags else search.finish(best)


def _annealed(passes: ObjectPasses, rule: ObjectRule, k: int, rng: np.random.Generator) -> Centres:
    """Let twice the classes form by deterministic annealing, and merge them down to k.

    An object has many draws, which would hold it fast in its first random class, unless the costs
    are flattened at first.
    """
    if k == 1:
        return rule.update(passes.count_all())
    table = passes.table
    smooth = replace(rule, families=(replace(rule.family, smoothing=rule.family.smoothing or 1.0),))
    n_classes = min(2 * k, table.n_rows)
    equal_sizes = ClassShares.parameters(np.full(n_classes, 1 / n_classes))
    probes = ObjectPasses(sample_table(table, _PROBES, rng), passes.workers)
    labels = (rng.permutation(table.n_rows) % n_classes).astype(np.int32)
    statistics = passes.count(labels, n_classes)
    for spread in _SPREADS:
        centres = replace(smooth.update(statistics), prior=equal_sizes)
        now = probes.distances(smooth.costs(centres)).std(axis=1).mean()
        flat = replace(smooth, weights=rule.weights * (spread / max(now, 1e-6)))
        statistics = passes.share(flat, centres)
    statistics = refine(passes, smooth, smooth.update(statistics), Limits(1, 0)).statistics
    return smooth.update(merge_down(rule, statistics, k))
