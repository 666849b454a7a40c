"""Rough sets: partitions, approximations, dependency, reducts, and the regions of clusters.

In `partition` and `entropy`, every distinct value is a level, and so is a gap. The other functions
read columns as `KModes` does, but keep measurements as numbers scaled from 0 to 1, in which a gap
counts as the mean. Two rows are then neighbours, and cannot be told apart, if they agree in the
levels and lie within `radius` of each other in the numbers.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from roughclust._arrays import Array, Indices, Mask
from roughclust._checks import check_choice, check_number
from roughclust._columns.cell_steps import read_text
from roughclust._columns.kinds import Reading
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._models.base import model_of
from roughclust._reading.information import table_of_codes
from roughclust._reports.regions import Region, regions_of
from roughclust._rough.decisions import DecisionTable
from roughclust._rough.reducts import all_reducts, core_columns, greedy_reduct
from roughclust._sources import Frame, open_input
from roughclust._sources.declared import UNDECLARED
from roughclust._sources.numpy_columns import read_array
from roughclust._sources.selectors import Selector, find_columns
from roughclust._sources.values import Values, as_factor, objects
from roughclust._weighting.blocks import Blocks
from roughclust._workers import Workers

__all__ = ["approximations", "core", "dependency", "entropy", "partition", "reducts", "regions"]

_RADIUS = 0.15  # as in IKP-ODD


class Approximations(NamedTuple):
    """Masks of the rows that are surely in a target set (`lower`), and possibly in it (`upper`)."""

    lower: Mask
    upper: Mask


def partition(X: Any, columns: Selector = None) -> Indices:
    """Return each row's block in the partition U/B, where B is the set of `columns`.

    Rows share a block if they agree in all of those columns, and None means all columns. Blocks are
    numbered in order of first appearance.
    """
    return np.unique(_blocks(X, columns).first_rows, return_inverse=True)[1]


def entropy(X: Any, columns: Selector = None) -> float:
    """Return the entropy −Σ p log₂ p of the shares p of the blocks of `partition(X, columns)`."""
    return _blocks(X, columns).entropy()


def approximations(
    X: Any,
    columns: Selector,
    target: Any,
    *,
    radius: float = _RADIUS,
    categorical: Selector = None,
    numeric: Selector = None,
) -> Approximations:
    """Return masks of the rows that `columns` place surely in the target, and possibly in it.

    A row is in the lower approximation if all its neighbours are in the target, and in the upper
    if any is. `target` is a mask of the rows. The other arguments are those of `reducts`.
    """
    if (mask := np.asarray(target)).dtype != bool:
        raise ValueError("target must be True or False for each row, such as X['answer'] == 'yes'.")
    with _decision_table(X, columns, mask, radius, categorical, numeric) as (table, _):
        return Approximations(mask & table.positive, mask | ~table.positive)


def dependency(
    X: Any,
    columns: Selector,
    decision: Any,
    *,
    radius: float = _RADIUS,
    categorical: Selector = None,
    numeric: Selector = None,
) -> float:
    """Return the share of the rows whose neighbours in `columns` all have the row's decision.

    The arguments are those of `reducts`.
    """
    with _decision_table(X, columns, decision, radius, categorical, numeric) as (table, _):
        return float(table.positive.mean())


def core(
    X: Any,
    decision: Any,
    columns: Selector = None,
    *,
    radius: float = _RADIUS,
    categorical: Selector = None,
    numeric: Selector = None,
) -> tuple[Hashable, ...]:
    """Return the columns without any one of which the dependency falls. Every reduct has them.

    The arguments are those of `reducts`, and there is no limit on the table's size.
    """
    with _decision_table(X, columns, decision, radius, categorical, numeric) as (table, frame):
        return tuple(frame.names[j] for j in core_columns(table))


def reducts(
    X: Any,
    decision: Any,
    columns: Selector = None,
    *,
    method: str = "all",
    radius: float = _RADIUS,
    categorical: Selector = None,
    numeric: Selector = None,
) -> list[tuple[Hashable, ...]]:
    """Return the minimal sets of columns that keep the dependency of all columns, shortest first.

    Args:
        X: A table in memory, or a file.
        decision: The name of a column, or a label for each row, such as a model's `labels_`.
        columns: The columns to choose from. None means all but the decision and identifiers.
        method: "all" takes up to 24 columns, if rows × 2^columns is at most 2^35. "greedy" gives
            one reduct, which need not be the shortest, of a table of any size.
        radius: The greatest Euclidean distance between neighbours, in numbers scaled from 0 to 1.
        categorical, numeric: The columns whose role is not to be inferred.

    Example:
        >>> import roughclust as rc
        >>> flu = dict(fever=[1, 1, 0, 0], cough=[1, 0, 1, 0], tired=[1, 0, 0, 0], ill=[1, 0, 0, 0])
        >>> rc.rough.reducts(flu, "ill")
        [('tired',), ('fever', 'cough')]
    """
    is_greedy = check_choice("method", method, ["all", "greedy"]) == "greedy"
    with _decision_table(X, columns, decision, radius, categorical, numeric) as (table, frame):
        column_sets = [greedy_reduct(table)] if is_greedy else all_reducts(table)
    return [tuple(frame.names[j] for j in reduct) for reduct in column_sets]


def regions(model: Any, X: Any, *, confidence: float = 0.9) -> list[Region]:
    """Return, for each cluster, the positions of its `certain` rows and of its `boundary` rows.

    A row is certain if its own cluster is likelier than each other one, with that confidence.
    Otherwise it is on the boundary of its own cluster, and of each that it could not rule out.
    `LatentClass` gives the odds itself. For the other models they are estimated from how the
    difference between two clusters' costs varies among their rows in X. A row without a cluster is
    in no region.
    """
    fitted, frame = model_of(model), open_input(X).frame
    confidence = check_number("confidence", confidence, 0.5, 1, strict=True)
    with Workers(model.n_jobs) as workers:
        table = fitted.encode(frame, None, workers)
        return regions_of(fitted, table, confidence, workers)


def _open(X: Any, columns: Selector) -> tuple[Frame, list[int]]:
    """Return the table as a frame, and the ascending positions of the selected columns."""
    frame = open_input(X).frame
    if not frame.n_rows:
        raise ValueError("The table has no rows to partition.")
    all_positions = range(len(frame.names))
    positions = all_positions if columns is None else find_columns("columns", columns, frame.names)
    return frame, sorted(set(positions))


def _blocks(X: Any, columns: Selector) -> Blocks:
    """Return the partition of the rows by their values in the selected columns."""
    frame, positions = _open(X, columns)
    with Workers(None) as workers:
        factors = [as_factor(values) for values in frame.read(positions, workers)]
    return Blocks(table_of_codes([(f.codes, len(f.levels)) for f in factors], frame.n_rows, None))


def _decision_codes(decisions: Values, frame: Frame) -> Array:
    """Return a code for each decision. They are read as any column is, so "Yes" equals "yes"."""
    reading = Reading(mixed=False)
    instructions = reading.usual_instructions(frame.hints)._replace(keeps_gap_words=True)
    column = ColumnProfile.of(0, decisions, UNDECLARED, instructions)
    table = read_text(TableProfile((column,), reading, frame.hints, frame.n_rows))
    return as_factor(table.columns[0].cells).codes


@contextmanager
def _decision_table(
    X: Any,
    columns: Selector,
    decision: Any,
    radius: float,
    categorical: Selector,
    numeric: Selector,
) -> Iterator[tuple[DecisionTable, Frame]]:
    """Yield the decision table that the public arguments describe, and the frame that it is from.

    This is a context manager because the table's threads must end with the call.
    """
    frame, positions = _open(X, columns)
    radius = check_number("radius", radius, 0, 1e3)
    with Workers(None) as workers:
        if isinstance(decision, str) or not hasattr(decision, "__len__"):
            (position,) = find_columns("decision", [decision], frame.names)
            (labels,) = frame.read([position], workers)
            positions = [p for p in positions if p != position or columns is not None]
        else:
            cells = (
                objects(decision) if isinstance(decision, list | tuple) else np.asarray(decision)
            )
            if cells.shape != (frame.n_rows,):
                raise ValueError(
                    f"The decision has shape {cells.shape}, but needs one label for each of "
                    f"{frame.n_rows:,} rows. To use a column, give just its name."
                )
            labels = read_array("decision", cells)
        reading, codes = (
            Reading(False, categorical, numeric, gaps=()),
            _decision_codes(labels, frame),
        )
        are_named = columns is not None
        table = DecisionTable.read(frame, positions, are_named, reading, codes, radius, workers)
        yield table, frame
