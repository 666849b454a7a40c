"""The ordinal distribution: latent classes differ only in how high they answer on a scale."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from roughclust._arrays import Floats, Indices, Mask
from roughclust._columns.kinds import Column
from roughclust._core.family import CompiledFamily
from roughclust._core.ordinal import CompiledOrdinal
from roughclust._engine.families.base import FitContext
from roughclust._engine.families.levels import Categorical
from roughclust._engine.families.trends import shows_trend
from roughclust._engine.statistics import NEGLIGIBLE, Statistics
from roughclust._sources.tally import count_codes

_MOST_STEPS = 100  # levels of a scale, since the work of an update grows with their cube


@dataclass(frozen=True, eq=False)
class Ordinal(Categorical):
    """Level v has a share proportional to exp(b_v + θ_c · s_v) in class c.

    All classes share b, so no class can be defined by a response style, such as liking the ends of
    the scale. The `scores` s are the normal scores of the levels in the whole table, as [slot].
    """

    name = "ordinal"

    scores: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def suits(cls, column: Column) -> bool:
        """Ask for three ordered levels or more. With two, this is the categorical distribution."""
        return column.kind.scores is not None and 2 < column.kind.n_codes <= _MOST_STEPS

    @classmethod
    def accepts(cls, columns: Indices, context: FitContext) -> Mask:
        """Take the columns whose order is stated or in words, and numbers that show a trend.

        Small integers may be codes without an order, so they are tested. Without smoothing no
        column is taken, since plain maximum likelihood treats all levels as unordered.
        """
        if not context.smoothing:
            return np.zeros(len(columns), bool)
        is_ordered = context.schema.each_used(
            lambda column: column.kind.numbers is None or column.stated_by == "ordered"
        )[columns]
        is_ordered[~is_ordered] = shows_trend(context.table, context.schema, columns[~is_ordered])
        return is_ordered

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        """Return the family. A level's normal score is Φ⁻¹ of its mid-rank among all rows."""
        layout, table = cls(context.schema.layout, columns).layout, context.table
        by_column = zip(columns.tolist(), layout.missing_codes.tolist(), strict=True)
        counts = np.concatenate(
            [count_codes(table.column(j), gap + 1, table.weights) for j, gap in by_column]
        )
        counts[layout.missing_slots] = 0
        shares = counts / layout.per_slot(np.maximum(layout.per_column(counts), NEGLIGIBLE))
        starts = np.cumsum(shares) - shares
        middles = starts - layout.per_slot(starts[layout.starts[:-1]]) + shares / 2
        from statistics import NormalDist  # here, since scoring should not wait for it

        scores = list(map(NormalDist().inv_cdf, middles.clip(1e-9, 1 - 1e-9).tolist()))
        return cls(context.schema.layout, columns, context.level_smoothing, np.array(scores))

    @cached_property
    def compiled(self) -> CompiledFamily:
        layout = self.layout
        # A family from a model file has no normal scores, since only an update needs them.
        scores = self.scores if len(self.scores) else np.zeros(layout.n_slots)
        return CompiledOrdinal(layout.starts, layout.skip_missing, self.pseudo_counts, scores)

    def n_parameters(self, statistics: Statistics) -> int:
        """Count each column's overall shares, and its slope in each class but one.

        If its gaps are a level, their share adds another parameter in each of those classes.
        """
        has_rows = statistics.level_counts().sum(axis=1) > 0
        n_gap_levels = np.count_nonzero(has_rows[self.layout.missing_slots])
        by_class = len(self.columns) + n_gap_levels
        shared = np.count_nonzero(has_rows) - len(self.columns)
        return int(shared + (statistics.n_clusters - 1) * by_class)
