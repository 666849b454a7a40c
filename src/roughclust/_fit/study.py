"""The sample on which short forms and alternatives study the clusters of a fitted model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from roughclust._arrays import Array, Floats, Indices
from roughclust._engine.model import Model
from roughclust._reading.survey import sample_parts
from roughclust._sources import Frame, Input
from roughclust._table.coarsening import commonest_groups, quartile_groups
from roughclust._table.sampling import sample_rows
from roughclust._table.table import Table
from roughclust._workers import Workers

_LEAST_ROWS = 10


def frame_to_study(source: Input, sample_weight: Any, workers: Workers) -> tuple[Frame, Any]:
    """Return a table in memory and its weights, or those of a sample of a table in parts."""
    if source.is_in_memory:
        return source.frame, sample_weight
    return sample_parts(source.parts(workers), sample_weight)


@dataclass(frozen=True)
class Study:
    """A sample of a table's usable rows, encoded by a fitted model and sorted by their content.

    Frequency weights have become repeated rows. Other `weights` sum to Kish's effective number of
    rows, so that a prior or a test can count them as rows.
    """

    table: Table
    weights: Floats
    positions: Indices  # of the rows in the frame

    @classmethod
    def of(
        cls, model: Model, frame: Frame, sample_weight: Any, size: int, workers: Workers
    ) -> Self:
        """Return up to `size` rows of the frame."""
        whole = model.encode(frame, sample_weight, workers)
        assert isinstance(whole, Table)
        weights = whole.weights_or_ones().copy()
        weights[model.schema.blank_rows(whole)] = 0
        are_counts = not (weights % 1).any()
        n_rows = int(weights.sum() if are_counts else np.count_nonzero(weights))
        if n_rows < _LEAST_ROWS:
            raise ValueError(
                f"At least {_LEAST_ROWS} rows must have both a cluster and a weight above zero, "
                f"but the table has {n_rows}."
            )
        if are_counts:
            rows = sample_rows(whole.with_weights(weights), size)
        else:  # equal rows are sorted by weight, so that the order they came in has no effect
            usable = np.flatnonzero(weights)
            usable = usable[np.argsort(weights[usable], kind="stable")]
            rows = usable[sample_rows(whole.take(usable).with_weights(None), size)]
        weights = np.ones(len(rows)) if are_counts else weights[rows]
        weights *= weights.sum() / np.square(weights).sum()  # Kish's effective size
        return cls(whole.take(rows).with_weights(None), weights, rows)


@dataclass(frozen=True)
class Groups:
    """Each encoded column cut into a few groups of rows: quartiles, or its commonest levels.

    `codes` is [column, row], with −1 for a gap that is skipped.
    """

    codes: Array

    @classmethod
    def of(cls, table: Table, most_levels: int) -> Self:
        """Return the table's groups. The last of a column's `most_levels` takes all rarer ones."""
        layout, codes = table.layout, np.empty((table.width, table.n_rows), np.int8)
        for j, gap in enumerate(layout.skipped_codes.tolist()):
            codes[j] = commonest_groups(table.column(j), gap, most_levels)
        codes[layout.n_columns :] = quartile_groups(table.numbers[:, : table.n_rows])
        return cls(codes)

    @cached_property
    def starts(self) -> Indices:
        """Where each column's groups start among those of all columns, and where the last end."""
        return np.append(0, np.cumsum(self.codes.max(axis=1).clip(0) + 1, dtype=np.int64))

    @cached_property
    def indicators(self) -> Any:
        """The sparse [row, group] matrix that has a 1 where a row is in a group."""
        codes = self.codes.T
        is_known = codes >= 0
        groups = (codes + self.starts[:-1].astype(np.int32))[is_known]
        ends = np.append(0, is_known.sum(axis=1).cumsum())
        return sparse.csr_array((np.ones(len(groups)), groups, ends), (len(codes), self.starts[-1]))

    def per_column(self, per_group: Floats) -> Floats:
        """Turn [group, ...] into [column, ...] by summing over each column's groups."""
        return np.add.reduceat(per_group, self.starts[:-1], axis=0)
