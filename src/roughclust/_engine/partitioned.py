"""Passes over a table in parts. Only centres and statistics pass between the parts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from roughclust._engine.centres import Centres
from roughclust._engine.model import without_blank_rows
from roughclust._engine.rules import Rule
from roughclust._engine.sources import TableSource
from roughclust._engine.statistics import Statistics
from roughclust._table.encode import encode_frame
from roughclust._table.partitions import Parts
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._workers import Workers


class PartitionedSource:
    """Each part is encoded and passed over as a table, and the results are merged."""

    def __init__(self, parts: Parts, schema: Schema) -> None:
        self.parts = parts.map(partial(_encode, schema), schema.used_names)
        self._n_rows: int | None = None

    def assign(self, rule: Rule, centres: Centres) -> Statistics:
        return self._pass(partial(_count_part, TableSource.assign, rule, centres))

    def share(self, rule: Rule, centres: Centres) -> Statistics:
        return self._pass(partial(_count_part, TableSource.share, rule, centres))

    def costliest(self, rule: Rule, centres: Centres, count: int) -> Table:
        pick = partial(_costliest_in_part, rule, centres, count)
        return self.parts.fold(pick, partial(_costliest_of_two, pick))

    def _pass(self, measure: Callable[[int, Table, Workers], tuple[Statistics, int]]) -> Statistics:
        statistics, n_rows = self.parts.fold(measure, _add_counted)
        if self._n_rows not in (None, n_rows):
            raise ValueError(
                f"The source gave {self._n_rows:,} rows in one pass and {n_rows:,} in the next. "
                "It must give the same rows each time that it is read."
            )
        self._n_rows = n_rows
        return statistics


def _count_part(
    one_pass: Callable[[TableSource, Rule, Centres], Statistics],
    rule: Rule,
    centres: Centres,
    _: int,
    table: Table,
    workers: Workers,
) -> tuple[Statistics, int]:
    return one_pass(TableSource(table, workers), rule, centres), table.n_rows


def _add_counted(a: tuple[Statistics, int], b: tuple[Statistics, int]) -> tuple[Statistics, int]:
    return a[0] + b[0], a[1] + b[1]


def _costliest_in_part(
    rule: Rule, centres: Centres, count: int, _: int, table: Table, workers: Workers
) -> Table:
    return TableSource(table, workers).costliest(rule, centres, count) if table.n_rows else table


def _costliest_of_two(pick: Callable[[int, Table, Workers], Table], a: Table, b: Table) -> Table:
    return pick(0, a.followed_by(b), Workers())


def _encode(schema: Schema, part: Any, workers: Workers) -> Table:
    return without_blank_rows(schema, encode_frame(schema, part, workers)[0])
