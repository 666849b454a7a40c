"""Bivariate residuals: how far two columns still go together within latent classes."""

from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._engine.model import Model
from roughclust._engine.together import Together, weights_together
from roughclust._inference.significance import design_effects
from roughclust._messages import Argument, Message
from roughclust._reports.separation import most_separating_first, ratio
from roughclust._table.coarsening import commonest_groups, quartile_groups
from roughclust._table.table import Table
from roughclust._workers import Workers

_MOST_COLUMNS = 100
_GROUPS = 8  # a column's levels are merged into at most this many groups
_MOST_PAIRS = 100
# A pair is worth joining if its residual is large and its p-value is small. Among many pairs, some
# have a large residual by chance.
_LARGE_RESIDUAL, _SMALL_P_VALUE = 4, 1e-4


class DependentPair(NamedTuple):
    """Pearson's χ² of two columns' table against the model's. `residual` is that over `degrees`.

    Under survey weights, both are divided by their design effect.
    """

    first: Hashable
    second: Hashable
    residual: float
    chi_squared: float
    degrees: int


def dependent_pairs(
    model: Model, table: Table, are_counts: bool, workers: Workers
) -> tuple[list[DependentPair], list[str]]:
    """Return the pairs of columns that the classes explain least, and notes on how they were found.

    Numbers count by their quartile, and rare levels as one. Unless the weights `are_counts`, each
    χ² is divided by its design effect.
    """
    columns = np.sort(most_separating_first(model.statistics)[:_MOST_COLUMNS])
    notes = []
    if len(columns) < table.width:
        notes.append(f"The pairs are among the {_MOST_COLUMNS} most separating columns.")
    chi_squares, degrees = _chi_squares(model, table, columns, are_counts, workers)
    firsts, seconds = np.nonzero(np.triu((degrees > 0) & _assumed_independent(model, columns), 1))
    residuals = chi_squares[firsts, seconds] / degrees[firsts, seconds]
    pairs: dict[tuple[Hashable, Hashable], DependentPair] = {}
    for pair in np.argsort(-residuals, kind="stable").tolist():
        at = firsts[pair], seconds[pair]
        a, b = sorted((model.schema.used_at(columns[i]) for i in at), key=lambda c: c.position)
        record = DependentPair(
            a.name, b.name, float(residuals[pair]), float(chi_squares[at]), int(degrees[at])
        )
        pairs.setdefault((a.name, b.name), record)  # columns of several parts keep their worst
        if len(pairs) == _MOST_PAIRS:
            break
    return list(pairs.values()), notes


def _chi_squares(
    model: Model, table: Table, columns: Indices, are_counts: bool, workers: Workers
) -> tuple[Floats, Indices]:
    """Return the χ² of each pair of these columns and its degrees of freedom, as [column, column].

    The expected counts are those of columns that are independent within each class.
    """
    weights = table.weights_or_ones()
    memberships = model.memberships(table, workers) * weights[:, None]
    groups = [_groups(table, j) for j in columns.tolist()]
    n_groups = np.array([codes.max() + 1 for codes in groups]).clip(1)
    starts, owners = n_groups.cumsum() - n_groups, np.arange(len(columns)).repeat(n_groups)
    one_hot = np.zeros((table.n_rows, n_groups.sum()), np.float32)
    for start, codes in zip(starts, groups, strict=True):
        one_hot[codes >= 0, start + codes[codes >= 0]] = 1
    is_known = (np.array(groups) >= 0).T.astype(np.float32)

    observed = (one_hot.T * weights.astype(np.float32)) @ one_hot
    expected = np.zeros(observed.shape)
    for masses in memberships.T.astype(np.float32):
        both_known = (is_known.T * masses) @ is_known
        shares = ratio(masses @ one_hot, both_known.diagonal()[owners])
        expected += np.outer(shares, shares) * both_known[owners][:, owners]
    contributions: Floats = np.square(observed - expected) / np.maximum(expected, 0.5)
    chi_squares = _by_pair(contributions, starts)
    if not are_counts:
        chi_squares = ratio(chi_squares, _design_effects(one_hot, weights, observed, n_groups))
    return chi_squares, np.outer(n_groups - 1, n_groups - 1)


def _assumed_independent(model: Model, columns: Indices) -> Mask:
    """Return a mask [column, column] of the pairs of these encoded columns that need a check.

    Left out are the parts of one of the user's columns, and the pairs within a covariance block or
    a joint table, whose dependence the model already holds.
    """
    schema, terms = model.schema, model.rule.terms(model.centres)
    sources = schema.sources[columns]
    is_independent = sources[:, None] != sources
    blocks = [schema.layout.n_columns + block.numbers for block in terms.blocks]
    for members in blocks + [joint.grid.columns for joint in terms.joints]:
        is_member = np.isin(columns, members)
        is_independent[np.ix_(is_member, is_member)] = False
    return is_independent


def _by_pair(cells: Floats, starts: Indices) -> Floats:
    """Sum [group, group] values to [column, column]. `starts` has each column's first group."""
    return np.add.reduceat(np.add.reduceat(cells, starts, axis=0), starts, axis=1)


def _design_effects(one_hot: Array, weights: Floats, counts: Floats, n_groups: Indices) -> Floats:
    """Return Rao and Scott's first-order correction, as [column, column].

    It is the mean design effect of the cells of a pair's table. A cell whose margins have the
    shares p and q has the weight (1 − p)(1 − q) in that mean.
    """
    starts, squares = n_groups.cumsum() - n_groups, np.square(weights)
    draws = (one_hot.T * squares.astype(np.float32)) @ one_hot
    effects = design_effects(counts, draws, squares.sum() / weights.sum())
    margins = counts.diagonal()
    others = 1 - ratio(margins, np.add.reduceat(margins, starts).repeat(n_groups))
    freedom = np.outer(others, others)
    return ratio(_by_pair(effects * freedom, starts), _by_pair(freedom, starts))


def advice_on_joining(model: Model, pairs: list[DependentPair], together: Together) -> list[str]:
    """Return a note on how to join the most dependent pair that `together` would accept, if any."""
    for first, second, residual, chi_squared, degrees in pairs:
        if residual > _LARGE_RESIDUAL and chdtrc(degrees, chi_squared) < _SMALL_P_VALUE:
            groups = *together, (first, second)
            with suppress(ValueError):
                weights_together(model.column_weights, groups, model.schema)
                start = f"To let {first!r} and {second!r} depend on each other, fit with "
                return [Message(start, Argument("together", list(groups)), ".")]
    return []


def _groups(table: Table, column: int) -> Indices:
    """Return each row's group in an encoded column, or −1 for a gap.

    Groups are the commonest levels or the quartiles. They are numbered from 0, and none is empty.
    """
    cells, layout = table.column(column), table.layout
    if column < layout.n_columns:
        return commonest_groups(cells, layout.skipped_codes[column], _GROUPS)
    quartiles = quartile_groups(cells)
    return np.unique(np.append(quartiles, -1), return_inverse=True)[1][:-1] - 1
