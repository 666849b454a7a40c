"""`summary`: how well latent classes fit a table."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, rel_entr

from roughclust._arrays import Floats
from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._core.partitions import Partitioner
from roughclust._engine.families.joint import JointCategorical
from roughclust._engine.model import Model
from roughclust._engine.together import Together
from roughclust._reading.weights import WeightTotals, raw_weights
from roughclust._render import Grid, Report, show_cluster, show_number
from roughclust._reports.describe import size_records
from roughclust._reports.description import ClusterSize, count_of
from roughclust._reports.residuals import DependentPair, advice, dependent_pairs
from roughclust._scoring.predict import open_for, posteriors_in_chunks, weights_of
from roughclust._sources import Frame
from roughclust._table.sampling import least_keys
from roughclust._table.table import Table
from roughclust._workers import Workers

_PAIRED_ROWS = 50_000
_MOST_PATTERNS = 250_000  # that wait for the next part
_PRINTED_PAIRS = 5
_PRINTED_LEVELS = 100


class Criteria(NamedTuple):
    """Less is better. Sclove's adjusted BIC counts (rows + 2) / 24 for the rows."""

    aic: float
    bic: float
    adjusted_bic: float

    @classmethod
    def of(cls, cost: float, n_parameters: int, n_rows: float) -> "Criteria":
        if not n_rows:
            raise ValueError("The table has no row with a usable cell.")
        prices = 2, math.log(n_rows), math.log((n_rows + 2) / 24)
        return cls(*(float(2 * cost + n_parameters * price) for price in prices))


class AnswerProbability(NamedTuple):
    cluster: int
    column: Hashable
    level: Any
    probability: float


@dataclass(frozen=True, repr=False)
class FitSummary(Report):
    """How well a `LatentClass` fits. `pandas.DataFrame` takes any of the three tuples.

    Attributes:
        n_rows: The weight of the rows that have a usable cell.
        log_likelihood, n_parameters, aic, bic, adjusted_bic: Densities are of the scaled numbers.
        g_squared, degrees_of_freedom: The likelihood ratio against the observed answer patterns,
            of the rows without gaps. None if the model has numbers or column weights, or a table
            in parts has more than 250,000 patterns.
        entropy_r2: 1 less the entropy of the posteriors, over that of the class sizes.
        relative_entropy: The same over ln k, which Mplus calls entropy.
        classification_error: The expected share of the rows whose label is not their class.
        clusters: Each class's expected size, and its name.
        probabilities: The model's chance of each answer in each class.
        dependent_pairs: The pairs of columns that the classes explain least, the worst first.
        n_starts, n_best_starts: How many starts the search made, and how many of them reached the
            best objective. None unless the model was fitted with `init="auto"`.
    """

    n_rows: float
    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    adjusted_bic: float
    g_squared: float | None
    degrees_of_freedom: int | None
    entropy_r2: float
    relative_entropy: float
    classification_error: float
    clusters: tuple[ClusterSize, ...]
    probabilities: tuple[AnswerProbability, ...]
    dependent_pairs: tuple[DependentPair, ...]
    notes: tuple[str, ...]
    unit: str
    n_starts: int | None = None
    n_best_starts: int | None = None
    display: DisplayNames = field(default=NO_LABELS, compare=False)

    def figures(self) -> list[tuple[str, str]]:
        """Return each figure's name and text."""
        rows = [
            ("log-likelihood", f"{self.log_likelihood:,.2f}"),
            ("parameters", f"{self.n_parameters:,}"),
        ]
        rows += zip(
            ("AIC", "BIC", "adjusted BIC"),
            map("{:,.2f}".format, (self.aic, self.bic, self.adjusted_bic)),
            strict=True,
        )
        if self.g_squared is not None:
            rows.append(
                (f"G² ({self.degrees_of_freedom:,} degrees of freedom)", f"{self.g_squared:,.2f}")
            )
        rows.append(("entropy R²", f"{self.entropy_r2:.3f}"))
        rows.append(("classification error", f"{self.classification_error:.1%}"))
        if self.n_starts:
            rows.append(
                ("starts that reached this fit", f"{self.n_best_starts} of {self.n_starts}")
            )
        return rows

    def _blocks(self) -> Iterator[str | Grid]:
        k = len(self.clusters)
        title = f"{k} latent class{'es' * (k > 1)} of {count_of(round(self.n_rows), self.unit)}"
        yield Grid(title, ("", ""), "<>", self.figures())
        sizes = [(show_cluster(c.cluster, c.name), f"{c.share:.1%}") for c in self.clusters]
        yield Grid("Classes", ("class", "share"), "<>", sizes)
        if self.probabilities:
            answers = [self.probabilities[i : i + k] for i in range(0, len(self.probabilities), k)]
            rows = [
                (
                    self.display(own[0].column),
                    self.display(own[0].column, own[0].level),
                    *(f"{x.probability:.3f}" for x in own),
                )
                for own in answers[:_PRINTED_LEVELS]
            ]
            more = f" (the first {len(rows)} of {len(answers):,})" * (len(rows) < len(answers))
            yield Grid(
                f"Answer probabilities{more}",
                ("column", "level", *map(str, range(k))),
                "<<" + ">" * k,
                rows,
            )
        if pairs := self.dependent_pairs[:_PRINTED_PAIRS]:
            title = "Most dependent within classes: a residual well above 4 is beyond chance"
            rows = [
                (self.display(p.first), self.display(p.second), show_number(p.residual, 3))
                for p in pairs
            ]
            yield Grid(title, ("column", "and", "residual"), "<<>", rows)
        if self.notes:
            yield "\n".join(self.notes)


class _Sums(NamedTuple):
    """What the summary needs of some rows, under their weights as the user gave them."""

    weights: WeightTotals  # of all rows
    figures: Floats  # the usable rows' weight, log-likelihood, entropy and expected errors
    sizes: Floats
    patterns: Table | None  # the distinct rows without gaps, unless they are of no use
    sample: tuple[Floats, Table] | None  # the rows that drew the least random keys

    def merge(self, other: "_Sums") -> "_Sums":
        assert self.sample
        assert other.sample
        patterns = self.patterns and other.patterns and self.patterns.followed_by(other.patterns)
        patterns = patterns and _distinct(patterns)
        return _Sums(
            self.weights.merge(other.weights),
            self.figures + other.figures,
            self.sizes + other.sizes,
            patterns if patterns and patterns.n_rows <= _MOST_PATTERNS else None,
            _sample(
                np.append(self.sample[0], other.sample[0]),
                self.sample[1].followed_by(other.sample[1]),
            ),
        )


def _sum_part(
    model: Model, sample_weight: Any, number: int, frame: Frame, workers: Workers
) -> _Sums:
    table = model.encode(frame, None if model.schema.group is None else sample_weight, workers)
    totals = WeightTotals()
    if isinstance(table, Table):
        weights = raw_weights(frame, sample_weight, workers)
        table, totals = table.with_weights(weights), WeightTotals.of(weights)
        table = table if weights.all() else table.take(np.flatnonzero(weights))
    table = model.schema.usable(table)
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    figures = np.array([weights.sum(), weights @ model.log_likelihoods(table, workers), 0, 0])
    sizes = np.zeros(model.n_clusters)
    for rows, posteriors in posteriors_in_chunks(model, table, workers):
        sizes += weights[rows] @ posteriors
        figures[2:] += weights[rows] @ np.c_[entr(posteriors).sum(1), 1 - posteriors.max(axis=1)]
    if not isinstance(table, Table):
        return _Sums(totals, figures, sizes, None, None)
    patterns = None
    if not (table.layout.n_numbers or (model.rule.weights != 1).any()):
        for j in np.flatnonzero(table.layout.skip_missing).tolist():
            weights = weights * ~table.is_gap(j)
        patterns = _distinct(table.with_weights(weights))
    keys = np.random.default_rng(number).random(table.n_rows)
    return _Sums(totals, figures, sizes, patterns, _sample(keys, table))


def _sample(keys: Floats, table: Table) -> tuple[Floats, Table]:
    rows = least_keys(keys, _PAIRED_ROWS)
    return keys[rows], table.take(rows)


def _distinct(table: Table) -> Table:
    if not table.n_rows:
        return table
    counts = np.bincount(Partitioner(table.rows()).first_rows(), table.weights)
    return table.take(rows := np.flatnonzero(counts)).with_weights(counts[rows].astype(np.float64))


def summary(
    model: Model, X: Any, sample_weight: Any, together: Together, workers: Workers
) -> FitSummary:
    source, n_parameters = open_for(model, X), model.rule.n_parameters(model.statistics)
    measure = partial(_sum_part, model, weights_of(model, source, sample_weight))
    sums = source.fold(measure, _Sums.merge, workers)
    unit, layout = sums.weights.unit, model.schema.layout
    (n_rows, likelihood), sizes = (sums.figures[:2] / unit).tolist(), sums.sizes / unit
    criteria = Criteria.of(-likelihood, n_parameters, n_rows)
    entropy, errors = sums.figures[2:] / sums.figures[0]
    g_squared, degrees, pairs, notes = None, None, list[DependentPair](), list[str]()
    if (patterns := sums.patterns) and patterns.n_rows and patterns.weights is not None:
        counts, likelihoods = patterns.weights / unit, model.log_likelihoods(patterns, workers)
        g_squared = float(2 * (rel_entr(counts, counts.sum()) - counts * likelihoods).sum())
        degrees = min(round(n_rows), _n_patterns(model) - 1) - n_parameters
    if sums.sample and (sample := sums.sample[1]).weights is not None:
        pairs, notes = dependent_pairs(model, sample.with_weights(sample.weights / unit), workers)
        if sample.n_rows == _PAIRED_ROWS < sums.weights.n_rows:
            notes.append(f"The pairs' residuals are those of a sample of {_PAIRED_ROWS:,} rows.")
        notes += advice(model, pairs, together)
    if (model.rule.weights != 1).any():
        notes.append(
            "Some columns have weights, as twins do, so this is a weighted likelihood. Compare it\n"
            "only under the same weights, or fit with feature_weights='equal'."
        )
    n_starts, n_best_starts = model.starts or (None, None)
    if n_best_starts == 1 < model.n_clusters:
        notes.append("Only one start reached this fit, so a higher n_init may find a better one.")
    return FitSummary(
        n_rows,
        likelihood,
        n_parameters,
        *criteria,
        g_squared,
        degrees,
        float(1 - entropy / whole) if (whole := entr(sizes / n_rows).sum()) > 1e-9 else 1.0,
        float(1 - entropy / math.log(len(sizes))) if len(sizes) > 1 else 1.0,
        float(errors),
        size_records(model, sizes),
        tuple(_probabilities(model)),
        tuple(pairs),
        tuple(notes),
        layout.unit,
        n_starts,
        n_best_starts,
        display=DisplayNames.of(model.schema.columns),
    )


def _n_patterns(model: Model) -> int:
    """Return the number of possible answer patterns. Columns that are together count as one."""
    n_levels = model.schema.layout.per_column(np.sign(model.statistics.level_counts().sum(axis=1)))
    for family in model.rule.families:
        if isinstance(family, JointCategorical):
            n_levels = np.append(np.add(family.n_free, 1), np.delete(n_levels, family.columns))
    return math.prod(map(int, n_levels[:64]))


def _probabilities(model: Model) -> Iterator[AnswerProbability]:
    shares = model.rule.shares(model.centres)[:, model.order]
    for i in np.argsort(
        model.schema.used_positions[: len(model.schema.coded)], kind="stable"
    ).tolist():
        column, own = model.schema.coded[i], shares[model.schema.layout.slots(i)]
        for code in np.flatnonzero(own.any(axis=1)).tolist():
            level = column.kind.level_at(code)
            for cluster, share in enumerate(own[code].tolist()):
                yield AnswerProbability(cluster, column.name, level, share)
