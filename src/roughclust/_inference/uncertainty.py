"""The sampling error of a latent class model, and of anything that rests on its posteriors.

The fit makes the rows' weighted scores sum to zero. Its parameters then have the sandwich
covariance H⁻¹ B H⁻¹, where H is the observed information, and B sums the outer products of the
scores. That holds under survey weights and column weights too. Smoothing adds imaginary rows to
both. Blocks give their derivatives as if a row's class were known, and Louis's formula subtracts
the information that is lost because it is not.

In B a row counts by its **draws**: its weight if that is a count, and else the weight's square.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from roughclust._arrays import Floats
from roughclust._engine.centres import Centres
from roughclust._engine.families import CodedFamily, FitContext
from roughclust._engine.model import Model
from roughclust._engine.passes import passes_over
from roughclust._inference.level_blocks import LevelBlock
from roughclust._inference.parameters import ParameterBlocks, UnavailableError, with_smoothing
from roughclust._table.bags import AnyTable
from roughclust._table.sampling import sample_positions
from roughclust._table.table import Table
from roughclust._workers import Workers

# The work grows with the rows times the square of the parameters. These keep it to about a second.
MOST_PARAMETERS, MOST_CLASSES = 1_000, 30
_FEWEST_ROWS, _MOST_ROWS, _MOST_GRADIENTS = 10_000, 50_000, 4_000_000
# A direction is flat if less than this share is left of the information that known classes give.
_FLAT = 1e-4
_RIDGE = 1e-8  # keeps the information of known classes invertible, if one of them has no rows
# If a fit without smoothing has a share near 0, some EM steps with light smoothing move it inside.
_LIGHT_SMOOTHING, _STEPS_INSIDE = 1.0, 50
# A table counts as the training table if its sizes by label differ from the fit's by at most this
# share of its weight.
_SAME_TABLE = 1e-3


class Rows(NamedTuple):
    """The usable rows of a table, or a sample of them, with the totals of the whole table.

    Weights are in units of one row.
    """

    table: AnyTable
    are_counts: bool  # whether the weights are counts, and not survey weights
    sizes: Floats  # [label]: the weight of the whole table's rows
    draws: float  # the sum of the whole table's draws


class Linearised(NamedTuple):
    """The first-order dependence of some statistics on the rows and on the parameters."""

    direct: Floats  # [row, statistic]: what a row of weight 1 adds, at fixed parameters
    jacobian: Floats  # [statistic, parameter]


class Uncertainty:
    """The covariance of a model's parameters, from the scores of some rows.

    Classes go by the user's numbers. The rows may be other than those of the fit. The parameters
    are then independent of them, and as precise as the fit's number of rows makes them.

    Attributes:
        table: The rows in use, which are a sample if the table is large.
        weights, draws: Those of the rows in use, scaled to sum to the whole table's.
        rows_in_use: The positions of those rows in the table that was given.
        posteriors: The posteriors of those rows, as [class, row].
        model: The model at which the scores are taken, as `_smoothed` returns it.
        parameters: That model's blocks of parameters.
        covariance: The sandwich covariance of the parameters, as [parameter, parameter].
        usual_covariance: The inverse of the information, as maximum likelihood reports it. Under
            survey weights or column weights that is wrong, and this is the sandwich too.
        bias: How far smoothing has moved each parameter, to the first order.
        is_flat: Whether the rows leave some combination of the parameters open.

    Raises:
        UnavailableError: The model is too large, or the rows are too few.
    """

    def __init__(self, model: Model, rows: Rows, smoothing: float, workers: Workers) -> None:
        _check_size(model.rule.n_parameters(model.statistics), model.n_clusters)
        order, self._workers = model.order, workers
        centres, statistics = model.centres.take(order), model.statistics.take(order)
        model = replace(model, centres=centres, statistics=statistics, order=np.arange(len(order)))
        total = float(rows.sizes.sum())
        self._is_training_table = np.abs(rows.sizes - statistics.sizes).sum() <= _SAME_TABLE * total
        self.parameters = ParameterBlocks.of(model)
        _check_size(self.parameters.n_parameters, model.n_clusters)
        if not self._is_training_table and total <= self.parameters.n_parameters:
            raise UnavailableError("the table has no more rows than the model has parameters")

        self._take_rows(model, rows)
        self.model = self._smoothed(model, smoothing)
        self.parameters = ParameterBlocks.of(self.model)
        _check_size(self.parameters.n_parameters, model.n_clusters)
        self.posteriors = self._posteriors(self.table)
        self._estimate(has_bias=smoothing > 0)
        are_counts = rows.are_counts and (self._is_training_table or model.measures.heaviest == 1)
        is_likelihood = are_counts and (model.rule.weights == 1).all()
        self.usual_covariance = self._inverse if is_likelihood else self.covariance

    def _take_rows(self, model: Model, rows: Rows) -> None:
        """Choose the rows in use, and scale their weights.

        `weights` and `draws` sum to the totals of the given table. `_fit_weights` sum to the weight
        of the training table, on which the precision of the parameters depends.
        """
        table, n_gradients = rows.table, max(self.parameters.all_positions.size, 1)
        size = int(np.clip(_MOST_GRADIENTS // n_gradients, _FEWEST_ROWS, _MOST_ROWS))
        self.rows_in_use = np.arange(table.n_rows)
        if table.n_rows > size:
            drawn = sample_positions(table.n_rows, None, size)
            self.rows_in_use = table.order[drawn].astype(np.int64)
            table = table.take(self.rows_in_use)
        weights = table.weights_or_ones()
        draws = weights if rows.are_counts else np.square(weights)
        self.weights: Floats = weights * (rows.sizes.sum() / weights.sum())
        self.draws: Floats = draws * (rows.draws / draws.sum())
        total, self._design_effect = model.statistics.sizes.sum(), rows.draws / rows.sizes.sum()
        if not self._is_training_table:
            self._design_effect = 1.0 if model.measures.heaviest == 1 else total / model.n_rows
        self._fit_weights = weights * (total / weights.sum())
        self.table = table.with_weights(self._fit_weights) if isinstance(table, Table) else table

    def _smoothed(self, model: Model, smoothing: float) -> Model:
        """Return the model with its smoothing, or with a little if it has a share near 0.

        A share of 0 has no score, and so would seem certain. Galindo Garre and Vermunt (2006) take
        standard errors at the posterior mode for that reason.
        """
        if smoothing:
            if not isinstance(self.table, Table):
                return with_smoothing(model, smoothing, smoothing)
            context = FitContext(model.schema, self.table, smoothing)
            return with_smoothing(model, context.level_smoothing, smoothing)
        sizes = model.memberships(self.table, self._workers).T @ self._fit_weights
        blocks = (block for block in self.parameters.blocks if isinstance(block, LevelBlock))
        if all((block.shares * sizes[:, None] >= 1).all() for block in blocks):
            return model
        model = with_smoothing(model, _LIGHT_SMOOTHING, 0.0)
        rule, centres, passes = model.rule, model.centres, passes_over(self.table, self._workers)
        scale = self._fit_weights.sum() / self.table.total_weight  # since objects have no weights
        for _ in range(_STEPS_INSIDE):
            statistics = passes.share(rule, centres) * scale
            families = tuple(
                family.update(family.select(statistics)) if isinstance(family, CodedFamily) else old
                for family, old in rule.with_parameters(centres)
            )
            centres = Centres(families, centres.prior)
        return replace(model, centres=centres)

    def _posteriors(self, table: AnyTable) -> Floats:
        posteriors = self.model.memberships(table, self._workers).T
        return np.ascontiguousarray(posteriors / posteriors.sum(axis=0))

    def _estimate(self, has_bias: bool) -> None:
        """Compute the rows' scores, and from them `covariance`, `bias` and `is_flat`."""
        parameters, weights, design_effect = self.parameters, self._fit_weights, self._design_effect
        masses, prior = self.posteriors * weights, parameters.smoothing()
        # `complete` is the information that the rows would give if their classes were known.
        self._gradients, complete = parameters.derivatives(self.table, masses)
        self._scores = parameters.scores(self._gradients, self.posteriors)
        complete += prior.curvatures
        complete += np.diag(_RIDGE * (1 + complete.diagonal()))

        # Louis's formula subtracts each row's covariance of the gradients over its classes.
        products = _outer_sum(self._scores, weights)
        information = complete + products
        by_class = zip(parameters.all_positions, self._gradients, masses, strict=True)
        for positions, gradients, of_class in by_class:
            information[np.ix_(positions, positions)] -= _outer_sum(gradients, of_class)
        draws = self.draws * (design_effect * weights.sum() / self.draws.sum())
        if not np.allclose(draws, weights, atol=0):
            products = _outer_sum(self._scores, draws)

        # Each eigenvalue is the share of the information that is left in one direction.
        eigenvalues, directions = eigh(information, complete, check_finite=False)
        directions /= np.sqrt(np.maximum(np.abs(eigenvalues), _FLAT))
        flat, firm = directions[:, eigenvalues < _FLAT], directions[:, eigenvalues >= _FLAT]
        inverse = directions @ directions.T
        self._inverse, self.bias = inverse, np.zeros(len(inverse))
        if has_bias:
            # One Newton step undoes the pull of smoothing, and brings back the variance it saved.
            self.bias = firm @ (prior.gradients @ firm)
            self._inverse = inverse + inverse @ prior.curvatures @ inverse
        # The scores vanish along a flat direction too, so the sandwich alone would hide it.
        self.covariance = self._inverse @ products @ self._inverse + design_effect * (
            inverse @ prior.products @ inverse + flat @ flat.T
        )
        self.is_flat = bool(flat.size)

    def class_sums(self, values: Floats) -> Linearised:
        """Linearise each class's Σ weight · posterior · value, per unit of the table's weight.

        `values` is [class, row, variable], and the statistics are the [class, variable] flattened.
        """
        terms = values * self.posteriors[:, :, None] / self.weights.sum()
        weighted = (terms * self.weights[:, None]).transpose(0, 2, 1)
        # A posterior's logarithm moves by its class's gradient less the score.
        jacobian = -weighted @ self._scores
        for c, positions in enumerate(self.parameters.all_positions):
            jacobian[c][:, positions] += weighted[c] @ self._gradients[c]
        direct = np.hstack(list(terms))
        direct -= self.weights @ direct / self.weights.sum()
        return Linearised(direct, np.vstack(list(jacobian)))

    def class_shares(self) -> Linearised:
        """Linearise the classes' shares of the table, which are their mean posteriors."""
        return self.class_sums(np.ones((*self.posteriors.shape, 1)))

    def class_means(self, values: Floats) -> Linearised:
        """Linearise each class's means of the values [row, variable], in which NaN is a gap."""
        is_known, masses = ~np.isnan(values), self.posteriors * self.weights / self.weights.sum()
        values, seen = np.where(is_known, values, 0), np.maximum(masses @ is_known, 1e-100)
        deviations = is_known * (values - (masses @ values / seen)[:, None])
        return self.class_sums(deviations / seen[:, None])

    def covariances(self, statistics: Linearised) -> Floats:
        """Return the covariance matrix [statistic, statistic], by the delta method.

        On the training table, the rows and the parameters are correlated, which adds cross terms.
        """
        direct, jacobian = statistics
        covariances = _outer_sum(direct, self.draws) + jacobian @ self.covariance @ jacobian.T
        if not self._is_training_table:
            return covariances
        cross_terms = (direct.T * self.draws) @ self._scores @ self._inverse @ jacobian.T
        return covariances + cross_terms + cross_terms.T

    def variances(self, statistics: Linearised) -> Floats:
        return self.covariances(statistics).diagonal().clip(0)

    def level_errors(self) -> tuple[Floats, Floats]:
        """Return the variances and the biases of the model's shares of levels, as [slot, class]."""
        layout = self.model.schema.layout
        variances, biases = np.zeros((2, layout.n_slots, len(self.posteriors)))
        for block, positions in self.parameters.with_positions():
            if not isinstance(block, LevelBlock):
                continue
            covariances = self.covariance[positions[:, :, None], positions[:, None]]
            for column, gradients in block.share_gradients():
                of_column = ((gradients @ covariances) * gradients).sum(axis=2).T
                if block.joint.grid.edges:
                    of_column = np.maximum(of_column, self._counted_variances(column))
                variances[layout.slots(column)] = of_column
                biases[layout.slots(column)] = np.einsum(
                    "cvt,ct->vc", gradients, self.bias[positions]
                )
        return variances.clip(0), biases

    def _counted_variances(self, column: int) -> Floats:
        """Return the variances [code, class] of a column's shares, as counted by the posteriors.

        In a joint table with numbers, a column's shares also depend on the shares of the numbers'
        bins. Those are not parameters, so only this way includes their error.
        """
        assert isinstance(self.table, Table)
        layout, codes = self.table.layout, self.table.column(column)[:, None]
        has_level = codes == np.arange(layout.missing_codes[column] + 1)
        flags = np.where(codes == layout.skipped_codes[column], np.nan, has_level)
        return self.variances(self.class_means(flags)).reshape(len(self.posteriors), -1).T

    def leverages(self, patterns: Table) -> Floats:
        """Return each weighted answer pattern's leverage, the diagonal of the scores' hat matrix.

        That is how much of the pattern's degree of freedom the parameters use up.
        """
        assert patterns.weights is not None
        posteriors = self._posteriors(patterns)
        gradients, _ = self.parameters.derivatives(patterns, posteriors)
        scores = self.parameters.scores(gradients, posteriors) * np.sqrt(patterns.weights)[:, None]
        return (scores @ np.linalg.pinv(scores.T @ scores, 1e-10, hermitian=True) * scores).sum(1)


def _outer_sum(vectors: Floats, weights: Floats) -> Floats:
    """Return Σ weight · vector · vectorᵀ, in the symmetric form that takes BLAS half the work."""
    scaled = vectors * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def _check_size(n_parameters: int, n_classes: int) -> None:
    if n_parameters > MOST_PARAMETERS or n_classes > MOST_CLASSES:
        limits = f"{MOST_PARAMETERS:,} parameters or {MOST_CLASSES} classes"
        raise UnavailableError(f"the model has more than {limits}")
