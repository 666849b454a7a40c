"""Fits to some of a table's columns, and the choice of those that add most to a first fit."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Codes
from roughclust._engine.model import Model
from roughclust._fit.alternatives.evidence import Dependence, Evidence, crossed
from roughclust._fit.alternatives.views import views
from roughclust._fit.fit import Fitted, column_weights, measured, read, search_model
from roughclust._fit.labels import cross_table
from roughclust._fit.latent.rows import LatentRows
from roughclust._fit.plan import FitPlan
from roughclust._fit.study import Study, frame_to_study
from roughclust._fit.training import Training
from roughclust._reading import earlier
from roughclust._reports.comparison import adjusted_rand
from roughclust._reports.summary import Criteria
from roughclust._sources import Frame, Input
from roughclust._sources.row_weights import RowWeights
from roughclust._workers import Workers
from roughclust.exceptions import RoughclustWarning, TooFewRowsError

# Fits are compared on a sample of about this many cells, within these bounds on its rows.
_STUDY_CELLS, _STUDY_ROWS = 500_000, (500, 5_000)
_NEAR_COPY = 0.8  # the adjusted Rand index from which two segmentations count as one
_OWN_SUPPORT = 0.5  # what a fit counts for itself, against 1 for another fit that agrees with it
# A fit rivals the first if it has this share of its information. From 0.7 to this did alike on
# labelled tables.
_RIVAL = 0.9
_LEAST_SHARE_OF_STRONGEST = 0.25  # of the information, for a column that a segmentation rests on


class Candidate(NamedTuple):
    """The fit of one of the plans, and its labels of the study's rows."""

    plan: int
    model: Model
    labels: Codes


@dataclass(frozen=True)
class AlternativeSearch:
    """The search for segmentations of a table other than the `first`."""

    first: Model
    source: Input
    sample_weight: Any
    workers: Workers

    def column_sets(self, n_wanted: int) -> list[list[Hashable]]:
        """Return the names of the columns of each fit that is worth trying."""
        columns = self.first.schema.in_use
        is_usable = self.first.column_weights[[column.position for column in columns]] > 0
        n_groups = max(n_wanted, 2)
        masks = views(self._evidence, self._first_labels, self._left_by_first, is_usable, n_groups)
        return [[name for i in np.flatnonzero(m) for name in columns[i].names_read] for m in masks]

    def best(self, plans: Sequence[FitPlan], n_wanted: int) -> Iterator[Candidate]:
        """Fit the plans, and yield up to `n_wanted` fits that add most to the first segmentation.

        The fits are ranked by how many informative fits resemble them, beyond resembling a known
        segmentation. Nothing is offered once the known ones leave no link between columns, since
        any other is then noise or a blurred copy. Otherwise a fit must explain one of those links,
        or rival the first in what it says about the columns.
        """
        evidence, left = self._evidence, self._left_by_first
        if not left.is_link.any():
            return
        fits = [fit for fit in map(self._fit, range(len(plans)), plans) if fit]
        labellings = [self._first_labels, *(fit.labels for fit in fits)]  # so fit i is at i + 1
        similarities = np.array([[self._similarity(a, b) for a in labellings] for b in labellings])
        information = np.array(
            [(evidence.votes * evidence.information(x)).sum() for x in labellings]
        )
        known = crossed(labellings[:1])  # each row's combination of labels in the known fits
        likeness_to_known = similarities[0]  # of each fit, to the most similar known one
        is_refused = np.zeros(len(labellings), bool)
        for _ in range(n_wanted):
            # A segmentation that several fits come near is the likeliest to be a real one.
            support = (similarities - likeness_to_known).clip(0) * information
            gains = support.sum(axis=1) - (1 - _OWN_SUPPORT) * support.diagonal()
            for i in np.argsort(-gains.round(6), kind="stable").tolist():
                if is_refused[i] or likeness_to_known[i] >= _NEAR_COPY:
                    continue
                fit, finer = fits[i - 1], crossed([known, labellings[i]])
                still_left = evidence.dependence_within(finer)
                is_new = (
                    left.is_explained_in(still_left) or information[i] > _RIVAL * information[0]
                )
                if is_new and not self._is_one_cloud(plans[fit.plan], fit):
                    break
                is_refused[i] = True
            else:
                return
            yield fit
            known, left = finer, still_left
            if not left.is_link.any():
                return
            likeness_to_known = np.maximum(likeness_to_known, similarities[i])

    def telling_columns(self, candidate: Candidate) -> list[Hashable]:
        """Return the columns that the candidate rests on, the most informative first."""
        columns, schema = self.first.schema.in_use, candidate.model.schema
        is_used = np.array([bool(schema[column.name].kind.encoded_as) for column in columns])
        information = np.where(is_used, self._evidence.information(candidate.labels), 0)
        order = np.argsort(-information.round(6), kind="stable")
        order = order[information[order] >= _LEAST_SHARE_OF_STRONGEST * information.max()]
        return [name for i in order for name in columns[i].names_read]

    def fitted(self, candidate: Candidate) -> Fitted:
        """Return the candidate with the rows to label, if they are in memory."""
        if not self.source.is_in_memory:
            return Fitted(candidate.model, None)
        return Fitted(candidate.model, candidate.model.encode(self._frame[0], None, self.workers))

    @cached_property
    def _frame(self) -> tuple[Frame, Any]:
        """The rows in memory, or a sample of a table in parts, and their `sample_weight`."""
        return frame_to_study(self.source, self.sample_weight, self.workers)

    @cached_property
    def _evidence(self) -> Evidence:
        size = int(np.clip(_STUDY_CELLS // len(self.first.schema.sources), *_STUDY_ROWS))
        return Evidence(self.first.schema, Study.of(self.first, *self._frame, size, self.workers))

    @cached_property
    def _first_labels(self) -> Codes:
        return self.first.labels(self._evidence.study.table, self.workers)

    @cached_property
    def _left_by_first(self) -> Dependence:
        """The dependence between columns that is left within the first fit's clusters."""
        return self._evidence.dependence_within(crossed([self._first_labels]))

    def _similarity(self, labels: Codes, others: Codes) -> float:
        """Return the adjusted Rand index of two labellings of the study's rows, or 0 if below."""
        weights = self._evidence.study.weights
        shared = cross_table(labels, others, weights, self.first.n_clusters)
        return max(adjusted_rand(shared, float(np.square(weights).sum())), 0)

    def _read(self, plan: FitPlan) -> Training:
        """Read the table for the plan. Its columns keep the roles that the first fit gave them."""
        return read(plan, self.source, self.sample_weight, self.workers, self.first.schema)

    def _fit(self, number: int, plan: FitPlan) -> Candidate | None:
        """Fit the plan, or return None if it does not find all its clusters."""
        with _quietly():
            try:
                training = self._read(plan)
                model = search_model(plan, training, column_weights(plan, training))
            except TooFewRowsError:
                return None
            if not model.statistics.sizes.all():
                return None
            weights = RowWeights.of(self.sample_weight)
            schema = earlier.with_fitted_reasons(self.first.schema, model.schema, weights)
            model = measured(replace(model, schema=schema), training).model
            labels = model.labels(model.encode(self._frame[0], None, self.workers), self.workers)
        return Candidate(number, model, labels[self._evidence.study.positions])

    def _is_one_cloud(self, plan: FitPlan, candidate: Candidate) -> bool:
        """Return whether the candidate rests on numbers alone, and BIC prefers one Gaussian class.

        Slices of one Gaussian cloud explain links between its numbers too, but are no segments.
        """
        model, columns = candidate.model, self.telling_columns(candidate)
        if len(columns) < 2 or any(model.schema[c].kind.encoded_as != "numbers" for c in columns):
            return False
        with _quietly():
            training = self._read(plan)
            weights = column_weights(plan, training)
            method = LatentRows(smoothing=1.0, stops_within_noise=True, covariance="auto")
            mixture = replace(plan, method=method, init="auto", n_init=1)
            one_class = replace(mixture, method=replace(method, covariance="full"), n_clusters=1)
            one = search_model(one_class, training, weights)
            # The model's own classes may hold no correlations, or have no likelihood.
            if model.rule.is_mixture and _bic(model) < _bic(one):
                return False
            return _bic(one) <= _bic(search_model(mixture, training, weights))


def _quietly() -> Any:
    """Return a context without our warnings.

    The first fit has already said how the columns are read, and most candidates are bound to be
    poor.
    """
    return warnings.catch_warnings(action="ignore", category=RoughclustWarning)


def _bic(model: Model) -> float:
    statistics = model.statistics
    return Criteria.of(model.cost, model.rule.n_parameters(statistics), statistics.sizes.sum()).bic
