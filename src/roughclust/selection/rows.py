"""Samples of rows, for the models that label rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._checks import check_number
from roughclust._engine.model import without_blank_rows
from roughclust._engine.sources import TableSource
from roughclust._table.encode import blank_rows
from roughclust._workers import Workers
from roughclust.cluster.base import RowClusterer
from roughclust.cluster.feature_weights import resolve_weights
from roughclust.cluster.krepresentatives import KRepresentatives
from roughclust.cluster.latent_class import LatentClass
from roughclust.cluster.soft import SoftScoring
from roughclust.cluster.training import Training, read_training
from roughclust.reporting.profiles import variation
from roughclust.selection.samples import Measures, donors, draw_positions, with_clusters
from roughclust.selection.silhouette import row_distance, row_silhouette

# Clusters of noise creep on for many passes, by steps far below the sampling error.
_TRIAL_TOL = 1e-5
_HARD_TRIAL_TOL = 1e-4


@dataclass(frozen=True)
class RowSample:
    """A `Sample` of rows. All share the whole table's schema and column weights."""

    model: RowClusterer
    X: Any
    training: Training
    feature_weights: Floats

    @classmethod
    def read(
        cls, model: RowClusterer, X: Any, sample_weight: Any, most_clusters: int, workers: Workers
    ) -> Self:
        training = read_training(
            X, model._reading(), sample_weight, most_clusters, workers, model.random_state
        )
        if len(used := training.schema.used) == 1:
            raise ValueError(
                f"choose_k shuffles columns apart, so it needs two, but only {used[0].name!r} is "
                "in use. Add columns, or compare fits with metrics.silhouette."
            )
        weights = resolve_weights(model.feature_weights, training.dataset, workers)
        return cls(model, X, training, weights)

    def __len__(self) -> int:
        return self.training.table.n_rows

    def take(self, positions: Indices) -> Self:
        weights = self.training.dataset.weights
        return self._of(positions, None if weights is None else weights[positions])

    def draw(self, size: int, rng: np.random.Generator) -> Self:
        """Whole-number weights are counts, so their rows are drawn as if they were repeated."""
        table, weights = self.training.table, self.training.usable.weights
        rows = np.delete(np.arange(table.n_rows), blank_rows(self.training.schema, table))
        if weights is None or weights.sum() >= 2**53 or (weights % 1).any():
            return self.take(rows[draw_positions(len(rows), size, rng)])
        ends = np.cumsum(weights)
        drawn = np.searchsorted(ends, draw_positions(int(ends[-1]), size, rng), "right")
        return self._of(rows[drawn], None)

    def shuffled(self, rng: np.random.Generator) -> Self:
        """Skipped gaps stay in place: they are no part of any cluster, but do lower costs."""
        table, schema, moves = self.training.table, self.training.schema, {}
        for i, column in enumerate(schema.used):
            if column.scale:
                is_gap = np.isnan(table.numbers[i - len(schema.coded), : len(self)])
            else:
                is_gap = (table.column(i) == len(column.levels)) & table.layout.skip_missing
            moves[column.position] = donors(~is_gap, table.weights, rng)
        model = self.model
        if isinstance(model, LatentClass):
            # On noise it mostly ends in one class but now and then does not, which a few shuffles
            # cannot measure. Its hard start always splits the rows.
            model = KRepresentatives(
                init=model.init, n_init=model.n_init, random_state=model.random_state
            )
        return replace(self._of(np.arange(len(self)), table.weights, moves), model=model)

    def fit(self, k: int) -> RowClusterer:
        fitted = with_clusters(self.model, k)
        least = _TRIAL_TOL if isinstance(fitted, SoftScoring) else _HARD_TRIAL_TOL
        fitted.tol = max(check_number("tol", fitted.tol), least)
        fitted._fit(self.training, self.feature_weights)
        return fitted

    def labels(self, fitted: RowClusterer) -> Codes:
        return fitted._fitted.labels(self.training.usable, self.training.workers)

    def measure(self, fitted: RowClusterer) -> Measures:
        model, labels, total = fitted._fitted, self.labels(fitted), self.total_weight(fitted)
        distance = row_distance(model)
        weights = distance.weights.copy()
        weights[: distance.layout.n_columns] *= distance.gamma / 2  # one-hot, a mismatch is 2
        between, whole = (float(weights @ part) for part in variation(model.statistics))
        return Measures(
            labels,
            fitted.cost_,
            row_silhouette(model, self.training.usable, labels, self.training.workers),
            float(model.statistics.sizes.min()) / total,
            between / whole if whole else 0.0,
            fitted._bic(fitted.cost_, total) if isinstance(fitted, LatentClass) else None,
        )

    def total_weight(self, fitted: RowClusterer) -> float:
        return float(fitted._fitted.statistics.sizes.sum())

    def final_fit(self, k: int) -> RowClusterer:
        fitted = with_clusters(self.model, k)
        fitted._fit(self.training, self.feature_weights)
        fitted._label_training(self.training, self.X)
        return fitted

    def _of(
        self, rows: Indices, weights: Floats | None, moves: dict[int, Indices] | None = None
    ) -> Self:
        """Those rows. `moves` has other rows for some columns, by position."""
        dataset, moves = self.training.dataset, moves or {}
        values = {p: cells.take(moves.get(p, rows)) for p, cells in dataset.values.items()}
        dataset = replace(dataset, values=values, n_rows=len(rows), weights=weights, kept=None)
        workers = Workers()  # too little work for threads or a progress bar
        table = dataset.encode(workers)
        usable = without_blank_rows(dataset.schema, table)
        training = Training(dataset, table, usable, TableSource(usable, workers), workers)
        return replace(self, training=training)
