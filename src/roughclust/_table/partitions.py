"""Tables that come in parts: re-readable batches, or a Dask DataFrame."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, Protocol, TypeVar

from roughclust._table.arrow_datasets import is_arrow_dataset, read_dataset_batches
from roughclust._workers import Workers, spans

Result = TypeVar("Result")
Merge = Callable[[Result, Result], Result]
Convert = Callable[[Any, Workers], Any]

_FAN_IN = 8


class Parts(Protocol):
    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        """Measure each (number, part), and merge the results in the parts' order."""

    def map(self, convert: Convert, columns: Sequence[Hashable] | None) -> "Parts":
        """The converted parts, for many folds. `convert` needs only these columns."""


def is_dask(X: Any) -> bool:
    dataframe = sys.modules.get("dask.dataframe")
    return bool(dataframe and isinstance(X, dataframe.DataFrame))


def is_batched(X: Any) -> bool:
    return callable(X) or is_arrow_dataset(X)


def open_parts(X: Any, workers: Workers, sample_weight: Any = None) -> Parts | None:
    """None for a table in memory."""
    if sample_weight is not None and (is_dask(X) or is_batched(X)):
        raise ValueError("sample_weight needs a table in memory, not batches or Dask partitions.")
    if is_dask(X):
        return DaskParts(X.to_delayed())
    if is_batched(X):
        return Batches(partial(read_batches, X), workers)
    if isinstance(X, Iterator) or hasattr(X, "read_next_batch"):
        raise TypeError(
            f"A {type(X).__name__} can be read only once, but a fit makes several passes. Pass a "
            "function that returns a new iterator of frames each time, or a pyarrow dataset."
        )
    return None


def read_batches(source: Any, columns: Sequence[Hashable] | None = None) -> Iterable[Any]:
    """The frames of a dataset, a function or an iterable. Only a dataset can skip columns."""
    if is_arrow_dataset(source):
        return read_dataset_batches(source, columns)
    batches = source() if callable(source) else source
    if hasattr(batches, "shape"):
        raise TypeError("Expected an iterator of frames, but got one table. Wrap it in a list.")
    return batches


class Batches:
    """Parts that are read again for every pass, one at a time."""

    def __init__(self, read: Callable[..., Iterable[Any]], workers: Workers) -> None:
        self.read = read
        self.workers = workers

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        parts = enumerate(self.workers.track(self.read(), "batches"))
        results = (measure(number, part, self.workers) for number, part in parts)
        if (first := next(results, None)) is None:
            raise ValueError(
                "The source gave no batches. If it can be read only once, make the function "
                "open it anew on each call."
            )
        return reduce(merge, results, first)

    def map(self, convert: Convert, columns: Sequence[Hashable] | None) -> Parts:
        workers = self.workers
        return Batches(lambda: (convert(part, workers) for part in self.read(columns)), workers)


class DaskParts:
    """Parts that stay on the workers. Tasks are pure, so Dask can redo those of a lost worker."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        from dask import delayed

        task = delayed(partial(_on_one_thread, measure), pure=False)
        merge_all = delayed(partial(reduce, merge), pure=False)
        results = [task(number, part) for number, part in enumerate(self.parts)]
        while len(results) > 1:  # a fixed tree, so that sums round alike wherever they run
            results = [merge_all(results[a:b]) for a, b in spans(len(results), _FAN_IN)]
        return results[0].compute()

    def map(self, convert: Convert, columns: Sequence[Hashable] | None) -> Parts:
        from dask import delayed, persist

        task = delayed(partial(_on_one_thread, convert), pure=False)
        return DaskParts(persist(*map(task, self.parts)))


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    return function(*arguments, Workers())
