"""The rows of one fit, read and encoded once."""

from dataclasses import dataclass
from typing import Any

from roughclust._checks import RandomState, make_generator
from roughclust._engine.model import without_blank_rows
from roughclust._engine.partitioned import PartitionedSource
from roughclust._engine.sources import Source, TableSource
from roughclust._engine.statistics import Statistics
from roughclust._table.dataset import Dataset, read_dataset
from roughclust._table.partitions import open_parts
from roughclust._table.roles import Reading
from roughclust._table.schema import Schema
from roughclust._table.survey import survey_parts
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import TooFewRowsError
from roughclust.seeding.search import sample_size

MOST_CLUSTER_LEVELS = 2**25


@dataclass(frozen=True)
class Training:
    """Weights and seeds come from `dataset`, and passes go over `source`.

    `table` is the dataset encoded, row for row, and `usable` is that without its blank rows.
    For a table in parts, those three are a sample, and only `source` has every row.
    """

    dataset: Dataset
    table: Table
    usable: Table
    source: Source
    workers: Workers
    is_sample: bool = False

    @property
    def schema(self) -> Schema:
        return self.dataset.schema


def read_training(
    X: Any,
    reading: Reading,
    sample_weight: Any,
    n_clusters: int,
    workers: Workers,
    random_state: RandomState = 0,
) -> Training:
    """`n_clusters` is the most that will be fitted, so that too much is refused at once."""
    parts = open_parts(X, workers, sample_weight)
    if parts is None:
        dataset = read_dataset(X, reading, sample_weight, workers)
    else:
        seed = int(make_generator(random_state).integers(2**63))
        dataset = survey_parts(parts, reading, seed, sample_size(n_clusters), workers)
    if n_clusters > dataset.n_rows:
        raise TooFewRowsError(n_clusters, dataset.n_rows)
    check_size(dataset.schema, n_clusters)
    table = dataset.encode(workers)
    usable = without_blank_rows(dataset.schema, table)
    if not usable.n_rows:
        raise TooFewRowsError(n_clusters, 0)
    if parts is None:
        return Training(dataset, table, usable, TableSource(usable, workers), workers)
    return Training(dataset, table, usable, PartitionedSource(parts, dataset.schema), workers, True)


def check_size(schema: Schema, n_clusters: int) -> None:
    height = Statistics.height(schema.layout)
    if n_clusters * height > MOST_CLUSTER_LEVELS:
        largest = max(schema.used, key=lambda column: len(column.levels))
        raise ValueError(
            f"{n_clusters:,} clusters × {height:,} levels is above the limit of "
            f"{MOST_CLUSTER_LEVELS:,}. Lower n_clusters, or group or ignore= the largest column, "
            f"{largest.name!r} ({len(largest.levels):,} levels)."
        )
