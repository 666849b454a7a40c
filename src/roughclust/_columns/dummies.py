"""Finds the sets of dummies: flags that are never 1 together, beyond what chance explains."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Indices, Mask
from roughclust._columns.profile import ColumnProfile

_GLANCED_ROWS = 256  # any rows in which two flags meet spare the look at all the others
_LEAST_ROWS = 20
# How often the flags would meet if they were independent. They then never do with a chance of
# e to the minus this. Flags that only lie side by side have had many more chances.
_LEAST_MEETINGS_IF_NAMED, _LEAST_MEETINGS = 5, 20
_SEPARATOR = re.compile(r"[_.=:\[]")


def is_flag(column: ColumnProfile) -> bool:
    """Say whether the column holds 0 and 1, or booleans, and its role is still open."""
    factor = column.factor
    if factor is None or column.given or len(factor.levels) != 2 or column.notation.gaps:
        return False
    return set(factor.levels) == {0, 1}


def find_sets(
    flags: Sequence[ColumnProfile], names: Sequence[Hashable], n_rows: int
) -> list[Indices]:
    """Return the positions of each set among these flags, over their first `n_rows` cells.

    The candidates are the flags whose names start alike, and then those that lie side by side.
    """
    if n_rows < _LEAST_ROWS or sum(flag.n_columns for flag in flags) < 2:
        return []
    positions, glance = _ticks(flags, min(n_rows, _GLANCED_ROWS))
    named = list(_named_alike([names[p] for p in positions.tolist()], glance))
    is_apart = (np.diff(positions) == 1) & ~(glance[:-1] & glance[1:]).any(axis=1)
    if not (named or is_apart.any()):
        return []
    rows = _RowSets(flags, n_rows)
    sets, is_taken = [], np.zeros(len(positions), bool)
    for members in named:
        if not is_taken[members].any() and rows.are_set(members, is_named=True):
            sets.append(members)
            is_taken[members] = True
    start, least_ticks = 0, min((2 * _LEAST_MEETINGS * min(rows.n_known)) ** 0.5, *rows.n_known)
    for first in np.flatnonzero(is_apart).tolist():
        if first < start or is_taken[first]:
            continue
        stop, taken = first + 1, rows.ones[first]
        while stop < len(positions) and is_apart[stop - 1] and not is_taken[stop]:
            if taken & rows.ones[stop]:
                break
            stop, taken = stop + 1, taken | rows.ones[stop]
        # Flags in fewer rows than this would not meet often enough.
        is_large = stop - first > 1 and taken.bit_count() >= least_ticks
        if is_large and rows.are_set(members := list(range(first, stop)), is_named=False):
            sets.append(members)
            start = stop
    return [positions[members] for members in sets]


def common_name(names: Sequence[Hashable]) -> str:
    """Return the start that the names share up to a separator: "region_" of region_north."""
    return max(set.intersection(*(set(_starts(name)) for name in names)), key=len, default="")


def _starts(name: Hashable) -> list[str]:
    """Return each start of the name that ends in a separator."""
    matches = _SEPARATOR.finditer(name, 1) if isinstance(name, str) else ()
    return [match.string[: match.end()] for match in matches]


class _RowSets:
    """The rows in which each flag is 1, as the bits of an integer, and its number of gaps."""

    def __init__(self, flags: Sequence[ColumnProfile], n_rows: int) -> None:
        by_position = {}
        for flag in flags:
            positions, ticks = _ticks([flag], n_rows)
            n_known = int(np.count_nonzero(flag.factor.codes[:n_rows]))  # type: ignore[union-attr]
            for position, bits in zip(positions.tolist(), np.packbits(ticks, axis=1), strict=True):
                by_position[position] = int.from_bytes(bits), n_known
        self.ones, self.n_known = zip(*(by_position[p] for p in sorted(by_position)), strict=True)

    def are_set(self, members: list[int], is_named: bool) -> bool:
        """Say whether no row has two of these flags, and that is no chance."""
        union, counts = 0, [self.ones[member].bit_count() for member in members]
        for member in members:
            union |= self.ones[member]
        n_rows, total = self.n_known[members[0]], sum(counts)
        if union.bit_count() < total or any(self.n_known[m] != n_rows for m in members):
            return False
        if total == n_rows and (is_named or len(members) > 2):
            return n_rows >= _LEAST_ROWS
        n_meetings = (total**2 - sum(count**2 for count in counts)) / 2 / n_rows
        return n_meetings >= (_LEAST_MEETINGS_IF_NAMED if is_named else _LEAST_MEETINGS)


def _ticks(flags: Sequence[ColumnProfile], n_rows: int) -> tuple[Indices, Mask]:
    """Return the flags' ascending positions, with those of their copies, and their [flag, row]."""
    positions: list[Any] = []
    ticks = []
    for flag in flags:
        assert flag.factor is not None
        codes, one = flag.factor.codes, list(flag.factor.levels).index(1) + 1
        positions.append([flag.position])
        ticks.append(codes[None, :n_rows] == one)
        if flag.copies:
            positions.append(flag.copies.positions)
            rows = np.arange(n_rows) if n_rows < len(codes) else None
            ticks.append(flag.copies.codes(codes, rows) == one)
    order = np.argsort(joined := np.concatenate(positions), kind="stable")
    return joined[order], np.concatenate(ticks)[order]


def _named_alike(names: Sequence[Hashable], glance: Mask) -> Iterator[list[int]]:
    """Yield the groups that share the start of their names and do not meet in the `glance`.

    A level's name may hold a separator too, so the shortest starts come first.
    """
    texts: Any = names
    groups = [(0, [i for i, name in enumerate(names) if isinstance(name, str)])]
    for length, members in groups:  # which grows as groups divide
        by_start = defaultdict(list)
        for i in members:
            if match := _SEPARATOR.search(texts[i], length + 1):
                by_start[texts[i][: match.end()]].append(i)
        for start, group in by_start.items():
            if len(group) > 1:
                groups.append((len(start), group))
                # The first few mostly show that a large group is no set.
                if all(glance[some].sum(axis=0).max() <= 1 for some in (group[:16], group)):
                    yield group
