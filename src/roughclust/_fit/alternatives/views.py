"""The sets of columns on which another segmentation may rest."""

from collections.abc import Iterator

import numpy as np

from roughclust._arrays import Codes, Floats, Mask
from roughclust._fit.alternatives.evidence import Dependence, Evidence

# These shares, and the kinds of view, did best among those tried on 63 labelled tables.
_SHARE_OF_A_GROUP = 0.9  # of the squared loadings, which the columns of a dependent group hold
_SHARE_DROPPED, _SHARE_KEPT = 0.7, 0.6  # of the information that the first segmentation explains


def views(
    evidence: Evidence, labels: Codes, dependence: Dependence, is_usable: Mask, n_groups: int
) -> list[Mask]:
    """Return the sets of columns that are worth a fit, as masks of the columns in use.

    Each is distinct, and has two or more of the usable columns, but not all. They are:

    - up to `n_groups` groups of columns with some `dependence` within the clusters of `labels`;
    - the columns outside the strongest of those groups;
    - the columns that the clusters explain least, and those that they explain best;
    - the numbers, and the other columns.
    """
    groups = list(_dependent_groups(evidence, dependence, is_usable, n_groups))
    explained = evidence.information(labels).clip(0) * evidence.votes * is_usable
    columns = evidence.schema.in_use
    is_number = np.array([c.kind.encoded_as == "numbers" or c.kind.is_measured for c in columns])
    masks = [
        *groups,
        *(~group for group in groups[:1]),
        ~_leading(explained, _SHARE_DROPPED),
        _leading(explained, _SHARE_KEPT),
        is_number,
        ~is_number,
    ]
    distinct = {(mask & is_usable).tobytes(): mask & is_usable for mask in masks}
    return [mask for mask in distinct.values() if 2 <= mask.sum() < is_usable.sum()]


def _dependent_groups(
    evidence: Evidence, dependence: Dependence, is_usable: Mask, n_groups: int
) -> Iterator[Mask]:
    """Yield the columns of the strongest dependence, then that of the others, and so on.

    A group's columns are those that load on the leading singular vector of the dependences.
    """
    anchors, votes = evidence.anchors, evidence.votes
    strengths = dependence.strengths * np.sqrt(np.outer(votes, votes[anchors]))
    is_left = is_usable.copy()
    for _ in range(n_groups):
        if not (left := strengths * np.outer(is_left, is_left[anchors])).any():
            return
        loadings = np.abs(np.linalg.svd(left, full_matrices=False)[0][:, 0])
        yield (group := _leading(np.square(loadings), _SHARE_OF_A_GROUP))
        is_left &= ~group


def _leading(amounts: Floats, share: float) -> Mask:
    """Return the mask of the fewest entries that hold this share of the total."""
    order = np.argsort(-amounts, kind="stable")
    totals = np.cumsum(amounts[order])
    return np.isin(np.arange(len(amounts)), order[: totals.searchsorted(share * totals[-1]) + 1])
