"""How a report reads a table under a fitted model, including columns that the model ignores."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from roughclust._columns.kinds.unused import Identifier, Ignored
from roughclust._columns.reading import Given, Reading, Settled
from roughclust._columns.schema import Schema
from roughclust._sources import Frame


def under_fitted_names(schema: Schema, frame: Frame) -> Frame:
    """Return the frame with each fitted column under the name that it has in the schema."""
    if frame.is_void:
        return frame
    names = list(frame.names)
    for name, position in schema.positions_in(frame).items():
        if name in schema:
            names[position] = name
    return replace(frame, names=names)


def reading_beside(
    schema: Schema, head: Frame, weight: Hashable, gaps: Any, takes_outside: bool
) -> Reading:
    """Return how a report reads a frame, of which `head` has the names from `under_fitted_names`.

    The columns in use keep their roles, but numbers are never binned, and new levels count. If the
    report `takes_outside` columns, which the model does not use, they are read as a fit with these
    `gaps` would read them. One that cannot be read is left out, with the error as its reason.
    `weight` names the column of weights, if there is one.
    """
    settled = {}
    for name in head.names:
        column = schema.get(name)
        if weight is not None and name == weight:
            settled[name] = _left_out("the weights")
        elif column and (column.kind.encoded_as or column.kind.is_read_by_other):
            settled[name] = column.settled
        elif column and (isinstance(column.kind, Identifier) or column.position == schema.group):
            settled[name] = _left_out(column.why)
        elif not takes_outside:
            settled[name] = _left_out("not in use")
        elif column and isinstance(column.kind, Ignored):
            settled[name] = Settled(column.kind.outside, declared=column.declared)
    if isinstance(gaps, Mapping):
        gaps = {name: values for name, values in gaps.items() if name in head.names}
    missing = {
        column.name: "level" if column.gap_is_level else "skip"
        for column in schema.coded
        if not column.kind.counts_blanks
    }
    return Reading(
        mixed=True,
        gaps=gaps,
        missing=missing,
        orders_levels=True,
        settled=settled,
        skips_unreadable=True,
        reads_bookkeeping=True,
    )


def _left_out(why: str) -> Settled:
    return Settled(Given("ignore", why))
