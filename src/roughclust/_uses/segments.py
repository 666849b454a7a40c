"""A table read whole, beside its rows' clusters: what profiles, rules and reports work on."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.model import Model
from roughclust._table.bags import AnyTable
from roughclust._table.encoding import find_groups
from roughclust._table.inputs import Frame, open_input
from roughclust._table.kinds import Given, Reading
from roughclust._table.kinds.reading import Earlier
from roughclust._table.kinds.recognition import NoColumnsError
from roughclust._table.kinds.unused import Identifier
from roughclust._table.notation import PLAIN
from roughclust._table.table import Table
from roughclust._table.typed_frame import TypedFrame, read_frame
from roughclust._table.weights import WeightTotals, read_weights
from roughclust._uses.measure import by_object
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning


@dataclass(frozen=True)
class Segments:
    """The rows that have a cluster and a weight. Numbers are never binned, and new levels count.

    `scored` is the table as the model reads it, and `scored_labels` are its rows' or objects'.
    """

    model: Model
    scored: AnyTable
    scored_labels: Codes
    typed: TypedFrame
    table: Table  # `typed`, encoded
    labels: Codes
    weights: Floats  # the records of an object share one
    are_counts: bool  # and not survey weights
    workers: Workers

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.model.n_clusters).astype(np.float64)

    def is_used(self, name: Hashable) -> bool:
        return name in self.model.schema and bool(self.model.schema[name].kind.lowers_to)


def read_segments(
    model: Model,
    X: Any,
    sample_weight: Any,
    gaps: Any,
    workers: Workers,
    takes_outside: bool = True,
) -> Segments:
    """Columns in use keep their roles. The others are read as a fit would, with its `gaps`."""
    frame = open_input(X).frame
    sample_weight = model.schema.weights_for(frame, sample_weight)
    given = read_weights(frame, sample_weight, workers)
    scored = model.encode(frame, given, workers)
    labels = scored_labels = model.labels(scored, workers)
    if groups := find_groups(model.schema, frame, workers):
        labels, given = labels[groups.owners], by_object(given, groups)
    weights: Floats = np.where(labels >= 0, 1.0 if given is None else given, 0.0)
    if not weights.any():
        raise ValueError("No row of the table has both a cluster and a weight above zero.")

    weight_position = frame.find(sample_weight) if isinstance(sample_weight, str) else None
    frame = _under_fitted_names(model, frame)
    earlier = [_earlier(model, name, takes_outside) for name in frame.names]
    if weight_position is not None:
        earlier[weight_position] = _left_out("the weights")
    if isinstance(gaps, Mapping):
        gaps = {name: own for name, own in gaps.items() if name in frame.names}
    coded = {c.name: c.gap_is_level for c in model.schema.coded if not c.kind.counts_blanks}
    missing = {name: "level" if is_level else "skip" for name, is_level in coded.items()}
    reading = Reading(True, gaps=gaps, missing=missing, orders_levels=True, earlier=tuple(earlier))
    with warnings.catch_warnings(action="ignore", category=ReadingWarning):  # they become notes
        typed = _read(frame, reading, weights > 0, workers)
    kept, are_counts = weights > 0, bool(groups) or WeightTotals.of(weights).are_whole
    table = typed.encode(workers)
    return Segments(
        model, scored, scored_labels, typed, table, labels[kept], weights[kept], are_counts, workers
    )


def _under_fitted_names(model: Model, frame: Frame) -> Frame:
    names = list(frame.names)
    for name, position in model.schema.positions_in(frame).items():
        names[position] = name if name in model.schema else names[position]
    return replace(frame, names=names)


def _left_out(why: str) -> Earlier:
    return Earlier(Given("ignore", why), PLAIN)


def _earlier(model: Model, name: Hashable, takes_outside: bool) -> Earlier:
    column = model.schema.get(name)
    if column and column.kind.lowers_to:
        return column.as_earlier
    if column and (isinstance(column.kind, Identifier) or column.position == model.schema.group):
        return _left_out(column.why)
    return Earlier(None, PLAIN) if takes_outside else _left_out("not in use")


def _read(frame: Frame, reading: Reading, is_kept: Any, workers: Workers) -> TypedFrame:
    """A column outside the model that cannot be read is left out, with the error as the reason."""
    try:
        return read_frame(frame, reading, is_kept, workers)
    except (ValueError, TypeError):
        earlier = list(reading.earlier)
    for position in (p for p, own in enumerate(reading.earlier) if not own.role):
        alone = [_left_out("")] * len(earlier)
        alone[position] = earlier[position]
        try:
            read_frame(frame, replace(reading, earlier=tuple(alone)), is_kept, workers)
        except NoColumnsError:
            pass
        except (ValueError, TypeError) as error:
            earlier[position] = _left_out(str(error).rstrip("."))
    return read_frame(frame, replace(reading, earlier=tuple(earlier)), is_kept, workers)
