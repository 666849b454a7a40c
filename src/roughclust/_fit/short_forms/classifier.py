"""A latent class model of a few columns, tuned to give the clusters of another model.

It starts as naive Bayes: each cluster has the shares, means and variances of its own rows. Columns
that repeat each other would then count twice, so the column weights, the priors and the
distributions are tuned to maximise the probability of the known clusters, as in a logistic
regression. A penalty holds them near naive Bayes, which is the better guess from few rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from roughclust._arrays import Floats, Indices
from roughclust._table.table import Table

_PRIOR_ROWS = 4  # each cluster gains this many rows that are like the whole table
# The standard deviations of the priors on each kind of change from naive Bayes. On twelve real
# tables, halving or doubling that of the shares changed the agreement by less than 0.1 points.
_WEIGHT_SPREAD, _PRIOR_SPREAD, _SHARE_SPREAD, _NUMBER_SPREAD = 1.0, 1.0, 0.3, 0.3
_MOST_STEPS, _TOLERANCE = 40, 1e-4  # of L-BFGS


class Changes(NamedTuple):
    """How the parameters differ from those of naive Bayes. The last axis is the cluster."""

    log_priors: Floats  # [cluster]
    log_weights: Floats  # [question, 1]
    log_shares: Floats  # [level, cluster]
    means: Floats  # [number, cluster], in the standard deviations of the whole table
    log_variances: Floats  # [number, cluster]


class Distributions(NamedTuple):
    """The parameters of the model, shaped like `Changes`. Numbers are standardised."""

    priors: Floats
    weights: Floats
    shares: Floats
    means: Floats
    variances: Floats


@dataclass(frozen=True)
class Cells:
    """The cells of some questions, as features in which a row's log-likelihood is linear.

    A question is one of the user's columns, given as the table's encoded columns that it became. It
    has several if its cells hold several answers.
    """

    table: Table
    questions: list[Indices]

    @cached_property
    def coded(self) -> Indices:
        """The table's columns that the questions have, and that hold levels."""
        return self._columns[self._columns < self.table.layout.n_columns]

    @cached_property
    def numeric(self) -> Indices:
        """The table's columns that the questions have, and that hold numbers."""
        return self._columns[self._columns >= self.table.layout.n_columns]

    @cached_property
    def _columns(self) -> Indices:
        return np.concatenate([np.zeros(0, np.int64), *self.questions])

    @cached_property
    def n_levels(self) -> Indices:
        """For each of `coded`, its number of levels, with one for gaps unless they are skipped."""
        layout = self.table.layout
        return (layout.missing_codes + ~layout.skip_missing)[self.coded].astype(np.int64)

    @cached_property
    def starts(self) -> Indices:
        """Where the levels of each of `coded` start."""
        return self.n_levels.cumsum() - self.n_levels

    @cached_property
    def owners(self) -> Indices:
        """The question of each feature."""
        owners = np.arange(len(self.questions)).repeat(list(map(len, self.questions)))
        is_coded = self._columns < self.table.layout.n_columns
        return np.append(owners[is_coded].repeat(self.n_levels), np.tile(owners[~is_coded], 3))

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviation of each of `numeric`, as [number, 1].

        The table's numbers are already centred.
        """
        squares = np.square(self._numbers)
        n_known = np.maximum((~np.isnan(squares)).sum(axis=1), 1)
        deviations = np.sqrt(np.nansum(squares, axis=1) / n_known)
        return np.where(deviations > 0, deviations, 1)[:, None]

    @cached_property
    def _numbers(self) -> Floats:
        numbers = self.numeric - self.table.layout.n_columns
        return self.table.numbers[numbers, : self.table.n_rows].astype(np.float64)

    @cached_property
    def features(self) -> Any:
        """A sparse [row, feature] matrix: a flag for each level, and then 1, x and x² by number.

        A gap that is skipped has only zeros.
        """
        n_rows, n_flags = self.table.n_rows, int(self.n_levels.sum())
        codes = np.array([self.table.column(j) for j in self.coded], np.int64).reshape(-1, n_rows)
        is_level, is_number = codes < self.n_levels[:, None], ~np.isnan(self._numbers)
        numbers = np.where(is_number, self._numbers, 0) / self.deviations
        values = np.vstack([is_level, is_number, numbers, np.square(numbers)])
        of_numbers = np.arange(n_flags, len(self.owners))[:, None].repeat(n_rows, axis=1)
        places = np.vstack([codes * is_level + self.starts[:, None], of_numbers])
        ends = np.arange(n_rows + 1) * len(values)
        shape = n_rows, len(self.owners)
        return sparse.csr_array((values.T.ravel(), places.T.ravel(), ends), shape)

    def split(self, by_feature: Floats) -> list[Floats]:
        """Split [feature, ...] into the entries of the levels, and those of 1, x and x²."""
        n_flags = int(self.n_levels.sum())
        return [by_feature[:n_flags], *np.split(by_feature[n_flags:], 3)]

    def column_totals(self, by_level: Floats) -> Floats:
        """Return, for each level, the sum of [level, ...] over all levels of its column."""
        return np.add.reduceat(by_level, self.starts, axis=0).repeat(self.n_levels, axis=0)


class Classifier:
    """The model of some `Cells`, fitted to the [row, cluster] memberships in `targets`.

    A row of weight 0 is held out: it is classified, but has no part in the fit. `shorter` is a
    classifier of the same rows and the first few questions, from whose solution this one starts.
    """

    def __init__(
        self, cells: Cells, targets: Floats, weights: Floats, shorter: "Classifier | None" = None
    ) -> None:
        self.cells = cells
        rows = np.flatnonzero(weights)
        self._features, self._weights = cells.features[rows], weights[rows]
        self._transposed = self._features.T
        weighted = targets[rows] * self._weights[:, None]
        self._sizes, self._sums = weighted.sum(axis=0), self._transposed @ weighted
        self._naive = self._naive_bayes()
        self._shapes = [np.shape(parameter) for parameter in self._naive]
        self._ends = np.cumsum([parameter.size for parameter in self._naive])
        spreads = _PRIOR_SPREAD, _WEIGHT_SPREAD, _SHARE_SPREAD, _NUMBER_SPREAD, _NUMBER_SPREAD
        self._precisions = np.repeat(spreads, np.diff(self._ends, prepend=0)) ** -2.0
        self.changes = self._minimise(shorter)

    @cached_property
    def distributions(self) -> Distributions:
        return self._changed(self.changes)

    @cached_property
    def probabilities(self) -> Floats:
        """Each row's probability of each cluster, as [row, cluster]."""
        model = self.distributions
        return _posteriors(self.cells.features, model, self._terms(model))[0].T

    def _naive_bayes(self) -> Distributions:
        """Return the estimates from each cluster's own rows, pulled towards the whole table's."""
        cells, k = self.cells, len(self._sizes)
        counts, seen, sums, squares = cells.split(self._sums)
        overall = counts.sum(axis=1, keepdims=True) + 0.5  # a level may be in none of these rows
        counts = counts + _PRIOR_ROWS * overall / cells.column_totals(overall)
        seen = seen + _PRIOR_ROWS  # the added rows have the mean 0 and the variance 1
        means = sums / seen
        return Distributions(
            (self._sizes + 1 / k) / (self._sizes.sum() + 1),
            np.ones((len(cells.questions), 1)),
            counts / cells.column_totals(counts),
            means,
            (squares + _PRIOR_ROWS) / seen - np.square(means),
        )

    def _changed(self, changes: Changes) -> Distributions:
        """Return naive Bayes with these changes, normalised so that shares still sum to 1."""
        naive = self._naive
        priors = naive.priors * np.exp(changes.log_priors)
        shares = naive.shares * np.exp(changes.log_shares)
        return Distributions(
            priors / priors.sum(),
            np.exp(changes.log_weights),
            shares / self.cells.column_totals(shares),
            naive.means + changes.means,
            naive.variances * np.exp(changes.log_variances),
        )

    def _terms(self, model: Distributions) -> Floats:
        """Return each feature's factor in the weighted log-likelihood, as [feature, cluster]."""
        slopes = model.means / model.variances
        constants = -(model.means * slopes + np.log(model.variances)) / 2
        terms = np.vstack([np.log(model.shares), constants, slopes, -0.5 / model.variances])
        return terms * model.weights[self.cells.owners]

    def loss_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        """Return the penalised cross-entropy at a vector of all changes, and its gradient."""
        cells, model = self.cells, self._changed(self._as_changes(vector))
        terms = self._terms(model)
        posteriors, log_totals = _posteriors(self._features, model, terms)
        loss = (log_totals * self._weights).sum() - (terms * self._sums).sum()
        loss -= (np.log(model.priors) * self._sizes).sum()

        # The chain rule, from the terms back to each kind of change.
        posteriors *= self._weights
        by_term = self._transposed @ posteriors.T - self._sums
        by_weight = np.bincount(cells.owners, (by_term * terms).sum(axis=1), len(model.weights))
        levels, seen, sums, squares = cells.split(by_term * model.weights[cells.owners])
        errors = sums - model.means * seen
        squared_errors = squares - model.means * (sums + errors)
        gradient = Changes(
            posteriors.sum(axis=1) - self._sizes,
            by_weight.astype(np.float64),
            levels - model.shares * cells.column_totals(levels),
            errors / model.variances,
            (squared_errors / model.variances - seen) / 2,
        )
        pulls = self._precisions * vector
        return float(loss + (pulls * vector).sum() / 2), _as_vector(gradient) + pulls

    def _minimise(self, shorter: "Classifier | None") -> Changes:
        """Return the changes of least loss. The search starts from those of the shorter form."""
        start = self._as_changes(vector := np.zeros(self._ends[-1]))
        for new, old in zip(start, shorter.changes if shorter else (), strict=False):
            new[: len(old)] = old
        # L-BFGS needs far fewer steps if each parameter is in units of its rough standard error.
        counts, seen, _, _ = self.cells.split(self._sums)
        n_rows = np.full(len(self.cells.questions), self._sizes.sum())
        rows_behind = Changes(self._sizes, n_rows, counts, seen / self._naive.variances, seen)
        units = (self._precisions + _as_vector(rows_behind) / 4) ** -0.5

        def in_units(scaled: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss_and_gradient(scaled * units)
            return loss, gradient * units

        options = {"maxiter": _MOST_STEPS, "ftol": _TOLERANCE}
        result = minimize(in_units, vector / units, jac=True, method="L-BFGS-B", options=options)
        return self._as_changes(result.x * units)

    def _as_changes(self, vector: Floats) -> Changes:
        """Return the changes in a flat vector, as views of it."""
        return Changes(*map(np.reshape, np.split(vector, self._ends[:-1]), self._shapes))


def _as_vector(changes: Changes) -> Floats:
    return np.concatenate([part.ravel() for part in changes])


def _posteriors(features: Any, model: Distributions, terms: Floats) -> tuple[Floats, Floats]:
    """Return the probabilities as [cluster, row], and the log of the sum that normalised each."""
    scores = np.add((features @ terms).T, np.log(model.priors)[:, None], order="C")
    highest = scores.max(axis=0)
    np.exp(np.subtract(scores, highest, out=scores), out=scores)
    totals = scores.sum(axis=0)
    scores /= totals
    return scores, highest + np.log(totals)
