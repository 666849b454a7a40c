"""What a segment's card says: the answers in which it differs most from the whole table."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from roughclust._reports.report.records import Finding, Question, Row, Table, percent

_LEAST_DIFFERENCE = 0.08  # between a segment's share and the whole table's
_LEAST_ERRORS = 2.5  # that difference must also be this many standard errors
_RARE_ITEM = 0.01  # an item in a smaller share of the records gains no more weight by its rarity
_PLAINNESS = 0.8  # discounts a range in the middle, or a rare "yes", which must differ more
_SIGNIFICANT = 0.01  # the p-value for a column that was not clustered on, of which there are many
_FEW_SEGMENTS = 6  # so few leave room on one screen for fuller cards
# Each is a pair, for a card among few segments and for one among many.
_ROOM = 330, 120  # the characters of its questions and answers
_MOST_FINDINGS = 4, 3
_QUESTION_WORDS = 4  # a column's label of this many words reads as a question


class _Answer(NamedTuple):
    """Some rows of a question that read as one answer."""

    text: str
    rows: list[Row]
    plainness: float = 1.0


class _Candidate(NamedTuple):
    """A finding that could go on a card, how telling it is, and the table that it is from."""

    strength: float
    finding: Finding
    table: Table


def describe_segments(
    defining: list[Question], others: list[Question], bases: list[int], has_objects: bool
) -> Iterator[tuple[list[str], list[Finding]]]:
    """Yield each segment's sentences, and the findings for its chart.

    `defining` are the columns that were clustered on, and `bases` has each segment's unweighted
    size.
    """
    others = [q for q in others if q.p_value is not None and q.p_value < _SIGNIFICANT]
    is_crowded = len(bases) > _FEW_SEGMENTS
    inside, outside = (
        _candidates(questions, bases, has_objects) for questions in (defining, others)
    )
    for best, best_other in zip(inside, outside, strict=True):
        findings, room = list[Finding](), _ROOM[is_crowded]
        for _, finding, _ in best[: _MOST_FINDINGS[is_crowded]]:
            room -= len(finding.question) + len(finding.answer)
            if room >= 0 or not findings:
                findings.append(finding)
        # The second sentence is about a column that was not clustered on, if one stands out.
        in_sentences = best[:1] + ([] if is_crowded else (best_other or best[1:])[:1])
        sentences = [_sentence(finding, table, has_objects) for _, finding, table in in_sentences]
        yield sentences or ["No answer sets this segment apart from the whole table."], findings


def _candidates(
    questions: list[Question], bases: list[int], has_objects: bool
) -> list[list[_Candidate]]:
    """Return each segment's most telling answer to each question, the strongest first."""
    by_segment: list[list[_Candidate]] = [[] for _ in bases]
    for question in questions:
        table = question.table
        if not (answers := list(_answers(table))):
            continue
        values = {id(row): [cell.value or 0.0 for cell in row.cells] for row in table.rows}
        shares = np.array([np.sum([values[id(r)] for r in a.rows], axis=0) for a in answers])
        shares, overall = shares[:, :-1].clip(0, 1), shares[:, -1:].clip(0, 1)
        differences, n_rows = shares - overall, np.array(question.bases[:-1])
        if table.form == "flag":
            differences = np.maximum(differences, -_PLAINNESS * differences)
        # An object's share is a mean over its records, so it varies less than a row's 0 or 1.
        is_beyond_chance = has_objects | (
            differences**2 * n_rows >= _LEAST_ERRORS**2 * overall * (1 - overall)
        )
        differences *= is_beyond_chance * np.array([[answer.plainness] for answer in answers])
        differences *= n_rows / np.maximum(bases, 1)  # few answers say little of a segment
        if has_objects:  # an item at 20% against 5% says more than 65% against 50%
            differences /= 2 * np.sqrt(np.maximum(overall * (1 - overall), _RARE_ITEM))
        n_best = _MOST_FINDINGS[0] if has_objects and table.form == "levels" else 1
        for segment, of_segment in enumerate(differences.T.round(6)):
            for i in np.argsort(-of_segment, kind="stable")[:n_best].tolist():
                if of_segment[i] >= _LEAST_DIFFERENCE:
                    cells = (
                        percent(x, table.decimals) for x in (shares[i, segment], overall[i, 0])
                    )
                    finding = Finding(question.text, answers[i].text, *cells)
                    by_segment[segment].append(_Candidate(of_segment[i], finding, table))
    return [sorted(candidates, key=lambda c: -c.strength) for candidates in by_segment]


def _answers(table: Table) -> Iterator[_Answer]:
    """Yield each level, each range of a number, or the top, bottom and middle of a rating."""
    steps = table.having("step")
    if table.word_steps:
        for start, stop in combinations(range(len(steps) + 1), 2):
            is_closed = start > 0 and stop < len(steps)
            text = table.word_steps(start, stop)
            yield _Answer(text, steps[start:stop], _PLAINNESS if is_closed else 1)
    elif table.form == "rating":
        n = len(steps)
        n_ends = {1} if n == 3 else {2, n // 2 - (n > 7)}
        spans = [(span, 1.0) for m in sorted(n_ends) for span in (steps[-m:], steps[:m])]
        spans += [(steps[-1:], _PLAINNESS), (steps[:1], _PLAINNESS)]
        spans += [(steps[m:-m], _PLAINNESS) for m in sorted({1, *n_ends}) if 2 * m < n]
        for rows, plainness in spans:
            ends = dict.fromkeys([rows[0].label, rows[-1].label])
            yield _Answer((" to " if len(rows) > 2 else " or ").join(ends), rows, plainness)
    else:
        yield from (_Answer(row.label, [row]) for row in table.rows)


def _sentence(finding: Finding, table: Table, has_objects: bool) -> str:
    """Return a sentence such as: For 81%, plan is “Pro”, against 19% overall."""
    question, answer, share, overall = finding
    only = "only " if (share.value or 0) < (overall.value or 0) else ""
    in_segment, in_table = (
        cell.text.replace(">", "over ").replace("<", "under ") for cell in (share, overall)
    )
    answer = answer if table.form == "number" else f"“{answer}”"
    if has_objects:
        clause = f"In {only}{in_segment} of their records, {question} is {answer}"
    elif question.endswith("?") or (
        table.form != "number" and len(question.split()) >= _QUESTION_WORDS
    ):
        clause = f"{only.capitalize()}{in_segment} answer {answer} to “{question}”"
    else:
        clause = f"For {only}{in_segment}, {question} is {answer}"
    return f"{clause}, against {in_table} overall."
