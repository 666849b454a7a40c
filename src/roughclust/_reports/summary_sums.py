"""The sums from which a summary is computed, under the weights as the user gave them.

Those of a table's parts add up.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._core.partitions import Partitioner
from roughclust._engine.model import Model
from roughclust._reading.weights import WeightTotals, raw_weights, refuse_doubt
from roughclust._scoring.predict import open_for, posteriors_in_chunks, weights_of
from roughclust._sources import Frame
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import least_keys
from roughclust._table.table import Table
from roughclust._workers import Workers

SAMPLE_ROWS = 50_000
_MOST_PATTERNS = 250_000  # the limit on the distinct rows that are kept between parts
_SALT = 0x5A3B1E  # under a plain seed, the keys would repeat the draws of a simulated table
_FURTHEST = 1e100  # centred numbers are clipped to this, so that their squares stay finite


class Likelihood(NamedTuple):
    """The totals of all rows' weights, and the weight and log-likelihood of the usable rows."""

    weights: WeightTotals
    n_rows: float
    log_likelihood: float

    def merge(self, other: "Likelihood") -> "Likelihood":
        sums = self.n_rows + other.n_rows, self.log_likelihood + other.log_likelihood
        return Likelihood(self.weights.merge(other.weights), *sums)

    def in_rows(self) -> tuple[float, float]:
        """Return `n_rows` and `log_likelihood`, with the weights scaled to units of one row."""
        return self.n_rows / self.weights.unit, self.log_likelihood / self.weights.unit


class ClassSums(NamedTuple):
    """Sums over the rows, each times its posterior of the class."""

    sizes: Floats  # [class], of the weights
    squares: Floats  # [class], of their squares
    seen: Floats  # [class, number], of the weights of the rows that have the number
    numbers: Floats  # [class, number], of the weights times `_centred_numbers`


class Patterns(NamedTuple):
    """The answer patterns: the distinct rows without gaps.

    The weights of `table` sum those of each pattern's rows, and `squares` sums their squares.
    """

    table: Table
    squares: Floats

    @property
    def counts(self) -> Floats:
        assert self.table.weights is not None
        return self.table.weights

    def in_rows(self, totals: WeightTotals) -> "Patterns":
        """Return the patterns with weights in units of one row, and their draws as the squares."""
        squares = self.counts if totals.are_counts else self.squares / totals.unit**2
        return Patterns(self.table.with_weights(self.counts / totals.unit), squares)

    def distinct(self) -> "Patterns":
        """Return the patterns with equal rows merged, and without those of no weight."""
        if not self.table.n_rows:
            return self
        firsts = Partitioner(self.table.rows()).first_rows()
        counts, squares = (
            np.bincount(firsts, x).astype(float) for x in (self.counts, self.squares)
        )
        rows = np.flatnonzero(counts)
        return Patterns(self.table.take(rows).with_weights(counts[rows]), squares[rows])

    def merge(self, other: "Patterns") -> "Patterns | None":
        """Return the patterns of both, or None if they are more than `_MOST_PATTERNS`."""
        both = Patterns(self.table.followed_by(other.table), np.append(self.squares, other.squares))
        both = both.distinct()
        return both if both.table.n_rows <= _MOST_PATTERNS else None


class Sample(NamedTuple):
    """A random sample of the rows, with their `_centred_numbers`.

    Each row draws a random key, and those of the least keys are kept, so that samples can be
    merged.
    """

    keys: Floats
    table: AnyTable
    numbers: Floats

    def least(self) -> "Sample":
        rows = least_keys(self.keys, SAMPLE_ROWS)
        return Sample(self.keys[rows], self.table.take(rows), self.numbers[rows])

    def merge(self, other: "Sample") -> "Sample":
        assert isinstance(self.table, Table)  # objects come in one part
        assert isinstance(other.table, Table)
        keys, numbers = np.append(self.keys, other.keys), np.vstack([self.numbers, other.numbers])
        return Sample(keys, self.table.followed_by(other.table), numbers).least()


class Sums(NamedTuple):
    """All that the summary needs of some rows."""

    likelihood: Likelihood
    n_usable: int
    entropy: float  # the weighted sum of the entropies of the rows' posteriors
    misclassified: float  # the expected weight of the rows whose label is not their class
    label_sizes: Floats  # [label]
    classes: ClassSums
    patterns: Patterns | None  # None if G² does not apply, or they are too many
    sample: Sample

    def merge(self, other: "Sums") -> "Sums":
        return Sums(
            self.likelihood.merge(other.likelihood),
            self.n_usable + other.n_usable,
            self.entropy + other.entropy,
            self.misclassified + other.misclassified,
            self.label_sizes + other.label_sizes,
            ClassSums(*map(np.add, self.classes, other.classes)),
            self.patterns and other.patterns and self.patterns.merge(other.patterns),
            self.sample.merge(other.sample),
        )


def likelihood_of(model: Model, X: Any, sample_weight: Any, workers: Workers) -> Likelihood:
    """Return the likelihood of any source of rows, which is cheaper than all of `sums_of`."""
    source = open_for(model, X)
    sample_weight = weights_of(model, source, sample_weight)
    measure = partial(_likelihood_of_part, model, sample_weight)
    likelihood = source.fold(measure, Likelihood.merge, workers)
    refuse_doubt(likelihood.weights.doubt(sample_weight))
    return likelihood


def sums_of(model: Model, X: Any, sample_weight: Any, workers: Workers) -> Sums:
    """Return the sums of any source of rows, in one pass over its parts."""
    source = open_for(model, X)
    sample_weight = weights_of(model, source, sample_weight)
    sums = source.fold(partial(_sum_part, model, sample_weight), Sums.merge, workers)
    refuse_doubt(sums.likelihood.weights.doubt(sample_weight))
    return sums


def origin_and_unit(column: Column) -> tuple[float, float]:
    """Return the origin and unit of a column's centred numbers, which are (x − origin) / unit."""
    assert column.scale
    return column.scale.origin, column.scale.unit


def _centred_numbers(model: Model, frame: Frame, workers: Workers) -> Floats:
    """Return (x − origin) / unit of each numeric column, as [row, number]. NaN is a gap.

    Unlike the encoded table's numbers, these are linear in the user's, so their means are too.
    """
    schema = model.schema
    numbers = np.empty((len(schema.numeric), frame.n_rows))
    if not numbers.size:
        return numbers.T
    positions = schema.positions_in(frame)
    for column, centred in zip(schema.numeric, numbers, strict=True):
        (cells,) = frame.read([position := positions[column.name]], workers)
        floats = column.kind.measurements(
            column.interpret(cells, frame.hints_at(position))
        ).floats()
        origin, unit = origin_and_unit(column)
        with np.errstate(over="ignore"):
            np.clip((floats / 2 - origin / 2) / (unit / 2), -_FURTHEST, _FURTHEST, out=centred)
    return numbers.T


def _usable_rows(
    model: Model, sample_weight: Any, frame: Frame, workers: Workers
) -> tuple[AnyTable, Indices, Likelihood]:
    """Return the rows that have a usable cell and a weight, their positions and their sums."""
    table = model.encode(frame, None if model.schema.group is None else sample_weight, workers)
    weights, totals = np.ones(table.n_rows), WeightTotals()
    if isinstance(table, Table):
        weights = raw_weights(frame, sample_weight, workers)
        table, totals = table.with_weights(weights), WeightTotals.of(weights, sample_weight)
    is_usable = weights > 0
    is_usable[model.schema.blank_rows(table)] = False
    if len(rows := np.flatnonzero(is_usable)) < table.n_rows:
        table, weights = table.take(rows), weights[rows]
    likelihood = float(weights @ model.log_likelihoods(table, workers))
    return table, rows, Likelihood(totals, float(weights.sum()), likelihood)


def _likelihood_of_part(
    model: Model, sample_weight: Any, _: int, frame: Frame, workers: Workers
) -> Likelihood:
    return _usable_rows(model, sample_weight, frame, workers)[2]


def _sum_part(model: Model, sample_weight: Any, part: int, frame: Frame, workers: Workers) -> Sums:
    """Return the sums of one part of a table. Its number, `part`, seeds the sample's keys."""
    table, usable, likelihood = _usable_rows(model, sample_weight, frame, workers)
    weights = table.weights_or_ones()
    numbers, k = np.zeros((table.n_rows, 0)), model.n_clusters
    if model.schema.numeric:
        numbers = _centred_numbers(model, frame, workers)
        numbers = numbers if len(usable) == len(numbers) else numbers[usable]

    entropy, misclassified, label_sizes = 0.0, 0.0, np.zeros(k)
    sizes, squares = np.zeros((2, k))
    seen, sums = np.zeros((2, k, numbers.shape[1]))
    for rows, posteriors in posteriors_in_chunks(model, table, workers):
        chunk = slice(rows[0], rows[-1] + 1)
        masses, labels = posteriors.T * weights[chunk], posteriors.argmax(axis=1)
        errors = 1 - posteriors[np.arange(len(rows)), labels]
        entropy += float((weights[chunk] @ entr(posteriors)).sum())
        misclassified += float(weights[chunk] @ errors)
        label_sizes += np.bincount(labels, weights[chunk], k)
        sizes += masses.sum(axis=1)
        squares += masses @ weights[chunk]
        is_known = ~np.isnan(numbers[chunk])
        seen += masses @ is_known
        sums += masses @ np.where(is_known, numbers[chunk], 0)

    keys = np.random.default_rng([_SALT, part]).random(table.n_rows)
    sample = Sample(keys, table, numbers).least()
    classes = ClassSums(sizes, squares, seen, sums)
    patterns = _patterns(model, table)
    return Sums(
        likelihood, table.n_rows, entropy, misclassified, label_sizes, classes, patterns, sample
    )


def _patterns(model: Model, table: AnyTable) -> Patterns | None:
    """Return the answer patterns, or None for a model to which G² does not apply.

    That is a model of objects, or one with numbers, column weights or covariates.
    """
    if not isinstance(table, Table) or table.layout.n_numbers or (model.rule.weights != 1).any():
        return None
    if table.covariates:  # with which the chance of a pattern differs from row to row
        return None
    assert table.weights is not None
    weights = table.weights
    for j in np.flatnonzero(table.layout.skip_missing).tolist():
        weights = weights * ~table.is_gap(j)
    return Patterns(table.with_weights(weights), np.square(weights)).distinct()
