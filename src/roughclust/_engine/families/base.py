"""What every family offers, for coded columns and for numeric ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._columns.kinds import Column
from roughclust._columns.schema import Schema
from roughclust._core.family import CompiledFamily
from roughclust._core.scaling import LIMIT
from roughclust._engine.centres import Parameters, Seeds
from roughclust._engine.families.draws import draw_codes
from roughclust._engine.statistics import Statistics
from roughclust._engine.terms import Terms
from roughclust._fields import Fields
from roughclust._table.table import Layout, Table


class Saved(NamedTuple):
    """How one of a family's parameters is kept in a model file.

    Attributes:
        per: What the parameter has one entry for, in each cluster. With "column" or "slot", the
            entries are numbers that are saved with their columns. With "code", each column has one
            entry, which is one of its levels. With "family", all entries are saved with the family.
        low: The least value that a file may give an entry.
        high: The greatest such value.
        length: The number of entries in each cluster, if `per` is "family".
    """

    per: Literal["column", "slot", "code", "family"]
    low: float = 0.0
    high: float = 1.0
    length: int = 0


SAVED_MODES = Saved("code")
SAVED_SHARES = Saved("slot", 0, 1 + 1e-6)  # a sum of shares may round up
SAVED_MEANS = Saved("column", -2 * LIMIT, 2 * LIMIT)

# The prior on shares is worth this many rows, since a weaker one lets small classes overfit. On
# labelled tables, anything from 4 to 8 does about equally well. So many would outweigh a tiny
# table's own rows, so the prior is also limited to a share of those.
_PRIOR_ROWS, _MOST_PRIOR_SHARE = 6, 0.1


@dataclass(frozen=True)
class FitContext:
    """What a distribution may learn from the training table before the search starts."""

    schema: Schema
    table: Table
    smoothing: float  # the estimator's `smoothing`, times `row_weight`
    row_weight: float = 1.0  # the weight in `table` of a row that counts once
    together: Sequence[Indices] = ()  # each group of `together=`, as ascending positions in `table`

    @property
    def level_smoothing(self) -> float:
        """The weight of the prior on a class's shares of levels."""
        n_rows = self.table.total_weight / self.row_weight
        return self.smoothing * min(_PRIOR_ROWS, _MOST_PRIOR_SHARE * n_rows)

    @property
    def numbers_together(self) -> list[Indices]:
        """The numeric columns of each group that has two or more. Each is a covariance block."""
        numbers = (group[group >= self.schema.layout.n_columns] for group in self.together)
        return [group for group in numbers if len(group) > 1]


@dataclass(frozen=True, eq=False)
class Family:
    """Some columns of a table that have one distribution, or one distance, within a cluster.

    A family holds settings, but no estimates. `update` returns its `Parameters`, which `Centres`
    keeps. Every `statistics` that its methods take covers only its columns. Its costs are
    unweighted, and `Terms` applies the column weights.

    A new distribution subclasses `Categorical` or `Gaussian`, and overrides what differs.
    """

    name: ClassVar[str]  # in model files
    is_density: ClassVar[bool] = False  # whether its costs are negative log densities

    table_layout: Layout
    columns: Indices  # ascending positions in the encoded table

    @classmethod
    def suits(cls, column: Column) -> bool:
        """Return whether `LatentClass` may give this distribution to the column.

        The answer must not depend on the column's name or position.
        """
        return False

    @classmethod
    def accepts(cls, columns: Indices, context: FitContext) -> Mask:
        """Return which of the columns that it `suits` it takes, now that it can see their rows."""
        return np.ones(len(columns), bool)

    @classmethod
    def for_fit(cls, columns: Indices, context: FitContext) -> Self:
        """Return the family of the columns that it `accepts`, ready to be fitted."""
        return cls(context.schema.layout, columns)

    @property
    def layout(self) -> Layout:
        """The layout of a table that has only this family's columns."""
        raise NotImplementedError

    def select(self, statistics: Statistics) -> Statistics:
        """Return this family's part of the table's statistics, which the methods below take."""
        raise NotImplementedError

    @cached_property
    def compiled(self) -> CompiledFamily:
        """Its steps of EM, in Cython."""
        raise NotImplementedError

    @property
    def is_compiled(self) -> bool:
        """Whether EM may run on `compiled` alone. If not, it calls the methods below, more slowly.

        An inherited `compiled` does not count, since the subclass may have changed any step.
        """
        return "compiled" in vars(type(self))

    def sums(self, statistics: Statistics) -> tuple[Floats, Floats]:
        """Return the sizes [cluster] and the family's sums [entry, cluster], for `compiled`."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached `compiled`, which another process builds again if it needs it."""
        return {name: value for name, value in vars(self).items() if name != "compiled"}

    def update(self, statistics: Statistics) -> Parameters:
        """Return the parameters that fit the counted rows best. In EM this is the M step."""
        raise NotImplementedError

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        """Add what each cell of its columns costs in each cluster."""
        raise NotImplementedError

    def at_seeds(self, seeds: Seeds) -> Parameters:
        """Return the parameters of clusters that hold only the seeds. Only distances need it."""
        raise NotImplementedError

    def typical(self, parameters: Parameters) -> Array:
        """Return each cluster's most typical code or scaled number, as [column, cluster]."""
        raise NotImplementedError

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        """Return each cluster's squared move, summed over the columns. It decides convergence."""
        raise NotImplementedError

    def penalty(self, parameters: Parameters, statistics: Statistics, weights: Floats) -> float:
        """Return the negative log prior of the parameters, given the weights of its columns.

        `update` must minimise the rows' cost plus this.
        """
        return 0.0

    def n_parameters(self, statistics: Statistics) -> int:
        """Return the number of free parameters in all clusters. Only densities need it."""
        raise NotImplementedError

    def least_costs(self, statistics: Statistics) -> Floats:
        """Return what each cluster's rows cost at their best parameters, as [column, cluster].

        The search for latent classes compares these to choose which classes to merge, so only
        densities need it. A term that is the same however the rows are grouped may be left out.
        """
        raise NotImplementedError

    def draw(
        self, parameters: Parameters, classes: Indices, table: Table, rng: "np.random.Generator"
    ) -> Array:
        """Return random cells of its columns as [column, row], for rows of these `classes` [row].

        `table` is the one being filled. Its numbers are drawn first, so levels may depend on them.
        Only densities of single rows need this method, for the bootstrap test.
        """
        raise NotImplementedError

    @property
    def saved(self) -> dict[str, Saved]:
        """How each of its parameters is kept in a model file."""
        raise NotImplementedError

    def write(self, columns: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Return the settings that scoring needs, for the family's entry in a model file.

        `columns` has the file's entry for each of its columns. A setting of a single column is
        added to that entry in place.
        """
        return {}

    @classmethod
    def read(
        cls, table_layout: Layout, columns: Indices, fields: Fields, by_column: Sequence[Fields]
    ) -> Self:
        """Return the family that `write` described. It can score rows, but not be fitted again."""
        return cls(table_layout, columns)


class CodedFamily(Family):
    """A family of coded columns, whose costs the kernels look up by level.

    A subclass writes `level_costs`. Unless it says otherwise, its parameters are each cluster's
    "modes" as [column, cluster] and "shares" as [slot, cluster].
    """

    @cached_property
    def layout(self) -> Layout:
        whole = self.table_layout
        if len(self.columns) == whole.n_columns and not whole.n_numbers:
            return whole
        n_levels, skips = whole.missing_codes[self.columns], whole.skip_missing[self.columns]
        return Layout(n_levels.tolist(), 0, skips, whole.has_items)

    @cached_property
    def slots(self) -> Indices:
        """The positions of its slots among those of the whole table."""
        shifts = self.table_layout.starts[self.columns] - self.layout.starts[:-1]
        return np.arange(self.layout.n_slots) + self.layout.per_slot(shifts)

    def select(self, statistics: Statistics) -> Statistics:
        if len(self.columns) == self.table_layout.n_columns:
            return statistics
        return statistics.of_slots(self.layout, self.slots)

    def sums(self, statistics: Statistics) -> tuple[Floats, Floats]:
        return np.ascontiguousarray(statistics.sizes), np.ascontiguousarray(statistics.counts)

    def level_costs(self, parameters: Parameters) -> Floats:
        """Return what each level costs, as [slot, cluster]."""
        raise NotImplementedError

    def shares(self, parameters: Parameters) -> Floats:
        """Return each level's share of its column, as [slot, cluster]."""
        return parameters["shares"]

    def update(self, statistics: Statistics) -> Parameters:
        return {"modes": statistics.modes(), "shares": statistics.shares()}

    def add_terms(self, parameters: Parameters, terms: Terms) -> None:
        terms.add_levels(self.slots, self.level_costs(parameters))

    def typical(self, parameters: Parameters) -> Array:
        return parameters["modes"]

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        return np.square(self.shares(new) - self.shares(old)).sum(axis=0)

    def draw(
        self, parameters: Parameters, classes: Indices, table: Table, rng: "np.random.Generator"
    ) -> Array:
        return draw_codes(self.layout, self.shares(parameters), classes, rng)

    @property
    def saved(self) -> dict[str, Saved]:
        return {"modes": SAVED_MODES, "shares": SAVED_SHARES}


class NumericFamily(Family):
    """A family of numeric columns, whose costs are quadratic. It has the parameter "means"."""

    @cached_property
    def layout(self) -> Layout:
        return Layout([], len(self.columns), False)

    @cached_property
    def numbers(self) -> Indices:
        """The positions of its columns among the table's numeric ones."""
        return self.columns - self.table_layout.n_columns

    def select(self, statistics: Statistics) -> Statistics:
        if len(self.columns) == self.table_layout.n_numbers:
            return statistics
        return statistics.of_numbers(self.layout, self.numbers)

    def sums(self, statistics: Statistics) -> tuple[Floats, Floats]:
        sizes, moments = statistics.sizes, statistics.moment_rows
        return np.ascontiguousarray(sizes), np.ascontiguousarray(moments)

    def typical(self, parameters: Parameters) -> Array:
        return parameters["means"]

    def movement(self, old: Parameters, new: Parameters, statistics: Statistics) -> Floats:
        """Measure each mean's move in units of its column's standard deviation."""
        seen, _, squares = statistics.moments
        # Numbers are centred, so their mean square is their variance.
        precisions = seen.sum(axis=1) / np.maximum(squares.sum(axis=1), 1e-100)
        return precisions @ np.square(new["means"] - old["means"])

    @property
    def saved(self) -> dict[str, Saved]:
        return {"means": SAVED_MEANS}
