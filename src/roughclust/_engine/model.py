"""A fitted model: all that any use of it needs, and no training rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from roughclust._arrays import Codes, Floats, Indices
from roughclust._columns.schema import Schema
from roughclust._core.lookups import recode
from roughclust._engine.centres import Centres, Front
from roughclust._engine.driver import StartCounts
from roughclust._engine.memberships import Hard
from roughclust._engine.passes import Passes, passes_over
from roughclust._engine.priors import ClassShares
from roughclust._engine.regression import Regression
from roughclust._engine.rule import Rule
from roughclust._engine.statistics import Statistics
from roughclust._reading.encoding import encode
from roughclust._sources import Frame
from roughclust._table.bags import AnyTable
from roughclust._table.measures import Summary
from roughclust._table.table import Table
from roughclust._workers import Workers

Result = TypeVar("Result")


class Measures(NamedTuple):
    """What a fit measured of the training rows in the user's own units, for the reports."""

    summaries: dict[int, Summary]  # by column position; clusters are in the user's numbering
    heaviest: float  # the largest weight of a single row, or 1 if the weights are counts
    n_sampled: int | None = None  # the size of the sample behind the medians, if there was one
    caveats: tuple[str, ...] = ()  # how the summaries only approximate the rows, if they do
    # By column position: round numbers between which all values lay. Older files have none.
    ranges: Mapping[int, tuple[float, float]] = {}

    @property
    def are_exact(self) -> bool:
        return not self.caveats


_NOT_YET_MEASURED = Measures({}, 1.0)


@dataclass(frozen=True)
class Model:
    """The whole result of a fit. Scoring with it needs NumPy alone.

    Clusters have two numberings. `centres` and `statistics` keep the fit's, in which a tie goes to
    the lowest cluster. The user's cluster i is the fit's `order[i]`. The methods that score rows
    take and return the user's numbers.
    """

    name: str  # of the estimator
    schema: Schema
    column_weights: Floats  # of all columns, in the user's order
    rule: Rule
    centres: Centres
    statistics: Statistics  # of the training rows, by label
    order: Indices
    cost: float
    n_iter: int
    n_rows: int  # the independent rows that the training weights are worth
    front: Front | None = None
    measures: Measures = _NOT_YET_MEASURED
    names: tuple[str | None, ...] = ()  # that the user gave, by the user's numbers
    objective: float | None = None  # of a mixture: its cost and its penalty
    starts: StartCounts | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the fields, for Dask's and Spark's workers, which rebuild what is cached."""
        return Model, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def n_clusters(self) -> int:
        return len(self.order)

    @cached_property
    def costs(self) -> Any:
        """The costs in the form that the kernels take."""
        return self.rule.costs(self.centres)

    def remembered(self, function: Callable[["Model"], Result]) -> Result:
        """Return the function of this model, which is computed only on the first call."""
        if function not in self._remembered:
            self._remembered[function] = function(self)
        return self._remembered[function]

    @cached_property
    def _remembered(self) -> dict[Any, Any]:
        return {}

    @property
    def statistics_in_rows(self) -> Statistics:
        """The statistics, scaled so that the sizes sum to the independent rows of the fit."""
        return self.statistics * (self.n_rows / self.statistics.sizes.sum())

    def without_covariates(self) -> "Model":
        """Return the model without its covariates, so that the class shares are its prior."""
        shares = ClassShares.parameters(self.centres.prior[ClassShares.key])
        rule, centres = replace(self.rule, prior=ClassShares()), replace(self.centres, prior=shares)
        return replace(self, schema=self.schema.without_covariates(), rule=rule, centres=centres)

    def given_name(self, cluster: int) -> str | None:
        return self.names[cluster] if self.names else None

    def encode(self, frame: Frame, sample_weight: Any, workers: Workers) -> AnyTable:
        return encode(self.schema, frame, sample_weight, workers, self.name)

    def labels(self, table: AnyTable, workers: Workers) -> Codes:
        """Return each row's cheapest cluster, or −1 if it has no usable cell."""
        return self.renumbered(passes_over(table, workers).label(self.costs), table)

    def renumbered(self, labels: Codes, table: AnyTable) -> Codes:
        """Renumber a pass's labels for the user in place, with −1 for blank rows."""
        recode(labels, np.argsort(self.order).tolist(), labels)
        labels[self.schema.blank_rows(table)] = -1
        return labels

    def distances(self, table: AnyTable, workers: Workers) -> Floats:
        """Return each row's cost in each cluster, as [row, cluster]."""
        distances = passes_over(table, workers).distances(self.costs).take(self.order, axis=1)
        distances *= self.rule.unit
        return distances

    def memberships(self, table: AnyTable, workers: Workers) -> Floats:
        """Return the fuzzy memberships or the posterior probabilities, as [row, cluster]."""
        assert not isinstance(self.rule.membership, Hard)
        shares = passes_over(table, workers).memberships(self.costs, self.rule.membership)
        return shares.take(self.order, axis=1)

    def log_likelihoods(self, table: AnyTable, workers: Workers) -> Floats:
        return passes_over(table, workers).log_likelihoods(self.costs)

    def cell_costs(self, table: AnyTable, clusters: Codes) -> Iterator[Floats]:
        """Yield, for each of `schema.used`, what each row's cell costs in `clusters[:, row]`."""
        return self.rule.cell_costs(table, self.centres, self.order[clusters])

    def covariate_costs(self, table: AnyTable, clusters: Codes) -> Iterator[Floats]:
        """Yield what each encoded covariate costs, up to a term that all clusters share."""
        if isinstance(prior := self.rule.prior, Regression):
            assert isinstance(table, Table)
            assert table.covariates
            yield from prior.cell_costs(self.centres.prior, table.covariates, self.order[clusters])

    @property
    def base_costs(self) -> Floats:
        """What a row costs in each cluster before any of its cells."""
        return self.rule.base_costs(self.centres)[self.order].astype(float) * self.rule.unit

    def count(self, passes: Passes) -> Statistics:
        """Return the statistics of one pass under the model's own memberships."""
        return (passes.assign if self.rule.is_hard else passes.share)(self.rule, self.centres)
