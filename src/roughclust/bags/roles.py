"""The roles of a long table's columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from roughclust._table.dataset import Dataset, read_dataset
from roughclust._table.frames import Frame
from roughclust._table.roles import Reading
from roughclust._table.schema import Schema
from roughclust._workers import Workers
from roughclust.bags.groups import Groups


def read_records(
    frame: Frame, group: int, groups: Groups, reading: Reading, sample_weight: Any, workers: Workers
) -> Dataset:
    given = reading.given_roles(frame.names) | {group: "ignore"}
    masks: dict[str, Any] = {
        role: np.array([given.get(p) == role for p in range(len(frame.names))])
        for role in ("categorical", "numeric", "ignore")
    }
    dataset = read_dataset(frame, replace(reading, **masks), sample_weight, workers)
    columns = list(dataset.schema.columns)
    columns[group] = columns[group]._replace(why="named in group=")
    schema = Schema(columns, frame.is_named, frame.library, reading.skip_missing)
    return replace(dataset, schema=schema)
