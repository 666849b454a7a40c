"""Named values, and the steps in which a query computes them."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from roughclust._columns.kinds.sql_cell import Sql


class Step(NamedTuple):
    """The values that one step computes, and what becomes of the earlier ones."""

    new: dict[str, Sql]  # by name
    kept: list[str]
    dropped: list[str]


class Steps:
    """Values that are computed from each other.

    A SELECT cannot refer to its own aliases in every database. So each value belongs to a step,
    which reads only the step before it. The values are columns, or the fields of a struct `owner`.
    """

    def __init__(self, owner: str = "") -> None:
        self._owner = owner
        # By a value's name: its expression, the names in that, and the step that computes it.
        self._values: dict[str, Sql] = {}
        self._inputs: dict[str, set[str]] = {}
        self._steps: dict[str, int] = {}

    def let(self, value: Sql, after: Sql = None) -> Sql:
        """Name a value, and return a reference to it.

        It is computed in the first step after all the named values that it uses, and after `after`.
        """
        inputs = {c.name for c in value.find_all(exp.Column) if c.table == self._owner}
        awaited = inputs | {after.name} if after else inputs
        name = f"{'f' if self._owner else '_rc'}{len(self._values)}"
        self._values[name], self._inputs[name] = value, inputs
        self._steps[name] = 1 + max((self._steps[earlier] for earlier in awaited), default=0)
        return exp.column(name, self._owner or None)

    def leading_to(self, results: Sequence[Sql]) -> list[Step]:
        """Return the steps that compute these named values, and end with only them.

        A value that no result needs is skipped, and any other is dropped after its last use.
        """
        n_steps = max(self._steps[result.name] for result in results)
        last_uses = {result.name: n_steps + 1 for result in results}
        by_step: dict[int, list[str]] = {step: [] for step in range(1, n_steps + 1)}
        for name, step in reversed(self._steps.items()):
            if name in last_uses:
                by_step[step].append(name)
                last_uses |= {n: max(last_uses.get(n, 0), step) for n in self._inputs[name]}
        steps, available = [], list[str]()
        for step, names in by_step.items():
            new = {name: self._values[name] for name in reversed(names)}
            kept = [name for name in available if last_uses[name] > step]
            steps.append(Step(new, kept, [name for name in available if last_uses[name] <= step]))
            available = [*kept, *new]
        return steps
