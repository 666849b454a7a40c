"""The rules for columns under `group=`, where an object holds the values of all its records.

Those values are its items. What makes one useful is that objects share it, not that rows repeat it.
Items from a large catalogue seldom repeat, but are shared; an order number repeats, but in one
object only.
"""

import math
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._columns.evidence import Evidence, without_item_codes
from roughclust._columns.identifiers import MOSTLY_RARE, contacts, personal_name
from roughclust._columns.kinds.base import Kind
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.reading import Given
from roughclust._columns.type_rules import is_whole
from roughclust._core.bags_packing import count_shared
from roughclust._sources.values import Factor, Values, holds_sets
from roughclust._text import FEW_LEVELS
from roughclust._text.names import says_code

_FIRST_RECORDS = 20_000  # are tested first, since they usually give the answer
_LEAST_SHARED = 0.02  # the share of a column's levels that must occur in several objects
_SHARED = Given("categorical", "values that objects share", is_stated=False)
_MEASURE = Given("numeric", "one number for each object", is_stated=False)


def mark_shared_columns(table: TableProfile) -> TableProfile:
    """Return the table with a role for each column of text or whole numbers that objects share.

    Such a column is categorical however seldom its values repeat. It is numeric instead if it has
    many numbers, and each object has just one of them.
    """
    if (owners := table.owners) is None:
        return table

    def marked(column: ColumnProfile) -> ColumnProfile:
        cells, factor = column.cells, column.factor
        if column.given or factor is None or column.order or holds_sets(factor):
            return column
        if not ((isinstance(cells, Factor) or is_whole(column)) and _is_shared(factor, owners)):
            return column
        if _is_private(Evidence.of(column, table)):
            return column  # The rules for identifiers will leave it out.
        return column.with_role(_MEASURE if _measures_objects(cells, factor, owners) else _SHARED)

    return table.with_columns(map(marked, table.columns))


def _is_private(evidence: Evidence) -> bool:
    """Say whether a column names persons or is free text, although objects share some values."""
    if contacts(evidence) or personal_name(evidence):
        return True
    if not isinstance(cells := evidence.cells, Factor):
        return False
    if not (is_private := without_item_codes(cells, evidence.private(cells))).any():
        return False
    counts = cells.counts()
    return bool(counts[is_private].sum() > MOSTLY_RARE * counts.sum())


def is_unshared(cells: Values, owners: Codes) -> bool:
    """Say whether a column has many levels, nearly all of which occur in only one object."""
    if not isinstance(cells, Factor) or len(cells.levels) < FEW_LEVELS:
        return False
    return not _is_shared(cells, owners)


def decode_items(kind: Kind, shares: Floats) -> dict[Any, float]:
    """Return {value: share} for one column's positive `shares` [code], largest first.

    A gap is shown as None, and a bin as its middle.
    """
    codes = np.flatnonzero(shares)
    codes = codes[np.argsort(-shares[codes], kind="stable")]
    values = kind.decode(codes)
    weights: dict[Any, float] = dict.fromkeys(values, 0.0)
    for value, weight in zip(values, shares[codes].tolist(), strict=True):
        weights[value] += weight  # the middles of two bins can round to one date
    return weights


def _measures_objects(cells: Values, factor: Factor, owners: Codes) -> bool:
    """Say whether the column has many numbers and is constant within objects, as an age is."""
    if isinstance(cells, Factor) or len(factor.levels) <= FEW_LEVELS or says_code(factor.name):
        return False
    codes, by_object = factor.codes, np.zeros(int(owners.max()) + 1, factor.codes.dtype)
    for rows in slice(_FIRST_RECORDS), slice(None):
        by_object[owners[rows]] = codes[rows]
        if (by_object[owners[rows]] != codes[rows]).any():
            return False
    return True


def _is_shared(factor: Factor, owners: Codes) -> bool:
    """Say whether enough of a column's levels occur in more than one object."""
    enough = math.ceil(_LEAST_SHARED * len(factor.levels))
    return count_shared(factor.codes, owners, len(factor.levels), enough) >= enough
