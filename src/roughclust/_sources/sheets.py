"""Where the table is among a file's first rows: below any title, and above its questions."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from roughclust._messages import Argument, Message

HEAD_ROWS = 200
_DATA = re.compile(r"[-+]?\d[-\d.,/: ]*")
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}
_LEAST_QUESTIONS = 3

Rows = Sequence[Sequence[str]]  # trimmed text; none is blank


class Options(NamedTuple):
    """Those of `read` that say how a file splits into cells."""

    separator: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool = True
    sheet: str | int | None = None


class Heading(NamedTuple):
    """`header` has a cell for each column, and the data begin at row `start`."""

    header: list[str]
    start: int
    skipped: str = ""  # what the user should be told


class DataAsHeaderError(ValueError):
    pass


def find_heading(rows: Rows, options: Options) -> Heading:
    if not rows:
        raise ValueError(
            "It is empty."
            if not options.skip
            else Message("Nothing is left after ", Argument("skip"), ".")
        )
    if not options.header:
        return Heading([f"column{i + 1}" for i in range(len(rows[0]))], 0)
    top = 0 if options.skip is not None else _count_titles(rows)
    header, below = list(rows[top]), rows[top + 1 :]
    n_questions = _count_questions(header, below)
    below = below[n_questions:]
    if below and all(len(row) == len(header) + 1 for row in below):
        # R leaves no place in the header for its row names. Else each row ends in a separator.
        if not any(row[-1] for row in below):
            header = [*header, ""]
        elif len({row[0] for row in below}) == len(below):
            header = ["", *header]
    if options.skip is None:
        _check_header(header, below)
    notes = [f"the title above the header, from {show_row(rows[0])}"] * (top > 0)
    notes += [
        f"the questions below the header, from {show_row(rows[min(top + 1, len(rows) - 1)])}"
    ] * (n_questions > 0)
    return Heading(header, top + 1 + n_questions, " and ".join(notes))


def column_names(header: Sequence[str]) -> list[str]:
    """Empty and repeated names are named as pandas names them."""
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
    text = ", ".join(str(cell) for cell in row if cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def _count_titles(rows: Rows) -> int:
    """The rows at the top that fill at most half of the table's width."""
    width = max(sum(map(bool, row)) for row in rows)
    for i, row in enumerate(rows):
        is_index_and_column = len(row) == 2 and not row[0]  # pandas gives its index no name
        if 2 * sum(map(bool, row)) > width or is_index_and_column or _has_answer_row(rows[i + 1 :]):
            return i
    raise AssertionError


def _has_answer_row(below: Rows) -> bool:
    """SurveyMonkey names a question once, and its answers in the next row."""
    return bool(below) and any(
        cell in _SURVEY_MONKEY and i > 0 and not below[0][0] and not _recurs(below, i)
        for i, cell in enumerate(below[0])
    )


def _recurs(rows: Rows, column: int) -> bool:
    return any(row[column : column + 1] == rows[0][column : column + 1] for row in rows[1:])


def _count_questions(header: Sequence[str], below: Rows) -> int:
    """The rows that survey tools put between the header and the answers."""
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
    if list(header) in map(list, below):
        return  # reading the rows refuses that
    named = [i for i, cell in enumerate(header) if cell]
    if [header[i] for i in named] == list(map(str, range(len(named)))) and len(named) > 2:
        return  # as pandas writes an array
    n_like_data = sum(
        bool(_DATA.fullmatch(header[i])) or _recurs([header, *below], i) for i in named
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
