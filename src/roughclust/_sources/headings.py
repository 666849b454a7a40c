"""Finds a table's header among a file's first rows, and the row at which its data begin.

A title may stand above the header, and survey tools put the questions' wording below it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from roughclust._messages import Argument, Message
from roughclust._sources.limits import check_width
from roughclust._sources.platforms import SURVEY_MONKEY
from roughclust._sources.question_rows import Rows, find_question_rows
from roughclust._sources.table_file import FileOptions

HEAD_ROWS = 200  # the number of first rows that are examined
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[-\d.,/: ]*")
_WORD = re.compile(r"[^\W\d_]{3}")


class Heading(NamedTuple):
    """A table's `header`, with a cell for each column, and what else precedes its data.

    `start` is the position of the first row of data, among the rows that are not blank.
    """

    header: list[str]
    start: int
    notices: Sequence[str] = ()  # tell the user which rows were left out
    labels: Sequence[str] = ()  # for each column, from a survey platform's rows of wording
    may_recur: bool = False  # whether a row of data may equal the header

    def forbids_copies(self, n_columns: int) -> bool:
        """Return whether a row that equals the header is an error, in a table of this width."""
        return n_columns > 1 and not self.may_recur


class DataAsHeaderError(ValueError):
    """The row that should be the header looks like a row of data."""


def find_heading(rows: Rows, options: FileOptions) -> Heading:
    """Find the header among the first rows that are not blank.

    If the user gave `skip`, the header is the first of them, and is not checked.
    """
    if not rows and options.skip:
        raise ValueError(Message("Nothing is left after ", Argument("skip"), "."))
    if not rows:
        raise ValueError("It is empty.")
    check_width(max(map(len, rows)))
    if not options.header:
        return Heading([f"column{i + 1}" for i in range(len(rows[0]))], 0, may_recur=True)
    n_titles = 0 if options.skip is not None else _count_titles(rows)
    header, below = list(rows[n_titles]), rows[n_titles + 1 :]
    questions = find_question_rows(header, below)
    below = below[questions.n_rows :]
    if below and all(len(row) == len(header) + 1 for row in below):
        # Either each row ends in a separator, or it starts with a row name, as R writes them.
        if not any(row[-1] for row in below):
            header = [*header, ""]
        elif len({row[0] for row in below}) == len(below):
            header = ["", *header]
    if options.skip is None:
        _check_header(header, below)
    notices = [f"skipped the title above the header, from {show_row(rows[0])}."] * bool(n_titles)
    start = n_titles + 1 + questions.n_rows
    return Heading(header, start, notices, questions.labels, _names_are_answers(header, below))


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


def repeated_header_error(header: Sequence[str]) -> ValueError:
    """Return the error for a header that occurs again among the data."""
    return ValueError(
        Message(
            f"The first row, {show_row(header)}, occurs again below. Remove the copies of the "
            "header, or pass ",
            Argument("header", False),
            ".",
        )
    )


def _count_titles(rows: Rows) -> int:
    """Count the rows at the top that fill at most half of the table's width."""
    width = max(sum(map(bool, row)) for row in rows)
    for i, row in enumerate(rows):
        is_index_and_column = len(row) == 2 and not row[0]  # pandas gives its index no name
        is_wide = 2 * sum(map(bool, row)) > width
        if is_wide or is_index_and_column or _has_second_header(row, rows[i + 1 :]):
            return i
    raise AssertionError("The fullest row is never a title.")


def _has_second_header(header: Sequence[str], below: Rows) -> bool:
    """Return whether this is a header of SurveyMonkey, which names many columns only once."""
    return find_question_rows(header, below).platform == SURVEY_MONKEY


def _cells_below(below: Rows, column: int) -> list[str]:
    """Return the cells of one column that are not blank."""
    return [row[column] for row in below if column < len(row) and row[column]]


def _names_are_answers(header: Sequence[str], below: Rows) -> bool:
    """Return whether most names also occur as cells of their own column, as in tick boxes.

    Rows that are copies of the header do not count.
    """
    others = [row for row in below if list(row) != list(header)]
    return 2 * sum(name in _cells_below(others, i) for i, name in enumerate(header)) > len(header)


def _check_header(header: Sequence[str], below: Rows) -> None:
    """Refuse a header in which most cells are numbers or dates, or recur in their column.

    There are two exceptions if the names are distinct and none is a number. A word above a column
    of numbers proves the header. And a name does not count as recurring if it is part of every cell
    below it, as with a tick box "hiking" that holds "hiking" or "not hiking".
    """
    if list(header) in map(list, below) and not _names_are_answers(header, below):
        return  # a repeated header gets its own error when the rows are read
    named = [i for i, cell in enumerate(header) if cell]
    if [header[i] for i in named] == list(map(str, range(len(named)))) and len(named) > 2:
        return  # as pandas writes an array
    n_numbers = sum(bool(_NUMBER_OR_DATE.fullmatch(header[i])) for i in named)
    columns = [(header[i], _cells_below(below, i)) for i in named]
    recurring = [(n, cells) for n, cells in columns if n in cells and not _are_numbers([n])]
    if not n_numbers and len({header[i] for i in named}) == len(named):
        if any(_WORD.search(name) and _are_numbers(cells) for name, cells in columns):
            return
        recurring = [(n, cells) for n, cells in recurring if not all(n in cell for cell in cells)]
    if 2 * (n_numbers + len(recurring)) > len(named):
        raise DataAsHeaderError(
            Message(
                f"The header looks like a row of data: {show_row(header)}. Pass ",
                Argument("header", False),
                ", or ",
                Argument("skip"),
                " with the number of lines above the header, even if that is 0.",
            )
        )


def _are_numbers(cells: Sequence[str]) -> bool:
    """Return whether there are cells, and all are numbers or dates."""
    return bool(cells) and all(map(_NUMBER_OR_DATE.fullmatch, cells))
