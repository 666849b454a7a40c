"""Finds a table's header among a file's first rows, and the row at which its data begin.

A title may stand above the header, and survey tools put the questions' wording below it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from roughclust._messages import Argument, Message
from roughclust._sources.table_file import FileOptions

HEAD_ROWS = 200  # the number of first rows that are examined
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,/: ]*")
_SURVEY_MONKEY_CELLS = {"Response", "Open-Ended Response"}
_LEAST_QUESTIONS = 3

Rows = Sequence[Sequence[str]]  # the cells are trimmed, and no row is blank


class Heading(NamedTuple):
    """A table's `header`, with a cell for each column, and the row `start` of its first data."""

    header: list[str]
    start: int
    skipped: str = ""  # a phrase that tells the user which rows were left out


class DataAsHeaderError(ValueError):
    """The row that should be the header looks like a row of data."""


def find_heading(rows: Rows, options: FileOptions) -> Heading:
    """Find the header among the first rows. If the user gave `skip`, it is the first of them."""
    if not rows and options.skip:
        raise ValueError(Message("Nothing is left after ", Argument("skip"), "."))
    if not rows:
        raise ValueError("It is empty.")
    if not options.header:
        return Heading([f"column{i + 1}" for i in range(len(rows[0]))], 0)
    n_titles = 0 if options.skip is not None else _count_titles(rows)
    header, below = list(rows[n_titles]), rows[n_titles + 1 :]
    n_questions = _count_questions(header, below)
    below = below[n_questions:]
    if below and all(len(row) == len(header) + 1 for row in below):
        # Either each row ends in a separator, or it starts with a row name, as R writes them.
        if not any(row[-1] for row in below):
            header = [*header, ""]
        elif len({row[0] for row in below}) == len(below):
            header = ["", *header]
    if options.skip is None:
        _check_header(header, below)
    notes = []
    if n_titles:
        notes.append(f"the title above the header, from {show_row(rows[0])}")
    if n_questions:
        notes.append(f"the questions below the header, from {show_row(rows[n_titles + 1])}")
    return Heading(header, n_titles + 1 + n_questions, " and ".join(notes))


def column_names(header: Sequence[str]) -> list[str]:
    """Return distinct names, such as "Unnamed: 2" and "a.1" for empty and repeated ones.

    These are the names that pandas gives, so a model of the file also fits the file read by pandas.
    """
    names = [cell or f"Unnamed: {i}" for i, cell in enumerate(header)]
    taken, seen = set(names), Counter[str]()
    for i, name in enumerate(names):
        while seen[name] and names[i] in taken:
            names[i] = f"{name}.{seen[name]}"
            seen[name] += names[i] in taken
        seen[name] += 1
        taken.add(names[i])
    return names


def show_row(row: Sequence[Any]) -> str:
    """Return the start of a row, quoted for a message."""
    text = ", ".join(str(cell) for cell in row if cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def _count_titles(rows: Rows) -> int:
    """Count the rows at the top that fill at most half of the table's width."""
    width = max(sum(map(bool, row)) for row in rows)
    for i, row in enumerate(rows):
        is_index_and_column = len(row) == 2 and not row[0]  # pandas gives its index no name
        if 2 * sum(map(bool, row)) > width or is_index_and_column or _has_answer_row(rows[i + 1 :]):
            return i
    raise AssertionError("The fullest row is never a title.")


def _has_answer_row(below: Rows) -> bool:
    """Return whether the first of these rows is the second header row of SurveyMonkey.

    That tool names a question once in the header, and lists its answers in the next row.
    """
    return bool(below) and any(
        cell in _SURVEY_MONKEY_CELLS and i > 0 and not below[0][0] and not _recurs(below, i)
        for i, cell in enumerate(below[0])
    )


def _recurs(rows: Rows, column: int) -> bool:
    """Return whether the first row's cell in this column occurs again in a later row."""
    return any(row[column : column + 1] == rows[0][column : column + 1] for row in rows[1:])


def _count_questions(header: Sequence[str], below: Rows) -> int:
    """Count the rows that a survey tool put between the header and the answers."""
    for i, row in enumerate(below[:2]):
        if 2 * sum("ImportId" in cell and cell.startswith("{") for cell in row) > len(row):
            return i + 1  # Qualtrics
    if _has_answer_row(below):
        return 1
    if len(below) <= _LEAST_QUESTIONS:
        return 0
    # Questions are sentences, longer than any of their answers.
    n_questions = sum(
        question.count(" ") >= 2 and all(len(answer) < len(question) for answer in answers)
        for question, *answers in zip(*below, strict=False)
    )
    is_survey_monkey = header[0].lower() in ("respondent id", "respondent_id") and not below[0][0]
    return int(is_survey_monkey or n_questions >= max(_LEAST_QUESTIONS, len(header) / 2))


def _check_header(header: Sequence[str], below: Rows) -> None:
    """Refuse a header in which most cells are numbers or dates, or recur in their column."""
    if list(header) in map(list, below):
        return  # a repeated header gets its own error when the rows are read
    named = [i for i, cell in enumerate(header) if cell]
    if [header[i] for i in named] == list(map(str, range(len(named)))) and len(named) > 2:
        return  # as pandas writes an array
    n_like_data = sum(
        bool(_NUMBER_OR_DATE.fullmatch(header[i])) or _recurs([header, *below], i) for i in named
    )
    if 2 * n_like_data > len(named):
        raise DataAsHeaderError(
            Message(
                f"The header looks like a row of data: {show_row(header)}. Pass ",
                Argument("header", False),
                ", or ",
                Argument("skip"),
                " with the number of lines above the header, even if that is 0.",
            )
        )
