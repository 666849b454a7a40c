"""The rows of one fit, read and encoded once."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from roughclust._checks import RandomState, make_generator
from roughclust._columns.kinds import Reading
from roughclust._columns.schema import Schema
from roughclust._engine.part_passes import PartPasses
from roughclust._engine.passes import Passes, TablePasses, passes_over
from roughclust._engine.statistics import Statistics, check_size
from roughclust._fit import logs
from roughclust._reading import earlier
from roughclust._reading.encoding import encode_records, gather
from roughclust._reading.reader import read_frame
from roughclust._reading.survey import Conform, read_survey, survey_parts
from roughclust._reading.typed_frame import TypedFrame
from roughclust._reading.weights import raw_weights, weight_column
from roughclust._sources import Frame, Parts, Watched, open_input
from roughclust._sources.row_weights import RowWeights
from roughclust._stages import Stage
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import in_order
from roughclust._table.table import Table
from roughclust._weighting.twins import share_votes
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError

# The search works on a sample of this many rows, or more if there are many clusters.
_SAMPLE_ROWS = 10_000
_SAMPLE_ROWS_A_CLUSTER = 100
# A table of up to this many rows is sorted, so that even its sums round alike in any order. On a
# longer one, that copy would cost more than the few passes that it gets.
_SORTED_ROWS = 20_000
_FEW_CLUSTERS = 50  # with more, the distinct rows are counted before the search


@dataclass(frozen=True)
class Training:
    """The rows of one fit, in each form that it needs.

    For a table in parts, only `passes` and `parts` reach all rows. The other forms hold a sample.

    Attributes:
        typed: The cells as they were read, from which column weights and seeders work.
        records: `typed` encoded, with a row for each of the user's rows.
        table: What gets labels: the `records`, or the objects that they make up.
        usable: `table` without its blank rows, perhaps in another order.
        passes: The passes over every usable row.
        frame: The user's table, if it is in memory.
        parts: The parts of any other table, as its source gives them.
    """

    typed: TypedFrame
    records: Table
    table: AnyTable
    usable: AnyTable
    passes: Passes
    workers: Workers
    frame: Frame | None = None
    parts: Parts | None = None

    @classmethod
    def of(
        cls,
        typed: TypedFrame,
        workers: Workers,
        passes: Passes | None = None,
        frame: Frame | None = None,
    ) -> "Training":
        """Encode the typed cells. Without `passes`, those over the encoded rows are used."""
        records = typed.encode(workers, drops_levels=not typed.reading.keeps_levels)
        table = gather(typed.schema, records, typed.groups, workers)
        usable = typed.schema.usable(table)
        return cls(
            typed, records, table, usable, passes or passes_over(usable, workers), workers, frame
        )

    @property
    def schema(self) -> Schema:
        return self.typed.schema

    @property
    def is_sample(self) -> bool:
        """Whether the table is in parts, so that the rows in memory are only a sample of it."""
        return isinstance(self.passes, PartPasses)

    def order_free(self) -> "Training":
        """Return the same rows, such that a fit does not depend on the order in which they came."""
        if not isinstance(usable := self.usable, Table) or self.is_sample:
            return self
        usable = in_order(usable) if usable.n_rows <= _SORTED_ROWS else usable
        passes = TablePasses(usable, self.workers, is_order_free=True)
        return replace(self, usable=usable, passes=passes)

    def rows_to_label(self) -> AnyTable | None:
        """Return all rows, with those of weight 0, or None for a table in parts."""
        if self.frame and self.typed.kept is not None and not self.typed.groups:
            return encode_records(self.schema, self.frame, self.workers).table
        return self.table if self.frame else None

    def effective_rows(self, statistics: Statistics) -> int:
        """Return Kish's number of equal rows that the weights are worth."""
        if (weights := self.usable.weights) is None:
            return round(statistics.sizes.sum())
        weights, n_rows = weights / weights.max(), getattr(self.passes, "n_rows", len(weights))
        return round(n_rows * weights.mean() ** 2 / np.square(weights).mean())


def read_training(
    X: Any,
    reading: Reading,
    sample_weight: Any,
    n_clusters: int,
    workers: Workers,
    random_state: RandomState = 0,
    *,
    fitted: Schema | None = None,
    is_order_free: bool = True,
) -> Training:
    """Read and encode the table of a fit, from any source.

    Args:
        n_clusters: The most that will be fitted, so that too many are refused at once.
        random_state: Seeds the sample of a table in parts.
        fitted: The schema of an earlier fit, whose columns and roles the table is to keep.
        is_order_free: False for the papers' methods, which break ties by position.
    """
    conform = None
    if fitted is not None:
        reading = earlier.with_fitted_roles(fitted, reading)
        conform = partial(earlier.in_fitted_columns, fitted)
    with Stage("read") as stage:
        source, frame, parts = open_input(X), None, None
        if source.is_in_memory or reading.group is not None:
            frame, sample_weight = _conformed(source.frame, sample_weight, conform, workers)
            typed = read_frame(frame, reading, sample_weight, workers)
        else:
            reading = replace(reading, weight=weight_column(sample_weight))
            parts = Watched(source.parts(workers))
            seed = int(make_generator(random_state).integers(2**63))
            survey = survey_parts(parts, reading, seed, sample_size(n_clusters), conform)
            typed = read_survey(survey, reading, workers)
        _check_sizes(typed, n_clusters)

        passes = PartPasses(parts, typed.schema, sample_weight, is_order_free) if parts else None
        training = replace(Training.of(typed, workers, passes, frame), parts=parts)
        _check_usable_rows(training, n_clusters)
        if reading.shares_votes:
            training = _with_shared_votes(training)
        if is_order_free:
            training = training.order_free()

        schema = training.schema
        stage.decisions = lambda: logs.of_reading(schema, typed.n_rows, training.is_sample)
        stage.log(lambda: logs.of_columns(schema))
    return training


def _conformed(
    frame: Frame, sample_weight: Any, conform: Conform, workers: Workers
) -> tuple[Frame, Any]:
    """Return the frame with the columns of an earlier fit, if there is one, and its row weights."""
    if not conform:
        return frame, sample_weight
    if sample_weight is not None:  # read them first, since `conform` may drop their column
        weights = raw_weights(frame, sample_weight, workers)
        sample_weight = replace(RowWeights.of(sample_weight), source=weights)
    return conform(frame), sample_weight


def _check_sizes(typed: TypedFrame, n_clusters: int) -> None:
    """Refuse more clusters than there are rows, or than the limit on clusters × levels allows."""
    n_rows = len(typed.groups.ids) if typed.groups else typed.n_rows
    if n_clusters > n_rows:
        raise TooFewRowsError(n_clusters, n_rows, typed.schema.layout.unit)
    check_size(typed.schema, n_clusters)


def _check_usable_rows(training: Training, n_clusters: int) -> None:
    """Refuse a table that has only blank rows, or too few distinct ones for many clusters."""
    usable, unit = training.usable, training.schema.layout.unit
    if not usable.n_rows:
        raise TooFewRowsError(n_clusters, 0, unit)
    # The search would find this too, but with many clusters only after long work.
    if n_clusters > _FEW_CLUSTERS and training.frame and isinstance(usable, Table):
        n_distinct = usable.count_distinct(n_clusters)
        if n_distinct < n_clusters:
            raise TooFewRowsError(n_clusters, n_distinct, unit)


def _with_shared_votes(training: Training) -> Training:
    """Return the same rows under a schema in which twin columns share one vote."""
    # The search needs the order of the usable rows too, so they are sorted only once.
    rows = training.usable if isinstance(training.usable, Table) else training.records
    typed = replace(training.typed, schema=share_votes(training.schema, rows))
    return replace(training, typed=typed)


def sample_size(n_clusters: int) -> int:
    """Return the number of rows on which the search for so many clusters works."""
    return max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLUSTER * n_clusters)
