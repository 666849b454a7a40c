"""`to_sql`: a model as one query. It needs SQLGlot."""

import math
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from roughclust._arrays import Floats
from roughclust._checks import check_choice
from roughclust._columns.kinds.sql_cell import Sql
from roughclust._engine.joints import Grid
from roughclust._engine.model import Model
from roughclust._engine.terms import Terms
from roughclust._messages import Argument, Message, Parameter
from roughclust._scoring.sql.cells import Cell
from roughclust._scoring.sql.dialects import DIALECTS
from roughclust._scoring.sql.query import Query, case, joined, literal, total

_MOST_TERMS = 100_000
_MOST_JOINT_TERMS = 20_000
_MOST_HELD = 700  # named values in one stage of the query
_SPLITTER = 2.0**29 + 1  # Veltkamp's, from 53 bits to 24


def to_sql(model: Model, table: str | Sequence[str], dialect: str, name: str) -> str:
    """Return a query that encodes each cell, sums each cluster's cost, and picks the least."""
    schema, k = model.schema, model.n_clusters
    dialect = check_choice(
        "dialect", "postgres" if str(dialect).lower() == "postgresql" else dialect, DIALECTS
    )
    if schema.group is not None:
        raise ValueError(f"to_sql scores single rows, but {model.name} scores objects of many.")
    if not schema.is_named:
        raise ValueError("to_sql needs column names, but this model was fitted on an array.")
    if clash := [
        column.name for column in schema.columns if str(column.name).lower() == name.lower()
    ]:
        raise ValueError(
            Message(
                f"The fitted table has a column {clash[0]!r}. Name the new one with ",
                Argument("column"),
                ".",
            )
        )
    terms = model.rule.terms(model.centres)
    _check_size(model, terms)
    level_costs, number_terms = terms.rounded_level_table(), terms.number_planes().astype(float)
    query = Query(DIALECTS[dialect], table)
    parts = {c.position: c.kind.in_sql(Cell(query, c)) for c in schema.in_use}
    cells = [query.let(parts[column.position][column.part or 0]) for column in schema.used]
    codes, numbers = cells[: len(schema.coded)], cells[len(schema.coded) :]
    lookups = [(code, level_costs[schema.layout.slots(j)]) for j, code in enumerate(codes)]
    for joint, interactions in zip(terms.joints, terms.joint_tables(), strict=True):
        code = query.let(_joint_code(joint.grid, cells))
        lookups.append((code, interactions.astype(np.float32).astype(float)))

    costs, n_held, after, latest = [], 0, None, None
    for c in range(k):
        addends = [literal(float(terms.base[c]))]
        addends += [_look_up(code, by_code[:, c]) for code, by_code in lookups]
        addends += _number_costs(numbers, number_terms[:, :, c])
        for block, _, covariances in terms.blocks:
            # Databases limit the values that a row holds at once, so large blocks take turns.
            if (n_held := n_held + len(block) * (len(block) + 3) // 2) > _MOST_HELD:
                after, n_held = latest, len(block) * (len(block) + 3) // 2
            gaps = [
                query.let(numbers[j] - literal(number_terms[0, j, c]), after)
                for j in block.tolist()
            ]
            addends.append(latest := _joint_cost(query, gaps, covariances[c]))
        # Sums that differ only beyond float32 are a tie in `predict`.
        cost = query.let(total(addends))
        costs.append(query.let(cost * _SPLITTER - (cost * _SPLITTER - cost)))
    least = query.let(query.least(costs))
    numbering = np.argsort(model.order).tolist()
    branches = [(cost <= least, label) for cost, label in zip(costs, numbering, strict=True)]
    if not schema.has_gap_level:
        gaps = [
            code.eq(gap)
            for code, gap in zip(codes, schema.layout.missing_codes.tolist(), strict=True)
        ]
        is_blank = joined(exp.And, gaps + [x.is_(None) for x in numbers])
        branches.insert(0, (query.let(case([(is_blank, 1)], 0)).eq(1), -1))
    return query.select(case(branches), name)


def _check_size(model: Model, terms: Terms) -> None:
    n_codes = terms.layout.n_slots + sum(joint.grid.size for joint in terms.joints)
    if (n_terms := n_codes * model.n_clusters) > _MOST_TERMS:
        raise ValueError(
            Message(
                f"The query would have {n_terms:,} terms, above the limit of "
                f"{_MOST_TERMS:,}. Lower ",
                Parameter("n_clusters"),
                ", or group or ",
                Argument("ignore"),
                " the columns with most levels.",
            )
        )
    blocks = [block.numbers for block in terms.blocks]
    if model.n_clusters * sum(len(block) ** 3 // 6 for block in blocks) > _MOST_JOINT_TERMS:
        widest = max(blocks, key=len)
        raise ValueError(
            f"to_sql cannot express the correlations of {model.schema.numeric[widest[0]].name!r} "
            f"and {len(widest) - 1} other columns in {model.n_clusters} clusters: the query would "
            "be too large. Fit with covariance='diagonal'."
        )


def _look_up(code: Sql, costs: Floats) -> Sql:
    values, counts = np.unique(costs, return_counts=True)
    usual = values[counts.argmax()]
    return case([(int(i), costs[i]) for i in np.flatnonzero(costs != usual)], usual, subject=code)


def _joint_code(grid: Grid, cells: list[Sql]) -> Sql:
    """Return SQL for `grid.codes`, given that for each column of the encoded table."""
    digits = []
    for axis, column in enumerate(grid.columns):
        cell = cells[column]
        if (edges := grid.edges.get(column)) is not None:
            bins = [(cell <= literal(edge), i) for i, edge in enumerate(edges.tolist())]
            cell = case([(cell.is_(None), len(edges) + 1), *bins], len(edges))
        digits.append(cell * math.prod(grid.shape[axis + 1 :]))
    return total(digits)


def _number_costs(numbers: list[Sql], terms: Floats) -> list[Sql]:
    """Return the numbers' costs under one cluster's [3, number] means, precisions and offsets."""
    costs = []
    for x, mean, precision, offset in zip(numbers, *terms, strict=True):
        if precision:
            square = (x - literal(mean)) * (x - literal(mean)) * literal(precision)
            costs.append(
                exp.func("COALESCE", square + literal(offset) if offset else square, literal(0.0))
            )
    return costs


def _joint_cost(query: Query, gaps: list[Sql], covariance: Floats) -> Sql:
    """Each number is scored given those before it, which is exact whichever of them are null."""
    spreads = [[literal(x) for x in row[: j + 1]] for j, row in enumerate(covariance.tolist())]
    cost, zero = literal(0.0), literal(0.0)
    for j in range(len(gaps)):
        gap, variance = gaps[j], spreads[j][j]
        term = (gap * gap / variance + exp.func("LN", variance * (2 * math.pi))) * 0.5
        cost = query.let(cost + exp.func("COALESCE", term, zero))
        known = case([(gap.is_(None), zero)], 1.0 / variance)
        for i in range(j + 1, len(gaps)):
            pull = spreads[i][j] * known
            gaps[i] = query.let(gaps[i] - pull * exp.func("COALESCE", gap, zero))
            for m in range(j + 1, i + 1):
                spreads[i][m] = query.let(spreads[i][m] - pull * spreads[m][j])
    return cost
