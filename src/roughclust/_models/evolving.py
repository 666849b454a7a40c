"""What the evolutionary models share: their parameters, and the front of solutions."""

from typing import Any, ClassVar, Self

from roughclust._checks import RandomState, check_count, is_auto
from roughclust._engine.centres import Front, Solution
from roughclust._engine.model import Model
from roughclust._fit.evolution.method import Evolution, adopt
from roughclust._fit.evolution.nsga import Objectives, Selection, tournament
from roughclust._fit.starts import gives_centres
from roughclust._models.base import model_of
from roughclust._models.fuzzy import FuzzyClusterer
from roughclust._sources.selectors import Selector
from roughclust._workers import Workers

_MOST_SOLUTIONS = 1_000  # ranking compares all pairs


class EvolvingClusterer(FuzzyClusterer):
    """The base of the evolutionary models.

    Args:
        population_size: The number of solutions. "auto" is 20.
        patience: The fit ends after this many stalled generations in a row. "auto" is 8.
        sample_size: The rows to evolve on, as a count or a share. "auto" is all rows up to
            10,000, or 100 a cluster if that is more. The MOFcentroids paper takes 0.3.
        init: The first population. "auto" has the solution of the plain fuzzy iteration, and
            others from random rows. "random" has only the latter, as in the paper. From a seeder
            or given centres, all solutions start alike.
        n_init: The number of starts of that plain fuzzy iteration.
        feature_weights: The weight of each column in a row's cost. None means "equal". It may also
            be "entropy", "neighborhood", a weighting, a mapping from some columns to their weights,
            or a weight for each column.
        max_iter: The most generations.
        tol: A generation stalls if the relative gains of the best objectives sum to at most this.

    Attributes:
        pareto_front_: A `Solution` for each member of the front, the most compact first.
        solution_: The position in `pareto_front_` of the solution that the model uses.
        n_iter_: The number of generations.
    """

    _objectives: ClassVar[Objectives]
    _select: ClassVar[Selection] = tournament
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
        use: Selector = None,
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
        model, keeps_order = model_of(self), gives_centres(self.init)
        with Workers(self.n_jobs) as workers:
            return self._keep(
                adopt(model, solution, X, sample_weight, keeps_order, workers), workers
            )

    @property
    def pareto_front_(self) -> tuple[Solution, ...]:
        """The members of the front, the most compact first."""
        return self._front.solutions

    @property
    def solution_(self) -> int:
        """The position in `pareto_front_` of the solution that the model uses."""
        return self._front.adopted

    @property
    def _front(self) -> Front:
        front = model_of(self).front
        assert front
        return front

    def _method(self) -> Evolution:
        size = self._usual_population if is_auto(self.population_size) else self.population_size
        if (size := check_count("population_size", size, 2)) > _MOST_SOLUTIONS:
            raise ValueError(f"population_size must be at most {_MOST_SOLUTIONS:,}, not {size:,}.")
        patience = self._usual_patience if is_auto(self.patience) else self.patience
        return Evolution(
            **vars(super()._method()),
            objectives=type(self)._objectives,
            select=type(self)._select,
            population_size=size,
            patience=check_count("patience", patience),
            sample_size=self.sample_size,
            needs_mass=self._needs_mass,
        )

    @property
    def _is_as_published(self) -> bool:
        return True

    def _can_use(self, model: Model) -> bool:
        return super()._can_use(model) and model.front is not None
