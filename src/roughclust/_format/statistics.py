"""Writes and reads the clusters' statistics, which a model file keeps with their columns."""

from collections.abc import Sequence

import numpy as np

from roughclust._columns.schema import Schema
from roughclust._core.scaling import LIMIT
from roughclust._engine.families.base import Saved
from roughclust._engine.statistics import Statistics
from roughclust._fields import Fields
from roughclust._format.columns import Entries, entries_of, fields_of, read_array, write_array

MOST_COUNT = 1e40  # far above any sum of weights, and far below where products overflow
_COUNTS = Saved("slot", 0, MOST_COUNT)
_MOMENTS = {
    "counts": Saved("column", 0, MOST_COUNT),
    "sums": Saved("column", -MOST_COUNT * LIMIT, MOST_COUNT * LIMIT),
    # A hard pass subtracts the rows that leave a cluster, so even squares can round below 0.
    "squares": Saved("column", -MOST_COUNT * LIMIT**2, MOST_COUNT * LIMIT**2),
}


def write_statistics(statistics: Statistics, schema: Schema, columns: Sequence[Entries]) -> None:
    """Add the counts and the moments of the schema's columns in use to their entries."""
    coded, numeric = ([entries_of(columns, c) for c in cs] for cs in (schema.coded, schema.numeric))
    write_array("counts", _COUNTS, statistics.counts, schema.coded, coded)
    for (key, saved), moment in zip(_MOMENTS.items(), statistics.moments, strict=True):
        write_array(key, saved, moment, schema.numeric, numeric)


def read_statistics(
    statistics: Statistics, document: Fields, columns: Sequence[Fields], schema: Schema
) -> Statistics:
    """Fill `statistics` with the counts and moments of the columns in use, and return it."""
    k = statistics.n_clusters
    coded, numeric = ([fields_of(columns, c) for c in cs] for cs in (schema.coded, schema.numeric))
    statistics.counts[:] = read_array("counts", _COUNTS, k, schema.coded, coded)
    for (key, saved), moment in zip(_MOMENTS.items(), statistics.moments, strict=True):
        moment[:] = read_array(key, saved, k, schema.numeric, numeric)
    seen, sums, squares = statistics.moments
    has_means = (seen == 0) | (np.maximum(abs(sums), abs(squares)) <= 1e100 * seen)
    document.require(has_means.all(), "columns", "of sums that fit their counts")
    return statistics
