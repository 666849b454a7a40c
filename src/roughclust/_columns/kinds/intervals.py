"""What bins and bands share: each number is coded by the interval in which it lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from roughclust._arrays import Array, Floats
from roughclust._columns.kinds.base import Kind, NewCells
from roughclust._columns.kinds.shifts import Finding, ShiftTest, show_change
from roughclust._columns.kinds.sql_cell import Sql, SqlCell


@dataclass(frozen=True)
class Intervals(Kind):
    """Measurements or times that are cut into adjoining intervals. A subclass says where."""

    encoded_as = "codes"
    parameter = "numeric"
    is_measured = True
    other_roles = ("categorical",)

    @property
    def levels(self) -> tuple[float, ...]:
        """The number that stands for each interval."""
        raise NotImplementedError

    @property
    def edges(self) -> list[float]:
        """Where each interval but the first starts."""
        raise NotImplementedError

    def phrase_for(self, code: int) -> str:
        """Return the words by which `check` names the values in one interval."""
        raise NotImplementedError

    def in_sql(self, cell: SqlCell) -> list[Sql]:
        return [cell.steps(cell.let(cell.number()), self.edges, self.n_codes)]

    def decode(self, encoded: Array) -> list[Any]:
        levels = [*self.levels, None]
        return self.user_values([levels[code] for code in encoded.tolist()])

    def compare(self, statistics: Floats, new: NewCells, test: ShiftTest) -> Iterator[Finding]:
        old, counts = statistics[:-1], new.tally[:-1]
        if move := test.most_moved(old, counts, counts.sum()):
            change = show_change(old, counts / counts.sum(), move.entry)
            message = f"The share of {self.phrase_for(move.entry)} went from {change}."
            yield Finding("numbers", new.name, message, True, move.share, test.tolerance)

    def in_new_units(self, refitted: Kind) -> Kind:
        is_alike = isinstance(refitted, type(self)) and refitted.n_codes == self.n_codes
        return refitted if is_alike else self
