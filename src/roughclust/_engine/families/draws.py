"""Drawing levels at random, by inverting their cumulative shares."""

from __future__ import annotations  # or else scoring would import numpy.random, which is slow

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._table.table import Layout


def draw_codes(
    layout: Layout, shares: Floats, classes: Indices, rng: np.random.Generator
) -> Indices:
    """Return codes as [column, row], each drawn from the [slot, class] shares of its row's class.

    A column's shares need not sum to 1. A gap is drawn only where gaps count as a level.
    """
    shares = shares.copy()
    shares[layout.skipped_slots] = 0
    shares /= layout.per_slot(layout.per_column(shares))
    # Each column's shares sum to 1 in each class. So in one running total over all of them, each
    # class and column has an interval between two whole numbers, and one search serves every cell.
    ends = np.cumsum(shares.T)
    interval_starts = np.arange(layout.n_columns)[:, None] + classes * layout.n_columns
    points = interval_starts + rng.random(interval_starts.shape)
    slots = ends.searchsorted(points, "right") - classes * layout.n_slots
    # Rounding in the sum could lead past a column's last level.
    last_codes = layout.missing_codes - layout.skip_missing
    return np.clip(slots - layout.starts[:-1, None], 0, last_codes[:, None])
