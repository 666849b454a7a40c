"""What the evolutionary models share: the sample, the first population and the front."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._checks import RandomState, check_count, is_auto, warn
from roughclust._engine.centres import Centres, Front, Solution, side_by_side
from roughclust._engine.driver import Limits, Run
from roughclust._engine.passes import Passes, TablePasses
from roughclust._engine.rules import Rule
from roughclust._engine.statistics import MOST_CLUSTER_LEVELS, Statistics
from roughclust._fit.evolution.nsga import evolve, tournament
from roughclust._fit.evolution.population import Operators, Population
from roughclust._fit.evolution.sample import add_rare_levels, draw_sample
from roughclust._fit.fuzziness import confidence, has_collapsed
from roughclust._fit.search import Search
from roughclust._fit.starts import gives_centres
from roughclust._fit.training import Training
from roughclust._messages import Argument, Message, Parameter
from roughclust._models.base import model_of
from roughclust._models.fuzzy import FuzzyClusterer, xie_beni_index
from roughclust._scoring.measure import measure_frame
from roughclust._scoring.predict import open_passes
from roughclust._sources import open_input
from roughclust._sources.selectors import Selector
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning

_SPREAD = 0.1  # the paper's β
_MOST_SOLUTIONS = 1_000  # ranking compares all pairs
_START_LIMITS = Limits(300, 1e-6)


class EvolvingClusterer(FuzzyClusterer):
    """The base of the evolutionary models.

    Args:
        population_size: The number of solutions. "auto" is 20.
        patience: Stop after this many stalled generations running. "auto" is 8.
        sample_size: The rows to evolve on, as a count or a share. "auto" is all rows up to
            10,000, or 100 a cluster if that is more. The paper takes 0.3.
        init: "auto" is the `FuzzyCentroids` solution and random rows, and "random" is the paper's
            start. From a seeder or given centres all solutions start alike.
        n_init: The number of starts behind that `FuzzyCentroids` solution.
        max_iter: The most generations.
        tol: A generation stalls if the relative gains of the best objectives sum to at most this.

    Attributes:
        pareto_front_: A `Solution` for each member of the front, the most compact first.
        solution_: The position in it of the adopted one.
        n_iter_: The number of generations.
    """

    _has_front = True
    _usual_fuzziness = 1.2
    _usual_population: ClassVar[int] = 20
    _usual_patience: ClassVar[int] = 8
    _needs_mass: ClassVar[bool] = False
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
        ordered: Any = None,
        multi: Any = None,
        gaps: Any = None,
        missing: Any = "skip",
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
        model, front = model_of(self), self._front
        if check_count("solution", solution, least=0) >= len(front.centres):
            raise ValueError(
                "solution must be a position in pareto_front_, from 0 to "
                f"{len(front.centres) - 1}, not {solution}."
            )
        rule, centres = model.rule, front.centres[solution]
        with Workers(self.n_jobs) as workers:
            source = open_input(X)
            passes, table = open_passes(model, source, sample_weight, workers)
            statistics = passes.assign(rule, centres)
            if not statistics.sizes.any():
                raise ValueError("adopt needs the training table, but X has no usable row.")
            order = np.argsort(-statistics.sizes, kind="stable")
            adopted = replace(
                model,
                centres=centres,
                statistics=statistics,
                order=np.sort(order) if gives_centres(self.init) else order,
                cost=rule.objective(centres, passes.share(rule, centres)),
                front=front._replace(adopted=int(solution)),
                measures=None,
                names=(),
            )
            if table:
                adopted = replace(
                    adopted, measures=measure_frame(adopted, source.frame, sample_weight, workers)
                )
            self._keep(adopted, table, workers)
        if not statistics.sizes.all():
            warn(f"Solution {solution} has a cluster that is no row's first choice.", FitWarning)
        return self

    @property
    def pareto_front_(self) -> tuple[Solution, ...]:
        """The members of the front, the most compact first."""
        return self._front.solutions

    @property
    def solution_(self) -> int:
        """The position in `pareto_front_` of the adopted one."""
        return self._front.adopted

    @property
    def _front(self) -> Front:
        front = model_of(self).front
        assert front
        return front

    def _objectives(self, rule: Rule, population: Population) -> Floats:
        """What evolution minimises, as [solution, objective]."""
        raise NotImplementedError

    def _select(self, size: int, rng: np.random.Generator) -> Indices:
        return tournament(size, rng)

    def _best_run(self, search: Search, rule: Rule) -> Run:
        training, k = search.training, search.n_clusters
        size = self._checked_population(rule, k)
        patience = self._usual_patience if is_auto(self.patience) else self.patience
        patience = check_count("patience", patience)
        sample = draw_sample(training.usable, self.sample_size, k, search.rng)
        passes = TablePasses(sample, training.workers)
        on_sample = replace(training, usable=sample, passes=passes)
        sample_search = replace(search, training=on_sample, limits=_START_LIMITS)
        plain = None
        if search.is_auto or is_auto(self.fuzziness):
            plain = self._plain_run(replace(sample_search, init="auto"), rule)
            rule = plain.rule
        first = _first_population(sample_search, rule, plain, size)
        front: list[Run] = []

        def fit(rule: Rule) -> Run:
            operators = Operators(sample, rule, k, search.rng, training.workers, self._needs_mass)
            solutions, n_iter, converged = evolve(
                operators, first, self._objectives, self._select, search.limits, patience
            )
            front[:] = [Run(rule, c, passes.share(rule, c), n_iter, converged) for c in solutions]
            by_confidence = sorted(front, key=confidence, reverse=True)
            return next(
                (run for run in by_confidence if self._works(run, passes)), by_confidence[0]
            )

        best = self._tuned(fit, rule, passes)
        if best is None:
            assert plain
            best, front = plain, [plain]
        self._warn_of_collapse(best, passes)
        return self._on_all_rows(
            training, sample, front, [run is best for run in front].index(True)
        )

    def _works(self, run: Run, passes: Passes) -> bool:
        return not has_collapsed(run, passes)

    def _checked_population(self, rule: Rule, k: int) -> int:
        size = self._usual_population if is_auto(self.population_size) else self.population_size
        size, height = check_count("population_size", size, 2), Statistics.height(rule.layout)
        if size > _MOST_SOLUTIONS:
            raise ValueError(f"population_size must be at most {_MOST_SOLUTIONS:,}, not {size:,}.")
        if size * k * height > MOST_CLUSTER_LEVELS:
            raise ValueError(
                Message(
                    f"{size:,} solutions × {k:,} clusters × {height:,} levels is above the limit "
                    f"of {MOST_CLUSTER_LEVELS:,}. Lower population_size or ",
                    Parameter("n_clusters"),
                    ", or group or ",
                    Argument("ignore"),
                    " the columns with most levels.",
                )
            )
        return size

    @property
    def _is_as_published(self) -> bool:
        return True

    def _on_all_rows(self, training: Training, sample: Table, front: list[Run], best: int) -> Run:
        """Carry the front from the sample to all rows, and return the best solution's run."""
        rule, solutions = front[best].rule, [run.centres for run in front]
        sampled = TablePasses(sample, training.workers).count_all().level_counts()[:, 0]
        is_level = np.ones(len(sampled), bool)
        is_level[rule.layout.missing_slots] = [
            column.gap_is_level and column.missing_share > 0 for column in training.schema.coded
        ]
        if solutions[0].shares is not None and not sampled[is_level].all():
            counts = training.passes.assign(rule, solutions[best]).pooled().level_counts()[:, 0]
            solutions = [add_rare_levels(c, rule.layout, sampled, counts) for c in solutions]
        statistics = training.passes.share(rule, solutions[best])
        total = statistics.mass.sum() * training.typed.weight_unit
        whole = Front(tuple(_measure(run, total) for run in front), tuple(solutions), best)
        return replace(front[best], centres=solutions[best], statistics=statistics, front=whole)


def _first_population(search: Search, rule: Rule, plain: Run | None, size: int) -> Centres:
    """`size` solutions side by side. With `init="auto"`, the first is the plain fuzzy one."""
    solutions = [plain.centres] if plain and search.is_auto else []
    init = "random" if search.is_auto else search.init
    seeds = replace(search, init=init, n_init=size - len(solutions)).seeds(rule)
    centres = side_by_side([*solutions, _spread(rule, rule.start(side_by_side(list(seeds))))])
    return centres.take(np.arange(size * search.n_clusters) % len(centres))


def _spread(rule: Rule, centres: Centres) -> Centres:
    """Move a share β from each centre's own level to the column's others."""
    if centres.shares is None:
        return centres
    layout = rule.layout
    n_others = layout.per_slot(layout.missing_codes - layout.skip_missing)[:, None]
    shares = np.where(centres.shares > 0, 1 - _SPREAD, _SPREAD / np.maximum(n_others, 1))
    shares[layout.skipped_slots] = 0
    return replace(centres, shares=shares / layout.per_slot(layout.per_column(shares)))


def _measure(run: Run, total_weight: float) -> Solution:
    mass, separation = float(run.statistics.mass.sum()), run.rule.separation(run.centres)
    return Solution(
        float(run.cost * total_weight / mass),
        xie_beni_index(run.cost / mass, separation),
        confidence(run),
        separation,
    )
