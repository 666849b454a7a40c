"""What a fitted row model can do with new rows."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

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
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.fitted import Fitted


class Scoring(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Fitted[Model]):
    """The methods and attributes that only read the fitted `Model`, so threads may share it."""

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

    @property
    def cluster_centers_(self) -> Any:
        """A row for each cluster, in the user's values and kind of table."""
        centres = self._fitted.centres.take(self._fitted.order)
        return decode_table(self.schema_, centres.modes, centres.means)

    @property
    def _n_features_out(self) -> int:
        return len(self._fitted.order)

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
