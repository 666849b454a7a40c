"""What the evolutionary models share: the sample, the first population and the front."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import check_count, warn
from roughclust._engine.centres import Centres, Front, Solution, side_by_side
from roughclust._engine.driver import Limits, Run
from roughclust._engine.model import Model
from roughclust._engine.passes import Passes, TablePasses
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import MOST_CLUSTER_LEVELS, Statistics
from roughclust._fit.evolution.nsga import Objectives, Selection, evolve
from roughclust._fit.evolution.population import Operators
from roughclust._fit.evolution.sample import add_rare_levels, draw_sample
from roughclust._fit.fit import Fitted
from roughclust._fit.fuzzy import FuzzyMethod, confidence, has_collapsed, xie_beni_index
from roughclust._fit.search import Search
from roughclust._fit.training import Training
from roughclust._messages import Argument, Message, Parameter
from roughclust._scoring.measure import with_measures
from roughclust._scoring.predict import open_passes
from roughclust._sources import open_input
from roughclust._table.table import Layout, Table
from roughclust._workers import Workers
from roughclust.exceptions import FitWarning

_SPREAD = 0.1  # the paper's β: the share of a first centre on the levels that its row lacks
_START_LIMITS = Limits(300, 1e-6)  # the defaults of `FuzzyCentroids`


@dataclass(frozen=True)
class Evolution(FuzzyMethod):
    """Evolves a population of fuzzy solutions on a sample, and adopts the most confident one."""

    objectives: Objectives
    select: Selection
    population_size: int
    patience: int
    sample_size: Any  # as the estimator takes it
    needs_mass: bool  # whether the objectives read `Statistics.mass`

    def best_run(self, search: Search, rule: Rule) -> Run:
        """Evolve a front on a sample, and return the adopted solution's run on all rows.

        A tuned fuzziness is lowered until a solution works. If none does, the result of the plain
        fuzzy iteration is the whole front.
        """
        training, k = search.training, search.n_clusters
        self._check_size(rule.layout, k)
        sample = draw_sample(training.usable, self.sample_size, k, search.rng)
        passes = TablePasses(sample, training.workers)
        on_sample = replace(training, usable=sample, passes=passes)
        sample_search = replace(search, training=on_sample, limits=_START_LIMITS)
        plain = None  # the solution of the fuzzy iteration alone
        if search.is_auto or self.is_tuned:
            plain = self.iterate(replace(sample_search, init="auto"), rule)
            rule = plain.rule
        first = _first_population(sample_search, rule, plain, self.population_size)
        front: list[Run] = []  # of the latest fuzziness that was tried

        def fit(rule: Rule) -> Run:
            operators = Operators(sample, rule, k, search.rng, training.workers, self.needs_mass)
            solutions, n_iter, converged = evolve(
                operators, first, self.objectives, self.select, search.limits, self.patience
            )
            front[:] = [Run(rule, c, passes.share(rule, c), n_iter, converged) for c in solutions]
            by_confidence = sorted(front, key=confidence, reverse=True)
            return next((run for run in by_confidence if self.works(run, passes)), by_confidence[0])

        best = self.tuned(fit, rule, passes)
        if best is None:
            assert plain
            best, front = plain, [plain]
        self.warn_of_collapse(best, passes)
        return _on_all_rows(training, sample, front, [run is best for run in front].index(True))

    def works(self, run: Run, passes: Passes) -> bool:
        """Mutation keeps a population moving, so a solution is not asked to have settled."""
        return not has_collapsed(run, passes)

    def _check_size(self, layout: Layout, k: int) -> None:
        """Refuse a population whose statistics would pass the limit on clusters × levels."""
        size, height = self.population_size, Statistics.height(layout)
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


def adopt(
    model: Model, solution: int, X: Any, sample_weight: Any, keeps_order: bool, workers: Workers
) -> Fitted:
    """Return the model with another member of its front in use, measured on the training table.

    The clusters are numbered by size, unless it `keeps_order`.
    """
    front, rule = model.front, model.rule
    assert front
    if check_count("solution", solution, least=0) >= len(front.centres):
        raise ValueError(
            "solution must be a position in pareto_front_, from 0 to "
            f"{len(front.centres) - 1}, not {solution}."
        )
    source, centres = open_input(X), front.centres[solution]
    passes, table = open_passes(model, source, sample_weight, workers)
    statistics = passes.assign(rule, centres)
    if not statistics.sizes.any():
        raise ValueError("adopt needs the training table, but X has no usable row.")
    if not statistics.sizes.all():
        warn(f"Solution {solution} has a cluster that is no row's first choice.", FitWarning)
    by_size = np.argsort(-statistics.sizes, kind="stable")
    adopted = replace(
        model,
        centres=centres,
        statistics=statistics,
        order=np.sort(by_size) if keeps_order else by_size,
        cost=rule.cost(centres, passes.share(rule, centres)),
        front=front._replace(adopted=int(solution)),
        names=(),
    )
    return Fitted(with_measures(adopted, source, sample_weight, workers), table)


def _first_population(search: Search, rule: Rule, plain: Run | None, size: int) -> Centres:
    """Return `size` solutions side by side. With `init="auto"`, the first is the plain one.

    In a refit they all are, since another start could replace the clusters that it must keep.
    """
    if plain and search.is_refit:
        return side_by_side([plain.centres] * size)
    solutions = [plain.centres] if plain and search.is_auto else []
    init = "random" if search.is_auto else search.init
    all_seeds = replace(search, init=init, n_init=size - len(solutions)).seeds(rule)
    seeded = side_by_side([rule.start(seeds) for seeds in all_seeds])
    centres = side_by_side([*solutions, _change_shares(seeded, lambda s: _spread(s, rule.layout))])
    return centres.take(np.arange(size * search.n_clusters) % len(centres))


def _spread(one_hot: Floats, layout: Layout) -> Floats:
    """Move a share β from each centre's own level to the column's others, in [slot, cluster]."""
    n_others = layout.per_slot(layout.missing_codes - layout.skip_missing)[:, None]
    shares = np.where(one_hot > 0, 1 - _SPREAD, _SPREAD / np.maximum(n_others, 1))
    shares[layout.skipped_slots] = 0
    return shares / layout.per_slot(layout.per_column(shares))


def _change_shares(centres: Centres, change: Callable[[Floats], Floats]) -> Centres:
    """Return the centres with changed shares. Bare modes have none, and stay as they are."""
    (parameters,) = centres.families
    if "shares" not in parameters:
        return centres
    return Centres(({**parameters, "shares": change(parameters["shares"])},), {})


def _on_all_rows(training: Training, sample: Table, front: list[Run], best: int) -> Run:
    """Carry the front from the sample to all rows, and return the best solution's run.

    The centres stay as they are, except that levels which the sample missed get a small share.
    """
    rule, solutions = front[best].rule, [run.centres for run in front]
    sampled = TablePasses(sample, training.workers).count_all().level_counts()[:, 0]
    is_level = np.ones(len(sampled), bool)
    is_level[rule.layout.missing_slots] = [
        column.gap_is_level and column.missing_share > 0 for column in training.schema.coded
    ]
    if not sampled[is_level].all():
        counts = training.passes.assign(rule, solutions[best]).pooled().level_counts()[:, 0]
        solutions = [
            _change_shares(centres, lambda s: add_rare_levels(s, rule.layout, sampled, counts))
            for centres in solutions
        ]
    statistics = training.passes.share(rule, solutions[best])
    total = statistics.mass.sum() * training.typed.weight_unit
    whole = Front(tuple(_measure(run, total) for run in front), tuple(solutions), best)
    return replace(front[best], centres=solutions[best], statistics=statistics, front=whole)


def _measure(run: Run, total_weight: float) -> Solution:
    """Return the figures of a sample's run, with its compactness scaled to all rows' weight."""
    mass, separation = float(run.statistics.mass.sum()), run.rule.separation(run.centres)
    return Solution(
        float(run.cost * total_weight / mass),
        xie_beni_index(run.cost / mass, separation),
        confidence(run),
        separation,
    )
