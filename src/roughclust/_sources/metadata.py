"""Gathers what a table's file, its survey platform and the user declare about its columns."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from roughclust._checks import warn
from roughclust._sources.base import Frame, no_matrix
from roughclust._sources.cells import Level, to_level
from roughclust._sources.declared import UNDECLARED, Declared
from roughclust._sources.notation import Hints
from roughclust._sources.platforms import bookkeeping_columns, plain_name
from roughclust._sources.question_rows import (
    MOST_QUESTION_ROWS,
    QuestionRows,
    find_question_rows,
    is_import_id,
)
from roughclust._sources.selectors import suggest
from roughclust._sources.values import Factor, Values, as_factor
from roughclust.exceptions import ReadingWarning

_FIRST_ROWS = MOST_QUESTION_ROWS + 1  # the rows of wording, and one response to compare them with


def with_declared(frame: Frame, declared: Mapping[int, Declared]) -> Frame:
    """Return the frame with these declarations added, by position.

    A field that they set overrides what the frame already declares.
    """
    if not declared:
        return frame
    merged = dict(frame.declared)
    for position, new in declared.items():
        old = merged.get(position, UNDECLARED)
        merged[position] = Declared(*(a or b for a, b in zip(new, old, strict=True)))  # type: ignore[arg-type]
    return replace(frame, declared=merged)


def declared_labels(labels: Sequence[str]) -> dict[int, Declared]:
    """Return the declaration of each label that is not empty, by position."""
    return {p: Declared(" ".join(label.split())) for p, label in enumerate(labels) if label}


def with_platform(frame: Frame) -> Frame:
    """Return the frame with the bookkeeping columns marked, if it is a survey platform's export."""
    platforms = bookkeeping_columns(frame.names)
    # Older exports of Qualtrics have the names of those columns in the labels.
    if not platforms and frame.declared:
        labels = (frame.declared.get(p, UNDECLARED).label for p in range(len(frame.names)))
        texts = [label or name for label, name in zip(labels, frame.names, strict=True)]
        platforms = bookkeeping_columns(texts)
    return with_declared(frame, {p: Declared(bookkeeping_of=name) for p, name in platforms.items()})


def with_hints(frame: Frame, hints: Hints) -> Frame:
    """Return the frame with the user's hints, and with the user's labels on its columns."""
    frame = replace(frame, hints=hints)
    positions = ((frame.find(name), declared) for name, declared in hints.by_column)
    return with_declared(frame, {p: declared for p, declared in positions if p is not None})


def with_question_rows_as_labels(frame: Frame) -> Frame:
    """Return the frame with any rows of a platform's wording blanked, and turned into labels.

    `pandas.read_csv` leaves such rows among the data. They keep their place, so that the results
    line up with the user's frame.
    """
    questions = _question_rows(frame)
    if not questions.n_rows:
        return frame
    rows = "row holds" if questions.n_rows == 1 else f"{questions.n_rows} rows hold"
    warn(
        f"The first {rows} the wording of {questions.platform}, which is read as the columns' "
        "labels. Such a row counts as blank, and so gets a cluster if any column is a tick box. "
        "Drop it, or pass the file's path.",
        ReadingWarning,
    )
    reader = partial(_read_blanked, frame.reader, questions.n_rows)
    blanked = replace(frame, reader=reader, matrix=no_matrix)
    return with_declared(blanked, declared_labels(questions.labels))


def _question_rows(frame: Frame) -> QuestionRows:
    """Find the rows of wording. For most tables, a look at one column rules them out."""
    if not (frame.is_named and frame.names) or frame.n_rows < _FIRST_ROWS:
        return QuestionRows()
    if not _may_be_wording(frame.names, _first_cells(frame, 0)):
        return QuestionRows()
    columns = [_first_cells(frame, position) for position in range(len(frame.names))]
    return find_question_rows(frame.names, list(map(list, zip(*columns, strict=True))))


def _may_be_wording(names: Sequence[Hashable], cells: list[str]) -> bool:
    """Return whether the first cells of the first column leave room for rows of wording."""
    if any(map(is_import_id, cells)) or plain_name(cells[0]) == "responseid":
        return True
    is_export = plain_name(names[0]) == "respondentid" or bool(bookkeeping_columns(names))
    return is_export and not cells[0][:1].isdigit()  # as a date or an id would


def _first_cells(frame: Frame, position: int) -> list[str]:
    """Return a column's first cells as text, with "" for a gap."""
    with suppress(ValueError, TypeError):  # a column that cannot be read may be one to ignore
        column = frame.column(position)
        cells = getattr(column, "iloc", column)[:_FIRST_ROWS]
        factor = as_factor(frame.reader(frame.names[position], cells))
        return [str(factor.levels[c - 1]).strip() if c else "" for c in factor.codes.tolist()]
    return [""] * _FIRST_ROWS


def _read_blanked(reader: Any, n_blanked: int, name: Hashable, column: Any) -> Values:
    """Read a column with gaps in place of its first cells."""
    values = reader(name, column)
    rows = np.arange(len(values))
    if isinstance(values, Factor):
        codes = values.codes * (rows >= n_blanked)
        return replace(values, codes=codes, is_complete=False).take(rows)
    return replace(values, missing=values.is_gap() | (rows < n_blanked))


def user_labels(labels: Any, value_labels: Any) -> tuple[tuple[Hashable, Declared], ...]:
    """Check `labels` and `value_labels` of `read`, and return (name, `Declared`) pairs."""
    labels = _as_mapping(labels, "labels", "{'q1': 'How often?'}")
    value_labels = _as_mapping(value_labels, "value_labels", "{'q1': {1: 'Never'}}")
    declared = {}
    for name in {**labels, **value_labels}:
        label = labels.get(name)
        pairs = _as_mapping(value_labels.get(name), f"value_labels[{name!r}]", "{1: 'Never'}")
        for text in [*pairs.values(), *([] if label is None else [label])]:
            if not isinstance(text, str):
                raise ValueError(f"The labels of column {name!r} must be text, not {text!r}.")
        declared[name] = Declared(label, labelled_levels(name, pairs))
    return tuple(declared.items())


def labelled_levels(name: Hashable, labels: Mapping[Any, str]) -> tuple[tuple[Level, str], ...]:
    """Return a column's value labels as pairs of a level and its text. Blank ones are left out."""
    pairs = ((to_level(value, name), label.strip()) for value, label in labels.items())
    return tuple((level, label) for level, label in pairs if level is not None and label)


def check_labelled_names(frame: Frame) -> None:
    """Refuse the user's labels for a column that the table does not have."""
    for name, _ in frame.hints.by_column:
        if frame.names and frame.find(name) is None:
            hint = suggest(name, frame.names)
            raise ValueError(f"There are labels for {name!r}, which is not a column.{hint}")


def _as_mapping(argument: Any, parameter: str, example: str) -> dict[Any, Any]:
    """Return the user's argument as a dict, which is empty for None."""
    if argument is None:
        return {}
    if not hasattr(argument, "items"):  # a pandas Series will do
        raise ValueError(f"{parameter} must be a mapping such as {example}, not {argument!r}.")
    return dict(argument.items())
