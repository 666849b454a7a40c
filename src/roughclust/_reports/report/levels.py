"""The table of a column of levels: a rating, a yes/no item, or any other choice."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from roughclust._columns.display import DisplayNames
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import OTHER, Without
from roughclust._render import UNCUT
from roughclust._reports.description import grouped
from roughclust._reports.profile_records import LevelEstimate, most_different_first
from roughclust._reports.report.marks import Exceeding, shade_of_share
from roughclust._reports.report.records import Cell, Role, Row, Table, n_top_points, percent
from roughclust._text import scales

_MOST_POINTS = 11  # the longest rating, as from 0 to 10
# Unlabelled numbers whose top points hold a smaller share of the table are a count, not a rating.
_LEAST_TOP = 0.05
_TELLING_LEVELS = 20  # the page shows this many of a column's levels, or two for each segment
_MOST_LEVELS = 500
_SMALL_SHARE = 0.1  # if no share of a column reaches this, all get a decimal
_YES = {"yes", "y", "true", "1", "selected", "checked", "ticked", "mentioned"}
_NO = {"no", "n", "false", "0", "unselected", "unchecked", *(f"not {word}" for word in _YES)}


class LevelTable:
    """Lays out one column's estimates. `listed` is the order in which its source lists levels."""

    def __init__(
        self,
        column: Column,
        estimates: list[LevelEstimate],
        listed: Sequence[Any],
        display: DisplayNames,
        exceeding: Exceeding,
        n_segments: int,
    ) -> None:
        self.column, self.listed, self.exceeding, self.k = column, listed, exceeding, n_segments
        self.label = partial(display, column.name, longest=UNCUT)
        self.value_labels = display.columns.get(column.name, column).declared.value_labels
        self.by_level: dict[Any, list[LevelEstimate]] = grouped(estimates, "level")
        self.answering = {estimate.cluster for estimate in estimates}
        chosen = (e.share for e in estimates if not isinstance(e.level, Without))
        self.decimals = int(max(chosen, default=1) < _SMALL_SHARE)

    def flag(self) -> Table | None:
        """Return the one row of a yes/no item or a tick box, or None for any other column."""
        levels = [level for level in self.by_level if not isinstance(level, Without)]
        words = [self.label(level).casefold() for level in levels]
        if sorted((word in _YES) - (word in _NO) for word in words) == [-1, 1]:
            levels = [levels[words[1] in _YES]]
        elif not (len(levels) == 1 and len(self.by_level) == 2):
            return None
        row = self._row(levels, "level")
        return Table(
            "flag", [row._replace(label="Yes") if levels[0] is True else row], self.decimals
        )

    def rating(self) -> Table | None:
        """Return each point of a scale and the share of its top two, or None if it is no scale."""
        if not 3 <= len(points := self._points()) <= _MOST_POINTS:
            return None
        labels = list(map(self.label, points))
        # A questionnaire may code "Strongly agree" as 1.
        is_falling = list(scales.find_order(frozenset(labels))) == labels[::-1]
        n_top = n_top_points(len(points))
        top = self._row(points[:n_top] if is_falling else points[-n_top:], "top")
        is_unlabelled = self.column.kind.numbers is not None and not self.value_labels
        if is_unlabelled and (top.cells[-1].value or 0) < _LEAST_TOP:
            return None
        steps = [self._row([point], "step") for point in points]
        blank = [self._row([None], "level")] if None in self.by_level else []
        return Table("rating", [top, *steps, *blank], self.decimals, is_falling=is_falling)

    def levels(self) -> Table:
        """Return a row for each level in its own order, and mark those that differ most."""
        levels = [level for level in self._in_order() if not isinstance(level, Without)]
        ranks = {level: i for i, level in enumerate(most_different_first(levels, self.by_level))}
        n_telling = max(_TELLING_LEVELS, 2 * self.k)
        rows = [
            self._row([level], "level")._replace(is_telling=ranks[level] < n_telling)
            for level in levels
            if ranks[level] < _MOST_LEVELS
        ]
        return Table("levels", rows, self.decimals, n_omitted=len(levels) - len(rows))

    def _points(self) -> list[Any]:
        """Return the points of an ordered column, including any that nobody chose.

        The list is empty if the column has no order, or has unlabelled numbers that cannot be a
        rating.
        """
        kind, levels = self.column.kind, list(self.column.levels)
        if kind.scores is None:
            return []
        if kind.numbers is None:
            return levels
        if (kind.numbers % 1).any() or np.ptp(kind.numbers) >= _MOST_POINTS:
            return levels if self.value_labels else []
        known = [*map(int, kind.numbers), *self.column.declared.order]
        ends = [end for end in known if type(end) is int and end not in self.column.notation.gaps]
        whole_range = range(min(ends), max(ends) + 1)
        is_scale = len(whole_range) <= _MOST_POINTS and len(self.value_labels) < len(levels)
        return list(whole_range) if is_scale else levels

    def _in_order(self) -> list[Any]:
        """Return the levels that occur, as their source lists them or else as the model does."""
        codes = [code for code, _ in self.value_labels]
        words = [word for _, word in self.value_labels]
        listed = [] if self.column.kind.scores is not None else [*self.listed, *codes, *words]
        order = dict.fromkeys([*listed, *self.column.levels, OTHER, *self.by_level])
        return [level for level in order if level in self.by_level]

    def _row(self, levels: list[Any], role: Role) -> Row:
        """Return the row of one level, or of several together.

        The interval of a sum is the sum of the intervals, which errs on the wide side.
        """
        figures, overall = np.zeros((self.k, 3)), 0.0
        for estimates in filter(None, map(self.by_level.get, levels)):
            overall += estimates[0].overall
            for e in estimates:
                figures[e.cluster] += e.share, e.low, e.high
        cells = [Cell()] * self.k
        for segment, (share, low, high) in enumerate(figures.clip(0, 1).tolist()):
            if segment in self.answering:
                cell, *ends = (percent(x, self.decimals) for x in (share, low, high))
                lower = (self.exceeding.get((self.column.name, v, segment), ()) for v in levels)
                cells[segment] = cell._replace(
                    interval=f"{ends[0].text} to {ends[1].text}" if high else "",
                    shade=shade_of_share(share, low, high, overall),
                    exceeds=tuple(sorted(set.intersection(*map(set, lower)))),
                )
        label = " or ".join(map(self.label, levels))
        return Row(label, role, [*cells, percent(min(overall, 1), self.decimals)])
