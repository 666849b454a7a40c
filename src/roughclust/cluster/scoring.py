"""What a fitted row model can do with new rows."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from roughclust._arrays import Codes, Floats
from roughclust._checks import check_sample_weight
from roughclust._engine.model import Model, without_blank_rows
from roughclust._engine.partitioned import PartitionedSource
from roughclust._engine.scorers import Measure, Scorer
from roughclust._engine.sources import TableSource
from roughclust._engine.statistics import Statistics
from roughclust._table.decode import decode_table
from roughclust._table.encode import encode_frame, warn_of_unmatched
from roughclust._table.partitions import open_parts
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.parameters import Parameters


class Scoring(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Parameters):
    """The methods and attributes that only read the fitted `Model`, so threads may share it."""

    _model: Model

    def predict(self, X: Any) -> Codes:
        """Each row's cluster, or −1 if the row has no usable cell. Lazy for a Dask DataFrame."""
        return self._scorer(Model.labels)(X)

    def predict_batches(self, batches: Any) -> Iterator[Codes]:
        """The labels of each frame of an iterable, a function's iterable or a pyarrow dataset."""
        return self._scorer(Model.labels).of_batches(batches)

    def transform(self, X: Any) -> Floats:
        """Each row's cost in each cluster."""
        return self._scorer(Model.distances)(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of these rows. Cost falls as clusters are added, so it cannot choose k."""
        model = self._fitted
        return -model.rule.objective(model.centres, self._count(X, sample_weight))

    def count_unseen(self, X: Any) -> dict[Hashable, int]:
        """For each column that has any, the number of cells whose level was not seen at fit."""
        with Workers(self.n_jobs) as workers:
            _, unseen = encode_frame(self.schema_, X, workers, type(self).__name__)
        return {name: cells.count for name, cells in unseen.items()}

    @property
    def schema_(self) -> Schema:
        """Each column's role, the reason for it, its levels or scale, and its missing share."""
        return self._fitted.schema

    @property
    def cluster_centers_(self) -> Any:
        """A row for each cluster, in the user's values and kind of table."""
        centres = self._fitted.centres.take(self._fitted.order)
        return decode_table(self.schema_, centres.modes, centres.means)

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_)

    @property
    def feature_names_in_(self) -> Any:
        if not all(isinstance(name, str) for name in self.schema_):
            raise AttributeError("feature_names_in_ needs a table whose columns have text names.")
        return np.array(list(self.schema_), object)

    @property
    def _n_features_out(self) -> int:
        return len(self._fitted.order)

    @property
    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _scorer(self, measure: Measure) -> Scorer:
        return Scorer(self._fitted, measure, type(self).__name__, self.n_jobs)

    def _count(self, X: Any, sample_weight: Any) -> Statistics:
        """The statistics of one pass over these rows."""
        model = self._fitted
        with Workers(self.n_jobs) as workers:
            if parts := open_parts(X, workers, sample_weight):
                return model.count(PartitionedSource(parts, model.schema))
            table = self._encode_weighted(X, sample_weight, workers)
            return model.count(TableSource(without_blank_rows(model.schema, table), workers))

    def _encode(self, X: Any, workers: Workers, warns: bool = True) -> Table:
        table, unseen = encode_frame(self.schema_, X, workers, type(self).__name__)
        if warns:
            warn_of_unmatched(unseen)
        return table

    def _encode_weighted(self, X: Any, sample_weight: Any, workers: Workers) -> Table:
        table = self._encode(X, workers)
        return table.with_weights(check_sample_weight(sample_weight, table.n_rows))
