"""What a segmentation explains of a table's columns, alone and beside other segmentations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, xlogy

from roughclust._arrays import Array, Floats, Indices, Mask, Singles
from roughclust._columns.schema import Schema
from roughclust._fit.study import Groups, Study

_MOST_LEVELS = 8  # of a column; rarer ones are pooled
_MOST_ANCHORS = 200  # anchors are the columns against which every column's dependence is measured
# Hard labels leave a little dependence even where the clusters are all there is. On planted
# tables a bar of 0.02 let some of that through, and this one gained as much on real tables.
_LEAST_LINK = 0.05
_FALSE_LINKS = 0.01  # the chance of any link among independent columns, by Bonferroni's bound
_TINY = 1e-12


class Dependence(NamedTuple):
    """How columns depend on each other within clusters. Both arrays are [column, anchor]."""

    strengths: Floats  # Pearson's φ² beyond chance, which for two flags is their correlation²
    is_link: Mask  # whether it is both significant and large enough to matter

    def is_explained_in(self, finer: "Dependence") -> bool:
        """Return whether finer clusters take away half or more of some link."""
        return bool((self.is_link & (2 * finer.strengths <= self.strengths)).any())


@dataclass(frozen=True)
class Evidence:
    """Measures what any labels of a study's rows say about the columns of `schema.in_use`.

    It works on `Groups`, so a group here is one quartile or level of an encoded column.
    """

    schema: Schema
    study: Study

    @cached_property
    def votes(self) -> Floats:
        """The share of a vote that each column has, so that twins count once."""
        return np.array([column.vote for column in self.schema.in_use])

    @cached_property
    def anchors(self) -> Indices:
        """All columns, or evenly spread ones of a wide table, whose pairs would be too many."""
        n_columns = len(self.schema.in_use)
        return np.arange(0, n_columns, -(-n_columns // _MOST_ANCHORS))

    def information(self, labels: Array) -> Floats:
        """Return each column's mutual information with the labels, summed over the rows."""
        groups = self._groups
        counts = (self._members(labels) @ groups.indicators).toarray().T  # [group, class]
        by_class, by_group = groups.per_column(counts), counts.sum(axis=1)
        information = (
            groups.per_column(_n_log_n(counts).sum(axis=1) - _n_log_n(by_group))
            - _n_log_n(by_class).sum(axis=1)
            + _n_log_n(by_class.sum(axis=1))
        )
        return self.schema.by_column(information)

    def dependence_within(self, classes: Indices) -> Dependence:
        """Return the dependence that is left within these classes, which are numbered from 0.

        A pair of columns is a link if a χ² test finds it, and its φ² is large enough to matter.
        """
        residuals, anchors = self._residuals(classes), self.anchors
        owners = self.schema.sources[self._encoded]
        by_column = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
        is_anchor = np.isin(owners, anchors)
        squares = by_column @ np.square(residuals.T @ residuals[:, is_anchor])
        observed = (by_column[anchors][:, is_anchor] @ squares.T).T
        # If two columns are independent, only each row's product with itself is left on average.
        spreads = by_column @ np.square(residuals).T  # [column, row]
        expected = spreads @ spreads[anchors].T + _TINY
        strengths = (observed - expected).clip(0) * self._are_distinct

        # Satterthwaite's degrees of freedom allow for levels that hardly vary within a class.
        blocks = (residuals[:, owners == column] for column in range(len(spreads)))
        norms = np.array([np.square(block.T @ block).sum() for block in blocks])
        freedom = np.maximum(np.square(spreads.sum(axis=1)) / (norms + _TINY), 1)
        freedoms = np.outer(freedom, freedom[anchors])
        p_values = chdtrc(freedoms, observed / expected * freedoms)
        is_significant = p_values * strengths.size / 2 < _FALSE_LINKS
        return Dependence(strengths, is_significant & (strengths > _LEAST_LINK))

    @cached_property
    def _groups(self) -> Groups:
        return Groups.of(self.study.table, _MOST_LEVELS)

    @cached_property
    def _encoded(self) -> Indices:
        """The encoded column of each group."""
        return np.arange(len(self._groups.codes)).repeat(np.diff(self._groups.starts))

    @cached_property
    def _are_distinct(self) -> Mask:
        """Whether a [column, anchor] pair is of two columns, and not of one column or of twins.

        A column lists only its first few twins, so two that list the same one are twins too.
        """
        index = {column.name: i for i, column in enumerate(self.schema.in_use)}
        firsts = np.array(
            [min(index[name] for name in (c.name, *c.twins)) for c in self.schema.in_use]
        )
        return firsts[:, None] != firsts[self.anchors]

    def _members(self, labels: Array) -> Any:
        """Return the sparse [class, row] matrix of each row's weight in its own class."""
        classes = np.unique(labels, return_inverse=True)[1]
        return sparse.csr_array((self.study.weights, (classes, np.arange(len(classes)))))

    def _residuals(self, classes: Indices) -> Singles:
        """Return whether each row is in each group, less its class's share, as [row, group].

        They are scaled so that the squared products of two columns' residuals sum to their φ².
        """
        members, weights = self._members(classes), self.study.weights
        flags = self._groups.indicators.astype(np.float32).toarray()
        is_known = (self._groups.codes >= 0)[self._encoded].T
        counts, totals = members @ flags + _TINY, members @ is_known + _TINY
        flags -= is_known * (counts / totals).astype(np.float32)[classes]
        flags /= np.sqrt(counts.sum(axis=0) / totals.sum(axis=0), dtype=np.float32)
        return flags * np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]


def crossed(labellings: Sequence[Array]) -> Indices:
    """Return a number from 0 on for each combination of labels. A label may be −1."""
    classes = np.zeros(len(labellings[0]), np.int64)
    for labels in labellings:
        classes = np.unique(classes * (labels.max() + 2) + labels + 1, return_inverse=True)[1]
    return classes


def _n_log_n(counts: Floats) -> Floats:
    return xlogy(counts, counts)
