"""`summary`: how well latent classes fit a table."""

import math
from typing import Any, NamedTuple

from scipy.special import entr

from roughclust._columns.display import DisplayNames
from roughclust._engine.model import Model
from roughclust._engine.together import Together
from roughclust._inference.identification import unidentified
from roughclust._inference.parameters import UnavailableError
from roughclust._inference.uncertainty import Rows, Uncertainty
from roughclust._reports.residuals import DependentPair, advice_on_joining, dependent_pairs
from roughclust._reports.summary_effects import Effects
from roughclust._reports.summary_estimates import ClassEstimates
from roughclust._reports.summary_patterns import PatternFit, pattern_fit
from roughclust._reports.summary_records import FitSummary
from roughclust._reports.summary_sums import SAMPLE_ROWS, likelihood_of, sums_of
from roughclust._table.table import Table
from roughclust._workers import Workers


class Criteria(NamedTuple):
    """Information criteria, of which lower is better.

    Sclove's adjusted BIC is BIC with (rows + 2) / 24 in place of the number of rows.
    """

    aic: float
    bic: float
    adjusted_bic: float

    @classmethod
    def of(cls, cost: float, n_parameters: int, n_rows: float) -> "Criteria":
        """Return the criteria of a fit whose negative log-likelihood is `cost`."""
        if not n_rows:
            raise ValueError("The table has no row with a usable cell.")
        penalties = 2, math.log(n_rows), math.log((n_rows + 2) / 24)
        return cls(*(float(2 * cost + n_parameters * penalty) for penalty in penalties))


def criteria_of(model: Model, X: Any, sample_weight: Any, workers: Workers) -> Criteria:
    """Return the information criteria of a latent class model on any source of rows."""
    n_rows, likelihood = likelihood_of(model, X, sample_weight, workers).in_rows()
    return Criteria.of(-likelihood, model.rule.n_parameters(model.statistics), n_rows)


def summary(
    model: Model,
    X: Any,
    sample_weight: Any,
    together: Together,
    smoothing: float,
    confidence: float,
    workers: Workers,
) -> FitSummary:
    """Return the summary of a latent class model on any source of rows.

    `together` and `smoothing` are the estimator's parameters, and `confidence` is the level of the
    intervals. Standard errors and bivariate residuals come from a sample if the table is large.
    """
    sums = sums_of(model, X, sample_weight, workers)
    totals, n_parameters = sums.likelihood.weights, model.rule.n_parameters(model.statistics)
    unit, (n_rows, likelihood) = totals.unit, sums.likelihood.in_rows()
    criteria = Criteria.of(-likelihood, n_parameters, n_rows)
    sizes = sums.classes.sizes / unit
    entropy, error_rate = sums.entropy / (n_rows * unit), sums.misclassified / (n_rows * unit)

    sample, notes, pairs = sums.sample.table, list[str](), list[DependentPair]()
    if isinstance(sample, Table) and sample.weights is not None:
        sample = sample.with_weights(sample.weights / unit)
        pairs, notes = dependent_pairs(model, sample, totals.are_counts, workers)
        if sample.n_rows < sums.n_usable:
            notes.append(f"The pairs' residuals are those of a sample of {SAMPLE_ROWS:,} rows.")
        notes += advice_on_joining(model, pairs, together)
    draws = n_rows if totals.are_counts else sums.classes.squares.sum() / unit**2
    rows, uncertainty = Rows(sample, totals.are_counts, sums.label_sizes / unit, draws), None
    try:
        uncertainty = Uncertainty(model, rows, smoothing, workers)
    except UnavailableError as error:
        notes.append(f"There are no standard errors, since {error}.")
    estimates = ClassEstimates(model, sums, uncertainty, confidence)
    notes += estimates.notes()
    effects = Effects(model, uncertainty, confidence) if model.schema.covariates else None
    notes += effects.notes() if effects else ()

    fit = PatternFit()
    if (patterns := sums.patterns) and patterns.table.n_rows:
        fit = pattern_fit(model, patterns.in_rows(totals), n_rows, uncertainty, workers)
        if not totals.are_counts:
            notes.append(f"G² is divided by {fit.design_effect:.2f}, the weights' design effect.")
    n_starts, n_best_starts = model.starts or (None, None)
    return FitSummary(
        n_rows,
        likelihood,
        n_parameters,
        *criteria,
        fit.g_squared,
        fit.degrees,
        fit.p_value,
        float(1 - entropy / prior_entropy)
        if (prior_entropy := entr(sizes / n_rows).sum()) > 1e-9
        else 1.0,
        float(1 - entropy / math.log(len(sizes))) if len(sizes) > 1 else 1.0,
        float(error_rate),
        estimates.sizes(),
        tuple(estimates.probabilities()),
        tuple(estimates.means()),
        tuple(pairs),
        (*notes, *_notes_on_fit(model)),
        model.schema.layout.unit,
        n_starts,
        n_best_starts,
        tuple(effects.records() if effects else ()),
        tuple(effects.tests() if effects else ()),
        display=DisplayNames.of(model.schema.columns),
    )


def _notes_on_fit(model: Model) -> list[str]:
    """Return notes if the model is unidentified, has column weights, or may be a local optimum."""
    notes: list[str] = []
    if problem := unidentified(model.rule, model.statistics):
        notes.append(problem)
    if (model.rule.weights != 1).any():
        notes.append(
            "Some columns have weights, as twins do, so this is a weighted likelihood. Compare it\n"
            "only under the same weights, or fit with feature_weights='equal'."
        )
    if model.starts and model.starts[1] == 1 < model.n_clusters:
        notes.append("Only one start reached this fit, so a higher n_init may find a better one.")
    return notes
