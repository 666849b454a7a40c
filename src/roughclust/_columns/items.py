"""Items: the cells of an object, which hold the values of all its records.

What makes a value useful here is that objects share it, not that rows repeat it. Items from a
large catalogue seldom repeat, but are shared; an order number repeats, but in one object only.
"""

import math
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._columns.kinds.base import Kind
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.reading import Given
from roughclust._columns.type_rules import is_whole
from roughclust._core.bags_packing import count_shared
from roughclust._sources.values import Factor, Values, holds_sets
from roughclust._text import FEW_LEVELS
from roughclust._text.names import says_code

_GLANCE = 20_000  # records, which mostly settle it
_LEAST_SHARED = 0.02  # of a column's levels
_SHARED = Given("categorical", "values that objects share", is_stated=False)
_MEASURE = Given("numeric", "one number for each object", is_stated=False)


def mark_shared_columns(table: TableProfile) -> TableProfile:
    """Return the table with a role for the text and whole numbers that objects share.

    Those stay levels however seldom they repeat, unless each object has just one such number.
    """
    if (owners := table.owners) is None:
        return table

    def marked(column: ColumnProfile) -> ColumnProfile:
        cells, factor = column.cells, column.factor
        if column.given or factor is None or column.order or holds_sets(factor):
            return column
        if not ((isinstance(cells, Factor) or is_whole(column)) and _is_shared(factor, owners)):
            return column
        return column.with_role(_MEASURE if _measures_objects(cells, factor, owners) else _SHARED)

    return table.with_columns(map(marked, table.columns))


def is_private(cells: Values, owners: Codes) -> bool:
    """Say whether a column has many levels, which stay within single objects."""
    if not isinstance(cells, Factor) or len(cells.levels) < FEW_LEVELS:
        return False
    return not _is_shared(cells, owners)


def decode_items(kind: Kind, shares: Floats) -> dict[Any, float]:
    """Return each value's positive share, largest first. A gap is None, and a bin its middle."""
    codes = np.flatnonzero(shares)
    codes = codes[np.argsort(-shares[codes], kind="stable")]
    values = kind.decode(codes)
    weights: dict[Any, float] = dict.fromkeys(values, 0.0)
    for value, weight in zip(values, shares[codes].tolist(), strict=True):
        weights[value] += weight  # the middles of two bins can round to one date
    return weights


def _measures_objects(cells: Values, factor: Factor, owners: Codes) -> bool:
    """Say whether each object has just one of many numbers, such as its age."""
    if isinstance(cells, Factor) or len(factor.levels) <= FEW_LEVELS or says_code(factor.name):
        return False
    codes, by_object = factor.codes, np.zeros(int(owners.max()) + 1, factor.codes.dtype)
    for rows in slice(_GLANCE), slice(None):
        by_object[owners[rows]] = codes[rows]
        if (by_object[owners[rows]] != codes[rows]).any():
            return False
    return True


def _is_shared(factor: Factor, owners: Codes) -> bool:
    """Say whether enough of a column's levels occur in more than one object."""
    enough = math.ceil(_LEAST_SHARED * len(factor.levels))
    return count_shared(factor.codes, owners, len(factor.levels), enough) >= enough
