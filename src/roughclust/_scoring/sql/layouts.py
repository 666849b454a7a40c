"""The text of a whole query: its steps, and how their results are added to the table's rows.

Each step is a common table expression, on a line of its own. The table's other columns are unknown,
so each layout uses what its database has for keeping them and leaving out the steps' own values.
"""

from collections.abc import Callable, Sequence

from roughclust._scoring.sql.expressions import write
from roughclust._scoring.sql.steps import Step

SOURCE = "rc_source"  # the name under which a step finds the table's columns

Outputs = dict[str, str]  # the name of each new column's value, by the column's quoted name


def _with_except(table: str, steps: list[Step], outputs: Outputs, dialect: str) -> str:
    """Let the steps carry the table's columns along, and drop their own values from the star."""

    def star(dropped: Sequence[str]) -> str:
        word = "EXCEPT" if dialect == "bigquery" else "EXCLUDE"
        return f"* {word} ({', '.join(dropped)})" if dropped else "*"

    selects = [
        _select(
            [star(step.dropped), *_new_values(step, dialect)],
            f"{_step_name(i) if i else table} AS {SOURCE}",
        )
        for i, step in enumerate(steps)
    ]
    return _chain(selects, [star(list(outputs.values())), *_renamed(outputs)])


def _with_struct(table: str, steps: list[Step], outputs: Outputs, dialect: str) -> str:
    """Let the steps carry the table's columns along in one struct, which the end unpacks."""
    selects = [_select([f"STRUCT(*) AS {SOURCE}"], table)]
    for i, step in enumerate(steps, 1):
        selects.append(_select([SOURCE, *step.kept, *_new_values(step, dialect)], _step_name(i)))
    return _chain(selects, [f"{SOURCE}.*", *_renamed(outputs)])


def _with_lateral(table: str, steps: list[Step], outputs: Outputs, dialect: str) -> str:
    """Run the steps in a subquery for each row."""
    subquery = _chain(_for_one_row(steps, dialect), _renamed(outputs))
    joined = f"{table} AS {SOURCE} CROSS JOIN LATERAL (\n{subquery}\n) AS rc_result"
    return _select(["*"], joined)


def _with_json(table: str, steps: list[Step], outputs: Outputs, dialect: str) -> str:
    """Run the steps in a subquery for each row, whose one value is a JSON array of the results."""
    packed = f"JSON_ARRAY(JSON_ARRAY({', '.join(outputs.values())}))"
    subquery = _chain(_for_one_row(steps, dialect), [packed])
    columns = [f"JSON_EXTRACT(rc_result.value, '$[{i}]') AS {x}" for i, x in enumerate(outputs)]
    joined = f"{table} AS {SOURCE} CROSS JOIN JSON_EACH((\n{subquery}\n)) AS rc_result"
    return _select([f"{SOURCE}.*", *columns], joined)


LAYOUTS: dict[str, Callable[[str, list[Step], Outputs, str], str]] = {
    "except": _with_except,
    "struct": _with_struct,
    "lateral": _with_lateral,
    "json": _with_json,
}


def _for_one_row(steps: list[Step], dialect: str) -> list[str]:
    """Return the SELECT of each step, for a subquery that scores a single row.

    OFFSET keeps the planner from copying a step's expressions to every place that names them.
    """
    return [
        _select([*step.kept, *_new_values(step, dialect)], _step_name(i) if i else None)
        + " LIMIT 1 OFFSET 0"
        for i, step in enumerate(steps)
    ]


def _chain(selects: list[str], columns: list[str]) -> str:
    """Return a query that names the selects in turn, and takes these columns from the last."""
    named = ",\n".join(f"{_step_name(i)} AS ({select})" for i, select in enumerate(selects, 1))
    return f"WITH {named}\n{_select(columns, _step_name(len(selects)))}"


def _select(columns: list[str], source: str | None) -> str:
    return f"SELECT {', '.join(columns)}" + (f" FROM {source}" if source else "")


def _new_values(step: Step, dialect: str) -> list[str]:
    return [f"{write(value, dialect)} AS {name}" for name, value in step.new.items()]


def _renamed(outputs: Outputs) -> list[str]:
    return [f"{value} AS {name}" for name, value in outputs.items()]


def _step_name(number: int) -> str:
    return f"rc_step_{number}"
