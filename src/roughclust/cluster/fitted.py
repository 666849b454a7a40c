"""What any fitted model knows of its table."""

from collections.abc import Hashable
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError

from roughclust._arrays import Array
from roughclust._table.encode import encode_frame
from roughclust._table.schema import Schema
from roughclust._workers import Workers
from roughclust.cluster.parameters import Parameters


class HasSchema(Protocol):
    @property
    def schema(self) -> Schema: ...


State = TypeVar("State", bound=HasSchema)


class Fitted(Parameters, Generic[State]):
    _model: State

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
    def n_features_in_(self) -> int:
        return len(self.schema_)

    @property
    def feature_names_in_(self) -> Array:
        if not all(isinstance(name, str) for name in self.schema_):
            raise AttributeError("feature_names_in_ needs a table whose columns have text names.")
        return np.array(list(self.schema_), object)

    @property
    def _fitted(self) -> State:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")
