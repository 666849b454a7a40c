"""Latent classes of objects: a mixture of multinomials."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Run, best_run
from roughclust._engine.families.items import ItemMultinomial
from roughclust._engine.memberships import Posterior
from roughclust._engine.object_passes import ObjectPasses
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import ObjectRule, Rule
from roughclust._fit.latent.em import Em
from roughclust._fit.latent.finish import finish
from roughclust._fit.latent.rows import Latent
from roughclust._fit.latent.search import LatentSearch, work_allowed
from roughclust._fit.latent.starts import LatentStarts, blended
from roughclust._fit.refit import RefitSearch
from roughclust._fit.search import Search
from roughclust._fit.starts import gives_centres
from roughclust._fit.training import Training, sample_size
from roughclust._table.sampling import sample_table

_NOISE = 1e-6  # the `Limits.noise` of objects
# Given centres get this much of the whole table's shares, since EM never raises a share of zero.
_BLEND = 0.001


@dataclass(frozen=True)
class LatentObjects(Latent):
    """A mixture in which an object's records are draws from its class's shares of each column."""

    def rule(self, training: Training, weights: Floats) -> Rule:
        bags: Any = training.usable
        families = (ItemMultinomial.for_objects(bags, self.smoothing),)
        return ObjectRule(
            bags.layout, weights, families, membership=Posterior(), prior=ClassShares()
        )

    def best_run(self, search: Search, rule: Rule) -> Run:
        """Run EM from a refit's clusters, from a given or named `init`, or from many starts."""
        assert isinstance(rule, ObjectRule)
        if self.stops_within_noise:
            search = replace(search, limits=replace(search.limits, noise=_NOISE))
        hard, training = ObjectRule.of_modes(rule.layout, rule.weights), search.training
        bags: Any = training.usable
        passes = ObjectPasses(bags, training.workers)

        def from_labels(table: Any, labels: Codes) -> Run:
            labelled, likeness = ObjectPasses(table, training.workers), rule.family.likeness
            statistics = labelled.count_draws(labels, search.n_clusters, likeness)
            return search.refine(rule, rule.update(blended(statistics, self.smoothing > 0)))

        if isinstance(search, RefitSearch):
            return from_labels(training.table, search.labels)
        if gives_centres(search.init):
            given = hard.shares(next(search.seeds(hard)))
            overall = rule.shares(rule.update(passes.count_all()))
            shares = {"shares": given * (1 - _BLEND) + _BLEND * overall}
            equal_sizes = ClassShares.parameters(np.ones(search.n_clusters))
            return search.refine(rule, Centres((shares,), equal_sizes))
        if not search.is_auto:
            runs = (search.refine(hard, seeds) for seeds in search.seeds(hard))
            labellings = (passes.label(hard.costs(run.centres)) for run in runs)
            return best_run(from_labels(bags, labels) for labels in labellings)
        return self._from_many_starts(search, rule, passes)

    def _from_many_starts(self, search: Search, rule: ObjectRule, passes: ObjectPasses) -> Run:
        """Search a sample of the objects of `passes`, and carry the best run on to them all."""
        bags = passes.table
        sample = sample_table(bags, sample_size(search.n_clusters), search.rng)
        if sample is not bags:
            passes = ObjectPasses(sample, passes.workers)
        em = Em(passes, search.limits, 1.0, self.smoothing > 0, sample.n_rows)
        smooth = replace(rule.family, smoothing=self.smoothing or 1.0)
        starts = LatentStarts(em, replace(rule, families=(smooth,)), search.rng, None)
        most_work = work_allowed(search, len(bags.slots), 1)
        latent_search = LatentSearch(starts, rule, lambda run, _: run, most_work)
        best, counts = latent_search.run(search.n_clusters, search.n_init)
        return replace(finish(best, em, search), starts=counts)
