"""The files that a command writes: the model, the report and the labelled rows."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations
from typing import Any, BinaryIO, NamedTuple

from roughclust._cli.input_file import check_new_names, find_weight
from roughclust._cli.messages import as_options
from roughclust._cli.writers import SUFFIXES, write_labelled
from roughclust._files import replacing
from roughclust._scorer import ScoresRows, fitted_model
from roughclust._scoring.assign import Figure, Scores, Scoring
from roughclust._scoring.predict import NO_PROBABILITIES
from roughclust._sources import Frame
from roughclust._sources.files import File
from roughclust._sources.scored_tables import CodedTexts, NewColumn
from roughclust._workers import Workers

_DECIMALS = 6  # about what the kernels' float32 holds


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
    check_paths(options)
    if options.metadata and options.out is None:
        raise ValueError("--metadata needs --model OUT.")
    with ExitStack() as stack:
        paths = options.out, options.labels, options.report
        yield Outputs(*(None if p is None else stack.enter_context(replacing(p)) for p in paths))


def check_paths(options: Namespace) -> None:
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
    report_suffixes = ".html", ".htm", ".xlsx"
    if options.report is not None and not options.report.lower().endswith(report_suffixes):
        raise ValueError(f"The report {options.report!r} must end in .html or .xlsx.")


def _is_same_file(a: str, b: str) -> bool:
    """Return whether two paths lead to one file, which need not exist yet."""
    if os.path.exists(a) and os.path.exists(b):
        return os.path.samefile(a, b)
    return os.path.normcase(os.path.realpath(a)) == os.path.normcase(os.path.realpath(b))


def check_label_options(name: str, has_probabilities: bool, options: Namespace) -> None:
    """Refuse options of the labelled output that lack --labels, or that the model cannot follow.

    `name` is the model's type, for the error.
    """
    asked = {
        "--names": options.names,
        "--probabilities": options.probabilities,
        "--outlier-scores": options.outlier_scores,
        "--errors": options.errors != "raise",
    }
    for option, is_asked in asked.items():
        if is_asked and options.labels is None:
            raise ValueError(f"{option} needs --labels OUT.")
    if options.probabilities and not has_probabilities:
        raise ValueError(f"{name} {NO_PROBABILITIES}")


def write_outputs(outputs: Outputs, model: Any, file: File, options: Namespace) -> None:
    """Write each output that the user asked for. For labels, a `runtime.Scorer` will do."""
    if outputs.model is not None:
        model.save(outputs.model, metadata=dict(options.metadata))
        outputs.model.flush()
    if outputs.report is not None:
        from roughclust._models.reporting import report_bytes

        weight = find_weight(options, file)
        outputs.report.write(report_bytes(model, options.report, file, weight, options.title))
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
    if options.outlier_scores:
        names.append(f"{stem}_outlier_score")
    if options.errors == "label":
        names.append(f"{stem}_problem")
    return names


def _labelled_parts(
    scorer: ScoresRows, file: File, options: Namespace
) -> Iterator[tuple[Any, list[NewColumn]]]:
    """Yield each Arrow table of the file, with its rows' cells in the added columns."""
    model, first_row = fitted_model(scorer), 0
    asked: dict[Figure, bool] = {
        "memberships": options.probabilities,
        "outlier_score": options.outlier_scores,
    }
    figures = [figure for figure, is_asked in asked.items() if is_asked]
    scoring = Scoring(model, figures, options.errors, find_weight(options, file))
    has_objects = model.schema.group is not None
    if has_objects or file.is_in_memory:  # an object's records may lie in any part
        frame = file.frame
        parts: Iterable[tuple[Any, Frame]] = [(next(file.tables()), frame)]
    else:
        parts = ((table, file.frame_of(table)) for table in file.tables())
    for table, frame in parts:
        # An estimator that has just been fitted to this file has its labels already.
        if hasattr(scorer, "labels_") and not (figures or has_objects):
            scores = Scores.of_labels(scorer.labels_)
        else:
            with Workers(scorer.n_jobs) as workers:
                scores = scoring.score(frame, first_row, workers)
        first_row += frame.n_rows
        yield table, _added_columns(scorer, scores.by_record(), options)


def _added_columns(scorer: ScoresRows, scores: Scores, options: Namespace) -> list[NewColumn]:
    """Return the cells of the columns that `_added_names` lists."""
    columns: list[NewColumn] = [scores.labels]
    if options.names:
        columns.append(CodedTexts(scores.labels, scorer.cluster_names_))
    if options.probabilities:
        columns += list(scores.figures["memberships"].round(_DECIMALS).T)
    if options.outlier_scores:
        columns.append(scores.figures["outlier_score"].round(_DECIMALS))
    if options.errors == "label":
        codes, texts, _ = scores.problems
        columns.append(CodedTexts(codes, list(map(as_options, texts))))
    return columns
