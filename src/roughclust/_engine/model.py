"""A fitted model: all that scoring needs, and no training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._core.costs import Costs
from roughclust._core.encoding import recode
from roughclust._engine import passes
from roughclust._engine.centres import Centres
from roughclust._engine.rules import Rule
from roughclust._engine.sources import Source, TableSource
from roughclust._engine.statistics import Statistics
from roughclust._table.encode import blank_rows
from roughclust._table.schema import Schema
from roughclust._table.table import Table
from roughclust._workers import Workers


@dataclass(frozen=True)
class Model:
    """`centres` and `statistics` keep the order of the fit, in which ties go to the lowest.

    The user's cluster i is the fit's `order[i]`. `statistics` count the training rows by label.
    """

    schema: Schema
    rule: Rule
    centres: Centres
    statistics: Statistics
    order: Indices

    @cached_property
    def costs(self) -> Costs:
        return self.rule.costs(self.centres)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.schema, self.rule, self.centres, self.statistics, self.order)

    def labels(self, table: Table, workers: Workers) -> Codes:
        labels = passes.label(table, self.costs, workers)
        recode(labels, np.argsort(self.order).tolist(), labels)
        labels[blank_rows(self.schema, table)] = -1
        return labels

    def distances(self, table: Table, workers: Workers) -> Floats:
        distances = passes.distances(table, self.costs, workers).take(self.order, axis=1)
        distances *= self.rule.unit
        return distances

    def memberships(self, table: Table, workers: Workers) -> Floats:
        assert self.rule.fuzziness is not None
        shares = passes.memberships(table, self.costs, self.rule.fuzziness, workers)
        return shares.take(self.order, axis=1)

    def log_likelihoods(self, table: Table, workers: Workers) -> Floats:
        return passes.log_likelihoods(table, self.costs, workers)

    def cost(self, table: Table, workers: Workers) -> float:
        source = TableSource(without_blank_rows(self.schema, table), workers)
        return self.rule.objective(self.centres, self.count(source))

    def count(self, source: Source) -> Statistics:
        """The statistics of one pass under the model's own memberships."""
        one_pass = source.assign if self.rule.fuzziness is None else source.share
        return one_pass(self.rule, self.centres)


def without_blank_rows(schema: Schema, table: Table) -> Table:
    blank = blank_rows(schema, table)
    return table.take(np.delete(np.arange(table.n_rows), blank)) if len(blank) else table
