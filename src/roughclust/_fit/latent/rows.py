"""Latent classes of single rows: the rule, and the way from each kind of `init` to its best fit."""

from contextlib import suppress
from dataclasses import dataclass, replace

from roughclust._arrays import Floats
from roughclust._engine.driver import Run, best_run
from roughclust._engine.families import FitContext, choose_families
from roughclust._engine.families.distances import Representatives
from roughclust._engine.memberships import Posterior
from roughclust._engine.passes import TablePasses
from roughclust._engine.priors import ClassShares
from roughclust._engine.rule import Rule, balanced_gamma
from roughclust._engine.together import Together, find_together, weights_together
from roughclust._fit.latent.blocks import BlockChoice
from roughclust._fit.latent.covariates import Rivals, regress, regression_of, without_covariates
from roughclust._fit.latent.em import Em
from roughclust._fit.latent.finish import finish, finish_without_moves, is_long
from roughclust._fit.latent.search import LatentSearch, work_allowed
from roughclust._fit.latent.starts import LatentStarts, blended
from roughclust._fit.plan import Method
from roughclust._fit.search import Search
from roughclust._fit.starts import RowStarts
from roughclust._fit.training import Training, sample_size
from roughclust._reading.weights import refuse_doubt
from roughclust._table.sampling import patterns, sample_table
from roughclust.exceptions import TooFewRowsError

# On a large table, EM stops once the centres move by a small share of their sampling error.
_LARGE_TABLE, _SHARE_OF_ERROR = 20_000, 0.03
_MOST_ROWS = 100_000  # a longer table is allowed the sampling error of this many rows
# A long table has larger samples to come, so its search takes only one row in 400, but at least
# 3,000, and 250 for each class.
_ROWS_FOR_ONE, _LEAST_SEARCHED, _ROWS_A_CLASS = 400, 3_000, 250
# Many starts meet optima that only a larger sample can tell apart, so it grows with `n_init`.
_ROWS_A_START, _MOST_SEARCHED = 250, 50_000


@dataclass(frozen=True)
class Latent(Method):
    """A mixture model, which EM fits."""

    smoothing: float
    stops_within_noise: bool  # whether EM may end once the centres move less than chance would


@dataclass(frozen=True)
class LatentRows(Latent):
    """A mixture of the families that suit the columns. `covariance` is as in `LatentClass`."""

    covariance: str
    together: Together = ()

    def adjust_weights(self, weights: Floats, training: Training) -> Floats:
        return weights_together(weights, self.together, training.schema)

    def rule(self, training: Training, weights: Floats) -> Rule:
        if self.smoothing:  # the priors are worth a number of rows
            refuse_doubt(training.typed.doubt)
        schema, records = training.schema, training.records
        row_weight, together = 1 / training.typed.weight_unit, find_together(self.together, schema)
        smoothing = self.smoothing * row_weight
        context = FitContext(schema, records, smoothing, row_weight, together)
        families = choose_families(context)
        return Rule(schema.layout, weights, families, membership=Posterior(), prior=ClassShares())

    def best_run(self, search: Search, rule: Rule) -> Run:
        """Fit the classes to the clustered columns, and then add any covariates."""
        if not search.training.schema.covariates:
            return self._best_of_answers(search, rule, Rivals(), precedes_covariates=False)
        prior, rivals = regression_of(search.training, search.n_clusters, self.smoothing), Rivals()
        plain_search = without_covariates(search)
        best = self._best_of_answers(plain_search, rule, rivals, precedes_covariates=True)
        return regress(best, rivals, prior, search)

    def _best_of_answers(
        self, search: Search, rule: Rule, rivals: Rivals, precedes_covariates: bool
    ) -> Run:
        """Return the best fit without covariates. `rivals` receives the search's other optima."""
        training, search = search.training, self._with_noise(search)
        gamma = balanced_gamma(training.schema)
        hard = Rule.of_distance(rule.layout, rule.weights, Representatives, gamma)
        choose_blocks = BlockChoice(rule, training.schema, self.covariance)
        if not search.is_auto:
            return self._from_named_start(search, rule, hard, choose_blocks)

        em, hard_starts = self._on_sample(search, hard)
        if not search.is_refit:
            with suppress(TooFewRowsError):
                best, counts = LatentSearch(
                    LatentStarts(em, rule, search.rng, hard_starts),
                    rule,
                    lambda run, em: rivals.note(choose_blocks(run, em), em),
                    work_allowed(search, training.usable.n_rows, len(rule.weights)),
                ).run(search.n_clusters, search.n_init)
                return replace(finish(best, em, search), starts=counts)

        # A refit has its clusters. A sample with too few distinct rows takes them from all rows.
        statistics = blended(search.on_sample(hard_starts).statistics, self.smoothing > 0)
        # Blocks come first, or EM could leave those clusters before it knows their correlations.
        with_blocks = choose_blocks(em.run(rule, statistics, 0), em)
        if precedes_covariates and search.is_refit and search.n_clusters > 1:
            # EM without the covariates could leave the old clusters too, so take only the blocks.
            return em.run(with_blocks.rule, statistics, 0).as_run()
        return finish_without_moves(with_blocks.as_run(), search)

    def _from_named_start(
        self, search: Search, rule: Rule, hard: Rule, choose_blocks: BlockChoice
    ) -> Run:
        """Run the `hard` rule and then EM from each start of `init`, and give the best blocks."""
        hard_runs = (search.refine(hard, hard.start(seeds)) for seeds in search.seeds(hard))
        firsts = (rule.update(blended(run.statistics, self.smoothing > 0)) for run in hard_runs)
        run = best_run(search.refine(rule, centres) for centres in firsts)
        if self.covariance == "diagonal":
            return run
        em, _ = self._on_sample(search, hard)
        with_blocks = choose_blocks(em.run(rule, run.statistics, 0), em)
        return finish_without_moves(with_blocks.as_run(), search)

    def _on_sample(self, search: Search, hard: Rule) -> tuple[Em, RowStarts]:
        """Draw the search's sample, and return EM and the `hard` rule's starts on its patterns."""
        training = search.training
        sample = sample_table(training.usable, _n_searched(search), search.rng)
        rows, row_weight = patterns(sample), 1 / training.typed.weight_unit
        passes = TablePasses(rows, training.workers)
        em = Em(passes, search.limits, row_weight, self.smoothing > 0, sample.n_rows)
        return em, RowStarts(rows, hard, search.rng, training.workers)

    def _with_noise(self, search: Search) -> Search:
        """Return the search with limits that let EM stop within sampling error on a large table."""
        training = search.training
        n_rows = training.usable.total_weight * training.typed.weight_unit
        if not self.stops_within_noise or n_rows <= _LARGE_TABLE:
            return search
        noise = _SHARE_OF_ERROR * search.n_clusters / min(n_rows, _MOST_ROWS)
        return replace(search, limits=replace(search.limits, noise=noise))


def _n_searched(search: Search) -> int:
    """Return the number of rows among which the starts are compared."""
    k, n_rows = search.n_clusters, search.training.usable.n_rows
    size = sample_size(k)
    if is_long(search):
        size = min(max(_LEAST_SEARCHED, _ROWS_A_CLASS * k, n_rows // _ROWS_FOR_ONE), size)
    return max(size, min(_ROWS_A_START * (search.n_init or 0), _MOST_SEARCHED))
