"""The cross table of two labellings of the same rows."""

import numpy as np

from roughclust._arrays import Codes, Floats


def cross_table(labels: Codes, others: Codes, weights: Floats | None, n_clusters: int) -> Floats:
    """Return the weight of the rows with each pair of labels, as [label + 1, other label + 1].

    The first row and the first column are for the label −1.
    """
    size = n_clusters + 1
    pairs = (labels.astype(np.int64) + 1) * size + others + 1
    return np.bincount(pairs, weights, size**2).reshape(size, size).astype(np.float64)
