"""A long table as bags: read once at fit, or encoded under a fitted schema."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Indices
from roughclust._table.dataset import Dataset
from roughclust._table.encode import blank_rows
from roughclust._table.frames import open_frame
from roughclust._table.roles import Reading
from roughclust._table.schema import Schema
from roughclust._table.selectors import find_columns
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.bags.driver import TooFewObjectsError
from roughclust.bags.groups import Groups, read_groups
from roughclust.bags.roles import read_records
from roughclust.bags.sparse import Bags
from roughclust.cluster.training import check_size


@dataclass(frozen=True)
class Objects:
    """The bags of the objects that have a usable cell, and their positions among all `count`."""

    bags: Bags
    usable: Indices
    count: int

    @classmethod
    def of_records(
        cls, schema: Schema, table: Table, owners: Codes, count: int, workers: Workers
    ) -> "Objects":
        bags = Bags.of_records(table, owners, count, schema.layout.skip_missing, workers)
        is_usable = np.diff(bags.starts) > 0
        if not schema.layout.skip_missing and len(blank := blank_rows(schema, table)):
            is_usable &= np.bincount(np.delete(owners, blank), minlength=count) > 0
        usable = np.flatnonzero(is_usable)
        return cls(bags if len(usable) == count else bags.take(usable), usable, count)

    def spread(self, labels: Codes) -> Codes:
        """The bags' labels, with −1 for the other objects."""
        out = np.full(self.count, -1, np.int32)
        out[self.usable] = labels
        return out


@dataclass(frozen=True)
class Training:
    """`table` and `owners` have the records of `dataset`, which are those of positive weight."""

    dataset: Dataset
    group: int  # the column's position
    groups: Groups
    table: Table
    owners: Codes
    objects: Objects
    workers: Workers

    @property
    def n_constant(self) -> int:
        """Columns that change no distance, but count in the papers' densities."""
        return sum(column.role in ("constant", "empty") for column in self.dataset.schema.columns)

    def bags_with_gaps(self) -> Bags:
        """The bags as seeders see them, with missing as a level."""
        schema, objects = self.dataset.schema, self.objects
        if not (schema.layout.skip_missing and any(c.missing_share for c in schema.used)):
            return objects.bags
        bags = Bags.of_records(self.table, self.owners, objects.count, False, self.workers)
        return bags.take(objects.usable)


def read_training(
    X: Any, group: Any, reading: Reading, sample_weight: Any, n_clusters: int, workers: Workers
) -> Training:
    frame = open_frame(X)
    if group is None:
        raise ValueError(
            "MatrixKModes needs group=, the column that says which object each row belongs to. "
            "If each row is an object, use KModes."
        )
    if isinstance(group, list):
        raise ValueError(f"group must be one column, not {group!r}. Join them into one id.")
    (position,) = find_columns("group", [group], frame.names)
    groups = read_groups(frame, position, workers)
    dataset = read_records(frame, position, groups, reading, sample_weight, workers)
    check_size(dataset.schema, n_clusters)
    table = dataset.encode(workers)
    owners = groups.owners if dataset.kept is None else groups.owners[dataset.kept]
    objects = Objects.of_records(dataset.schema, table, owners, len(groups.ids), workers)
    if n_clusters > len(objects.bags):
        raise TooFewObjectsError(n_clusters, len(objects.bags))
    return Training(dataset, position, groups, table, owners, objects, workers)
