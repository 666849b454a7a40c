"""Opens the command's input file, and finds the columns that options name in it."""

import os
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from roughclust._messages import Message
from roughclust._sources import read
from roughclust._sources.files import File, FileReadError
from roughclust._sources.row_weights import frequencies, survey_weights
from roughclust._sources.selectors import suggest


@contextmanager
def open_file(options: Namespace) -> Iterator[File]:
    """Open the input file. Any error while it is open is reported under the file's name."""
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
        _check_no_part_is_replaced(options, file)
        if options.labels:
            check_new_names([options.label_column], file)
        yield file
    except FileReadError:
        raise
    except (ValueError, TypeError) as error:
        raise ValueError(Message(f"{options.file!r}: ", str(error))) from None


def _check_no_part_is_replaced(options: Namespace, file: File) -> None:
    """Refuse labelled output that would overwrite one file of a folder or a glob."""
    exists = options.labels and os.path.exists(options.labels)
    if exists and any(os.path.samefile(options.labels, path) for path in file.paths):
        raise ValueError(f"--labels {options.labels!r} is one of its files. Write it elsewhere.")


def check_new_names(names: list[str], file: File) -> None:
    """Refuse to add a column under a name that the file already has, in any letter case."""
    for name in names:
        if name.lower() in map(str.lower, file.content.names):
            raise ValueError(
                f"It already has a column {name!r}. Name the new one with --label-column."
            )


def find_columns(arguments: list[str], option: str, file: File) -> list[Hashable]:
    """Return the file's own names for the columns that the arguments of `--option` list.

    An argument is split at its commas, unless it is a column's name as it stands.
    """
    frame = file.no_rows
    names = []
    for argument in arguments:
        for wanted in argument.split(",") if frame.find(argument) is None else [argument]:
            if (position := frame.find(wanted)) is None:
                hint = suggest(wanted, frame.names)
                raise ValueError(f"--{option} names {wanted!r}, which is not a column.{hint}")
            names.append(frame.names[position])
    return names


def find_settings(arguments: list[str], option: str, file: File) -> dict[Hashable, str | None]:
    """Read arguments of the form COLUMNS[=TEXT], and return each column's text or None."""
    # A column's whole name, such as "Rate it (1 = poor)", is not split.
    pairs = (a.partition("=") if file.no_rows.find(a) is None else (a, "", "") for a in arguments)
    return {
        name: text or None
        for columns, _, text in pairs
        for name in find_columns([columns], option, file)
    }


def find_column(argument: str | None, option: str, file: File) -> Hashable:
    """Return the one column that the argument of `--option` names, or None if there is none."""
    if not argument:
        return None
    name, *others = find_columns([argument], option, file)
    if others:
        raise ValueError(f"--{option} takes one column.")
    return name


def find_weight(options: Namespace, file: File) -> Hashable:
    """Return the `sample_weight` that the options ask for."""
    if options.survey_weights:
        return survey_weights(find_column(options.survey_weights, "survey-weights", file))
    if options.frequencies:
        return frequencies(find_column(options.frequencies, "frequencies", file))
    return find_column(options.weight, "weight", file)
