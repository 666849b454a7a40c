"""Each cluster's cost of a row, in SQL. It is written from the model's `Terms`."""

import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from sqlglot import exp

from roughclust._arrays import Floats
from roughclust._columns.kinds.sql_cell import Sql
from roughclust._columns.schema import Schema
from roughclust._engine.covariance import CovarianceBlock
from roughclust._engine.joints import Grid
from roughclust._engine.regression import entries_of_column
from roughclust._engine.terms import Terms
from roughclust._scoring.sql.expressions import call, case, joined, literal, total
from roughclust._scoring.sql.query import Query
from roughclust._scoring.sql.steps import Steps

_MOST_HELD = 700  # named values in one step of the query
_MOST_MERGED = 150  # combinations of codes in one look-up
_SPLITTER = 2.0**29 + 1  # Veltkamp's splitting with it rounds a float64 to float32's 24 bits

Addend = list[Sql]  # one term of the cost, by cluster


class _Number(NamedTuple):
    """A scaled number of a covariance block, in forms that need no test for null."""

    filled: Sql  # with 0 for a gap
    presence: Sql  # 0 for a gap, and otherwise 1

    @classmethod
    def of(cls, query: Query, x: Sql) -> Self:
        presence = exp.cast(case([(x.is_(None), 0)], 1), "double")
        return cls(query.let(call("COALESCE", x, 0.0)), query.let(presence))


def cluster_costs(
    query: Query, schema: Schema, terms: Terms, cells: list[Sql], covariates: list[Sql]
) -> list[Sql]:
    """Return each cluster's cost, given the value of each of `schema.used` and of any covariates.

    With covariates, the costs lack a term that all clusters share.
    """
    numbers = cells[len(schema.coded) :]
    addends = [
        *_prior_costs(query, schema, terms, covariates),
        *_level_costs(query, terms, cells),
        *_number_costs(terms, numbers),
        *_block_costs(query, schema, terms, numbers),
    ]
    costs = [query.let(total(parts)) for parts in zip(*addends, strict=True)]
    # Round as float32 does, since sums that differ by less are a tie in `predict`.
    return [query.let(cost * _SPLITTER - (cost * _SPLITTER - cost)) for cost in costs]


def _prior_costs(query: Query, schema: Schema, terms: Terms, covariates: list[Sql]) -> list[Addend]:
    """Return the clusters' base costs, and then the costs of each encoded covariate."""
    addends = [[literal(cost) for cost in terms.base.tolist()]]
    if terms.log_odds is None or not schema.covariates:
        return addends
    layout, by_entry = schema.covariates.layout, -terms.log_odds.astype(np.float32).astype(float)
    for index, x in enumerate(covariates):
        by_cluster = by_entry[entries_of_column(layout, index)].T
        if index < layout.n_columns:
            addends.append([query.look_up(x, costs) for costs in by_cluster])
        else:
            addends.append([call("COALESCE", x * slope, gap) for slope, gap in by_cluster.tolist()])
    return addends


def _level_costs(query: Query, terms: Terms, cells: list[Sql]) -> list[Addend]:
    """Return the look-ups of the coded columns' costs, and of any joint tables' interactions."""
    layout, by_slot = terms.layout, terms.rounded_level_table()
    lookups = [(cells[j], by_slot[layout.slots(j)]) for j in range(layout.n_columns)]
    for joint, interactions in zip(terms.joints, terms.joint_tables(), strict=True):
        code = query.let(_joint_code(joint.grid, cells))
        lookups.append((code, interactions.astype(np.float32).astype(float)))
    if query.dialect.has_lists:
        lookups = [(query.let(code), by_code) for code, by_code in _merged(lookups)]
    return [[query.look_up(code, costs) for costs in by_code.T] for code, by_code in lookups]


def _merged(lookups: list[tuple[Sql, Floats]]) -> list[tuple[Sql, Floats]]:
    """Combine the codes and [code, cluster] costs of small columns, for fewer look-ups."""
    merged: list[tuple[Sql, Floats]] = []
    for code, costs in sorted(lookups, key=lambda lookup: len(lookup[1])):
        if merged and len(merged[-1][1]) * len(costs) <= _MOST_MERGED:
            other_code, other_costs = merged.pop()
            code = other_code * len(costs) + code
            costs = (other_costs[:, None] + costs).reshape(-1, costs.shape[1])
        merged.append((code, costs))
    return merged


def _joint_code(grid: Grid, cells: list[Sql]) -> Sql:
    """Return SQL for `grid.codes`. `cells` has the SQL for each column of the encoded table."""
    digits = []
    for axis, column in enumerate(grid.columns):
        cell = cells[column]
        if (edges := grid.edges.get(column)) is not None:
            bins = [(cell <= literal(edge), i) for i, edge in enumerate(edges.tolist())]
            cell = case([(cell.is_(None), len(edges) + 1), *bins], len(edges))
        digits.append(cell * math.prod(grid.shape[axis + 1 :]))
    return total(digits)


def _number_costs(terms: Terms, numbers: list[Sql]) -> list[Addend]:
    """Return the costs of the numbers that are in no covariance block."""
    addends = []
    for x, planes in zip(numbers, terms.number_planes().transpose(1, 2, 0).tolist(), strict=True):
        if not any(precision for _, precision, _ in planes):
            continue
        costs = []
        for mean, precision, offset in planes:
            square = (x - mean) * (x - mean) * precision
            costs.append(call("COALESCE", square + offset if offset else square, 0.0))
        addends.append(costs)
    return addends


def _block_costs(query: Query, schema: Schema, terms: Terms, cells: list[Sql]) -> list[Addend]:
    """Return the cost of each covariance block. `cells` has the scaled numbers."""
    addends, n_held, after, latest = [], 0, None, None
    for block in terms.blocks:
        block = _with_gaps_last(block, schema)
        numbers = [_Number.of(query, cells[j]) for j in block.numbers.tolist()]
        rows, columns = np.tril_indices(len(numbers))
        parameters = np.hstack([block.means.T, block.covariances[:, rows, columns]])
        if query.dialect.has_lists:
            # Few rows have a gap before a number, and only those take the long way.
            is_after_gap = [a.presence < b.presence for a, b in pairwise(numbers)]
            has_inner_gap = query.let(joined(exp.Or, is_after_gap))
            exact_costs = query.map_where(
                has_inner_gap, partial(_cost_with_gaps, numbers), parameters
            )
            pairs = zip(exact_costs, _whitened_costs(query, block, numbers), strict=True)
            addends.append([case([(has_inner_gap, cost)], otherwise) for cost, otherwise in pairs])
            continue
        addends.append([])
        for row in parameters.tolist():
            # Databases limit the values that a row holds at once, so large blocks take turns.
            if (n_held := n_held + len(row)) > _MOST_HELD:
                after, n_held = latest, len(row)
            latest = _cost_with_gaps(numbers, query, list(map(literal, row)), after)
            addends[-1].append(latest)
    return addends


def _with_gaps_last(block: CovarianceBlock, schema: Schema) -> CovarianceBlock:
    """Return the block with its columns in the order of their shares of gaps."""
    order = np.argsort([schema.numeric[j].missing_share for j in block.numbers], kind="stable")
    covariances = block.covariances[:, order[:, None], order]
    return CovarianceBlock(block.numbers[order], block.means[order], covariances)


def _whitened_costs(query: Query, block: CovarianceBlock, numbers: list[_Number]) -> Addend:
    """Return a block's costs through the Cholesky factors of its covariances.

    Each number is scored given all those before it, which is exact if a row's gaps come last.
    """
    costs = []
    for root, means in zip(np.linalg.cholesky(block.covariances), block.means.T, strict=True):
        whitening = np.linalg.inv(root) / math.sqrt(2)
        offsets = np.log(root.diagonal() * math.sqrt(2 * math.pi)).tolist()
        parts = []
        for j, (weights, offset) in enumerate(zip(whitening, offsets, strict=True)):
            products = [numbers[i].filled * float(weights[i]) for i in range(j + 1)]
            whitened = query.let(total(products) - float(weights @ means))
            parts.append((whitened * whitened + offset) * numbers[j].presence)
        costs.append(query.let(total(parts)))
    return costs


def _cost_with_gaps(
    numbers: list[_Number], steps: Steps, parameters: list[Sql], after: Sql = None
) -> Sql:
    """Score each number given those before it, which is exact whichever of them are gaps.

    `parameters` has one cluster's means, and then the lower triangle of its covariances by rows.
    This is Gaussian elimination, in which a gap has the precision 0 and so changes nothing.
    """
    given = iter(parameters)
    errors = [steps.let(x.filled - next(given), after) for x in numbers]
    covariances = [[next(given) for _ in range(j + 1)] for j in range(len(numbers))]
    cost, variance = literal(0.0), covariances[0][0]
    for j, x in enumerate(numbers):
        precision = steps.let(x.presence / variance, after)
        normaliser = call("LN", covariances[j][j] * (2 * math.pi)) * x.presence
        cost = steps.let(cost + (errors[j] * errors[j] * precision + normaliser) * 0.5)
        for i in range(j + 1, len(numbers)):
            slope = covariances[i][j] * precision
            errors[i] = steps.let(errors[i] - slope * errors[j])
            for m in range(j + 1, i + 1):
                covariance = covariances[i][m] - slope * covariances[m][j]
                covariances[i][m] = steps.let(covariance)
            if i == j + 1:  # written out, so that the next precision needs no step of its own
                variance = covariance
    return cost
