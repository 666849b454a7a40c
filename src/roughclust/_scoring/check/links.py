"""How closely a column goes with something else, at fit and in new rows.

A cell's surprise is its negative log density under the fit's shares or means. A column's **link**
to a grouping of the rows, such as the clusters, is how much less surprising its cells are in their
own group than in a random row's. It is 0 once the column is joined to the wrong rows, and negative
if its codes are swapped. The fit's statistics say what the link should be, for any new sizes of the
groups.
"""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.shifts import MASS_PER_DEVIATION
from roughclust._engine.covariance import CovarianceBlock
from roughclust._engine.joints import Joint
from roughclust._engine.model import Model
from roughclust._engine.statistics import NEGLIGIBLE
from roughclust._engine.terms import Terms
from roughclust._table.table import Table
from roughclust._workers import spans

# A group's shares are moved this far towards the whole table's, which bounds a cell's surprise.
_PULL = 0.1
# By chance, random groups show a link of (degrees of freedom) / (rows). Clusters are allowed this
# multiple of it, since they were chosen to fit those rows.
_OVERFIT = 2.0
_CHUNK_ROWS = 2**13


class Link(NamedTuple):
    """One link, or the sum of a column's links to several other columns."""

    expected: float = 0.0  # if the new rows were like the training rows
    observed: float = 0.0
    overfit: float = 0.0  # the part of `expected` that chance may have given the training rows
    error: float = 0.0  # the standard error of the difference
    step: float = 0.0  # the most that one row adds to the difference
    strength: float = 0.0  # the share of the rows that would move if the link were lost

    @property
    def drop(self) -> float:
        """By how much the link is weaker than expected."""
        return self.expected - self.overfit - self.observed

    @property
    def surprise(self) -> float:
        """The s for which chance gives this drop at most e^−s of the time, by Bernstein's bound."""
        drop = max(self.drop, 0)
        return drop**2 / (2 * (self.error**2 + self.step * drop / 3) + NEGLIGIBLE)

    def joined(self, other: "Link") -> "Link":
        """Return the sum of both links. Errors add in full, since the links share their rows."""
        total = Link(*np.add(self, other).tolist())
        return total._replace(strength=max(self.strength, other.strength))


def links_to_clusters(
    model: Model, index: int, old: Floats, new: Floats, least_share: float
) -> dict[int | None, Link]:
    """Return the links of one encoded column to the clusters, by level.

    `old` and `new` are its [entry, cluster] statistics at fit and now, in independent draws. The
    key None has the whole column's link, which hardly changes if two levels among many are swapped.
    So each level with a share above `least_share` also has a link, as if it were a yes/no column.
    """
    layout, kind = model.schema.layout, model.schema.used[index].kind
    if index >= layout.n_columns:
        return {None: _link_of_numbers(old, new, _ends(model, index - layout.n_columns))}
    if layout.skip_missing[index]:
        old, new = old[:-1], new[:-1]
    links: dict[int | None, Link] = {None: _links_of_levels(old[None], new[None])[0]}
    if kind.n_codes > 2 and not kind.is_measured:
        levels = np.flatnonzero(old[: kind.n_codes].sum(axis=1) > least_share * old.sum())
        tables = (np.stack([x[levels], x.sum(axis=0) - x[levels]], axis=1) for x in (old, new))
        links |= zip(levels.tolist(), _links_of_levels(*tables), strict=True)
    return links


def _links_of_levels(old: Floats, new: Floats) -> list[Link]:
    """Return a link for each of several contingency tables of the same rows.

    `old` and `new` have the counts at fit and now, as [table, level, group].
    """
    totals = old[:1].sum(axis=(0, 1))
    is_known = totals > NEGLIGIBLE
    old, new, totals = old[..., is_known], new[..., is_known], totals[is_known]
    if not ((n_old := totals.sum()) > 0 and (n_new := new[0].sum()) > 0):
        return [Link()] * len(old)
    shares, sizes = old / totals, new[0].sum(axis=0) / n_new
    overall = old.sum(axis=2, keepdims=True) / n_old
    savings = np.log(_PULL + (1 - _PULL) * shares / np.maximum(overall, NEGLIGIBLE))
    savings -= savings @ sizes[:, None]
    expected, squares = (shares * savings).sum(axis=1), np.square(savings)
    # A pure training group shows no variance, though new rows will have some.
    variances = np.maximum(
        ((shares * squares).sum(axis=1) - expected**2) @ sizes,
        (overall * squares).sum(axis=1) @ sizes,
    )
    freedom = ((overall > 0).sum(axis=(1, 2)) - 1) * (len(sizes) - 1)
    inverse_n = 1 / n_old + 1 / n_new
    fields = (  # in the order of `Link`
        expected @ sizes,
        (new * savings).sum(axis=(1, 2)) / n_new,
        _OVERFIT * freedom / n_old,
        np.sqrt(np.abs(variances) * inverse_n),
        np.abs(savings[..., sizes > 0]).max(axis=(1, 2)) * inverse_n,
        np.abs(shares - overall).sum(axis=1) @ totals / n_old / 2,
    )
    return [Link(*entries) for entries in np.array(fields).T.tolist()]


def _link_of_numbers(old: Floats, new: Floats, ends: tuple[float, float]) -> Link:
    """Return the link of a number to groups, from its [moment, group] sums at fit and now.

    Under Gaussians of one variance, the surprise that a cell saves is proportional to the number
    times its group's fitted mean. `ends` are from `_ends`.
    """
    is_known = old[0] > NEGLIGIBLE
    old, new = old[:, is_known], new[:, is_known]
    if not ((n_old := old[0].sum()) > 0 and (n_new := new[0].sum()) > 0):
        return Link()
    (mean, variance), (_, new_variance) = _mean_and_variance(old), _mean_and_variance(new)
    means, sizes, inverse_n = old[1] / old[0], new[0] / n_new, 1 / n_old + 1 / n_new
    offsets = means - means @ sizes
    expected, between = offsets**2 @ sizes, np.square(means - mean) @ old[0] / n_old
    reach = max(mean - ends[0], ends[1] - mean)
    return Link(
        expected / variance,
        offsets @ new[1] / n_new / variance,
        _OVERFIT * (len(sizes) - 1) / n_old,
        math.sqrt(expected * max(variance, new_variance) * inverse_n) / variance,
        np.abs(offsets[sizes > 0]).max() * reach * inverse_n / variance,
        MASS_PER_DEVIATION * math.sqrt(between / variance),
    )


def _mean_and_variance(moments: Floats) -> tuple[float, float]:
    _, mean, square = (moments.sum(axis=1) / moments[0].sum()).tolist()
    return mean, max(square - mean**2, 1e-12)


def _ends(model: Model, number: int) -> tuple[float, float]:
    """Return the scaled numbers beyond which no training value of this numeric column lay."""
    kind = model.schema.numeric[number].kind
    assert isinstance(kind, Number)
    return kind.ends


# Links between the columns of a covariance block or a joint table, which need no clusters


def _terms(model: Model) -> Terms | None:
    """Return the model's terms. A model of objects has none."""
    return model.rule.terms(model.centres) if model.schema.group is None else None


def count_pairs(model: Model, table: Table, weights: Floats) -> list[Floats]:
    """Return the sums of each covariance block, and then the counts of each joint table.

    Those of a table's parts add up.
    """
    if not (terms := _terms(model)):
        return []
    products = [_products(model, block.numbers, table, weights) for block in terms.blocks]
    grids = (joint.grid for joint in terms.joints)
    return products + [np.bincount(g.codes(table), weights, g.size).astype(float) for g in grids]


def _products(model: Model, numbers: Indices, table: Table, weights: Floats) -> Floats:
    """Return Σw, Σw·x and Σw·x·y over the rows that have both x and y, as [3, x, y]."""
    lows, highs = np.array([_ends(model, number) for number in numbers]).T[:, :, None]
    sums = np.zeros((3, len(numbers), len(numbers)))
    for start, stop in spans(table.n_rows, _CHUNK_ROWS):
        cells = np.clip(table.numbers[numbers, start:stop], lows, highs)
        is_gap = np.isnan(cells)
        cells[is_gap] = 0
        present = (~is_gap).astype(float)
        weighted = present * weights[start:stop]
        sums += present @ weighted.T, cells @ weighted.T, cells @ (cells * weighted).T
    return sums


def links_between_columns(model: Model, pairs: list[Floats]) -> dict[int, Link]:
    """Return each encoded column's link to those that the model lets it depend on directly.

    `pairs` is the result of `count_pairs`, in independent draws.
    """
    links: dict[int, Link] = {}
    if not (terms := _terms(model)):
        return links
    sizes = model.statistics.sizes / model.statistics.sizes.sum()
    groups: list[CovarianceBlock | Joint] = [*terms.blocks, *terms.joints]
    for group, sums in zip(groups, pairs, strict=True):
        if isinstance(group, Joint):
            of_group = _links_in_joint(group, sizes * model.n_rows, sums)
        else:
            of_group = _links_in_block(model, group, sizes, sums)
        for index, link in of_group:
            links[index] = links.get(index, Link()).joined(link)
    return links


def _links_in_joint(joint: Joint, sizes: Floats, counts: Floats) -> Iterator[tuple[int, Link]]:
    """Yield the link of each of its columns to each other one."""
    grids = joint.shares @ sizes, counts.reshape(joint.grid.shape)
    axes = range(len(joint.skips))
    for pair in permutations(axes, 2):
        levels = tuple(slice(-1 if joint.skips[axis] else None) for axis in pair)
        old, new = (np.moveaxis(grid, pair, (0, 1)).sum(tuple(axes[2:]))[levels] for grid in grids)
        yield joint.grid.columns[pair[0]], _links_of_levels(old[None], new[None])[0]


def _links_in_block(
    model: Model, block: CovarianceBlock, sizes: Floats, sums: Floats
) -> Iterator[tuple[int, Link]]:
    """Yield the link of each of its columns to each other one: covariance times correlation."""
    means = block.means @ sizes
    offsets = block.means - means[:, None]
    fitted = np.einsum("c,cij->ij", sizes, block.covariances) + (offsets * sizes) @ offsets.T
    deviations, (counts, totals, products) = np.sqrt(fitted.diagonal()), sums
    ends = np.array([_ends(model, number) for number in block.numbers])
    reaches = np.abs(ends - means[:, None]).max(axis=1) / deviations
    seen = model.statistics_in_rows.moments.seen[block.numbers].sum(axis=1)
    for i, j in permutations(range(len(means)), 2):
        n_old, n_new = seen[i] * seen[j] / model.n_rows, counts[i, j]
        if not (n_old > 0 and n_new > 0):
            continue
        covariance = products[i, j] / n_new - totals[i, j] * totals[j, i] / n_new**2
        before, now = np.array([fitted[i, j], covariance]) / deviations[i] / deviations[j]
        inverse_n = 1 / n_old + 1 / n_new
        link = Link(
            before**2,
            before * now,
            _OVERFIT / n_old,
            abs(before) * math.sqrt((1 + before**2) * inverse_n),
            abs(before) * reaches[i] * reaches[j] * inverse_n,
            MASS_PER_DEVIATION * abs(before),
        )
        yield model.schema.layout.n_columns + int(block.numbers[i]), link
