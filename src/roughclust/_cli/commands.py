"""What each command does."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from typing import Any, BinaryIO

import numpy as np

from roughclust._arrays import Array, Codes
from roughclust._checks import warn
from roughclust._cli.arguments import NOT_OK
from roughclust._cli.labels import SUFFIXES, write_labelled
from roughclust._cli.messages import as_options
from roughclust._files import replacing
from roughclust._messages import Message
from roughclust._models.audit import audit as audit_table
from roughclust._models.base import TITLE, load, report_bytes, saved_bytes
from roughclust._models.choose_k import choose_k
from roughclust._reading.encoding import find_groups
from roughclust._render import show
from roughclust._reports.audit import Audit
from roughclust._sources import Frame, read
from roughclust._sources.files import File
from roughclust._sources.selectors import suggest
from roughclust._workers import Workers
from roughclust.exceptions import RoughclustWarning


def fit(options: Namespace) -> None:
    with _outputs(options) as outputs, _open_input(options) as file:
        model, weight = _make_model(options, file), _find_one(options, "weight", file)
        _check_wishes(model, options)
        if file.is_in_memory and not file.frame.n_rows:
            raise ValueError("It has a header, but no rows.")
        reports: list[object] = []
        if isinstance(options.k, int):
            if options.criterion != "auto":
                raise ValueError("--criterion chooses from a range. Give one, as in -k 3-8.")
            model.set_params(n_clusters=options.k).fit(file, sample_weight=weight)
        else:
            choice = choose_k(
                model, file, options.k, criterion=options.criterion, sample_weight=weight
            )
            model, reports = choice.best_model, [choice]
        if any(column.name == "cluster" for column in model.schema_.used):
            message = "Column 'cluster' shaped the clusters. If it holds old labels, --ignore it."
            warn(message, RoughclustWarning)
        _write(outputs, model, file, options)
    _print(*reports, model.describe())


def refit(options: Namespace) -> None:
    old = load(options.model)
    _check_wishes(old, options)
    with _outputs(options) as outputs, _open_input(options) as file:
        model = old.refit(file, _find_one(options, "weight", file))
        _write(outputs, model, file, options)
    _print(model.describe())


def apply(options: Namespace) -> None:
    """`predict` and `report`."""
    model = load(options.model)
    _check_wishes(model, options)
    with _outputs(options) as outputs, _open_input(options) as file:
        _write(outputs, model, file, options)


def describe(options: Namespace) -> None:
    _print(load(options.model).describe())


def name(options: Namespace) -> None:
    pairs = [text.partition("=") for text in options.names]
    is_by_number = all(number.isdecimal() and mark for number, mark, _ in pairs)
    names = (
        {int(number): text or None for number, _, text in pairs} if is_by_number else options.names
    )
    model = load(options.model).name_clusters(names)
    model.save(options.model)
    _print(
        "\n".join(
            f"{cluster}  {show(own, 200)}" for cluster, own in enumerate(model.cluster_names_)
        )
    )


def examine(options: Namespace) -> int:
    """The commands that print what the method of their name returns."""
    model = load(options.model)
    if not hasattr(model, options.command):
        raise ValueError(
            f"{options.command} needs a LatentClass model, not {type(model).__name__}."
        )
    settings = {"corrected": not options.by_label} if options.command == "profile" else {}
    settings |= {"tolerance": options.tolerance} if options.command == "check" else {}
    with _open_input(options) as file:
        report = getattr(model, options.command)(
            file, _find_one(options, "weight", file), **settings
        )
    _print(report)
    return 0 if getattr(report, "ok", True) else NOT_OK


def sql(options: Namespace) -> None:
    query = load(options.model).to_sql(options.table, options.dialect, column=options.label_column)
    if sys.stdout.isatty():
        _print(query)
    else:  # a program reads it, and needs every character of the levels
        sys.stdout.buffer.write(f"{query}\n".encode())
        sys.stdout.buffer.flush()


def audit(options: Namespace) -> None:
    with _open_input(options) as file:
        report = audit_table(file, _make_model(options, file), _find_one(options, "weight", file))
    columns = (c._replace(override=as_options(c.override)) for c in report.columns)
    decisions = (d._replace(override=as_options(d.override)) for d in report.decisions)
    _print(Audit(tuple(columns), tuple(decisions)))


COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    **{command.__name__: command for command in (audit, fit, refit, describe, name, sql)},
    **dict.fromkeys(("predict", "report"), apply),
    **dict.fromkeys(("profile", "summary", "rules", "check"), examine),
}


@contextmanager
def _outputs(options: Namespace) -> Iterator[dict[str, BinaryIO]]:
    """By option. They are opened first, so that a bad path fails before the work."""
    roles = {
        "file": "the input",
        "model": "the model",
        "out": "--model",
        "labels": "--labels",
        "report": "the report",
    }
    paths = {option: path for option in roles if (path := getattr(options, option)) is not None}
    for (first, a), (second, b) in combinations(paths.items(), 2):
        if _is_same_file(a, b):
            raise ValueError(
                f"{b!r} is both {roles[first]} and {roles[second]}. Give each a file of its own."
            )
    if not paths.get("labels", SUFFIXES[0]).lower().endswith(SUFFIXES):
        raise ValueError(f"--labels {options.labels!r} must end in one of {', '.join(SUFFIXES)}.")
    if not paths.get("report", ".html").lower().endswith((".html", ".htm")):
        raise ValueError(f"The report {options.report!r} must end in .html.")
    with ExitStack() as stack:
        written = [option for option in ("out", "labels", "report") if option in paths]
        yield {option: stack.enter_context(replacing(paths[option])) for option in written}


def _check_wishes(model: Any, options: Namespace) -> None:
    for option in "names", "probabilities":
        if getattr(options, option, False) and options.labels is None:
            raise ValueError(f"--{option} needs --labels OUT.")
    if getattr(options, "probabilities", False) and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{type(model).__name__} has no probabilities. LatentClass and the fuzzy models do."
        )


def _write(outputs: dict[str, BinaryIO], model: Any, file: File, options: Namespace) -> None:
    if "out" in outputs:
        outputs["out"].write(saved_bytes(model))
        outputs["out"].flush()
    if "report" in outputs:
        weight, title = _find_one(options, "weight", file), getattr(options, "title", TITLE)
        outputs["report"].write(report_bytes(model, file, weight, title))
        outputs["report"].flush()
    if "labels" in outputs:
        _label(file, model, outputs["labels"], options)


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
            zone=options.zone,
        )
        assert isinstance(file, File)
        _check_unused([options.label_column] if options.labels else [], file)
        yield file
    except (ValueError, TypeError) as error:
        name = repr(options.file)
        raise ValueError(
            str(error) if str(error).startswith(name) else Message(f"{name}: ", str(error))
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
    if options.group and "group" not in model.get_params():
        raise ValueError("--group needs --method LatentClass or MatrixKModes.")
    return model.set_params(group=_find_one(options, "group", file)) if options.group else model


def _label(file: File, model: Any, out: BinaryIO, options: Namespace) -> None:
    stem, names = (
        options.label_column,
        np.array([*(model.cluster_names_ if options.names else ()), None]),
    )
    added = [stem, *[f"{stem}_name"] * options.names]
    added += [f"{stem}_{c}_probability" for c in range(model.n_clusters * options.probabilities)]
    _check_unused(added, file)

    def columns(frame: Frame, labels: Codes, *weight: Any, rows: Any = ...) -> list[Array]:
        shares = (
            model.predict_proba(frame, *weight)[rows].round(6).T if options.probabilities else ()
        )
        named = [names[labels]] if options.names else []
        return [labels, *named, *(np.where(labels < 0, np.nan, own) for own in shares)]

    def labelled() -> Iterator[tuple[Any, list[Array]]]:
        if not (file.is_in_memory or model.schema_.group is not None):
            for table in file.tables():
                frame = file.frame_of(table)
                yield table, columns(frame, model.predict(frame))
            return
        frame = file.frame
        if groups := find_groups(model.schema_, frame, Workers()):  # each record gets its object's
            weight, rows = _find_one(options, "weight", file), groups.owners
            cells = columns(frame, model.predict(frame, weight)[rows], weight, rows=rows)
        else:
            cells = columns(
                frame, model.labels_ if hasattr(model, "labels_") else model.predict(frame)
            )
        yield next(file.tables()), cells

    write_labelled(file.sheet.header, added, labelled(), out, options)


def _check_unused(names: list[str], file: File) -> None:
    for new in names:
        if new.lower() in map(str.lower, file.sheet.names):
            raise ValueError(
                f"It already has a column {new!r}. Name the new one with --label-column."
            )


def _print(*reports: object) -> None:
    """Control characters in the user's levels must not reach the terminal."""
    text = "\n\n".join(map(str, reports))
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    with suppress(BrokenPipeError):  # a reader such as head has seen enough
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
