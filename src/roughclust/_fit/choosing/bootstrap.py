"""McLachlan's parametric bootstrap test of k latent classes against k − 1.

Tables are drawn from the fit of k − 1 classes. The p-value is the share of these **replicates** on
which one more class gains as much as it does on the real table.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from threading import Event, Lock
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._checks import check_count
from roughclust._engine.families.correlated import CorrelatedGaussian
from roughclust._engine.model import Model
from roughclust._engine.simulation import draw_table
from roughclust._fit.choosing.likelihood_ratio import Abandoned, LikelihoodRatio
from roughclust._fit.choosing.trials import Trial
from roughclust._fit.fit import search_model
from roughclust._fit.latent.rows import LatentRows
from roughclust._fit.plan import FitPlan
from roughclust._fit.training import Training
from roughclust._messages import Argument, Message, Parameter
from roughclust._table.table import Table

LEVEL, N_REPLICATES = 0.05, 199  # the significance level, and the default number of replicates
_LEAST_REPLICATES, _MOST_REPLICATES = 99, 99_999  # for p-values down to 0.01 and to 0.00001
# The largest table. Each replicate is as large, and takes hundreds of passes.
_MOST_ROWS, _MOST_CELLS = 100_000, 10_000_000
_SAME_RATIO = 0.01  # closer ratios differ only by rounding, or by where EM stopped
_NAMED_COLUMNS = 5  # the most that an error lists


def check_replicates(n_replicates: Any) -> int:
    """Return the most replicates for each k, or raise a ValueError."""
    if (count := check_count("n_replicates", n_replicates, _LEAST_REPLICATES)) > _MOST_REPLICATES:
        problem = f" must be at most {_MOST_REPLICATES:,}, not {count:,}."
        raise ValueError(Message(Parameter("n_replicates"), problem))
    return count


def check_testable(training: Training, weights: Floats) -> None:
    """Raise a ValueError if the model cannot draw replicates of this table, or they are too large.

    `weights` has a weight for each of the user's columns.
    """
    table, schema = training.usable, training.schema
    instead = " Or pass ", Argument("criterion", "bic"), "."
    if not isinstance(table, Table):
        problem = "The bootstrap test draws single rows, so it cannot be used with "
        raise ValueError(
            Message(problem, Argument("group"), ". Pass ", Argument("criterion", "bic"), ".")
        )
    if schema.covariates:
        problem = "The bootstrap test draws only answers. Test the number of classes without "
        raise ValueError(
            Message(problem, Argument("covariates"), ", and add them after.", *instead)
        )
    n_rows = table.total_weight * training.typed.weight_unit
    if training.is_sample or n_rows > _MOST_ROWS or n_rows * table.width > _MOST_CELLS:
        problem = (
            "The bootstrap test fits hundreds of tables of this size, so it takes at most "
            f"{_MOST_ROWS:,} rows and {_MOST_CELLS:,} cells, in memory and not in parts. Test a "
            "random sample."
        )
        raise ValueError(Message(problem, *instead))
    if table.weights is not None and (table.weights % 1).any():
        problem = (
            "The bootstrap test cannot be used with survey weights, since the model does not say "
            "how the respondents were sampled. Test without the weights."
        )
        raise ValueError(Message(problem, *instead))
    weighted = (c.name for c in schema.used if weights[c.position] not in (0, 1))
    if names := list(dict.fromkeys(weighted)):
        listed = ", ".join(map(repr, names[:_NAMED_COLUMNS]))
        raise ValueError(
            Message(
                "The bootstrap test needs a true likelihood, but some columns have weights, as "
                f"twins do: {listed}{' and more' * (len(names) > _NAMED_COLUMNS)}. Pass ",
                Argument("feature_weights", "equal"),
                ". Twins would then count as evidence of classes, so also put them in ",
                Argument("together"),
                ", or all but one in ",
                Argument("ignore"),
                ".",
            )
        )


class Bootstrap:
    """Tests a plan's fits to one table, which `check_testable` has accepted."""

    def __init__(
        self,
        plan: FitPlan,
        training: Training,
        weights: Floats,
        n_replicates: int,
        rng: np.random.Generator,
    ) -> None:
        assert isinstance(plan.method, LatentRows)
        self.plan, self.method, self.training, self.weights = plan, plan.method, training, weights
        self.n_replicates = n_replicates
        self.seed = int(rng.integers(2**63))
        self.row_weight = 1 / training.typed.weight_unit
        self.table = _single_rows(training)
        # Once so many replicates reach the real ratio, the p-value is sure to be above the level.
        self.enough = max(math.floor(LEVEL * (n_replicates + 1)), 10)

    def tested(self, trials: Sequence[Trial]) -> Iterator[Trial]:
        """Take the trials of k = 1, 2, 3, …, and yield all but the first with their p-values."""
        for fewer, more in pairwise(trials):
            p_value = self.p_value(fewer.model, more.model)
            yield more._replace(candidate=more.candidate._replace(p_value=p_value))

    def p_value(self, fewer: Model, more: Model) -> float:
        """Return the p-value of the hypothesis that the first fit's classes are enough."""
        null, has_prior = self._null_model(fewer, more), self.method.smoothing > 0
        statistics, is_over = null.count(self.training.passes), Event()
        ratio = LikelihoodRatio(
            null.rule, statistics, null.costs, self.row_weight, has_prior, is_over
        )
        k, workers = null.n_clusters + 1, self.training.workers
        observed = ratio.of(self.table, np.random.default_rng([self.seed, k]))
        reaches = np.zeros(self.n_replicates, bool)
        progress, progress_lock = (
            iter(workers.track(range(self.n_replicates), f"bootstrap k={k}")),
            Lock(),
        )

        def replicate(number: int) -> None:
            # Only earlier replicates can spare this one, so the threads' pace changes nothing.
            if np.count_nonzero(reaches[:number]) >= self.enough:
                return
            rng = np.random.default_rng([self.seed, k, 1 + number])
            with suppress(Abandoned):
                table = draw_table(null.rule, null.centres, self.table, rng)
                reaches[number] = ratio.of(table, rng) >= observed - _SAME_RATIO
            with progress_lock:
                next(progress)

        try:
            workers.map(replicate, range(self.n_replicates), math.inf)
        finally:
            is_over.set()
        return sequential_p_value(reaches, self.enough)

    def _null_model(self, fewer: Model, more: Model) -> Model:
        """Return `fewer`, or its refit with full covariances if either model has found blocks.

        A search that picks blocks leaves the weaker correlations out. The replicates would lack
        those, and so the test would take them for a further class.
        """
        families = (family for model in (fewer, more) for family in model.rule.families)
        # Only the blocks that a search has found have a price.
        has_found = any(isinstance(f, CorrelatedGaussian) and f.price for f in families)
        if self.method.covariance != "auto" or not has_found:
            return fewer
        method = replace(self.method, covariance="full")
        plan = replace(self.plan, method=method, n_clusters=fewer.n_clusters)
        return search_model(plan, self.training, self.weights)


def sequential_p_value(reaches: Mask, enough: int) -> float:
    """Return Besag and Clifford's p-value, given which replicates reach the real statistic.

    It does not look past the first `enough` that do, and is valid at every level.
    """
    places = np.flatnonzero(reaches)
    if len(places) >= enough:
        return enough / (int(places[enough - 1]) + 1)
    return (len(places) + 1) / (len(reaches) + 1)


def _single_rows(training: Training) -> Table:
    """Return the table in its `order`, with each row repeated as often as its frequency says.

    The rows weigh what a row that counts once does in the fit.
    """
    table, unit = training.usable, training.typed.weight_unit
    assert isinstance(table, Table)
    counts = unit if table.weights is None else table.weights[table.order] * unit
    rows = np.repeat(table.order, np.rint(counts).astype(np.int64))
    return table.take(rows).with_weights(None if unit == 1 else np.full(len(rows), 1 / unit))
