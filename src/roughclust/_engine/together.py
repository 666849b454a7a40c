"""The `together` parameter: the groups of columns that it names, and their weights."""

import math
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.unused import Constant, Empty
from roughclust._columns.schema import Schema
from roughclust._core.costs import MOST_CORRELATED
from roughclust._engine.joints import MOST_BINS, MOST_COMBINATIONS
from roughclust._messages import Argument, Message, Parameter
from roughclust._sources.selectors import find_columns

Together = tuple[tuple[Hashable, ...], ...]  # names or positions of the user's columns
_WHOLE_VOTE = 0.9999  # Votes are rounded, so three thirds add up to a little less than 1.


def check_together(parameter: Any) -> Together:
    """Return the parameter as tuples, or refuse one of another shape."""

    def is_list(value: Any) -> bool:
        return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)

    if parameter is None:
        return ()
    if not (is_list(parameter) and all(map(is_list, parameter))):
        raise ValueError(
            f"together must be a list of tuples of columns, such as [('q1', 'q2')], not "
            f"{parameter!r}."
        )
    return tuple(map(tuple, parameter))


def find_together(together: Together, schema: Schema) -> list[Indices]:
    """Return the groups, as ascending positions in the encoded table.

    Tuples that share a column become one group. A column that never varies depends on no other,
    and is passed over.

    Raises:
        ValueError: A column is unknown or cannot be in a group, or a group is too large.
    """
    groups: list[set[int]] = []
    for names in together:
        group = {_encoded_source(p, schema) for p in find_columns("together", names, list(schema))}
        if len(group) < 2:
            raise _refusal(f" needs two or more different columns in each group, not {names!r}.")
        group = group.union(*(other for other in groups if other & group))
        groups = [*(other for other in groups if not other & group), group]
    varying = ([p for p in sorted(group) if _varies(schema.column_at(p))] for group in groups)
    return [_encoded_group(group, schema) for group in sorted(varying) if len(group) > 1]


def _encoded_source(position: int, schema: Schema) -> int:
    """Return the position of the column that is encoded for this one.

    That is the column itself, except that a set of dummies is read as its first column.
    """
    column = schema.column_at(position)
    if not column.kind.is_read_by_other:
        return position
    return next(other.position for other in schema.in_use if column.name in other.names_read)


def _varies(column: Column) -> bool:
    return not isinstance(column.kind, Constant | Empty)


def _encoded_group(positions: list[int], schema: Schema) -> Indices:
    """Return where these columns are in the encoded table, if they can be one group."""
    columns = list(map(schema.column_at, positions))
    for column in columns:
        _check_column(column)
    group = np.flatnonzero(np.isin(schema.used_positions, positions))
    coded = group[group < schema.layout.n_columns]
    n_numbers = len(group) - len(coded)
    n_codes = schema.layout.missing_codes[coded] + 1  # the levels, and the gap
    size = math.prod(n_codes.tolist()) * (MOST_BINS + 1) ** n_numbers
    if len(coded) and size > MOST_COMBINATIONS:
        raise _refusal(
            f" joins {', '.join(repr(column.name) for column in columns)}, whose levels and gaps "
            f"have {size:,} combinations, above the limit of {MOST_COMBINATIONS:,}. Join fewer "
            "columns, or merge their rare levels."
        )
    if n_numbers > MOST_CORRELATED:
        raise _refusal(
            f" joins {columns[0].name!r} and {n_numbers - 1} other numbers, above the limit of "
            f"{MOST_CORRELATED} in a group. Join fewer columns."
        )
    return group


def _check_column(column: Column) -> None:
    """Refuse a column that cannot be in any group."""
    if not column.is_in_use:
        raise _refusal(
            f" names {column.name!r}, which is not clustered on ({column.why}). Take it out of "
            "its group."
        )
    if column.kind.parts:
        raise _refusal(
            f" names {column.name!r}, which has several answers in a cell. Take it out of its "
            "group, or read each cell as one level with ",
            Argument("categorical", [column.name]),
            ".",
        )


def _refusal(*parts: str | Argument) -> ValueError:
    return ValueError(Message(Parameter("together"), *parts))


def weights_together(weights: Floats, together: Together, schema: Schema) -> Floats:
    """Return the weights of the user's columns, adjusted for the groups in `together`.

    A joint distribution already counts once what its columns repeat of each other, so twins in one
    group get back the votes that they shared. A group's coded columns then all get the mean of
    their weights. If it has two or more numbers, they get 1, since a covariance block takes no
    weight.
    """
    adjusted = weights.copy()
    for group in find_together(together, schema):
        columns, positions = list(map(schema.used_at, group.tolist())), schema.used_positions[group]
        for column in columns:
            if not weights[column.position]:
                raise _refusal(
                    f" names {column.name!r}, whose weight is 0. Take it out of its group."
                )
            if weights[column.position] == column.vote:
                vote = column.vote + sum(c.vote for c in columns if c.name in column.twins)
                adjusted[column.position] = 1 if vote > _WHOLE_VOTE else vote
        coded, numbers = np.split(positions, [group.searchsorted(schema.layout.n_columns)])
        if len(coded):
            adjusted[coded] = adjusted[coded].mean()
        if len(numbers) > 1:
            adjusted[numbers] = 1
    return adjusted
