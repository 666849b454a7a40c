"""Reads lists of answers whose options hold commas, such as "Email, Books, films and music".

Google Forms joins the ticked options with commas, and does not quote those inside an option. Cut
at every comma, one option would become several flags that always agree, and those would outvote
the other questions. A fit therefore calls `find_whole_answers`, and scoring reads the same options
back with a `Splitter`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from roughclust._text import meaning, words
from roughclust._text.patterns import lazy_pattern

# No option ends inside brackets, and none starts with one of these words.
_CONTINUES = lazy_pattern(r" (?:and|or|but|such as|including|etc|e\.g|i\.e)\b")
_LEAST_ROWS = 3  # in fewer, two rare options could meet by chance
# Two pieces must be neighbours in this share of the rows of each. It is below 1, since a write-in
# may repeat one piece of an option.
_LEAST_TOGETHER = 0.9


def find_whole_answers(cells: Sequence[Any], counts: Sequence[float]) -> list[str]:
    """Return the options that hold a comma, given a column's distinct cells and their counts.

    A comma and a space lie inside an option if the wording shows it, or if the pieces on either
    side hardly ever occur without each other.

    Example:
        >>> find_whole_answers(["Tea, Books, films", "Books, films", "Tea"], [5, 5, 5])
        ['Books, films']
    """
    lists = [
        (_phrases(cell), count)
        for cell, count in zip(cells, counts, strict=True)
        if isinstance(cell, str)
    ]
    occurrences: Counter[str] = Counter()
    side_by_side: Counter[tuple[str, str]] = Counter()
    for phrases, count in lists:
        occurrences.update(dict.fromkeys(map(words.tidy, phrases), count))
        pairs = (pair for pair in pairwise(phrases) if pair[1].startswith(" "))
        side_by_side.update({(words.tidy(a), words.tidy(b)): count for a, b in pairs})
    inseparable = {
        (first, second)
        for (first, second), count in side_by_side.items()
        if count >= _LEAST_TOGETHER * max(occurrences[first], occurrences[second])
    }
    options: Counter[str] = Counter()
    for phrases, count in lists:
        groups = [[words.tidy(phrases[0])]]
        for previous, phrase in pairwise(map(words.tidy, phrases)):
            if (previous, phrase) not in inseparable:
                groups.append([])
            groups[-1].append(phrase)
        options.update(dict.fromkeys(map(", ".join, groups), count))
    return sorted(text for text, count in options.items() if "," in text and count >= _LEAST_ROWS)


def _phrases(cell: str) -> list[str]:
    """Return the cell cut at its commas, except those that the wording puts inside an option."""
    groups: list[list[str]] = []
    n_open = 0  # brackets
    for piece in cell.split(","):
        if not groups or not (n_open or _CONTINUES.match(piece)):
            groups.append([])
        groups[-1].append(piece)
        n_open = max(n_open + piece.count("(") - piece.count(")"), 0)
    return list(map(",".join, groups))


class Splitter:
    """Cuts cells at a separator, but keeps whole those known `answers` that hold it."""

    def __init__(self, separator: str, answers: Iterable[Any]) -> None:
        self.separator = separator
        self.wholes = {
            tuple(map(meaning, answer.split(separator))): answer
            for answer in answers
            if isinstance(answer, str) and separator in answer
        }
        self.lengths = sorted(set(map(len, self.wholes)), reverse=True)  # in pieces

    def split(self, cell: str) -> list[str]:
        """Return the cell's answers. Where two known ones start alike, the longer wins."""
        pieces = cell.split(self.separator)
        if not self.wholes:
            return pieces
        meanings, answers, start = tuple(map(meaning, pieces)), [], 0
        while start < len(pieces):
            runs = (meanings[start : start + length] for length in self.lengths)
            run = next((run for run in runs if run in self.wholes), None)
            answers.append(self.wholes[run] if run else pieces[start])
            start += len(run) if run else 1
        return answers
