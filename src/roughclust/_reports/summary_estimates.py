"""A summary's class sizes, answer probabilities and means, with their standard errors."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from roughclust._arrays import Floats
from roughclust._engine.families.ordinal import Ordinal
from roughclust._engine.model import Model
from roughclust._inference.estimates import Shares
from roughclust._inference.uncertainty import Uncertainty
from roughclust._reports.describe import size_records
from roughclust._reports.separation import ratio
from roughclust._reports.summary_records import AnswerProbability, ClassMean, ClassSize
from roughclust._reports.summary_sums import Sums, origin_and_unit

_WIDEST = 0.5  # the largest standard deviation of anything that lies between 0 and 1


class ClassEstimates:
    """Makes a summary's records of the class sizes, answer probabilities and means.

    Without an `uncertainty`, they have no standard errors or intervals.
    """

    def __init__(
        self, model: Model, sums: Sums, uncertainty: Uncertainty | None, confidence: float
    ) -> None:
        self.model, self.sums, self.uncertainty = model, sums, uncertainty
        self.confidence, self.totals = confidence, sums.likelihood.weights
        self.draws = sums.classes.sizes if self.totals.are_counts else sums.classes.squares
        self.n_rows = ratio(np.square(sums.classes.sizes), self.draws)  # effective, by class
        self.is_sampled = uncertainty is not None and uncertainty.table.n_rows < sums.n_usable

    def notes(self) -> Iterator[str]:
        if self.uncertainty and self.is_sampled:
            n_rows = self.uncertainty.table.n_rows
            yield f"The standard errors are estimated from a sample of {n_rows:,} rows."
        if self.uncertainty and self.uncertainty.is_flat:
            yield (
                "These rows do not identify every parameter, or the fit is not at their maximum,\n"
                "so some standard errors are very large."
            )

    def sizes(self) -> tuple[ClassSize, ...]:
        """Return each class's expected size, which is the weighted sum of its posteriors."""
        sizes = self.sums.classes.sizes
        records = size_records(self.model, sizes / self.totals.unit)
        if not self.uncertainty:
            return tuple(ClassSize(*record) for record in records)
        linearised = self.uncertainty.class_shares()
        variances = self.uncertainty.variances(linearised)
        n_rows = np.full(len(sizes), sizes.sum() ** 2 / self.draws.sum())
        fractions = sizes / sizes.sum()
        shares = Shares.of(fractions, self._floored(variances, fractions, n_rows), n_rows)
        errors = self._errors(shares, linearised.jacobian @ self.uncertainty.bias).tolist()
        return tuple(ClassSize(*record, *x) for record, x in zip(records, errors, strict=True))

    def probabilities(self) -> Iterator[AnswerProbability]:
        """Yield each level's probability in each class, in the order of the user's columns."""
        model, schema = self.model, self.model.schema
        shares = model.rule.shares(model.centres)[:, model.order]
        errors = np.zeros((*shares.shape, 0))
        if self.uncertainty:
            errors = self._errors(*self._level_shares(self.uncertainty, shares.clip(0, 1)))
        for i in np.argsort(schema.used_positions[: len(schema.coded)], kind="stable").tolist():
            column, slots = schema.coded[i], schema.layout.slots(i)
            for code in np.flatnonzero(shares[slots].any(axis=1)).tolist():
                level, slot = column.kind.level_at(code), slots.start + code
                figures = zip(shares[slot].tolist(), errors[slot].tolist(), strict=True)
                for cluster, (share, error) in enumerate(figures):
                    yield AnswerProbability(cluster, column.name, level, share, *error)

    def _level_shares(self, uncertainty: Uncertainty, shares: Floats) -> tuple[Shares, Floats]:
        """Return the shares [slot, class] with their variances, and their biases.

        The variances are those of `uncertainty.model`, whose shares may have been moved away from
        0.
        """
        (variances, biases), smoothed = uncertainty.level_errors(), uncertainty.model
        smoothed_shares = smoothed.rule.shares(smoothed.centres).clip(0, 1)
        most_rows = np.tile(self.n_rows, (len(smoothed_shares), 1))
        for family in smoothed.rule.families:
            if isinstance(family, Ordinal):  # its classes have parameters in common
                most_rows[family.slots] = self.n_rows.sum()
        estimates = Shares.of(
            smoothed_shares, self._floored(variances, smoothed_shares, most_rows), self.n_rows
        )
        # An estimate that is nearer to 0 or 1 than the smoothed share keeps that share's variance.
        lost = (smoothed_shares * (1 - smoothed_shares) - shares * (1 - shares)).clip(
            0
        ) / estimates.n_rows
        return Shares(shares, estimates.n_rows, estimates.noise + lost), biases

    def _floored(self, variances: Floats, shares: Floats, n_rows: Floats) -> Floats:
        """Keep variances at least binomial if they come from a sample, which can miss a level."""
        return np.maximum(variances, ratio(shares * (1 - shares), n_rows) * self.is_sampled)

    def _errors(self, shares: Shares, biases: Floats) -> Floats:
        """Return each share's standard error and the ends of its interval, along a last axis.

        The interval lies about the share less its bias, but always holds the share itself.
        """
        errors = np.sqrt(shares.variances()).clip(max=_WIDEST)
        unbiased = shares._replace(shares=(shares.shares - biases).clip(0, 1))
        low, high = unbiased.intervals(self.confidence)
        return np.stack([errors, low.clip(max=shares.shares), high.clip(shares.shares)], axis=-1)

    def means(self) -> Iterator[ClassMean]:
        """Yield each numeric column's mean in each class, with Student's interval."""
        schema, classes = self.model.schema, self.sums.classes
        means, errors = ratio(classes.numbers, classes.seen), np.full(classes.seen.shape, np.nan)
        sampled = self.uncertainty.table.n_rows / self.sums.n_usable if self.uncertainty else 0
        degrees = ratio(classes.seen, classes.sizes[:, None]) * self.n_rows[:, None] * sampled - 1
        degrees = np.where(degrees >= 1, degrees, np.nan)
        if (uncertainty := self.uncertainty) and schema.numeric:
            numbers = self.sums.sample.numbers[uncertainty.rows_in_use]
            variances = uncertainty.variances(uncertainty.class_means(numbers))
            errors = np.sqrt(variances.reshape(means.shape) * (degrees + 1) / degrees)
        margins = errors * stdtrit(degrees, (1 + self.confidence) / 2)
        for j, column in sorted(enumerate(schema.numeric), key=lambda pair: pair[1].position):
            (origin, unit), kind = origin_and_unit(column), column.kind
            for c in range(len(means)):
                mean, margin = float(means[c, j]), float(margins[c, j])
                figures = [origin + unit * x for x in (mean, mean - margin, mean + margin)]
                if np.isnan(margin):
                    value = kind.user_values(figures[:1])[0] if classes.seen[c, j] else None
                    yield ClassMean(c, column.name, value)
                else:
                    value, low, high = kind.user_values(figures)
                    error = kind.user_length(unit * float(errors[c, j]))
                    yield ClassMean(c, column.name, value, error, low, high)
