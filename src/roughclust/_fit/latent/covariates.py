"""Latent class regression: from the best classes of the answers alone to those with covariates.

The search needs no covariates, so it keeps its compiled steps, merges and splits. Its best few
optima, and a few starts along the covariates, then go on by the EM gradient algorithm (Lange,
1995), in which the M step of the regression is one step of Newton's method. That takes one pass,
whose sums add up over any parts.
"""

from dataclasses import astuple, replace

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.schema import Schema
from roughclust._core.em import iterate
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run, best_run
from roughclust._engine.mixtures import StepwiseMixture
from roughclust._engine.part_passes import PartPasses
from roughclust._engine.passes import TablePasses
from roughclust._engine.regression import (
    LEAST_PRECISION,
    PRECISION_OF_A_ROW,
    Regression,
    find_repeated_gaps,
    n_entries,
)
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._fit.latent.em import Em, Optimum
from roughclust._fit.latent.finish import TIGHTER
from roughclust._fit.search import Search
from roughclust._fit.training import Training
from roughclust._messages import Argument, Message, Parameter
from roughclust._table.sampling import sample_table
from roughclust._table.table import Table
from roughclust._workers import Workers

# A pass sums a square matrix of this many effects a side, and each step solves it.
MOST_EFFECTS = 2_000
# Beside the best fit, the starts are this many optima of the search and cuts along a covariate.
_MOST_RIVALS, _MOST_CUTS = 4, 2
_RIVALS_TOL = 1e-6  # the tolerance of EM while the starts are compared
# All starts are compared on a sample of the first size. The best go on to one of the second.
_SCREENED_ROWS, _SAMPLED_ROWS = 5_000, 50_000
_LEAST_GAIN = 2e-4  # for each row, by which a rival must win: 1 in log-likelihood on 5,000 rows
# Above this many rows the tolerance shrinks in proportion, but only down to this share of itself,
# which stays far above a pass's rounding.
_ROWS_OF_TOL, _LEAST_SHARE_OF_TOL = 20_000, 0.01
# Each class starts with this share of all rows, since EM could not move a probability of 0.
_BLEND = 0.01
_JITTER = 1e-10  # of the curvature, which keeps collinear covariates solvable under any weights

RowPasses = TablePasses | PartPasses


def regression_of(training: Training, n_classes: int, smoothing: float) -> Regression:
    """Return the prior of a table that has covariates. Raises if they have too many effects."""
    covariates, unit = training.schema.covariates, training.typed.weight_unit
    assert covariates
    if n_classes * (count := n_entries(covariates.layout)) > MOST_EFFECTS:
        largest = max(covariates.used, key=lambda column: column.kind.n_codes)
        raise ValueError(
            Message(
                f"{n_classes:,} classes × {count:,} effects of covariates is above the limit of "
                f"{MOST_EFFECTS:,}. Lower ",
                Parameter("n_clusters"),
                ", or name fewer ",
                Argument("covariates"),
                f". The largest is {largest.name!r} ({max(largest.kind.n_codes, 1):,} effects).",
            )
        )
    assert isinstance(training.passes, RowPasses)
    precision = max(smoothing * PRECISION_OF_A_ROW, LEAST_PRECISION)
    repeated_gaps = find_repeated_gaps(column.part for column in covariates.used)
    return Regression(training.passes.count_covariates() * unit, precision, repeated_gaps, 1 / unit)


def without_covariates(search: Search) -> Search:
    """Return the search of the answers alone. Of a table in parts it keeps only the sample."""
    training = search.training
    assert isinstance(training.usable, Table)
    typed = replace(training.typed, schema=training.schema.without_covariates())
    records, usable = (replace(t, covariates=None) for t in (training.records, training.usable))
    passes = TablePasses(usable, training.workers)
    bare = replace(training, typed=typed, records=records, table=records, usable=usable)
    bare = replace(bare, passes=passes, parts=None)
    return replace(search, training=bare.order_free() if search.is_auto else bare)


class Rivals:
    """The best few distinct optima that a search has met. Covariates may reverse their order."""

    def __init__(self) -> None:
        self.optima: list[Optimum] = []
        self.margin = 0.0  # within which two objectives are the same optimum

    def note(self, run: Optimum, em: Em) -> Optimum:
        """Remember the run if it is a new optimum and among the best few. Return it unchanged."""
        self.margin = em.margin
        if all(abs(run.objective - other.objective) > em.margin for other in self.optima):
            self.optima = sorted([*self.optima, run], key=lambda optimum: optimum.objective)
            del self.optima[_MOST_RIVALS:]
        return run

    def of(self, best: Run) -> list[Run]:
        """Return the remembered optima that differ from the search's result."""
        return [x.as_run() for x in self.optima if abs(x.objective - best.objective) > self.margin]


def regress(best: Run, rivals: Rivals, prior: Regression, search: Search) -> Run:
    """Return the fit of all rows with their covariates, given the fits without them."""
    training, table = search.training, search.training.usable
    assert isinstance(table, Table)
    assert isinstance(training.passes, RowPasses)
    if search.n_clusters == 1:
        rule = replace(best.rule, prior=prior)
        statistics = training.passes.share(best.rule, best.centres)
        centres = replace(best.centres, prior=prior.update(statistics))
        return Run(rule, centres, statistics, best.n_iter, best.converged, starts=best.starts)

    run = _best_on_samples(best, rivals, prior, search)
    # The effects have the standard errors of all rows, so a longer table needs a closer fit.
    share = float(np.clip(_ROWS_OF_TOL / prior.whole.sizes[0], _LEAST_SHARE_OF_TOL, 1))
    schema, limits = training.schema, Limits(search.limits.max_iter, search.limits.tol * share)
    final = _iterate(training.passes, run.rule, run.centres, schema, limits, training.workers)
    is_small = table.n_rows <= _SCREENED_ROWS and not training.is_sample
    if is_small and prior.precision == LEAST_PRECISION:  # to match published fits to the decimal
        passes = TablePasses(table, training.workers)
        limits = replace(limits, tol=limits.tol * TIGHTER)
        further = _iterate(passes, final.rule, final.centres, schema, limits)
        final = replace(further, converged=final.converged or further.converged)
    return replace(final, n_iter=max(best.n_iter, run.n_iter, final.n_iter), starts=best.starts)


def _best_on_samples(best: Run, rivals: Rivals, prior: Regression, search: Search) -> Run:
    """Run EM with the covariates from several starts, on samples, and return the best run."""
    training, table = search.training, search.training.usable
    assert isinstance(table, Table)
    rough = Limits(search.limits.max_iter, max(search.limits.tol, _RIVALS_TOL))

    def on_sample(size: int) -> TablePasses:
        rows = table if table.n_rows <= size else sample_table(table, size, search.rng)
        return TablePasses(rows, training.workers)

    def carry_on(starts: list[Run], passes: TablePasses) -> list[Run]:
        return [
            _iterate(passes, *_start(run, prior, passes), training.schema, rough) for run in starts
        ]

    few, starts = on_sample(_SCREENED_ROWS), [best]
    # A refit or a named `init` notes no optima, and keeps to its one start.
    if is_thorough := rivals.optima and not search.is_trial:
        starts += [*rivals.of(best), *_along_covariates(best, few)]
    runs = carry_on(starts, few)
    run = best_run(runs)
    if is_thorough:
        run = best_run([run, *carry_on(_from_labels(run, best.rule, few), few)])
    if few.table is table:
        return run
    # A few rows can miss a small class, so more of them decide.
    is_better = runs[0].objective - run.objective > _LEAST_GAIN * few.table.total_weight
    return best_run(carry_on([best, run] if is_better else [best], on_sample(_SAMPLED_ROWS)))


def _along_covariates(best: Run, passes: TablePasses) -> list[Run]:
    """Return starts that cut the rows into equal classes along the most telling covariates.

    They find classes that go with a covariate, but that the answers alone show too faintly.
    """
    table, rule, k = passes.table, best.rule, len(best.centres)
    assert table.covariates
    weights = table.weights_or_ones()
    labels, cuts = passes.label(rule.costs(best.centres)), []
    for index in range(table.covariates.width):
        order = np.lexsort((labels, table.covariates.column(index)))
        ends, parts = weights[order].cumsum(), np.empty(table.n_rows, np.int32)
        parts[order] = (ends - weights[order] / 2) * (k / ends[-1])
        if (statistics := passes.count(parts, k)).sizes.all():
            cuts.append(statistics)
    cuts.sort(key=lambda statistics: rule.least_costs(statistics).sum())
    return [Run(rule, rule.update(cut), cut, 0, False) for cut in cuts[:_MOST_CUTS]]


def _from_labels(run: Run, rule: Rule, passes: TablePasses) -> list[Run]:
    """Return a start in which each row is only in its likeliest class, unless a class has none.

    That sharpens the classes which the covariates have shaped, and EM may go further from there.
    """
    by_label = passes.count(passes.label(run.rule.costs(run.centres)), len(run.centres))
    return [Run(rule, rule.update(by_label), by_label, 0, False)] if by_label.sizes.all() else []


def _start(run: Run, prior: Regression, passes: TablePasses) -> tuple[Rule, Centres]:
    """Return the run's rule under the regression, and first centres with no probability of 0."""
    rule, statistics = replace(run.rule, prior=prior), passes.share(run.rule, run.centres)
    shares = np.maximum(statistics.sizes / statistics.sizes.sum(), _BLEND**2)
    others = Statistics(rule.layout, statistics.pooled().matrix * shares)
    return rule, rule.update(statistics * (1 - _BLEND) + others * _BLEND)


def _iterate(
    passes: RowPasses,
    rule: Rule,
    centres: Centres,
    schema: Schema,
    limits: Limits,
    workers: Workers | None = None,
) -> Run:
    """Run EM under a rule whose prior is a `Regression`, from these centres."""
    mixture = RegressionMixture(passes, rule, centres, schema, workers)
    state, _, matrix, _, n_updates, converged = iterate(mixture, mixture.share(0), *astuple(limits))
    statistics = Statistics(rule.layout, mixture.of_families(matrix))
    return Run(rule, mixture.states[state], statistics, limits.n_iter(n_updates), converged)


class RegressionMixture(StepwiseMixture):
    """The steps of EM under a `Regression`.

    Its matrices are [entry, class]: the statistics of a pass, followed by the effects that Newton's
    step leads to. So `iterate` extrapolates those too. The effects are multiplied by the mean size
    of a class, to move about as much as the counts do.
    """

    passes: RowPasses

    def __init__(
        self,
        passes: RowPasses,
        rule: Rule,
        centres: Centres,
        schema: Schema,
        workers: Workers | None,
    ) -> None:
        super().__init__(passes, rule, workers)
        assert isinstance(rule.prior, Regression)
        assert schema.covariates
        self.prior, self.states[0] = rule.prior, centres
        self.n_entries = n_entries(self.prior.layout)
        self.precisions = self.prior.row_weight * self.prior.precisions(len(centres))
        self.curvature = np.zeros(self.precisions.shape)  # of the latest pass
        ends = [column.kind.ends for column in schema.covariates.numeric]  # type: ignore[attr-defined]
        self.largest_numbers = np.array([np.abs(pair).max() for pair in ends])

    def of_families(self, matrix: Floats) -> Floats:
        """Return the statistics of the pass, without the effects."""
        return matrix[: -self.n_entries]

    def update(self, state: int, matrix: Floats) -> None:
        """Make the M step: estimate the families, and take the effects from the matrix."""
        statistics = Statistics(self.rule.layout, self.of_families(matrix))
        families = tuple(family.update(family.select(statistics)) for family in self.rule.families)
        total = statistics.sizes.sum()
        effects = matrix[-self.n_entries :] * (statistics.n_clusters / total)
        prior = {Regression.key: statistics.sizes / total, Regression.effects_key: effects}
        self.states[state] = Centres(families, prior)

    def share(self, state: int) -> Floats:
        """Make the E step, and return its statistics and the effects after a Newton step."""
        next(self._ticks)
        centres = self.states[state]
        sums = self.passes.share_with_derivatives(self.rule, centres)
        coefficients = self.prior.coefficients(centres.prior)
        gradient, self.curvature = self.prior.derivatives(sums)
        curvature = self.curvature + self.precisions + _JITTER * np.diag(self.curvature.diagonal())
        step = np.linalg.solve(curvature, gradient - self.precisions @ coefficients.ravel())
        step = self.prior.effects(step.astype(np.float64).reshape(coefficients.shape))
        effects = centres.prior[Regression.effects_key] + self._damping(step) * step
        mean_size = sums.statistics.sizes.sum() / len(centres)
        return np.concatenate([sums.statistics.matrix, effects * mean_size])

    def _damping(self, step: Floats) -> float:
        """Return the share of a Newton step of the effects that is sure to raise the likelihood.

        If no row's log odds change by more than δ, that is ln(1 + δ) / δ (Sun and Tran-Dinh, 2019).
        """
        layout, changes = self.prior.layout, step.max(axis=1) - step.min(axis=1)
        of_levels, of_numbers = changes[1:][: layout.n_slots], changes[1:][layout.n_slots :]
        delta = (
            changes[0] + np.maximum(of_numbers[::2] * self.largest_numbers, of_numbers[1::2]).sum()
        )
        delta += np.maximum.reduceat(of_levels, layout.starts[:-1]).sum()
        return float(np.log1p(delta) / delta) if delta else 1.0

    def movement(self, old: int, new: int, matrix: Floats) -> float:
        """Return the families' movement, with that of the class priors as one more column."""
        before, now = (self.prior.coefficients(self.states[state].prior) for state in (old, new))
        step = (now - before).ravel()
        of_prior = step @ self.curvature @ step / matrix[0].sum() / len(self.rule.weights)
        return super().movement(old, new, self.of_families(matrix)) + float(of_prior)

    def penalty(self, state: int, matrix: Floats) -> float:
        return super().penalty(state, self.of_families(matrix))
