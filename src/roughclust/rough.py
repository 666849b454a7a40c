"""Rough-set tools for information tables. Every distinct value is a level, and so is a gap."""

from typing import Any

import numpy as np

from roughclust._arrays import Indices
from roughclust._table.information import table_of_codes
from roughclust._table.inputs import open_input
from roughclust._table.selectors import Selector, find_columns
from roughclust._table.values import as_factor
from roughclust._weighting.blocks import Blocks
from roughclust._workers import Workers

__all__ = ["entropy", "partition"]


def partition(X: Any, columns: Selector = None) -> Indices:
    """Each row's block in U/B: rows share one if they agree on all of `columns`.

    Blocks are numbered in order of first appearance. None means all columns.
    """
    return np.unique(_blocks(X, columns).first_rows, return_inverse=True)[1]


def entropy(X: Any, columns: Selector = None) -> float:
    """−Σ p log₂ p over the shares of the blocks of `partition(X, columns)`."""
    return _blocks(X, columns).entropy()


def _blocks(X: Any, columns: Selector) -> Blocks:
    frame = open_input(X).frame
    if not frame.n_rows:
        raise ValueError("The table has no rows to partition.")
    positions = (
        range(len(frame.names))
        if columns is None
        else find_columns("columns", columns, frame.names)
    )
    with Workers(None) as workers:
        factors = [as_factor(values) for values in frame.read(positions, workers)]
    return Blocks(table_of_codes([(f.codes, len(f.levels)) for f in factors], frame.n_rows, None))
