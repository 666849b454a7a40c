"""What the evolutionary models share: the sample, the first population and the front."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import RandomState, check_count, is_auto, warn
from roughclust._engine import passes
from roughclust._engine.centres import Centres
from roughclust._engine.driver import Limits, Run
from roughclust._engine.model import Model, without_blank_rows
from roughclust._engine.partitioned import PartitionedSource
from roughclust._engine.rules import Rule
from roughclust._engine.sources import Source, TableSource
from roughclust._engine.statistics import Statistics
from roughclust._table.partitions import open_parts
from roughclust._table.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.cluster.collapse import confidence, has_collapsed
from roughclust.cluster.fuzzy import FuzzyClusterer, xie_beni_index
from roughclust.cluster.starts import Starts, gives_centres
from roughclust.cluster.training import MOST_CLUSTER_LEVELS, Training
from roughclust.exceptions import FitWarning
from roughclust.multiobjective.evolution import evolve
from roughclust.multiobjective.population import Operators, Population, join
from roughclust.multiobjective.ranking import tournament
from roughclust.multiobjective.sampling import add_rare_levels, draw_sample

_SPREAD = 0.1  # the paper's β
_MOST_SOLUTIONS = 1_000  # ranking compares all pairs
_START_LIMITS = Limits(300, 1e-6)


class Solution(NamedTuple):
    """A member of the front, measured on the sample that it evolved on."""

    compactness: float  # F = Σ u^f D, scaled from the sample to the table
    xie_beni: float
    confidence: float  # the mean over rows of the largest membership
    separation: float  # the least distance between two centres


class EvolvingClusterer(FuzzyClusterer):
    """The base of the evolutionary models. `MOFCentroids` documents it."""

    usual_fuzziness = 1.2
    usual_population: ClassVar[int] = 20
    usual_patience: ClassVar[int] = 8
    needs_mass: ClassVar[bool] = False
    population_size: int | str
    patience: int | str
    sample_size: float | str

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fuzziness: float | str = "auto",
        population_size: int | str = "auto",
        patience: int | str = "auto",
        sample_size: float | str = "auto",
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        feature_weights: Any = None,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        missing: str = "skip",
        n_bins: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    def adopt(self, solution: int, X: Any, sample_weight: Any = None) -> Self:
        """Make `pareto_front_[solution]` the fitted model, without evolving again.

        The model keeps no rows, so it needs the training table for `labels_`, `memberships_`,
        `cost_` and the clusters' sizes. As in `fit`, a table in parts gets no labels.
        """
        schema, rule = self._fitted.schema, self._fitted.rule
        if check_count("solution", solution, least=0) >= len(self._front):
            raise ValueError(
                f"solution must be a position in pareto_front_, from 0 to {len(self._front) - 1}, "
                f"not {solution}."
            )
        centres = self._front[solution]
        with Workers(self.n_jobs) as workers:
            table: Table | None = None
            if parts := open_parts(X, workers, sample_weight):
                source: Source = PartitionedSource(parts, schema)
            else:
                table = self._encode_weighted(X, sample_weight, workers)
                source = TableSource(without_blank_rows(schema, table), workers)
            statistics = source.assign(rule, centres)
            if not statistics.sizes.any():
                raise ValueError("adopt needs the training table, but X has no usable row.")
            cost = rule.objective(centres, source.share(rule, centres))
            order = np.argsort(-statistics.sizes, kind="stable")
            order = np.sort(order) if gives_centres(self.init) else order
            self._model = Model(schema, rule, centres, statistics, order)
            self.solution_, self.cost_ = int(solution), cost
            if table:
                self._label(table, workers)
            elif hasattr(self, "labels_"):
                del self.labels_, self.memberships_
        if not statistics.sizes.all():
            warn(f"Solution {solution} has a cluster that is no row's first choice.", FitWarning)
        return self

    def _objectives(self, rule: Rule, population: Population) -> Floats:
        """What evolution minimises, as [solution, objective]."""
        raise NotImplementedError

    def _select(self, size: int, rng: np.random.Generator) -> Indices:
        return tournament(size, rng)

    def _best_run(self, starts: Starts, rule: Rule) -> Run:
        training, k = starts.training, starts.n_clusters
        size = self._checked_population(rule, k)
        patience = self.usual_patience if is_auto(self.patience) else self.patience
        patience = check_count("patience", patience)
        sample = draw_sample(training.usable, self.sample_size, k, starts.rng)
        source = TableSource(sample, training.workers)
        on_sample = replace(training, usable=sample, source=source)
        on_sample_starts = replace(starts, training=on_sample, limits=_START_LIMITS)
        plain = None
        if starts.is_auto or is_auto(self.fuzziness):
            plain = self._plain_run(replace(on_sample_starts, init="auto"), rule)
            rule = plain.rule
        first = _first_population(on_sample_starts, rule, plain, size)
        front: list[Run] = []

        def fit(rule: Rule) -> Run:
            operators = Operators(sample, rule, k, starts.rng, training.workers, self.needs_mass)
            solutions, n_iter, converged = evolve(
                operators, first, self._objectives, self._select, starts.limits, patience
            )
            front[:] = [Run(rule, c, source.share(rule, c), n_iter, converged) for c in solutions]
            by_confidence = sorted(front, key=confidence, reverse=True)
            return next(
                (run for run in by_confidence if self._works(run, source)), by_confidence[0]
            )

        best = self._tuned(fit, rule, source)
        if best is None:
            assert plain
            best, front = plain, [plain]
        self._warn_of_collapse(best, source)
        return self._keep_front(training, sample, front, [run is best for run in front].index(True))

    def _works(self, run: Run, source: Source) -> bool:
        return not has_collapsed(run, source)

    def _checked_population(self, rule: Rule, k: int) -> int:
        size = self.usual_population if is_auto(self.population_size) else self.population_size
        size, height = check_count("population_size", size, 2), Statistics.height(rule.layout)
        if size > _MOST_SOLUTIONS:
            raise ValueError(f"population_size must be at most {_MOST_SOLUTIONS:,}, not {size:,}.")
        if size * k * height > MOST_CLUSTER_LEVELS:
            raise ValueError(
                f"{size:,} solutions × {k:,} clusters × {height:,} levels is above the limit of "
                f"{MOST_CLUSTER_LEVELS:,}. Lower population_size or n_clusters, or group or "
                "ignore= the columns with most levels."
            )
        return size

    def _keep_front(self, training: Training, sample: Table, front: list[Run], best: int) -> Run:
        """Carry the front from the sample to all rows, and return the best solution's run."""
        rule, solutions = front[best].rule, [run.centres for run in front]
        sampled = passes.count_all(sample, training.workers).level_counts()[:, 0]
        is_level = np.ones(len(sampled), bool)
        is_level[rule.layout.missing_slots] = [
            not rule.layout.skip_missing and column.missing_share > 0
            for column in training.schema.coded
        ]
        if solutions[0].shares is not None and not sampled[is_level].all():
            counts = training.source.assign(rule, solutions[best]).pooled().level_counts()[:, 0]
            solutions = [add_rare_levels(c, rule.layout, sampled, counts) for c in solutions]
        statistics = training.source.share(rule, solutions[best])
        total = statistics.mass.sum() * training.dataset.weight_unit
        self._front, self.solution_ = tuple(solutions), best
        self.pareto_front_ = tuple(_measure(run, total) for run in front)
        return replace(front[best], centres=solutions[best], statistics=statistics)


def _first_population(starts: Starts, rule: Rule, plain: Run | None, size: int) -> Centres:
    """`size` solutions side by side. With `init="auto"`, the first is the plain fuzzy one."""
    solutions = [plain.centres] if plain and starts.is_auto else []
    init = "random" if starts.is_auto else starts.init
    seeds = replace(starts, init=init, n_init=size - len(solutions)).seeds(rule)
    centres = join([*solutions, _spread(rule, rule.start(join(seeds)))])
    return centres.take(np.arange(size * starts.n_clusters) % len(centres))


def _spread(rule: Rule, centres: Centres) -> Centres:
    """Move a share β from each centre's own level to the column's others."""
    if centres.shares is None:
        return centres
    layout = rule.layout
    n_others = layout.per_slot(layout.missing_codes - layout.skip_missing)[:, None]
    shares = np.where(centres.shares > 0, 1 - _SPREAD, _SPREAD / np.maximum(n_others, 1))
    if layout.skip_missing:
        shares[layout.missing_slots] = 0
    return replace(centres, shares=shares / layout.per_slot(layout.per_column(shares)))


def _measure(run: Run, total_weight: float) -> Solution:
    mass, separation = float(run.statistics.mass.sum()), run.rule.separation(run.centres)
    return Solution(
        float(run.cost * total_weight / mass),
        xie_beni_index(run.cost / mass, separation),
        confidence(run),
        separation,
    )
