"""`fit`, `predict` and `describe`."""

import os
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import combinations
from typing import Any, BinaryIO

import duckdb
import pyarrow as pa

from roughclust._checks import warn
from roughclust._cli.arguments import AUTO_CLUSTERS
from roughclust._cli.columns import check_for_totals, survey
from roughclust._cli.database import Database, open_database
from roughclust._cli.labels import SUFFIXES, write_labelled
from roughclust._cli.sheet import Sheet, open_sheet
from roughclust._cli.spellings import tidy
from roughclust._files import replacing
from roughclust._models.base import load, saved_bytes
from roughclust._models.matrix_kmodes import MatrixKModes
from roughclust._selection.choose import choose_k
from roughclust._table.encoding import find_groups
from roughclust._table.inputs import Frame, open_input
from roughclust._table.kinds import Column
from roughclust._table.schema import Schema
from roughclust._table.selectors import suggest
from roughclust._workers import Workers
from roughclust.exceptions import RoughclustWarning

# A table that takes more memory than this is streamed.
MOST_LOADED_BYTES = 128 * 2**20


def fit(options: Namespace) -> None:
    _check_paths(options)
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written fails before the work.
        labels_file, model_file = (
            None if path is None else stack.enter_context(replacing(path))
            for path in (options.labels, options.model)
        )
        database, sheet = stack.enter_context(_open_input(options))
        model, given = _make_model(options, sheet.names)
        values = _values_for_fit(database, sheet, given, options)
        rows = _training_rows(database, sheet, values, may_stream=not options.group)
        reports: list[object] = []
        if options.k:
            model.set_params(n_clusters=options.k).fit(rows)
        else:
            choice = choose_k(model, rows, AUTO_CLUSTERS)
            model, reports = choice.best_model, [choice]
        if any(column.name == "cluster" for column in model.schema_.used):
            message = "Column 'cluster' shaped the clusters. If it holds old labels, --ignore it."
            warn(message, RoughclustWarning)
        reports.append(model.describe())
        if model_file:
            model_file.write(saved_bytes(model, options.model))
            model_file.flush()
        if labels_file:
            typed = {c.name: values[c.position] for c in _needed(model)}
            _label(database, sheet, model, typed, labels_file, options)
    _print(*reports)


def predict(options: Namespace) -> None:
    _check_paths(options)
    model = load(options.model)
    with replacing(options.labels) as file, _open_input(options) as (database, sheet):
        positions = _locate(model.schema_, _needed(model), sheet.names)
        texts = survey(database, sheet, positions.values(), options)
        typed = {
            name: texts[i].for_model(model.schema_[name]) if texts else f"c{i}"
            for name, i in positions.items()
        }
        _label(database, sheet, model, typed, file, options)


def describe(options: Namespace) -> None:
    _print(load(options.model).describe())


COMMANDS = {"fit": fit, "predict": predict, "describe": describe}


def _check_paths(options: Namespace) -> None:
    paths = {"the input": options.file, "the model": options.model, "--labels": options.labels}
    for (first, a), (second, b) in combinations(paths.items(), 2):
        if a is not None and b is not None and _is_same_file(a, b):
            raise ValueError(f"{b!r} is both {first} and {second}. Give each a file of its own.")
    if options.labels is not None and not options.labels.lower().endswith(SUFFIXES):
        raise ValueError(f"--labels {options.labels!r} must end in one of {', '.join(SUFFIXES)}.")


def _is_same_file(a: str, b: str) -> bool:
    if os.path.exists(a) and os.path.exists(b):
        return os.path.samefile(a, b)
    return os.path.normcase(os.path.realpath(a)) == os.path.normcase(os.path.realpath(b))


@contextmanager
def _open_input(options: Namespace) -> Iterator[tuple[Database, Sheet]]:
    """The input file. What goes wrong while it is open is reported under its name."""
    try:
        with open_database() as database:
            sheet = open_sheet(database, options)
            if options.labels and options.label_column.lower() in map(str.lower, sheet.names):
                raise ValueError(
                    f"It already has a column {options.label_column!r}. Name the new one with "
                    "--label-column."
                )
            if sheet.separator:
                check_for_totals(database, sheet, options.decimal)
            yield database, sheet
    except (ValueError, TypeError, duckdb.Error) as error:
        raise ValueError(f"{options.file!r}: {error}") from None


def _find(wanted: str, names: Sequence[str]) -> int | None:
    """The column of this name, or else the only one that differs just in case and spacing."""
    if wanted in names:
        return names.index(wanted)

    def letters(name: str) -> str:
        return "".join(c for c in tidy(name).casefold() if c not in " _-")

    matches = [i for i, name in enumerate(names) if letters(name) == letters(wanted)]
    return matches[0] if len(matches) == 1 else None


def _find_named(arguments: list[str], names: Sequence[str], role: str) -> list[str]:
    found = []
    for argument in arguments:
        for wanted in argument.split(",") if _find(argument, names) is None else [argument]:
            if (position := _find(wanted, names)) is None:
                hint = suggest(wanted, names)
                raise ValueError(f"--{role} names {wanted!r}, which is not a column.{hint}")
            found.append(names[position])
    return found


def _locate(schema: Schema, needed: list[Column], names: Sequence[str]) -> dict[Hashable, int]:
    """The position in the file of each needed column."""
    if not schema.is_named:
        if len(names) != len(schema):
            raise ValueError(
                f"It has {len(names)} columns, but the model was fitted on {len(schema)} without "
                "names, which are matched by position."
            )
        return {column.name: column.position for column in needed}
    positions = {}
    for column in needed:
        wanted = str(column.name)
        position = _find(wanted, names)
        if position is None or (names[position] != wanted and names[position] in schema):
            raise ValueError(f"The model's column {wanted!r} is absent.{suggest(wanted, names)}")
        positions[column.name] = position
    return positions


def _make_model(options: Namespace, names: Sequence[str]) -> tuple[Any, dict[str, str]]:
    """The unfitted model, and the role of each column that an option names."""
    roles = {
        role: _find_named(getattr(options, role), names, role)
        for role in ("categorical", "numeric", "ignore")
    }
    given = {name: role for role, named in roles.items() for name in named}
    model = options.method(random_state=options.seed, **{r: n or None for r, n in roles.items()})
    if isinstance(model, MatrixKModes) != bool(options.group):
        raise ValueError("--method MatrixKModes and --group COLUMN need each other.")
    if options.group:
        model.group, *others = _find_named([options.group], names, "group")
        if others:
            raise ValueError("--group takes one column. Join the columns into one id.")
        given[model.group] = "group"
    return model, given


def _needed(model: Any) -> list[Column]:
    """The columns that scoring reads."""
    schema = model.schema_
    return schema.used + ([] if schema.group is None else [schema.columns[schema.group]])


def _values_for_fit(
    database: Database, sheet: Sheet, given: dict[str, str], options: Namespace
) -> list[str]:
    """SQL for each column's values. Ignored ones are never read."""
    roles = {
        i: given.get(name) for i, name in enumerate(sheet.names) if given.get(name) != "ignore"
    }
    texts = survey(database, sheet, roles, options)
    values = {i: texts[i].for_fit(role) if texts else f"c{i}" for i, role in roles.items()}
    return [values.get(i, "NULL::BOOLEAN") for i in range(len(sheet.names))]


def _training_rows(database: Database, sheet: Sheet, values: list[str], may_stream: bool) -> Any:
    """A table if it is small, and otherwise a function that reads it in batches."""
    source = sheet.source
    if sheet.separator:  # a fit may make many passes, and text is parsed only once
        source = database.store("values", database.batches(values, source))
        values = [f"c{i}" for i in range(len(values))]

    def read() -> Iterator[Any]:
        return (batch.rename_columns(sheet.names) for batch in database.batches(values, source))

    tables, size = [], 0
    for batch in read():
        tables.append(pa.table(batch))
        if (size := size + batch.nbytes) > MOST_LOADED_BYTES and may_stream:
            return read
    if not len(tables[0]):
        raise ValueError("It has a header, but no rows.")
    return pa.concat_tables(tables)


def _label(
    database: Database,
    sheet: Sheet,
    model: Any,
    typed: dict[Hashable, str],
    file: BinaryIO,
    options: Namespace,
) -> None:
    """`typed` has SQL for the values of each column that the model uses."""
    width, schema = len(sheet.names), model.schema_
    cells = [f"nullif(c{i}, '')" if sheet.separator else f"c{i}" for i in range(width)]
    values = [typed.get(name, "NULL::BOOLEAN") for name in schema]

    def named(table: Any) -> Frame:
        return replace(open_input(table).frame, names=list(schema))

    def by_row() -> Iterator[tuple[list[Any], Any]]:
        for batch in database.batches(cells + values, sheet.source):
            frame = named(batch.select(range(width, batch.num_columns)))
            yield batch.columns[:width], model.predict(frame)

    def by_object() -> Iterator[tuple[list[Any], Any]]:
        """An object's records may be anywhere in the file, so all are read at once."""
        frame = named(pa.concat_tables(map(pa.table, database.batches(values, sheet.source))))
        groups = find_groups(schema, frame, Workers())
        assert groups
        labels = model.predict(frame)[groups.owners]
        for batch in database.batches(cells, sheet.source):
            yield batch.columns, labels[: len(batch)]
            labels = labels[len(batch) :]

    batches = by_object() if isinstance(model, MatrixKModes) else by_row()
    write_labelled(database, sheet, batches, file, options)


def _print(*reports: object) -> None:
    """Control characters in the user's levels must not reach the terminal."""
    text = "\n\n".join(map(str, reports))
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    with suppress(BrokenPipeError):  # a reader such as head has seen enough
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
