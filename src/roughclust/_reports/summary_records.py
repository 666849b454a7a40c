"""The records that `summary()` returns, and their printed form."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from roughclust._columns.display import NO_LABELS, DisplayNames
from roughclust._render import (
    Grid,
    Measure,
    Report,
    count_of,
    show_cluster,
    show_measure,
    show_number,
    show_p_value,
    show_spread,
    title_if_cut,
)
from roughclust._reports.residuals import DependentPair

INTERCEPT, MISSING = "(intercept)", "(missing)"
_PRINTED_PAIRS = 5
_PRINTED_ROWS = 100


class ClassSize(NamedTuple):
    """The fields of a `ClusterSize`, and the standard error and the interval of the share."""

    cluster: int
    size: float
    share: float
    name: str
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None


class ClassMean(NamedTuple):
    """A number's mean in one class, in the user's units. Rows count by their posteriors."""

    cluster: int
    column: Hashable
    mean: Measure | None
    standard_error: float | timedelta | None = None
    low: Measure | None = None
    high: Measure | None = None


class AnswerProbability(NamedTuple):
    """The model's chance of one answer in one class, with its standard error and interval."""

    cluster: int
    column: Hashable
    level: Any
    probability: float
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None


class Effect(NamedTuple):
    """What a covariate adds to the log odds of one class against class 0.

    A level's effect is against its column's first level. A number has the level None, and its
    effect is that of one unit, or of one day. Gaps are the level "(missing)", and those of a number
    are compared with its mean. The column "(intercept)" is for first levels and numbers of 0.
    """

    column: Hashable
    level: Any
    cluster: int
    estimate: float
    standard_error: float | None = None
    p_value: float | None = None
    low: float | None = None
    high: float | None = None


class CovariateTest(NamedTuple):
    """Wald's χ² test that a covariate's values make no difference to any class."""

    column: Hashable
    statistic: float
    degrees_of_freedom: int
    p_value: float


@dataclass(frozen=True, repr=False)
class FitSummary(Report):
    """How well a `LatentClass` fits. `pandas.DataFrame` takes any of the tuples of records.

    Standard errors and intervals are None if the model is too large for them, as a note then says.

    Attributes:
        n_rows: The weight of the rows that have a usable cell.
        log_likelihood, n_parameters, aic, bic, adjusted_bic: The fit and its information criteria.
            The densities of numeric columns are those of the scaled numbers.
        g_squared, degrees_of_freedom: The likelihood ratio against the observed answer patterns,
            of the rows without gaps. None if the model has numbers, covariates or column weights,
            or a table in parts has more than 250,000 patterns. Under survey weights, G² is divided
            by its design effect.
        p_value: The p-value of Cressie and Read's test that the model fits those patterns. It is
            also None with fewer than five rows for each possible pattern, or no degrees of freedom.
        entropy_r2: 1 less the entropy of the posteriors, over that of the class sizes.
        relative_entropy: The same over ln k, which Mplus calls entropy.
        classification_error: The expected share of the rows whose label is not their class.
        clusters: Each class's expected size, and its name.
        probabilities: The model's chance of each answer in each class.
        means: The mean of each numeric column in each class.
        dependent_pairs: The pairs of columns that the classes explain least, the worst first.
        n_starts, n_best_starts: How many starts the search made, and how many of them reached the
            best objective. None unless the model was fitted with `init="auto"`.
        effects: The log odds that the covariates give each class against class 0.
        covariate_tests: A test of each covariate as a whole.
    """

    n_rows: float
    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    adjusted_bic: float
    g_squared: float | None
    degrees_of_freedom: int | None
    p_value: float | None
    entropy_r2: float
    relative_entropy: float
    classification_error: float
    clusters: tuple[ClassSize, ...]
    probabilities: tuple[AnswerProbability, ...]
    means: tuple[ClassMean, ...]
    dependent_pairs: tuple[DependentPair, ...]
    notes: tuple[str, ...]
    unit: str
    n_starts: int | None = None
    n_best_starts: int | None = None
    effects: tuple[Effect, ...] = ()
    covariate_tests: tuple[CovariateTest, ...] = ()
    display: DisplayNames = field(default=NO_LABELS, compare=False)

    def figures(self) -> list[tuple[str, str]]:
        """Return each figure's name and text."""
        rows = [
            ("log-likelihood", f"{self.log_likelihood:,.2f}"),
            ("parameters", f"{self.n_parameters:,}"),
        ]
        criteria = {"AIC": self.aic, "BIC": self.bic, "adjusted BIC": self.adjusted_bic}
        rows += ((name, f"{value:,.2f}") for name, value in criteria.items())
        if self.g_squared is not None:
            rows.append(
                (f"G² ({self.degrees_of_freedom:,} degrees of freedom)", f"{self.g_squared:,.2f}")
            )
        if self.p_value is not None:
            rows.append(("test of fit", show_p_value(self.p_value)))
        rows.append(("relative entropy", f"{self.relative_entropy:.3f}"))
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
        sizes = [
            (show_cluster(c.cluster, c.name), _show_with_error(c.share, c.standard_error, ".1%"))
            for c in self.clusters
        ]
        has_errors = self.clusters[0].standard_error is not None
        title = "Classes" + ", with standard errors in brackets" * has_errors
        yield Grid(title, ("class", "share"), "<>", sizes)
        if self.probabilities:
            answers = [self.probabilities[i : i + k] for i in range(0, len(self.probabilities), k)]
            rows = [
                (
                    self.display(answer[0].column),
                    self.display(answer[0].column, answer[0].level),
                    *(_show_with_error(x.probability, x.standard_error, ".3f") for x in answer),
                )
                for answer in answers[:_PRINTED_ROWS]
            ]
            yield self._by_class("Answer probabilities", ("column", "level"), rows, len(answers))
        if self.means:
            numbers = [self.means[i : i + k] for i in range(0, len(self.means), k)]
            rows = [
                (self.display(means[0].column), *map(_show_mean, means))
                for means in numbers[:_PRINTED_ROWS]
            ]
            yield self._by_class("Means", ("column",), rows, len(numbers))
        yield from self._covariate_grids()
        if pairs := self.dependent_pairs[:_PRINTED_PAIRS]:
            title = "Most dependent within classes: a residual well above 4 is beyond chance"
            rows = [
                (self.display(p.first), self.display(p.second), show_number(p.residual, 3))
                for p in pairs
            ]
            yield Grid(title, ("column", "and", "residual"), "<<>", rows)
        if self.notes:
            yield "\n".join(self.notes)

    def _covariate_grids(self) -> Iterator[Grid]:
        if effects := self.effects[:_PRINTED_ROWS]:
            rows = [
                (
                    self.display(x.column),
                    "" if x.level is None else self.display(x.column, x.level),
                    str(x.cluster),
                    _show_with_error(x.estimate, x.standard_error, "#.3g"),
                    "" if x.p_value is None else show_p_value(x.p_value),
                )
                for x in effects
            ]
            title = title_if_cut(
                "Effects on the log odds against class 0", len(rows), len(self.effects)
            )
            yield Grid(title, ("column", "level", "class", "log odds", "test"), "<<>>>", rows)
        if self.covariate_tests:
            tests = [
                (self.display(name), f"{statistic:,.2f}", str(degrees), show_p_value(p_value))
                for name, statistic, degrees, p_value in self.covariate_tests
            ]
            header = "column", "χ²", "degrees of freedom", "test"
            yield Grid("Wald tests of the covariates", header, "<>>>", tests)

    def _by_class(
        self, title: str, header: tuple[str, ...], rows: list[tuple[str, ...]], n_rows: int
    ) -> Grid:
        """Lay out the first of `n_rows` rows, which end with a cell for each class."""
        k, title = len(self.clusters), title_if_cut(title, len(rows), n_rows)
        return Grid(title, (*header, *map(str, range(k))), "<" * len(header) + ">" * k, rows)


def _show_with_error(estimate: float, error: float | None, style: str) -> str:
    return f"{estimate:{style}}" + ("" if error is None else f" ({error:{style}})")


def _show_mean(mean: ClassMean) -> str:
    error = mean.standard_error
    return show_measure(mean.mean, error) + ("" if error is None else f" ({show_spread(error)})")
