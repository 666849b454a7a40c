"""Lazy queries of polars and DuckDB, which run again each time that they are read."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from roughclust._checks import check_extra
from roughclust._sources.base import Frame, Names, Parts, check_distinct, needed_positions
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
    def _is_duckdb(self) -> bool:
        return hasattr(self.source, "project")

    @property
    def head(self) -> Frame:
        return next(Query(self.source.limit(100), self.hints).frames(None), open_frame([]))

    @property
    def no_rows(self) -> Frame:
        empty = self.source.limit(0)
        return open_frame(empty.to_arrow_table() if self._is_duckdb else empty.collect())

    def frames(self, columns: Names) -> Iterator[Frame]:
        """Run the query for the needed columns. An empty frame follows, so there is always one."""
        names = self.source.columns if self._is_duckdb else self.source.collect_schema().names()
        check_distinct(names)
        wanted = needed_positions(names, columns)
        read = _duckdb_batches if self._is_duckdb else _polars_batches
        batches = read(self.source, wanted or list(range(len(names))))
        at_least_one: Iterator[Any] = chain(batches, [[]])
        return (open_frame(batch, self.hints) for batch in at_least_one)

    def parts(self, workers: Workers) -> Parts:
        return ReadOnce(self.frames, workers)


def _duckdb_batches(relation: Any, positions: list[int]) -> Any:
    """Run a relation, and return an iterator of Arrow tables of the columns at these positions.

    They are selected by position, since DuckDB's names ignore the letter case.
    """
    check_extra("pyarrow", "cli", "A DuckDB relation")
    import pyarrow as pa

    all_names = relation.columns
    names = [all_names[position] for position in positions]
    relation = relation.project(", ".join(f"#{position + 1}" for position in positions))
    is_recent = hasattr(type(relation), "to_arrow_reader")  # the newer name of `record_batch`
    read = relation.to_arrow_reader if is_recent else relation.record_batch
    return (pa.table(batch).rename_columns(names) for batch in read(batch_rows(len(names))))


def _polars_batches(lazy: Any, positions: list[int]) -> Any:
    """Run a LazyFrame, and return an iterator of frames of the columns at these positions."""
    if not hasattr(lazy, "collect_batches"):
        raise TypeError("A LazyFrame needs polars 1.34 or later. Upgrade, or collect it first.")
    selected = lazy.select(sys.modules["polars"].nth(positions))
    return selected.collect_batches(chunk_size=batch_rows(len(positions)))
