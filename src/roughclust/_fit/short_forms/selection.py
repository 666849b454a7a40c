"""Forward selection of a short form's questions, and its cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._fit.short_forms.classifier import Cells, Classifier
from roughclust._fit.study import Groups, Study

_MOST_LEVELS = 24  # of a column, in the score test of `_gains`; rarer ones are pooled
_PRIOR_INFORMATION = 1.0  # which keeps a level of a few rows from winning that test
_N_FOLDS = 5
# Folds are held out until they have this many rows, which gives an agreement to about a point.
_ENOUGH_HELD_OUT = 2_000


class Form(NamedTuple):
    """Some questions in the order of their choice, as indices into `in_use`, and their model."""

    questions: tuple[int, ...]
    classifier: Classifier


def schema_of(schema: Schema, questions: Sequence[int]) -> Schema:
    """Return the schema of just these questions, in this order, and of any column of weights.

    Each question has a whole vote again, since its twins are gone or have tuned weights.
    """
    columns = [schema[name] for q in questions for name in schema.in_use[q].names_read]
    columns += [column for column in schema.columns if column.holds_weights]
    return schema.with_columns(
        [column._replace(position=i, vote=1.0, twins=()) for i, column in enumerate(columns)]
    )


@dataclass(frozen=True)
class Selection:
    """The choice among a model's columns in use. `targets` are its [row, cluster] memberships."""

    schema: Schema
    study: Study
    targets: Floats

    def forward(self, length: int, weights: Floats) -> Iterator[Form]:
        """Yield the form of each length, which adds the best question to the one before.

        `weights` has one for each row of the study, and is 0 for a row that is held out.
        """
        table, parts = self.study.table, self.schema.parts_of_columns()
        chosen, classifier = list[int](), None
        probabilities = np.tile(np.average(self.targets, 0, weights), (table.n_rows, 1))
        for _ in range(length):
            gains = self._gains(probabilities, weights)
            gains[chosen] = -np.inf
            chosen.append(int(gains.argmax()))
            cells = Cells(table, [parts[question] for question in chosen])
            classifier = Classifier(cells, self.targets, weights, classifier)
            probabilities = classifier.probabilities
            yield Form(tuple(chosen), classifier)

    def held_out(
        self, length: int, labels: Codes, rng: np.random.Generator
    ) -> tuple[Indices, Codes]:
        """Return some rows, and their [length, row] labels from forms that never saw them.

        Each fold has its own choice of questions, so that the luck of the choice is held out too.
        """
        order = rng.permutation(len(labels))
        order = order[np.argsort(labels[order], kind="stable")]  # each fold gets each cluster
        rows, predicted = list[Indices](), []
        for number in range(_N_FOLDS):
            fold, weights = order[number::_N_FOLDS], self.study.weights.copy()
            weights[fold] = 0
            rows.append(fold)
            predicted.append([self._labels(form, fold) for form in self.forward(length, weights)])
            if sum(map(len, rows)) >= _ENOUGH_HELD_OUT:
                break
        return np.concatenate(rows), np.hstack(predicted)

    @cached_property
    def _groups(self) -> Groups:
        return Groups.of(self.study.table, _MOST_LEVELS)

    def _gains(self, probabilities: Floats, weights: Floats) -> Floats:
        """Return Rao's score statistic for adding each question, less what chance would give it.

        It tests all questions in one pass. Fitting the best three to choose among them gained
        nothing on real tables.
        """
        residuals = (self.targets - probabilities) * weights[:, None]
        variances = probabilities * (1 - probabilities) * weights[:, None]
        # Soft targets vary less than labels would.
        dispersion = np.square(residuals).sum() / max(variances.sum(), 1e-100)
        sums = self._groups.indicators.T @ np.hstack([residuals, variances])
        scores, information = np.split(sums, 2, axis=1)
        gains = (np.square(scores) - dispersion * information) / (information + _PRIOR_INFORMATION)
        return self.schema.by_column(self._groups.per_column(gains.sum(axis=1)))

    def _labels(self, form: Form, rows: Indices) -> Codes:
        """Return what `predict` would give these rows, which is −1 if they answer no question."""
        labels = form.classifier.probabilities[rows].argmax(axis=1).astype(np.int32)
        if not schema_of(self.schema, form.questions).labels_blank_rows:
            columns = np.concatenate(form.classifier.cells.questions)
            labels[np.all([self.study.table.is_gap(j, rows) for j in columns], axis=0)] = -1
        return labels
