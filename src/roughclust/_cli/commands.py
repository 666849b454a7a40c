"""`audit`, `fit`, `predict` and `describe`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from typing import Any, BinaryIO

from roughclust._arrays import Codes
from roughclust._checks import warn
from roughclust._cli.arguments import AUTO_CLUSTERS, as_options
from roughclust._cli.labels import SUFFIXES, write_labelled
from roughclust._files import replacing
from roughclust._models.base import load, saved_bytes
from roughclust._selection.audit import Audit
from roughclust._selection.audit import audit as audit_table
from roughclust._selection.choose import choose_k
from roughclust._table.encoding import find_groups
from roughclust._table.inputs import read
from roughclust._table.inputs.files import File
from roughclust._table.selectors import suggest
from roughclust._workers import Workers
from roughclust.exceptions import RoughclustWarning


def fit(options: Namespace) -> None:
    _check_paths(options)
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written fails before the work.
        labels_file, model_file = (
            None if path is None else stack.enter_context(replacing(path))
            for path in (options.labels, options.model)
        )
        file = stack.enter_context(_open_input(options))
        model, weight = _make_model(options, file), _find_one(options, "weight", file)
        if file.is_in_memory and not file.frame.n_rows:
            raise ValueError("It has a header, but no rows.")
        reports: list[object] = []
        if options.k:
            model.set_params(n_clusters=options.k).fit(file, sample_weight=weight)
        else:
            choice = choose_k(model, file, AUTO_CLUSTERS, sample_weight=weight)
            model, reports = choice.best_model, [choice]
        if any(column.name == "cluster" for column in model.schema_.used):
            message = "Column 'cluster' shaped the clusters. If it holds old labels, --ignore it."
            warn(message, RoughclustWarning)
        reports.append(model.describe())
        if model_file:
            model_file.write(saved_bytes(model, options.model))
            model_file.flush()
        if labels_file:
            _label(file, model, labels_file, options)
    _print(*reports)


def predict(options: Namespace) -> None:
    _check_paths(options)
    model = load(options.model)
    with replacing(options.labels) as out, _open_input(options) as file:
        _label(file, model, out, options)


def describe(options: Namespace) -> None:
    _print(load(options.model).describe())


def audit(options: Namespace) -> None:
    with _open_input(options) as file:
        report = audit_table(file, _make_model(options, file), _find_one(options, "weight", file))
    columns = (c._replace(override=as_options(c.override)) for c in report.columns)
    decisions = (d._replace(override=as_options(d.override)) for d in report.decisions)
    _print(Audit(tuple(columns), tuple(decisions)))


COMMANDS = {"audit": audit, "fit": fit, "predict": predict, "describe": describe}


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
def _open_input(options: Namespace) -> Iterator[File]:
    """The input file. What goes wrong while it is open is reported under its name."""
    try:
        file = read(
            options.file,
            separator=options.separator,
            encoding=options.encoding,
            skip=options.skip,
            header=not options.no_header,
            sheet=options.sheet,
            decimal=options.decimal,
            dates=options.dates,
            gaps=options.gap,
        )
        assert isinstance(file, File)
        if options.labels and options.label_column.lower() in map(str.lower, file.sheet.names):
            raise ValueError(
                f"It already has a column {options.label_column!r}. Name the new one with "
                "--label-column."
            )
        yield file
    except (ValueError, TypeError) as error:
        name = repr(options.file)
        raise ValueError(
            str(error) if str(error).startswith(name) else f"{name}: {error}"
        ) from None


def _find_named(arguments: list[str], option: str, file: File) -> list[Any]:
    frame, found = file.frame_of(next(file.tables())), []
    for argument in arguments:
        for wanted in argument.split(",") if frame.find(argument) is None else [argument]:
            if (position := frame.find(wanted)) is None:
                hint = suggest(wanted, frame.names)
                raise ValueError(f"--{option} names {wanted!r}, which is not a column.{hint}")
            found.append(frame.names[position])
    return found


def _find_pairs(arguments: list[str], option: str, file: File) -> dict[Any, str | None]:
    pairs = (argument.partition("=") for argument in arguments)
    return {
        name: text or None
        for names, _, text in pairs
        for name in _find_named([names], option, file)
    }


def _find_one(options: Namespace, option: str, file: File) -> Any:
    if not (argument := getattr(options, option)):
        return None
    name, *others = _find_named([argument], option, file)
    if others:
        raise ValueError(f"--{option} takes one column.")
    return name


def _make_model(options: Namespace, file: File) -> Any:
    roles = {
        role: _find_named(getattr(options, role), role, file) or None
        for role in ("categorical", "numeric", "ignore")
    }
    ordered = _find_pairs(options.ordered, "ordered", file)
    model = options.method(
        random_state=options.seed,
        ordered={name: text and text.split(",") for name, text in ordered.items()} or None,
        multi=_find_pairs(options.multi, "multi", file) or None,
        missing=_find_pairs(options.missing, "missing", file) or "skip",
        gaps=[] if options.keep_values else None,
        feature_weights="equal" if options.equal_votes else None,
        **roles,
    )
    if ("group" in model.get_params()) != bool(options.group):
        raise ValueError("--method MatrixKModes and --group COLUMN need each other.")
    return model.set_params(group=_find_one(options, "group", file)) if options.group else model


def _label(file: File, model: Any, out: BinaryIO, options: Namespace) -> None:
    def labelled() -> Iterator[tuple[Any, Codes]]:
        if not (file.is_in_memory or model.schema_.group is not None):
            yield from ((table, model.predict(file.frame_of(table))) for table in file.tables())
            return
        frame = file.frame
        if groups := find_groups(model.schema_, frame, Workers()):  # each record gets its object's
            labels = model.predict(frame, _find_one(options, "weight", file))[groups.owners]
        else:
            labels = model.labels_ if hasattr(model, "labels_") else model.predict(frame)
        yield next(file.tables()), labels

    write_labelled(file.sheet.header, labelled(), out, options)


def _print(*reports: object) -> None:
    """Control characters in the user's levels must not reach the terminal."""
    text = "\n\n".join(map(str, reports))
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    with suppress(BrokenPipeError):  # a reader such as head has seen enough
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
