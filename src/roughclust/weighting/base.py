"""What the weightings share: reading a table, and reporting in its column order."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from roughclust._arrays import Floats
from roughclust._table.dataset import Dataset, read_dataset
from roughclust._table.information import InformationTable
from roughclust._table.roles import Reading
from roughclust._table.selectors import Selector
from roughclust._workers import Workers


class Weights(NamedTuple):
    entropy: float
    significance: Floats
    weights: Floats


class ReadsInformation(BaseEstimator):
    """A weighting or seeder, which reads the table itself when it is used outside a model."""

    keeps_numbers: ClassVar[bool] = False
    categorical: Selector
    numeric: Selector
    ignore: Selector
    n_jobs: int | None

    def _read(self, X: Any, sample_weight: Any, workers: Workers) -> Dataset:
        reading = Reading(self.keeps_numbers, self.categorical, self.numeric, self.ignore)
        return read_dataset(X, reading, sample_weight, workers)


class Weighting(ReadsInformation):
    """The base of the weightings. Any of them serves as a model's `feature_weights`.

    Attributes:
        entropy_: The entropy of the whole table.
        significance_: For each column, in the table's order, what is lost without it.
        weights_: Each column's weight; 0 for identifiers and ignored columns.
        schema_: Each column's role.
    """

    def weigh(self, table: InformationTable, workers: Workers) -> Weights:
        """The weights in the information table's column order."""
        raise NotImplementedError

    def weigh_dataset(self, dataset: Dataset, workers: Workers) -> Weights:
        """The weights in the user's column order."""
        table = InformationTable.of_dataset(dataset, self.keeps_numbers)
        entropy, *by_column = self.weigh(table, workers)
        in_order = np.zeros((2, len(dataset.schema)))
        in_order[:, table.positions] = by_column
        return Weights(entropy, in_order[0], in_order[1])

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Weigh the columns of a table. `y` is not used."""
        with Workers(self.n_jobs) as workers:
            dataset = self._read(X, sample_weight, workers)
            self.entropy_, self.significance_, self.weights_ = self.weigh_dataset(dataset, workers)
        self.schema_ = dataset.schema
        return self
