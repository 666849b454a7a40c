"""Samples of objects, for `MatrixKModes`."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._checks import is_auto
from roughclust._workers import Workers
from roughclust.bags import MatrixKModes
from roughclust.bags.training import read_training
from roughclust.exceptions import RoughclustWarning
from roughclust.selection.samples import Measures, donors, draw_positions, with_clusters
from roughclust.selection.silhouette import mean_bag_distances, silhouette_widths


@dataclass(frozen=True)
class ObjectSample:
    """A `Sample` of objects. Trials fit `trial_model` to the codes of their records."""

    model: MatrixKModes
    X: Any
    sample_weight: Any
    trial_model: MatrixKModes
    codes: Codes  # [column, record]
    gap_codes: Codes  # [column]; −1 where gaps are a level
    owners: Codes  # from 0, and each has a usable cell
    weights: Floats | None

    @classmethod
    def read(
        cls, model: MatrixKModes, X: Any, sample_weight: Any, most_clusters: int, workers: Workers
    ) -> Self:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RoughclustWarning)  # the final fit repeats them
            training = read_training(
                X, model.group, model._reading(), sample_weight, most_clusters, workers
            )
        table, used = training.table, training.dataset.schema.used
        # Default weights can depend on k, but silhouettes need one distance to be comparable.
        trial_model = with_clusters(model, most_clusters)
        _, weights = trial_model._space(training, 0.0, is_auto(model.init))
        trial_model.set_params(
            group=len(used),
            categorical=list(range(len(used))),
            numeric=None,
            ignore=None,
            feature_weights=[*weights[[column.position for column in used]], 0],
            n_jobs=1,
            verbose=0,
        )
        layout, codes = table.layout, table.codes(slice(None))
        gaps = np.where(layout.skip_missing, layout.missing_codes, -1)
        every = cls(
            model, X, sample_weight, trial_model, codes, gaps, training.owners, table.weights
        )
        return every.take(training.objects.usable)

    def __len__(self) -> int:
        return int(self.owners.max()) + 1

    def take(self, positions: Indices) -> Self:
        numbers = np.full(len(self), -1, np.int32)
        numbers[positions] = np.arange(len(positions))
        owners = numbers[self.owners]
        if (is_kept := owners >= 0).all():
            return replace(self, owners=owners)
        weights = None if self.weights is None else self.weights[is_kept]
        return replace(self, codes=self.codes[:, is_kept], owners=owners[is_kept], weights=weights)

    def draw(self, size: int, rng: np.random.Generator) -> Self:
        return self.take(draw_positions(len(self), size, rng))

    def shuffled(self, rng: np.random.Generator) -> Self:
        """Cells move between records, but a column that describes whole objects moves whole."""
        codes = self.codes.copy()
        for column, gap in zip(codes, self.gap_codes, strict=True):
            present, by_object = column != gap, np.full(len(self), gap)
            owners = self.owners[present]
            by_object[owners] = column[present]
            if (by_object[owners] == column[present]).all():
                column[present] = by_object[donors(by_object != gap, None, rng)][owners]
            else:
                column[:] = column[donors(present, self.weights, rng)]
        return replace(self, codes=codes)

    def fit(self, k: int) -> MatrixKModes:
        return with_clusters(self.trial_model, k).fit(self._records, sample_weight=self.weights)

    def labels(self, fitted: MatrixKModes) -> Codes:
        return fitted.predict(self._records, self.weights)

    def measure(self, fitted: MatrixKModes) -> Measures:
        bags = fitted._encode(self._records, self.weights, Workers()).bags
        labels = fitted.labels_[fitted.labels_ >= 0]
        sizes = np.bincount(labels).astype(np.float64)
        means = mean_bag_distances(bags, fitted._fitted.weights, labels, sizes)
        within, whole = means[np.arange(len(labels)), labels].sum(), (means @ sizes).mean()
        return Measures(
            fitted.labels_,
            fitted.cost_,
            float(silhouette_widths(means, labels, sizes).mean()),
            float(sizes.min() / sizes.sum()),
            float(1 - within / whole) if whole else 0.0,
        )

    def total_weight(self, fitted: MatrixKModes) -> float:
        return float(fitted._fitted.sizes.sum())

    def final_fit(self, k: int) -> MatrixKModes:
        return with_clusters(self.model, k).fit(self.X, sample_weight=self.sample_weight)

    @cached_property
    def _records(self) -> Any:
        """A long table whose last column is the group."""
        cells = np.vstack([self.codes, self.owners])
        return np.ma.MaskedArray(cells, cells == np.append(self.gap_codes, -1)[:, None]).T
