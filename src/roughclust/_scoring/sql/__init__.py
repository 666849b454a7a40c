"""`to_sql`: a model as one query. It needs SQLGlot."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from sqlglot import exp

from roughclust._checks import check_choice
from roughclust._columns.kinds.sql_cell import Sql
from roughclust._columns.schema import Schema
from roughclust._engine.memberships import Fuzzy
from roughclust._engine.model import Model
from roughclust._engine.terms import Terms
from roughclust._messages import Argument, Message
from roughclust._scoring.predict import NO_PROBABILITIES
from roughclust._scoring.sql.cells import Cell
from roughclust._scoring.sql.costs import cluster_costs
from roughclust._scoring.sql.dialects import DIALECTS, Dialect
from roughclust._scoring.sql.expressions import call, case, is_writable, joined, total
from roughclust._scoring.sql.query import Query, too_large

_MOST_TERMS = 100_000  # codes × clusters
_MOST_BLOCK_TERMS = 20_000  # in the Gaussian elimination of all covariance blocks
# Smaller odds count as 0, since PostgreSQL raises an error where a power would underflow.
_LEAST_ODDS = 1e-100


def to_sql(
    model: Model,
    table: str | Sequence[str],
    dialect: str,
    cluster_names: Sequence[str],
    *,
    column: str,
    name: bool | str,
    probability: bool | str,
    keep_case: bool,
) -> str:
    """Return a query that encodes each cell, sums each cluster's cost, and picks the least.

    `cluster_names` is read only if `name` asks for them.
    """
    schema = model.schema
    dialect = check_choice(
        "dialect", "postgres" if str(dialect).lower() == "postgresql" else dialect, DIALECTS
    )
    if schema.group is not None:
        raise ValueError(f"to_sql scores single rows, but {model.name} scores objects of many.")
    if not schema.is_named:
        raise ValueError("to_sql needs column names, but this model was fitted on an array.")
    if probability and model.rule.is_hard:
        raise ValueError(f"{model.name} {NO_PROBABILITIES}")
    headings = _headings(schema, column, name, probability)
    terms = model.rule.terms(model.centres)
    _check_size(model, terms, DIALECTS[dialect])

    query = Query(DIALECTS[dialect], table, keep_case)
    parts = {c.position: c.kind.in_sql(Cell(query, c)) for c in schema.inputs}
    cells, *covariates = (
        [query.let(parts[c.position][c.part or 0]) for c in layer.used] for layer in schema.layers
    )
    costs = cluster_costs(query, schema, terms, cells, list(chain(*covariates)))
    least = query.let(query.least(costs))
    label = query.let(_label(query, model, cells, costs, least))
    columns = {column: label}
    if name:
        columns[headings["name"]] = _name(label, cluster_names)
    if probability:
        columns[headings["probability"]] = case([(label >= 0, _probability(model, costs, least))])
    return query.select(columns)


def _headings(
    schema: Schema, column: str, name: bool | str, probability: bool | str
) -> dict[str, str]:
    """Return the names of the new columns, by the argument that asks for each.

    A name is refused if it is already taken, in upper or lower case.
    """
    headings = {"column": column}
    for argument, given, usual in [
        ("name", name, f"{column}_name"),
        ("probability", probability, "probability"),
    ]:
        if given:
            headings[argument] = given if isinstance(given, str) else usual
    holders = {str(c.name).lower(): ("The fitted table", c.name) for c in schema.columns}
    for argument, heading in headings.items():
        if heading.lower() in holders:
            holder, taken = holders[heading.lower()]
            problem = f"{holder} has a column {taken!r}. Name the new one with "
            raise ValueError(Message(problem, Argument(argument), "."))
        holders[heading.lower()] = "The query already", heading
    return headings


def _check_size(model: Model, terms: Terms, dialect: Dialect) -> None:
    """Refuse a model whose query would be too large, before any of it is built."""
    n_codes = terms.layout.n_slots + sum(joint.grid.size for joint in terms.joints)
    if (n_terms := n_codes * model.n_clusters) > _MOST_TERMS:
        raise too_large(f"{n_terms:,} terms, above the limit of {_MOST_TERMS:,}")
    blocks = [block.numbers for block in terms.blocks]
    n_copies = 1 if dialect.has_lists else model.n_clusters  # of the steps for rows with gaps
    if n_copies * sum(len(block) ** 3 // 6 for block in blocks) > _MOST_BLOCK_TERMS:
        widest = max(blocks, key=len)
        raise ValueError(
            f"to_sql cannot express the correlations of {model.schema.numeric[widest[0]].name!r} "
            f"and {len(widest) - 1} other columns in {model.n_clusters} clusters: the query would "
            "be too large. Fit with covariance='diagonal'."
        )


def _label(query: Query, model: Model, cells: list[Sql], costs: list[Sql], least: Sql) -> Sql:
    """Return the user's number of the first cheapest cluster, or −1 for a row of gaps."""
    numbering, layout = np.argsort(model.order).tolist(), model.schema.layout
    branches = [(cost <= least, label) for cost, label in zip(costs, numbering, strict=True)]
    if not model.schema.labels_blank_rows:
        gaps = [x.eq(gap) for x, gap in zip(cells, layout.missing_codes.tolist(), strict=False)]
        is_blank = joined(exp.And, gaps + [x.is_(None) for x in cells[layout.n_columns :]])
        branches.insert(0, (query.let(case([(is_blank, 1)], 0)).eq(1), -1))
    return case(branches)


def _name(label: Sql, names: Sequence[str]) -> Sql:
    """Return SQL for the name of the cluster that has this label."""
    for name in names:
        if not is_writable(name):
            raise ValueError(f"The cluster name {name!r} cannot be written in SQL. Rename it.")
    return case(list(enumerate(names)), subject=label)


def _probability(model: Model, costs: list[Sql], least: Sql) -> Sql:
    """Return the membership of the cheapest cluster, from each cluster's odds against that."""
    if isinstance(membership := model.rule.membership, Fuzzy):
        power = 1 / (membership.exponent - 1)
        least_ratio = _LEAST_ODDS ** min(1 / power, 1)
        odds = [
            [(cost <= least, 1.0), (least > cost * least_ratio, call("POWER", least / cost, power))]
            for cost in costs
        ]
    else:
        most_excess = -float(np.log(_LEAST_ODDS))
        odds = [[(cost - least < most_excess, call("EXP", least - cost))] for cost in costs]
    return 1.0 / exp.paren(total([case(branches, 0.0) for branches in odds]))
