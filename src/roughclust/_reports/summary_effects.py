"""A summary's effects of the covariates, in the user's units, and their Wald tests."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from roughclust._arrays import Floats
from roughclust._columns.kinds import Column
from roughclust._engine.model import Model
from roughclust._engine.regression import Regression, entries_of_column
from roughclust._inference.regression import collinear_terms
from roughclust._inference.uncertainty import Uncertainty
from roughclust._reports.summary_records import INTERCEPT, MISSING, CovariateTest, Effect

_SECONDS_A_DAY = 86_400
# A level or a standard deviation that moves the log odds by this much, to about 3,000 to 1, nearly
# separates the classes. Only the prior then keeps the effect finite.
_SEPARATED = 8


class Effects:
    """Makes a summary's records of the effects of the covariates, and their tests.

    Without an `uncertainty`, they have no standard errors or tests. Entries and terms are explained
    in `_engine/regression.py`. `terms` lists each term after the intercept as (its number, (its
    encoded covariate, its entry of that)), in the order of the user's columns.
    """

    def __init__(self, model: Model, uncertainty: Uncertainty | None, confidence: float) -> None:
        assert isinstance(model.rule.prior, Regression)
        assert model.schema.covariates
        self.prior, self.columns = model.rule.prior, model.schema.covariates.used
        self.coefficients = self.prior.coefficients(model.centres.take(model.order).prior)
        size, self.z = self.coefficients.size, float(ndtri((1 + confidence) / 2))
        self.covariance = uncertainty.usual_covariance[:size, :size] if uncertainty else None
        self.collinear = collinear_terms(self.prior, uncertainty.table) if uncertainty else ()
        places = enumerate(self.prior.places, 1)
        self.terms = sorted(places, key=lambda term: self.columns[term[1][0]].position)

    def records(self) -> Iterator[Effect]:
        """Yield the intercepts, and then each term's effects, in the order of the table."""
        units = self._to_user_units()
        estimates, errors = self.coefficients @ units.T, None
        if self.covariance is not None:
            each_class = np.kron(np.eye(len(estimates)), units)
            variances = ((each_class @ self.covariance) * each_class).sum(axis=1)
            errors = np.sqrt(variances.clip(1e-300)).reshape(estimates.shape)
        labels = [(term, self.columns[i].name, self._level(i, c)) for term, (i, c) in self.terms]
        for term, name, level in [(0, INTERCEPT, None), *labels]:
            for i, estimate in enumerate(estimates[:, term].tolist()):
                if errors is None:
                    yield Effect(name, level, i + 1, estimate)
                    continue
                error = float(errors[i, term])
                p_value, margin = float(2 * ndtr(-abs(estimate) / error)), self.z * error
                interval = estimate - margin, estimate + margin
                yield Effect(name, level, i + 1, estimate, error, p_value, *interval)

    def tests(self) -> Iterator[CovariateTest]:
        """Yield the test that a covariate's values have no effect. Its gaps may still have one."""
        if self.covariance is None or not self.coefficients.size:
            return
        by_name: dict[Any, list[int]] = {}
        for term, (index, code) in self.terms:
            if not self._is_gap(index, code) or self.columns[index].gap_is_level:
                by_name.setdefault(self.columns[index].name, []).append(term)
        positions = np.arange(self.coefficients.size).reshape(self.coefficients.shape)
        for name, terms in by_name.items():
            at, estimates = positions[:, terms].ravel(), self.coefficients[:, terms].ravel()
            inverse = np.linalg.pinv(self.covariance[np.ix_(at, at)], hermitian=True)
            statistic = float(estimates @ inverse @ estimates)
            yield CovariateTest(name, statistic, len(at), float(chdtrc(len(at), statistic)))

    def notes(self) -> Iterator[str]:
        """Yield notes on the reference levels, on collinear covariates, and on separation."""
        references = [
            f"{column.display_name(self._level(index, self.prior.reference(index)))} in "
            f"{column.display_name()}"
            for index, column in enumerate(self.columns[: self.prior.layout.n_columns])
            if column.part is None
        ]
        if references:
            yield f"The effects of levels are against {', '.join(references)}."
        collinear = (self.columns[i] for term, (i, _) in self.terms if term in self.collinear)
        if len(names := dict.fromkeys(column.display_name() for column in collinear)) > 1:
            yield (
                f"Some effects of {', '.join(names)} cannot be told apart, as with a whole set of\n"
                "dummies or with gaps in the same rows. Each still counts as a parameter."
            )
        spreads = np.ptp(self.prior.effects(self.coefficients), axis=1)
        separating = dict.fromkeys(
            column.display_name()
            for index, column in enumerate(self.columns)
            if spreads[entries_of_column(self.prior.layout, index)].max() > _SEPARATED
        )
        if separating:
            yield (
                f"Some values of {', '.join(separating)} all but rule out a class. The size\n"
                "and the tests of such effects mean little. Merge rare levels, or raise smoothing."
            )

    def _is_gap(self, index: int, code: int) -> bool:
        return code == len(self.prior.counts(index)) - 1

    def _level(self, index: int, code: int) -> Any:
        """Return what an entry of a covariate stands for, which is None for a number's slope."""
        is_coded = index < self.prior.layout.n_columns
        level = self.columns[index].kind.level_at(code) if is_coded else None
        return MISSING if level is None and self._is_gap(index, code) else level

    def _to_user_units(self) -> Floats:
        """Return the [term, term] matrix that turns the fitted coefficients into the reported ones.

        Those are in the user's units, and their intercept is for the first levels and numbers of 0.
        """
        units, layout = np.eye(1 + len(self.terms)), self.prior.layout
        for term, (index, code) in self.terms:
            if index < layout.n_columns:
                reference = entries_of_column(layout, index).start + self.prior.reference(index)
                units[0, term] = self.prior.design.basis[reference, term]
            elif not self._is_gap(index, code):
                units[0, term], units[term, term] = _zero_and_unit(self.columns[index])
        return units


def _zero_and_unit(column: Column) -> tuple[float, float]:
    """Return where the user's 0 lies on a column's scale, and how long 1, or a day, is on it."""
    scale = column.scale
    assert scale
    zero = -(scale.origin / scale.unit + scale.mean) / scale.spread
    return zero, (_SECONDS_A_DAY if column.time else 1) / scale.unit / scale.spread
