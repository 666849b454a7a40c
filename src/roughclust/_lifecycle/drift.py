"""Compares new rows with the schema and the statistics of a fit."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from roughclust._arrays import Codes, Floats
from roughclust._engine.statistics import Statistics
from roughclust._lifecycle.findings import Finding
from roughclust._lifecycle.shifts import Judge
from roughclust._table.decode import user_values
from roughclust._table.encode import Unseen, encode_values
from roughclust._table.frames import Frame
from roughclust._table.levels import Level
from roughclust._table.schema import Column, Schema
from roughclust._table.selectors import suggest
from roughclust._table.table import Table
from roughclust._table.values import Factor, Values
from roughclust._workers import Workers
from roughclust.reporting.render import show, show_number

_TESTS_A_COLUMN = 3
_EXAMINED = 100
_KINDS = [(str, "text"), (bool, "booleans"), (date, "dates"), (timedelta, "durations")]


@dataclass(frozen=True)
class Reference:
    """The training table as a check knows it. Each row or object counts about once."""

    schema: Schema
    statistics: Statistics  # of all rows as one cluster
    sizes: Floats  # of the clusters, by the user's numbers


@dataclass(frozen=True)
class Batch:
    """New rows. Their `weights` sum to the number of independent draws that they are worth."""

    frame: Frame
    weights: Floats
    gap_weights: Floats  # in the missing shares, which count records and not objects
    count_clusters: Callable[[Table], Floats]


def check_batch(
    reference: Reference, batch: Batch, tolerance: float, workers: Workers
) -> Iterator[Finding]:
    schema, frame = reference.schema, batch.frame
    judge = Judge(tolerance, _TESTS_A_COLUMN * len(schema.used) + 1)
    names = frame.names if schema.is_named and frame.is_named else schema
    positions = {name: position for position, name in enumerate(names)}
    table, is_whole = Table.zeros(schema.layout, frame.n_rows), True
    for i, column in enumerate(schema.used):
        if column.name not in positions:
            yield absence(column.name, schema, frame)
            is_whole = False
            continue
        try:
            values, cells, unseen = _read(column, frame, positions[column.name], workers)
        except (ValueError, TypeError) as error:
            yield Finding("type", column.name, str(error))
            is_whole = False
            continue
        out = table.numbers[i - len(schema.coded)] if column.scale else table.column(i)
        out[: len(cells)] = cells
        if batch.weights.any():
            yield from _type_change(column, values, unseen)
            yield from _compare(reference, i, batch, values, cells, unseen, judge)
    if is_whole and batch.weights.any():
        old, new = reference.sizes, batch.count_clusters(table)
        # Training rows drew their centres to them. The fewer they are for each number in the
        # centres, the less their sizes say about other rows.
        old = old / (1 + len(old) * (schema.layout.n_slots + len(schema.numeric)) / old.sum())
        if (moved := judge.most_moved(old, new, new.sum())) is not None:
            change = _shares(old, new / new.sum(), moved)
            yield Finding("sizes", None, f"The size of cluster {moved} went from {change}.")


def absence(name: Hashable, schema: Schema, frame: Frame) -> Finding:
    extras = [other for other in frame.names if other not in schema]
    return Finding(
        "absent", name, f"The column is absent.{suggest(name, extras) if extras else ''}"
    )


def _read(
    column: Column, frame: Frame, position: int, workers: Workers
) -> tuple[Values, Any, Unseen | None]:
    """One column on its own, so that its faults hide no other's: as read, and as encoded."""
    values = frame.read([position], workers)[0]
    values.name = column.name
    alone = Schema([column], True, None, True)
    table, unseen = encode_values(alone, [values], frame.n_rows, None, workers)
    cells = table.numbers[0, : table.n_rows] if column.scale else table.column(0)
    return values, cells, unseen.get(column.name)


def _kind(level: Level) -> str:
    return next((name for kind, name in _KINDS if isinstance(level, kind)), "numbers")


def _type_change(column: Column, values: Values, unseen: Unseen | None) -> Iterator[Finding]:
    times = {None: "numbers", "duration": "durations"}
    before, now = {times.get(column.time, "dates")}, set()
    if column.role == "categorical":
        before = set(map(_kind, column.levels))
    if isinstance(values, Factor):
        now = set(map(_kind, values.levels[:_EXAMINED]))
    elif not np.isnan(values.floats()).all():
        now = {times.get(values.time, "dates")}
    if now and not now & before:
        change = (
            f"It held {' and '.join(sorted(before))}, and now holds {' and '.join(sorted(now))}"
        )
        is_lost = unseen is not None and unseen.share == 1
        outcome = "which match nothing seen at fit" if is_lost else "matched by value"
        yield Finding("type", column.name, f"{change}, {outcome}.", is_lost)


def _compare(
    reference: Reference,
    i: int,
    batch: Batch,
    values: Values,
    cells: Any,
    unseen: Unseen | None,
    judge: Judge,
) -> Iterator[Finding]:
    schema, statistics, weights = reference.schema, reference.statistics, batch.weights
    column = schema.used[i]
    is_gap = np.isnan(cells) if column.scale else cells == len(column.levels)
    if unseen:  # those cells have the code of a gap too
        is_gap = values.codes == 0 if isinstance(values, Factor) else np.isnan(values.floats())
    share = float(np.average(is_gap, weights=batch.gap_weights))
    if judge.share_moved(column.missing_share, statistics.sizes[0], share, weights.sum()):
        message = f"The missing share went from {column.missing_share:.1%} to {share:.1%}."
        yield Finding("missing", column.name, message)
    cells, weights = cells[~is_gap], weights[~is_gap]
    if not weights.any():
        return
    if column.scale:
        moments = [float(m[i - len(schema.coded), 0]) for m in statistics.moments]
        yield from _compare_numbers(column, moments, cells.astype(np.float64), weights, judge)
    else:
        old = statistics.counts[slice(*schema.layout.starts[i : i + 2]), 0][:-1]
        yield from _compare_levels(column, old, cells, weights, unseen, judge)


def _compare_levels(
    column: Column, old: Floats, codes: Codes, weights: Floats, unseen: Unseen | None, judge: Judge
) -> Iterator[Finding]:
    counts = np.bincount(codes, weights, len(old) + 1).astype(np.float64)
    n_old, n_new = max(old.sum(), 1), counts.sum()
    if unseen:
        # Good and Turing: new levels turn up as often as the training table's lone ones did.
        expected = old[old < 1.5 * weights.max()].sum() / n_old
        share = counts[-1] / n_new
        is_problem = bool(share > expected and judge.share_moved(expected, n_old, share, n_new))
        message = (
            f"Levels not seen at fit, such as {unseen.example!r}, are in {unseen.count:,} "
            f"cell{'s' * (unseen.count > 1)} ({unseen.share:.1%}), and score as missing."
        )
        yield Finding("unseen", column.name, message, is_problem)
        if is_problem:
            return  # the other levels' shares fell with it
    if (moved := judge.most_moved(old, counts[:-1], n_new)) is not None:
        level = column.levels[moved]
        what = f"values near {_show(column, level)}" if column.bins else repr(level)
        message = f"The share of {what} went from {_shares(old, counts / n_new, moved)}."
        yield Finding("numbers" if column.bins else "levels", column.name, message)


def _compare_numbers(
    column: Column, moments: list[float], numbers: Floats, weights: Floats, judge: Judge
) -> Iterator[Finding]:
    scale, (n_old, total, squares), n_new = column.scale, moments, weights.sum()
    if not (scale and n_old > 0):
        return
    mean = total / n_old
    # A constant column is in use only if all are, and then any other value is far out.
    deviation = math.sqrt(max(squares / n_old - mean * mean, 1e-12))
    # No training value lay beyond these ends. Without a knee, they are the column's range.
    end = scale.knee + scale.room if scale.room else 1
    low, high = (-end - scale.mean) / scale.spread, (end - scale.mean) / scale.spread
    reach = max(abs(low - mean), abs(high - mean), deviation) / deviation
    deviations = (np.clip(numbers, low, high) - mean) / deviation
    shift, square = (np.average(deviations**power, weights=weights) for power in (1, 2))
    if judge.mean_moved(shift, square, n_old, n_new):
        middles = scale.restore(np.array([mean, np.average(numbers, weights=weights)])).tolist()
        before, now = (_show(column, middle) for middle in middles)
        yield Finding("numbers", column.name, f"The typical value went from {before} to {now}.")
    elif judge.spread_changed(square, n_old, n_new, reach):
        message = f"The spread is {math.sqrt(square):.2g} times what it was."
        yield Finding("numbers", column.name, message)


def _shares(old: Floats, new_shares: Floats, entry: int) -> str:
    return f"{old[entry] / old.sum():.1%} to {new_shares[entry]:.1%}"


def _show(column: Column, number: Any) -> str:
    return show(user_values(column, [round(number)])[0]) if column.time else show_number(number)
