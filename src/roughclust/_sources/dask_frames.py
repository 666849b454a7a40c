"""Dask DataFrames. Their partitions stay on the workers, and each task has one thread."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, ClassVar

from roughclust._sources.base import (
    Convert,
    Frame,
    Input,
    Merge,
    Names,
    Parts,
    Result,
    RowFunction,
    TableFunction,
    needed_positions,
)
from roughclust._sources.frames import open_frame
from roughclust._sources.notation import Hints
from roughclust._workers import Workers, spans

_FAN_IN = 8  # the number of results that one task merges


class DaskFrame(Input):
    """A Dask DataFrame, whose partitions are the parts."""

    def __init__(self, lazy: Any, hints: Hints) -> None:
        self.lazy = lazy
        self.open_part = partial(open_frame, hints=hints)

    @staticmethod
    def takes(X: Any) -> bool:
        dataframe = sys.modules.get("dask.dataframe")
        return bool(dataframe and isinstance(X, dataframe.DataFrame))

    @property
    def head(self) -> Frame:
        return self.open_part(self.lazy.partitions[0].map_partitions(_first_rows).compute())

    def parts(self, workers: Workers) -> Parts:
        return _Partitions(self.lazy.to_delayed(), self.open_part)

    def map_rows(
        self, function: RowFunction, columns: Names, names: Sequence[str], workers: Workers
    ) -> Any:
        task = partial(_as_pandas, function, list(names), self.open_part)
        return self.lazy.map_partitions(task, meta=task(self.lazy._meta))

    def build_table(self, function: TableFunction, columns: Names, workers: Workers) -> Any:
        task, names = partial(_build_part, function, self.open_part), self.lazy.columns
        needed = self.lazy[[names[p] for p in needed_positions(names, columns)]]
        # The trial run without rows gets all the columns, so that its error about a missing column
        # can suggest a similar name.
        return needed.map_partitions(task, meta=task(self.lazy._meta))


class _Partitions:
    """Parts as delayed Dask objects. Tasks have no side effects, so Dask can redo lost ones.

    `open_part` turns a pandas partition into a `Frame`, on its worker. It is None once the parts
    have been converted.
    """

    is_sequential: ClassVar[bool] = False

    def __init__(self, parts: Sequence[Any], open_part: Callable[[Any], Any] | None = None) -> None:
        self.parts = parts
        self.open_part = open_part

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        from dask import delayed

        merge_all = delayed(partial(reduce, merge), pure=False)
        results = list(map(self._task(_measure_part, measure), self.parts, range(len(self.parts))))
        while len(results) > 1:  # a fixed tree, so that sums round alike wherever they run
            results = [merge_all(results[a:b]) for a, b in spans(len(results), _FAN_IN)]
        return results[0].compute()

    def map(self, convert: Convert, columns: Names) -> Parts:
        from dask import persist

        return _Partitions(persist(*map(self._task(_convert_part, convert), self.parts)))

    def _task(self, step: Callable[..., Any], function: Callable[..., Any]) -> Callable[..., Any]:
        """Return the delayed form of `step`, with `function` and `open_part` filled in."""
        from dask import delayed

        return delayed(partial(step, function, self.open_part), pure=False)


def _convert_part(convert: Convert, open_part: Any, part: Any) -> Any:
    """Convert one part on its worker, after opening it if it is still a pandas partition."""
    return convert(open_part(part) if open_part else part, Workers())


def _measure_part(measure: Callable[..., Any], open_part: Any, part: Any, number: int) -> Any:
    return _convert_part(partial(measure, number), open_part, part)


def _build_part(function: TableFunction, open_part: Any, partition: Any) -> Any:
    return function(open_part(partition), None, Workers())


def _first_rows(partition: Any) -> Any:
    return partition.head(100)


def _as_pandas(function: RowFunction, names: list[str], open_part: Any, partition: Any) -> Any:
    """Apply the function to one partition, and give its result the partition's index."""
    import pandas as pd

    result = function(open_part(partition), Workers())
    if result.ndim > 1:
        return pd.DataFrame(result, partition.index, names)
    return pd.Series(result, partition.index, name=names[0])
