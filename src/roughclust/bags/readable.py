"""Centres in the user's values: for each cluster, `{column: {value: weight}}`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Floats
from roughclust._checks import check_number
from roughclust._table.decode import user_values
from roughclust._table.encode import encode_frame
from roughclust._table.frames import frame_of_columns, objects
from roughclust._table.schema import LEFT_OUT, Schema
from roughclust._table.selectors import suggest
from roughclust._workers import Workers
from roughclust.bags.sparse import Bags

Centre = dict[Hashable, dict[Any, float]]


def decode_centre(schema: Schema, shares: Floats) -> Centre:
    """The values of positive share, heaviest first. A gap is None, and a bin is its middle."""
    parts = np.split(shares, schema.layout.starts[1:-1])
    by_position = {c.position: part for c, part in zip(schema.coded, parts, strict=True)}
    centre = {}
    for column in schema.columns:
        if column.role in LEFT_OUT:
            continue
        part, levels = by_position.get(column.position, np.ones(1)), column.levels
        codes = np.flatnonzero(part)
        codes = codes[np.argsort(-part[codes], kind="stable")]
        values = user_values(column, [levels[c] if c < len(levels) else None for c in codes])
        weights: dict[Any, float] = dict.fromkeys(values, 0.0)
        for value, weight in zip(values, part[codes].tolist(), strict=True):
            weights[value] += weight  # the middles of two bins can round to one date
        centre[column.name] = weights
    return centre


def encode_centres(
    schema: Schema, centres: Sequence[Mapping[Any, Any]], workers: Workers
) -> Floats:
    """Shares by [cluster, slot]. A column may have one value in place of a mapping."""
    cells = []
    for cluster, centre in enumerate(centres):
        for name, values in centre.items():
            if name not in schema:
                raise ValueError(
                    f"init names {name!r}, which is not a column.{suggest(name, list(schema))}"
                )
            for value, weight in (values if isinstance(values, Mapping) else {values: 1}).items():
                weight = check_number(f"init's weight of {value!r} in column {name!r}", weight)
                cells.append((cluster, name, value, weight))
    shares = np.zeros((len(centres), schema.layout.n_slots))
    for column, start in zip(schema.coded, schema.layout.starts.tolist(), strict=False):
        if not (own := [cell for cell in cells if cell[1] == column.name]):
            continue
        owners, _, values, weights = zip(*own, strict=True)
        alone = Schema([column._replace(position=0)], True, None, schema.layout.skip_missing)
        frame = frame_of_columns({column.name: objects(values)}, len(own), is_named=True)
        table, unseen = encode_frame(alone, frame, workers)
        if unseen:
            raise ValueError(
                f"init has {unseen[column.name].example!r} in column {column.name!r}, where the "
                "table does not. Use the column's values."
            )
        bags = Bags.of_records(
            table.with_weights(np.array(weights)),
            np.array(owners, np.int32),
            len(centres),
            schema.layout.skip_missing,
            workers,
        )
        shares[:, start : start + alone.layout.n_slots] = bags.dense(np.arange(len(centres)))
    return shares
