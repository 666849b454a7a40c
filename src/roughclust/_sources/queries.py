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
        query, names = self.source, nw.from_native(self.source).collect_schema().names()
        wanted = [name for name in names if columns is None or name in columns] or names
        if hasattr(query, "project"):
            check_extra("pyarrow", "cli", "A DuckDB relation")
            query = query.project(", ".join('"{}"'.format(n.replace('"', '""')) for n in wanted))
            read = (
                query.to_arrow_reader
                if hasattr(type(query), "to_arrow_reader")
                else query.record_batch
            )
            batches = read(batch_rows(len(wanted)))
        elif hasattr(query, "collect_batches"):
            query = query.select(sys.modules["polars"].nth([*map(names.index, wanted)]))
            batches = query.collect_batches(chunk_size=batch_rows(len(wanted)))
        else:
            raise TypeError("A LazyFrame needs polars 1.34 or later. Upgrade, or collect it first.")
        at_least_one: Iterator[Any] = chain(batches, [[]])
        return (open_frame(batch, self.hints) for batch in at_least_one)

    def parts(self, workers: Workers) -> Parts:
        return ReadOnce(self.frames, workers)
