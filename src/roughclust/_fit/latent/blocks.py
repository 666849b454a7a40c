"""Finding the numbers that a latent class model leaves correlated within its classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._core.costs import MOST_CORRELATED
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.families.gaussian import Gaussian
from roughclust._engine.passes import TablePasses, costliest_rows
from roughclust._engine.rule import Rule
from roughclust._fit.latent.em import Em, Optimum
from roughclust._table.table import Table

_JOINABLE = Gaussian, CorrelatedGaussian  # exact types, since a subclass is another distribution
_MOST_CANDIDATES = 256  # the columns whose pairs are all compared
# Only this many pairs for each column may join blocks, which is enough for all pairs of a full one.
_PAIRS_A_COLUMN = MOST_CORRELATED // 2
_LEAST_SQUARED_CORRELATION = 0.04
_WHOLE_TWIN = 0.6  # a twin with a lower vote than this counts as a full copy, and not a partial one
_LEAST_VOTE = 0.5  # that a column and its twins must have, since a block gives them a whole vote
# The most gaps that a row may have on average, in a block and in each of its columns. Integrating
# them out is slow, and columns that are seldom filled say little about their correlation.
_MOST_GAPS, _MOST_GAPS_A_COLUMN = 2.0, 0.5
# The work of a proposal, in `Em`'s microseconds: once, and for each pair of columns in each class.
_WORK, _WORK_A_PAIR = 400, 0.01
_ROUNDS = 2  # of finding blocks, since classes that have some show the others better


@dataclass(frozen=True)
class BlockChoice:
    """Groups correlated numbers into covariance blocks. `covariance` is as in `LatentClass`."""

    plain: Rule  # whose only blocks are those of `together`
    schema: Schema
    covariance: str

    def __call__(self, run: Optimum, em: Em) -> Optimum:
        """Return the run under the blocks that its classes suggest, if they lower its objective.

        With `covariance="full"`, a run that has no blocks yet takes them in any case.
        """
        for _ in range(0 if self.covariance == "diagonal" else _ROUNDS):
            rule = self._proposal(run, em)
            if not rule or _blocks_of(rule) == _blocks_of(run.rule):
                break
            joint = em.run(rule, run.statistics.without_products())
            is_demanded = self.covariance == "full" and run.rule is self.plain
            if not (is_demanded or joint.beats(run)):
                break
            run = joint
        return run

    @cached_property
    def _gaussian(self) -> Gaussian | None:
        return _all_gaussians(self.plain)

    @cached_property
    def _twins(self) -> dict[int, list[int]]:
        """The columns that may join a block, each with the twins that it would stand for."""
        if not (gaussian := self._gaussian):
            return {}
        # The blocks of `together` stay whole, and other numbers may join them.
        given = [column for block in _blocks_of(self.plain) for column in block]
        twins = _twins_of(gaussian.columns, self.plain.weights, self.schema)
        twins = {j: [t for t in later if t not in given] for j, later in twins.items()}
        return {column: list[int]() for column in given} | twins

    def _proposal(self, run: Optimum, em: Em) -> Rule | None:
        """Return the rule with the blocks that the run's classes suggest, or None if none."""
        rule, gaussian, twins = self.plain, self._gaussian, self._twins
        if not gaussian or len(twins) < 2 or not (blocks := self._suggested_blocks(run, em)):
            return None
        # A block has no weights, so one of a set of twins joins it with the whole vote of all.
        members = np.concatenate(blocks).tolist()
        joined = np.sort([*members, *(twin for column in members for twin in twins[column])])
        n_rows = max(em.passes.table.total_weight / em.row_weight, 1)
        price = em.row_weight * np.log(n_rows) / 2  # of a pair in a block, as in BIC
        others = [family for family in rule.families if type(family) not in _JOINABLE]
        return replace(rule, families=(*others, *_split(gaussian, joined, blocks, price)))

    def _suggested_blocks(self, run: Optimum, em: Em) -> list[Indices]:
        """Return the table's columns in each block, from their correlations within the classes.

        Of very many numbers, only those with the least variance within the classes are compared.
        """
        forced, n_coded = _blocks_of(self.plain), self.plain.layout.n_columns
        given = np.array([column for block in forced for column in block], int)
        candidates = np.array(list(self._twins))
        unexplained = run.statistics.squared_errors(run.statistics.means()).sum(axis=1)
        ranks = np.argsort(unexplained[candidates - n_coded], kind="stable")
        candidates = np.union1d(candidates[ranks[:_MOST_CANDIDATES]], given)

        sample = em.few_rows
        assert isinstance(sample, Table)
        labels = TablePasses(sample, em.passes.workers).label(run.costs)
        numbers = sample.numbers[candidates - n_coded, : sample.n_rows].astype(float)
        places = [candidates.searchsorted(block) for block in forced]
        blocks = find_blocks(numbers, labels, self.covariance == "full", places)
        em.work += _WORK + _WORK_A_PAIR * len(candidates) ** 2 * run.k
        return [candidates[block] for block in blocks]


def _all_gaussians(rule: Rule) -> Gaussian | None:
    """Return the rule's Gaussian columns as one family of independent numbers."""
    families = [f for f in rule.families if isinstance(f, Gaussian) and type(f) in _JOINABLE]
    if not families:
        return None
    columns = np.concatenate([family.columns for family in families])
    least = np.vstack([family.least_variances for family in families])[columns.argsort()]
    return Gaussian(rule.layout, np.sort(columns), families[0].smoothing, least)


def _split(
    gaussian: Gaussian, joined: Indices, blocks: list[Indices], price: float
) -> list[Gaussian]:
    """Return the families of the numbers that stay independent, and of those that are joined."""
    is_joined, least = np.isin(gaussian.columns, joined), np.asarray(gaussian.least_variances)
    independent = replace(
        gaussian, columns=gaussian.columns[~is_joined], least_variances=least[~is_joined]
    )
    correlated = CorrelatedGaussian(
        gaussian.table_layout,
        joined,
        gaussian.smoothing,
        least[is_joined],
        blocks=[np.searchsorted(joined, block) for block in blocks],
        price=price,
    )
    return [family for family in (independent, correlated) if len(family.columns)]


def _blocks_of(rule: Rule) -> list[list[int]]:
    """Return the table's columns in each of the rule's covariance blocks."""
    correlated = (f for f in rule.families if isinstance(f, CorrelatedGaussian))
    return [family.columns[block].tolist() for family in correlated for block in family.blocks]


def _twins_of(columns: Indices, weights: Floats, schema: Schema) -> dict[int, list[int]]:
    """Map each column that may join a block to the later twins that it would stand for.

    A column stays independent if the user has set its weight, or if a block would give it far more
    of a vote than it and those twins have.
    """
    by_name = {schema.used_at(j).name: j for j in columns.tolist()}
    twins: dict[int, list[int]] = {}
    represented: set[int] = set()
    for j in columns.tolist():
        column = schema.used_at(j)
        if weights[j] == column.vote and j not in represented:
            later = [by_name[name] for name in column.twins if by_name.get(name, -1) > j]
            whole = [twin for twin in later if max(weights[twin], column.vote) < _WHOLE_TWIN]
            whole = [twin for twin in whole if twin not in represented]
            if column.vote + weights[whole].sum() >= _LEAST_VOTE:
                twins[j] = whole
                represented.update(whole)
    return twins


def find_blocks(
    numbers: Floats, labels: Codes, takes_all: bool, forced: Sequence[Indices] = ()
) -> list[Indices]:
    """Group the columns of `numbers` [column, row] into blocks, and return those of two or more.

    A column joins one if BIC favours its correlation with any other within classes, or if the
    choice `takes_all`. Such columns share a block as far as the limits on columns and gaps allow,
    the most correlated first, since other classes may show links that these hide. Each of `forced`
    is a block from the start.
    """
    classes, n_rows = np.flatnonzero(np.bincount(labels) > 3), len(labels)
    gap_shares = np.isnan(numbers).mean(axis=1).tolist()
    gains = _correlation_gains(numbers, labels, classes, any(gap_shares))
    least_gain = max(len(classes) * np.log(n_rows), _LEAST_SQUARED_CORRELATION * n_rows)
    is_linked = takes_all | (gains.max(axis=1) > least_gain)
    firsts, seconds = np.nonzero(np.triu(is_linked[:, None] & is_linked, 1))
    if len(firsts):
        strongest = costliest_rows(gains[firsts, seconds].round(3), _PAIRS_A_COLUMN * len(numbers))
        firsts, seconds = firsts[strongest], seconds[strongest]

    block_of = [[j] for j in range(len(numbers))]  # the columns of a block share one list
    for block in map(np.ndarray.tolist, forced):
        for j in block:
            block_of[j] = block
    for first, second in zip(firsts.tolist(), seconds.tolist(), strict=True):
        one, other = block_of[first], block_of[second]
        if one is not other and len(one) + len(other) <= MOST_CORRELATED:
            shares = [gap_shares[j] for j in one + other]
            if takes_all or (sum(shares) <= _MOST_GAPS and max(shares) <= _MOST_GAPS_A_COLUMN):
                one += other
                for j in other:
                    block_of[j] = one
    return [np.array(sorted(b)) for j, b in enumerate(block_of) if len(b) > 1 and j == min(b)]


def _correlation_gains(numbers: Floats, labels: Codes, classes: Indices, has_gaps: bool) -> Floats:
    """Return twice the log-likelihood that each pair gains from a correlation in every class.

    `numbers` is [column, row], and the result is [column, column].
    """
    gains = np.zeros((len(numbers),) * 2)
    for label in classes:
        cells = numbers[:, labels == label]
        if has_gaps:
            is_known = ~np.isnan(cells)
            n_known = np.maximum(is_known.sum(axis=1, keepdims=True), 1)
            errors = np.where(is_known, cells - np.nansum(cells, 1, keepdims=True) / n_known, 0)
        else:
            errors = cells - cells.mean(axis=1, keepdims=True)
        errors /= np.sqrt(np.square(errors).sum(axis=1, keepdims=True)) + 1e-6
        # Twice the log-likelihood that a pair gains from a correlation r is −n ln(1 − r²).
        gains -= (cells.shape[1] - 3) * np.log1p(-np.minimum(np.square(errors @ errors.T), 0.999))
    np.fill_diagonal(gains, 0)
    return gains
