"""The files that a command writes: the model, the report and the labelled rows."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from roughclust._arrays import Array, Codes, Floats
from roughclust._cli.input_file import check_new_names, find_weight
from roughclust._cli.writers import SUFFIXES, write_labelled
from roughclust._files import replacing
from roughclust._models.base import report_bytes, saved_bytes
from roughclust._reading.encoding import find_groups
from roughclust._sources.files import File
from roughclust._workers import Workers


class Outputs(NamedTuple):
    """The open output files. One that the user did not ask for is None."""

    model: BinaryIO | None
    labels: BinaryIO | None
    report: BinaryIO | None


@contextmanager
def open_outputs(options: Namespace) -> Iterator[Outputs]:
    """Open the output files before the work starts, so that a bad path fails at once.

    They take the place of any older files only if the block ends without an error.
    """
    _check_paths(options)
    with ExitStack() as stack:
        paths = options.out, options.labels, options.report
        yield Outputs(*(None if p is None else stack.enter_context(replacing(p)) for p in paths))


def _check_paths(options: Namespace) -> None:
    """Refuse a path that is given for two purposes, and an output with the wrong suffix."""
    paths = {
        "the input": options.file,
        "the model": options.model,
        "--model": options.out,
        "--labels": options.labels,
        "the report": options.report,
    }
    purposes = [purpose for purpose, path in paths.items() if path is not None]
    for first, second in combinations(purposes, 2):
        if _is_same_file(paths[first], paths[second]):
            raise ValueError(
                f"{paths[second]!r} is both {first} and {second}. Give each a file of its own."
            )
    if options.labels is not None and not options.labels.lower().endswith(SUFFIXES):
        raise ValueError(f"--labels {options.labels!r} must end in one of {', '.join(SUFFIXES)}.")
    if options.report is not None and not options.report.lower().endswith((".html", ".htm")):
        raise ValueError(f"The report {options.report!r} must end in .html.")


def _is_same_file(a: str, b: str) -> bool:
    if os.path.exists(a) and os.path.exists(b):
        return os.path.samefile(a, b)
    return os.path.normcase(os.path.realpath(a)) == os.path.normcase(os.path.realpath(b))


def check_label_options(model: Any, options: Namespace) -> None:
    """Refuse --names and --probabilities where they cannot be written."""
    if options.names and options.labels is None:
        raise ValueError("--names needs --labels OUT.")
    if options.probabilities and options.labels is None:
        raise ValueError("--probabilities needs --labels OUT.")
    if options.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{type(model).__name__} has no probabilities. LatentClass and the fuzzy models do."
        )


def write_outputs(outputs: Outputs, model: Any, file: File, options: Namespace) -> None:
    """Write each output that the user asked for."""
    if outputs.model is not None:
        outputs.model.write(saved_bytes(model))
        outputs.model.flush()
    if outputs.report is not None:
        outputs.report.write(report_bytes(model, file, find_weight(options, file), options.title))
        outputs.report.flush()
    if outputs.labels is not None:
        added = _added_names(model, options)
        check_new_names(added, file)
        parts = _labelled_parts(model, file, options)
        write_labelled(file.content.header, added, parts, outputs.labels, options)


def _added_names(model: Any, options: Namespace) -> list[str]:
    """Return the names of the columns that the labelled output adds to the input's."""
    stem = options.label_column
    names = [stem]
    if options.names:
        names.append(f"{stem}_name")
    if options.probabilities:
        names += [f"{stem}_{cluster}_probability" for cluster in range(model.n_clusters)]
    return names


def _labelled_parts(
    model: Any, file: File, options: Namespace
) -> Iterator[tuple[Any, list[Array]]]:
    """Yield each Arrow table of the file, with its rows' cells in the added columns."""
    # The label −1, of a row without a cluster, picks the None at the end.
    names = np.array([*model.cluster_names_, None]) if options.names else None
    if not file.is_in_memory and model.schema_.group is None:
        for table in file.tables():
            frame = file.frame_of(table)
            memberships = model.predict_proba(frame) if options.probabilities else None
            yield table, _added_columns(model.predict(frame), names, memberships)
        return
    frame = file.frame
    if groups := find_groups(model.schema_, frame, Workers()):
        # Each record gets the results of its object.
        weight, owners = find_weight(options, file), groups.owners
        labels = model.predict(frame, weight)[owners]
        memberships = model.predict_proba(frame, weight)[owners] if options.probabilities else None
    else:
        labels = model.labels_ if hasattr(model, "labels_") else model.predict(frame)
        memberships = model.predict_proba(frame) if options.probabilities else None
    yield next(file.tables()), _added_columns(labels, names, memberships)


def _added_columns(labels: Codes, names: Array | None, memberships: Floats | None) -> list[Array]:
    """Return the labels [row], then any cluster names, then any memberships [row, cluster]."""
    columns: list[Array] = [labels]
    if names is not None:
        columns.append(names[labels])
    if memberships is not None:
        columns += [np.where(labels < 0, np.nan, column) for column in memberships.round(6).T]
    return columns
