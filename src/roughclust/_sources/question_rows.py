"""The rows of wording that Qualtrics and SurveyMonkey put between the header and the answers.

They are recognised only by what those platforms document, and never by how a row looks: a first
respondent may well write long sentences.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from roughclust._sources.platforms import QUALTRICS, SURVEY_MONKEY, bookkeeping_columns, plain_name

MOST_QUESTION_ROWS = 2
# SurveyMonkey writes these under a question that has only one column.
_SINGLE_ANSWERS = ("Response", "Open-Ended Response")
# In every response of Qualtrics, these columns hold digits.
_QUALTRICS_FIGURES = ("startdate", "enddate", "recordeddate", "durationinseconds", "progress")

Rows = Sequence[Sequence[str]]  # of trimmed cells, in which a gap is ""


class QuestionRows(NamedTuple):
    """The number of rows of wording, the label that they give each column, and the platform."""

    n_rows: int = 0
    labels: Sequence[str] = ()
    platform: str = ""


def find_question_rows(names: Sequence[Hashable], rows: Rows) -> QuestionRows:
    """Find the wording among the first rows below a header of these names."""
    if not rows or len(rows[0]) != len(names):
        return QuestionRows()
    for i, row in enumerate(rows[:MOST_QUESTION_ROWS]):
        if 2 * sum(map(is_import_id, row)) > len(row):
            return QuestionRows(i + 1, rows[0] if i else (), QUALTRICS)
    if _is_qualtrics_wording(names, rows[0]):
        return QuestionRows(1, rows[0], QUALTRICS)
    if _is_second_header(names, rows):
        return QuestionRows(1, _joined_headers(names, rows[0]), SURVEY_MONKEY)
    return QuestionRows()


def is_import_id(cell: str) -> bool:
    """Return whether a cell is from the last header row of Qualtrics: {"ImportId":"QID1"}."""
    return cell.startswith("{") and "ImportId" in cell


def _is_qualtrics_wording(names: Sequence[Hashable], row: Sequence[str]) -> bool:
    """Return whether the row holds the headings of Qualtrics' bookkeeping columns.

    That identifies the wording in its workbooks and older files, which have no row of import ids.
    """
    if QUALTRICS in bookkeeping_columns(row).values():  # older files name those columns V1 to V10
        return True
    figures = [
        row[position]
        for position, platform in bookkeeping_columns(names).items()
        if platform == QUALTRICS and plain_name(names[position]) in _QUALTRICS_FIGURES
    ]
    # The wording may be in any language. Different cells rule out a row of "NA".
    return len(set(figures) - {""}) > 1 and not any(map(str.isdigit, "".join(figures)))


def _is_second_header(names: Sequence[Hashable], rows: Rows) -> bool:
    """Return whether the first row is SurveyMonkey's second header.

    That row is blank under the bookkeeping columns, which responses fill. Failing that, it is known
    by a cell such as "Response" that does not recur in its column.
    """
    row, *below = rows
    if row[0] or not any(row):
        return False
    if positions := [
        p for p, platform in bookkeeping_columns(names).items() if platform == SURVEY_MONKEY
    ]:
        next_row = below[0] if below and len(below[0]) == len(row) else row
        if not any(row[p] for p in positions) and any(next_row[p] for p in positions):
            return True
    return any(
        cell in _SINGLE_ANSWERS and not any(other[i : i + 1] == [cell] for other in below)
        for i, cell in enumerate(row)
    )


def _joined_headers(names: Sequence[Hashable], row: Sequence[str]) -> list[str]:
    """Return labels such as "How do you rate these? - Speed".

    The header words a question only above the first of its columns, and the row has their items.
    """
    labels, question = [], ""
    for name, item in zip(map(str, names), row, strict=True):
        if not _is_unnamed(name):
            question = name
        is_item = item and item not in _SINGLE_ANSWERS
        labels.append(" - ".join(filter(None, [question, item])) if is_item else "")
    return labels


def _is_unnamed(name: str) -> bool:
    """Return whether a name is empty, or is what pandas, polars or R make of an empty one."""
    return plain_name(name).rstrip("0123456789") in ("", "unnamed", "duplicated", "x")
