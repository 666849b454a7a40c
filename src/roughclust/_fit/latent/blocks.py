"""Finding the numbers that a latent class model leaves correlated within its classes."""

from dataclasses import replace

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._core.costs import MOST_CORRELATED
from roughclust._engine.driver import Run
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.passes import TablePasses
from roughclust._engine.rule import Rule
from roughclust._table.sampling import sample_positions
from roughclust._table.table import Table
from roughclust._workers import Workers

_MOST_CANDIDATES = 256  # columns, all of whose pairs are compared
_SAMPLE_ROWS = 2_000
_LEAST_SQUARED_CORRELATION = 0.04
_WHOLE_TWIN = 0.6  # a column with less of a vote than this is a twin in full, and not in part


def with_covariance_blocks(
    run: Run, table: Table, schema: Schema, takes_all: bool, workers: Workers
) -> Rule | None:
    """Return the run's rule with blocks for its correlated Gaussian columns, if it has any.

    If it `takes_all`, every such column joins a block, however weak its correlations.
    """
    rule = run.rule
    pairs = (pair for pair in rule.with_parameters(run.centres) if type(pair[0]) is Gaussian)
    gaussian, parameters = next(pairs, (None, {}))
    if not gaussian or len(twins := _twins_of(gaussian.columns, rule.weights, schema)) < 2:
        return None
    candidates = np.array(list(twins))
    variances = parameters["variances"][np.searchsorted(gaussian.columns, candidates)]
    unexplained = (variances * run.statistics.sizes).sum(axis=1)
    candidates = np.sort(candidates[np.argsort(unexplained, kind="stable")[:_MOST_CANDIDATES]])
    sample = table.take(sample_positions(table.n_rows, table.weights, _SAMPLE_ROWS))
    labels = TablePasses(sample, workers).label(rule.costs(run.centres))
    numbers = np.array([sample.column(j) for j in candidates.tolist()], np.float64)
    if not (blocks := [candidates[block] for block in find_blocks(numbers, labels, takes_all)]):
        return None

    # A block has no weights, so one of a set of twins joins it with the whole vote of all.
    joined, weights = np.sort(np.concatenate(blocks)), rule.weights.copy()
    for column in joined.tolist():
        weights[column], weights[twins[column]] = 1, 0
    is_joined = np.isin(gaussian.columns, joined)
    least = gaussian.least_variances
    independent = replace(
        gaussian, columns=gaussian.columns[~is_joined], least_variances=least[~is_joined]
    )
    correlated = CorrelatedGaussian(
        rule.layout,
        joined,
        gaussian.smoothing,
        least[is_joined],
        blocks=[np.searchsorted(joined, block) for block in blocks],
    )
    families = (*(f for f in rule.families if f is not gaussian), independent, correlated)
    return replace(rule, weights=weights, families=tuple(f for f in families if len(f.columns)))


def _twins_of(columns: Indices, weights: Floats, schema: Schema) -> dict[int, list[int]]:
    """Map each column that may join a block to the later twins that it would stand for.

    A column whose weight the user has set stays independent.
    """
    by_name = {schema.used_at(j).name: j for j in columns.tolist()}
    twins: dict[int, list[int]] = {}
    represented: set[int] = set()
    for j in columns.tolist():
        column = schema.used_at(j)
        if weights[j] == column.vote and j not in represented:
            later = [by_name[name] for name in column.twins if by_name.get(name, -1) > j]
            twins[j] = [twin for twin in later if max(weights[twin], column.vote) < _WHOLE_TWIN]
            represented.update(twins[j])
    return twins


def find_blocks(numbers: Floats, labels: Codes, takes_all: bool) -> list[Indices]:
    """Group the rows of `numbers` [column, row] into blocks, and return those of two or more.

    The pairs that are most correlated within classes are joined first, while BIC gains by it and
    the block stays within the kernels' limit.
    """
    gains, n_rows = np.zeros((len(numbers),) * 2), len(labels)
    classes = np.flatnonzero(np.bincount(labels) > 3)
    for label in classes:
        cells = numbers[:, labels == label]
        is_known = ~np.isnan(cells)
        n_known = np.maximum(is_known.sum(axis=1, keepdims=True), 1)
        errors = np.where(is_known, cells - np.nansum(cells, axis=1, keepdims=True) / n_known, 0)
        errors /= np.sqrt(np.square(errors).sum(axis=1, keepdims=True)) + 1e-6
        # Twice the log-likelihood that a pair gains from a correlation r is −n ln(1 − r²).
        gains -= (cells.shape[1] - 3) * np.log1p(-np.minimum(np.square(errors @ errors.T), 0.999))
    bar = max(len(classes) * np.log(n_rows), _LEAST_SQUARED_CORRELATION * n_rows)
    firsts, seconds = np.nonzero(np.triu(takes_all | (gains > bar), 1))
    block_of = np.arange(len(numbers))
    for pair in np.argsort(-gains[firsts, seconds].round(3), kind="stable").tolist():
        first, second = block_of[firsts[pair]], block_of[seconds[pair]]
        if first != second:
            is_in_either = (block_of == first) | (block_of == second)
            if np.count_nonzero(is_in_either) <= MOST_CORRELATED:
                block_of[is_in_either] = min(first, second)
    return [
        np.flatnonzero(block_of == block) for block in np.flatnonzero(np.bincount(block_of) > 1)
    ]
