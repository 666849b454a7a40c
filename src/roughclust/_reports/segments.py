"""A table, or a sample of it, beside its rows' clusters: what profiles, rules and reports read."""

import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats, Mask
from roughclust._columns.kinds import Given, Reading
from roughclust._columns.kinds.unused import Identifier
from roughclust._columns.reading import Earlier
from roughclust._columns.recognition import NoColumnsError
from roughclust._engine.model import Model
from roughclust._reading.encoding import find_groups, weights_under
from roughclust._reading.survey import read_survey, survey_parts
from roughclust._reading.typed_frame import TypedFrame, read_frame
from roughclust._scoring.measure import by_object
from roughclust._scoring.predict import open_for, weights_of
from roughclust._sources import Frame, Parts, Watched
from roughclust._sources.notation import PLAIN
from roughclust._table.bags import AnyTable
from roughclust._table.table import Table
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
    workers: Workers
    parts: Parts | None = None  # of the table, if the rows are a sample
    weight: Hashable = None  # their column of weights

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
    source = open_for(model, X)
    sample_weight, head = weights_of(model, source, sample_weight), source.head
    if not head.is_void:
        model.schema.locate(head, model.name)
    weight = head.find(sample_weight) if isinstance(sample_weight, str) else None
    frame = under_fitted_names(model, head)
    earlier = [_earlier(model, name, takes_outside) for name in frame.names]
    if weight is not None:
        earlier[weight] = _left_out("the weights")
    if isinstance(gaps, Mapping):
        gaps = {name: own for name, own in gaps.items() if name in frame.names}
    coded = {c.name: c.gap_is_level for c in model.schema.coded if not c.kind.counts_blanks}
    missing = {name: "level" if is_level else "skip" for name, is_level in coded.items()}
    reading = Reading(True, gaps=gaps, missing=missing, orders_levels=True, earlier=tuple(earlier))
    with warnings.catch_warnings(action="ignore", category=ReadingWarning):  # they become notes
        if source.is_in_memory:
            return _of_frame(model, frame, sample_weight, reading, workers)
        reading = replace(reading, weight=sample_weight)
        return _of_parts(model, Watched(source.parts(workers)), frame, reading, workers)


def _of_frame(
    model: Model, frame: Frame, sample_weight: Any, reading: Reading, workers: Workers
) -> Segments:
    given = weights_under(model.schema, frame, sample_weight, workers)
    scored = model.encode(frame, sample_weight, workers)
    labels = scored_labels = model.labels(scored, workers)
    if groups := find_groups(model.schema, frame, workers):
        labels, given = labels[groups.owners], by_object(given, groups)
    weights, kept = _labelled(labels, given)
    typed = _read(lambda own: read_frame(frame, own, kept, workers), reading)
    table = typed.encode(workers)
    return Segments(
        model, scored, scored_labels, typed, table, labels[kept], weights[kept], workers
    )


def _of_parts(
    model: Model, parts: Parts, head: Frame, reading: Reading, workers: Workers
) -> Segments:
    earlier = list(reading.earlier)
    for position in (p for p, own in enumerate(earlier) if not own.role):
        try:
            head.read([position], workers)
        except (ValueError, TypeError) as error:
            earlier[position] = _left_out(str(error).rstrip("."))
    reading = replace(reading, earlier=tuple(earlier))
    survey = survey_parts(parts, reading, 0, 0, partial(under_fitted_names, model))
    typed = _read(lambda own: read_survey(survey, own, workers), reading)
    cells = survey.sample().columns
    sample = Frame(
        list(cells),
        typed.n_rows,
        True,
        None,
        list(cells).__getitem__,
        lambda name, _: cells[name],
        head.hints,
    )
    if not model.schema.is_named:
        sample = replace(sample, names=head.names, column=head.names.__getitem__)
    scored = model.encode(sample, typed.weights, workers)
    labels = model.labels(scored, workers)
    weights, kept = _labelled(labels, typed.weights)
    rows = np.flatnonzero(kept)
    values = {position: own.take(rows) for position, own in typed.values.items()}
    typed = replace(typed, values=values, n_rows=len(rows), weights=None)
    table = typed.encode(workers)
    return Segments(
        model,
        scored,
        labels,
        typed,
        table,
        labels[kept],
        weights[kept],
        workers,
        parts,
        reading.weight,
    )


def _labelled(labels: Codes, weights: Floats | None) -> tuple[Floats, Mask]:
    weights = np.where(labels >= 0, 1.0 if weights is None else weights, 0.0)
    if not weights.any():
        raise ValueError("No row of the table has both a cluster and a weight above zero.")
    return weights, weights > 0


def under_fitted_names(model: Model, frame: Frame) -> Frame:
    if frame.is_void:
        return frame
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


def _read(read: Callable[[Reading], TypedFrame], reading: Reading) -> TypedFrame:
    """A column outside the model that cannot be read is left out, with the error as the reason."""
    try:
        return read(reading)
    except (ValueError, TypeError):
        earlier = list(reading.earlier)
    for position in (p for p, own in enumerate(reading.earlier) if not own.role):
        alone = [_left_out("")] * len(earlier)
        alone[position] = earlier[position]
        try:
            read(replace(reading, earlier=tuple(alone)))
        except NoColumnsError:
            pass
        except (ValueError, TypeError) as error:
            earlier[position] = _left_out(str(error).rstrip("."))
    return read(replace(reading, earlier=tuple(earlier)))
