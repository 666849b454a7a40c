"""Giving a model's column names to a table that has none, such as an array.

A short form has fewer columns than the table, so it can find its own only by name.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from roughclust._columns.schema import Schema
from roughclust._reading.beside import under_fitted_names
from roughclust._sources import Frame, Input, Parts
from roughclust._sources.base import Convert, Merge, Names, Result
from roughclust._workers import Workers


@dataclass(frozen=True)
class Named(Input):
    """The rows of `source`, whose columns take the names of those of `schema`, in order."""

    source: Input
    schema: Schema

    @property
    def is_in_memory(self) -> bool:
        return self.source.is_in_memory

    @property
    def frame(self) -> Frame:
        return _named(self.schema, self.source.frame)

    def parts(self, workers: Workers) -> Parts:
        return _NamedParts(self.source.parts(workers), self.schema)


@dataclass(frozen=True)
class _NamedParts:
    """The parts of a `Named` source, each of which is given the names as it is read."""

    parts: Parts
    schema: Schema

    @property
    def is_sequential(self) -> bool:
        return self.parts.is_sequential

    def fold(self, measure: Callable[[int, Any, Workers], Result], merge: Merge[Result]) -> Result:
        return self.parts.fold(partial(_measure_named, self.schema, measure), merge)

    def map(self, convert: Convert, columns: Names) -> Parts:
        return self.parts.map(partial(_convert_named, self.schema, convert), None)


def _named(schema: Schema, frame: Frame) -> Frame:
    return replace(under_fitted_names(schema, frame), is_named=True)


def _measure_named(
    schema: Schema, measure: Callable[..., Result], number: int, frame: Frame, workers: Workers
) -> Result:
    return measure(number, _named(schema, frame), workers)


def _convert_named(schema: Schema, convert: Convert, frame: Frame, workers: Workers) -> Any:
    return convert(_named(schema, frame), workers)
