"""The words of traits, such as "plan: Pro", "age: 30 to under 50" and "high income"."""

from typing import Any, NamedTuple

import numpy as np

from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import Without
from roughclust._render import UNCUT
from roughclust._reports.round_numbers import range_text, show_cut
from roughclust._table.measures import Summary

_LONGEST_RATING = 10  # steps, as from 0 to 10. A rating's numbers say more than "high" would.


class Wording(NamedTuple):
    """A trait in words: the column, and what is said of it."""

    subject: str
    predicate: str
    is_adjective: bool = False  # as in "high income", where "income: high" would also do

    def __str__(self) -> str:
        if self.is_adjective:
            return f"{self.predicate} {self.subject}"
        return f"{self.subject}: {self.predicate}"


class ColumnWords:
    """Puts the traits of one column into words, with its labels."""

    def __init__(self, column: Column, display: DisplayNames) -> None:
        self.column, self.display = column, display
        name = display(column.name, longest=UNCUT)
        is_named = isinstance(column.name, str) or display.has_label(column.name)
        self.subject = name if is_named else f"column {name}"
        self.has_labels = bool(column.declared.value_labels) or column.has_words

    def level(self, level: Any) -> str:
        return "blank" if level is None else self.display(self.column.name, level, UNCUT)

    def of_levels(self, codes: list[int], is_negated: bool) -> Wording:
        """Word one level, a choice of several, or the negation of one."""
        first, *others = levels = list(map(self.column.kind.level_at, codes))
        if not others and not is_negated:
            if isinstance(first, Without):
                return Wording(self.subject, f"not {self.level(first.answer)}")
            if isinstance(first, bool) and not self.column.declared.value_labels:
                return Wording(self.subject, "yes" if first else "no")
        return Wording(self.subject, "not " * is_negated + " or ".join(map(self.level, levels)))

    def of_steps(self, starts: list[int], start: int, stop: int) -> Wording:
        """Word the ordered levels, bins or bands between two of the `starts`."""
        kind, codes = self.column.kind, range(starts[start], starts[stop])
        first, last = kind.level_at(codes[0]), kind.level_at(codes[-1])
        if kind.is_measured:
            return Wording(self.subject, str(first._replace(high=last.high)))
        if len(codes) <= 2:
            return self.of_levels(list(codes), False)
        return Wording(self.subject, f"{self.level(first)} to {self.level(last)}")

    def of_cuts(self, cuts: list[Any], start: int, stop: int) -> Wording:
        """Word the numbers from one cut to just below another. The first and last are None."""
        low, high = (None if cuts[i] is None else self._cut(cuts[i]) for i in (start, stop))
        return Wording(self.subject, range_text(low, high, self.column.time))

    def _cut(self, cut: Any) -> str:
        """Word a cut by its label, if the column has levels or labels that value."""
        if self.column.levels or any(cut == code for code, _ in self.column.declared.value_labels):
            return self.level(cut)
        return show_cut(cut)

    def takes_adjectives(self, summary: Summary) -> bool:
        """Say whether "high" and "low" suit the column. On a rating, they would mean its ends."""
        medians = summary.medians
        fractions = np.abs(np.modf(medians)[0])  # on Windows, % overflows for huge numbers
        is_rating = (
            np.isin(fractions, [0, 0.5]).all() and np.ptp(medians / 2) <= _LONGEST_RATING / 2
        )
        return not (is_rating or self.has_labels or self.column.role == "ranked")

    def of_end(self, is_high: bool) -> Wording:
        """Word one end of a number, as in "high income". Durations are long, and times late."""
        if (time := self.column.time) not in (None, "duration"):
            return Wording(self.subject, "late" if is_high else "early")
        adjectives = ("short", "long") if time else ("low", "high")
        is_phrase = len(self.subject.split()) <= 3 and not self.subject.endswith("?")
        return Wording(self.subject, adjectives[is_high], is_phrase)
