"""Lazy queries of polars and DuckDB, which run again each time that they are read."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw

from roughclust._checks import check_extra
from roughclust._sources.base import Frame, Names, Parts
from roughclust._sources.batches import Batches, ReadOnce, batch_rows
from roughclust._sources.frames import open_frame
from roughclust._workers import Workers


class Query(Batches):
    """A polars LazyFrame or a DuckDB relation."""

    @staticmethod
    def takes(X: Any) -> bool:
        types = ("polars", "LazyFrame"), ("duckdb", "DuckDBPyRelation")
        return any(
            isinstance(X, getattr(sys.modules.get(module), name, ())) for module, name in types
        )

    @property
    def head(self) -> Frame:
        return next(Query(self.source.limit(100), self.hints).frames(None), open_frame([]))

    def frames(self, columns: Names) -> Iterator[Frame]:
        """Run the query for the wanted columns. There is at least one frame, if an empty one."""
        names = nw.from_native(self.source).collect_schema().names()
        wanted = [name for name in names if columns is None or name in columns] or names
        if hasattr(self.source, "project"):
            batches = _duckdb_batches(self.source, wanted)
        else:
            batches = _polars_batches(self.source, [names.index(name) for name in wanted])
        at_least_one: Iterator[Any] = chain(batches, [[]])
        return (open_frame(batch, self.hints) for batch in at_least_one)

    def parts(self, workers: Workers) -> Parts:
        return ReadOnce(self.frames, workers)


def _duckdb_batches(relation: Any, names: list[str]) -> Any:
    check_extra("pyarrow", "cli", "A DuckDB relation")
    quoted = ('"' + name.replace('"', '""') + '"' for name in names)
    relation = relation.project(", ".join(quoted))
    if hasattr(type(relation), "to_arrow_reader"):  # the newer name of `record_batch`
        return relation.to_arrow_reader(batch_rows(len(names)))
    return relation.record_batch(batch_rows(len(names)))


def _polars_batches(lazy: Any, positions: list[int]) -> Any:
    if not hasattr(lazy, "collect_batches"):
        raise TypeError("A LazyFrame needs polars 1.34 or later. Upgrade, or collect it first.")
    selected = lazy.select(sys.modules["polars"].nth(positions))
    return selected.collect_batches(chunk_size=batch_rows(len(positions)))
