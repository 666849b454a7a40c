"""Encodes the user's rows under a fitted schema, and decodes centres into the user's values."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._checks import warn
from roughclust._columns.items import decode_items
from roughclust._columns.kinds import Kind, Unseen
from roughclust._columns.schema import Schema
from roughclust._messages import Argument, Message
from roughclust._reading.weights import check_quantities, read_weights
from roughclust._sources import Frame
from roughclust._sources.frames import frame_of_columns
from roughclust._sources.groups import Groups, read_groups
from roughclust._sources.results import make_array, make_frame
from roughclust._sources.values import Values
from roughclust._table.bags import AnyTable, Bags
from roughclust._table.table import Table
from roughclust._workers import Workers
from roughclust.exceptions import UnseenLevelsWarning

# A column "matches next to nothing" if this share of its cells is unseen, in enough of them.
_NEARLY_ALL = 0.9
_ENOUGH_CELLS = 5


class Records(NamedTuple):
    """An encoded table with one row for each of the frame's, and its unseen cells by column."""

    table: Table
    unseen: dict[Hashable, Unseen]


def encode_values(
    schema: Schema, values: Sequence[Values], n_rows: int, weights: Floats | None, workers: Workers
) -> Records:
    """Encode the cells of the schema's `inputs`. `values` has one entry for each of those."""
    table, unseen = schema.zeros(n_rows, weights), dict[Hashable, Unseen]()
    for layer, encoded in zip(schema.layers, table.layers, strict=True):
        cells = {i: values[source] for i, source in enumerate(layer.sources.tolist())}
        unseen |= encode_into(encoded, layer, cells, workers)
        values = values[len(layer.in_use) :]
    return Records(table, unseen)


def encode_into(
    table: Table, schema: Schema, cells: dict[int, Values], workers: Workers
) -> dict[Hashable, Unseen]:
    """Encode some columns into the table, and return their unseen cells by name.

    The keys of `cells` are indices into `schema.used`. The dict is emptied as the columns are
    encoded, which frees their memory.
    """
    columns, by_kind = {i: schema.used_at(i) for i in cells}, dict[type[Kind], list[int]]()
    indices = list(columns)
    for i, column in columns.items():
        by_kind.setdefault(type(column.kind), []).append(i)
    for kind, of_kind in by_kind.items():
        cells.update(zip(of_kind, kind.prepare([cells[i] for i in of_kind], workers), strict=True))
    unseen = workers.map(
        lambda i: columns[i].kind.encode(cells.pop(i), table.column(i)),
        indices,
        table.n_rows * len(indices),
    )
    return {columns[i].name: u for i, u in zip(indices, unseen, strict=True) if u}


def read_values(
    schema: Schema, frame: Frame, workers: Workers, owner: str = "the model"
) -> list[Values]:
    """Return the cells of each of the schema's `inputs`, read as the fit read its own."""
    if frame.is_void:
        frame = frame_of_columns(dict.fromkeys(schema, np.zeros(0)), 0, is_named=True)
    columns = zip(schema.inputs, schema.read(frame, workers, owner), strict=True)
    return [column.interpret(cells, hints) for column, (cells, hints) in columns]


def encode_records(
    schema: Schema, frame: Frame, workers: Workers, owner: str = "the model"
) -> Records:
    """Read and encode a frame row for row, without weights."""
    values = read_values(schema, frame, workers, owner)
    return encode_values(schema, values, frame.n_rows, None, workers)


def find_groups(schema: Schema, frame: Frame, workers: Workers) -> Groups | None:
    """Return each record's object, or None if the schema is one of plain rows."""
    if schema.group is None:
        return None
    if frame.is_void:
        return Groups(np.zeros(0, object), np.zeros(0, np.int32))
    return read_groups(frame, schema.locate_group(frame), workers)


def encode_keeping_values(
    schema: Schema, frame: Frame, weights: Floats | None, workers: Workers, owner: str = "the model"
) -> tuple[Table, dict[int, Values]]:
    """Return the encoded table, and by position the cells of the schema's `inputs`."""
    read = zip(schema.inputs, read_values(schema, frame, workers, owner), strict=True)
    values = {c.position: c.kind.prepare([cells], workers)[0] for c, cells in read}
    records = encode_values(schema, list(values.values()), frame.n_rows, weights, workers)
    return records.table, values


def weights_under(
    schema: Schema, frame: Frame, sample_weight: Any, workers: Workers
) -> Floats | None:
    """Return the weights [row] of new rows under a fitted schema, or None if there are none.

    An object's score depends on its records' quantities. So with no `sample_weight`, a model of
    objects reads the column that it was fitted with, and raises if that is absent.
    """
    if schema.group is not None:
        check_quantities(sample_weight)
    if schema.group is not None and sample_weight is None:
        sample_weight = schema.weights_for(None, None)
        if sample_weight and not frame.is_void and frame.find(sample_weight.source) is None:
            raise ValueError(
                Message(
                    f"The quantities in column {sample_weight.source!r} are absent. "
                    "Add them, or pass ",
                    Argument("sample_weight", 1),
                    " to count each record once.",
                )
            )
    return read_weights(frame, sample_weight, workers, schema.cap)[0]


def gather(schema: Schema, records: Table, groups: Groups | None, workers: Workers) -> AnyTable:
    """Return the rows that get a label: the records themselves, or their objects."""
    if groups is None:
        return records
    owners, n_objects = groups.owners, len(groups.ids)
    if not schema.layout.skip_missing.all() and len(blank := schema.blank_rows(records)):
        # An object whose records are all blank gets no weight, or else its gaps would be items.
        is_usable = np.bincount(np.delete(owners, blank), minlength=n_objects)[owners] > 0
        weights = records.weights_or_ones()
        records = records.with_weights(weights * is_usable)
    return Bags.of_records(records, owners, n_objects, workers)


def encode(
    schema: Schema, frame: Frame, sample_weight: Any, workers: Workers, owner: str = "the model"
) -> AnyTable:
    """Return the rows or objects to score. Warns of the columns that match next to nothing."""
    records, unseen = encode_records(schema, frame, workers, owner)
    warn_of_unseen(unseen)
    records = records.with_weights(weights_under(schema, frame, sample_weight, workers))
    return gather(schema, records, find_groups(schema, frame, workers), workers)


def warn_of_unseen(unseen: dict[Hashable, Unseen]) -> None:
    """Warn of each column in which nearly all cells have levels that the fit did not see."""
    for name, cells in unseen.items():
        if cells.n_cells >= _ENOUGH_CELLS and cells.share >= _NEARLY_ALL:
            warning = UnseenLevelsWarning(
                f"Column {name!r} matches next to nothing seen at fit: {cells.n_cells:,} cells"
                f"{cells.such_as} score as missing. Check its spelling and type."
            )
            warning.column = name
            warn(warning)


def decode_rows(schema: Schema, codes: Codes, numbers: Floats) -> Any:
    """Return encoded rows as the user's values, in the kind of table that was fitted.

    `codes` and `numbers` are [column, row]. If an array was fitted, the result keeps the columns
    that are not in use, so that positions stay the same.
    """
    schema = schema.without_covariates() if schema.covariates else schema
    parts: dict[int, list[Any]] = {}
    for column, encoded in zip(schema.used, [*codes, *numbers], strict=True):
        parts.setdefault(column.position, []).append(column.kind.decode(encoded))
    unused = np.zeros(codes.shape[1])
    columns = {
        c.name: c.kind.join(parts[c.position]) if c.position in parts else c.kind.decode(unused)
        for c in (schema.shown if schema.library else schema.columns)
    }
    for column in schema.in_use:
        columns |= column.kind.unfold(column.name, columns[column.name])
    return (
        make_frame(columns, schema.library) if schema.library else make_array([*columns.values()])
    )


def decode_bag(schema: Schema, shares: Floats) -> dict[Hashable, dict[Any, float]]:
    """Return the `shares` [slot] of one bag or centre as `{column: {value: share}}`."""
    bag = {
        c.name: {} if c.kind.encoded_as else decode_items(c.kind, np.ones(1)) for c in schema.shown
    }
    for column, its_shares in zip(
        schema.used, np.split(shares, schema.layout.starts[1:-1]), strict=True
    ):
        items = decode_items(column.kind, its_shares)
        bag[column.name] |= {k: w for k, w in items.items() if column.part is None or k is not None}
    return bag
