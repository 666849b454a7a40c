"""Finds sets of dummies, which are the one-hot encoding of one categorical column.

A flag is a column of 0 and 1. Flags are a set of dummies if no two are 1 in the same row, and
chance does not explain that.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from roughclust._arrays import Indices, Mask
from roughclust._columns.profile import ColumnProfile

_FIRST_ROWS = 256  # if two flags overlap in these rows, the other rows need not be read
_LEAST_ROWS = 20
# The least number of overlaps that independent flags would be expected to have. The chance that
# they have none is then exp(−this). Flags that are merely neighbours need more, since a table
# offers many more such candidates.
_LEAST_OVERLAP_IF_NAMED, _LEAST_OVERLAP = 5, 20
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
    """Return the column positions of each set of dummies, judging by the first `n_rows` rows.

    The candidates are the flags whose names start alike, and then those that lie side by side.
    `names` has the names of all of the table's columns.
    """
    if n_rows < _LEAST_ROWS or sum(flag.n_columns for flag in flags) < 2:
        return []
    positions, first_rows = _ones_of(flags, min(n_rows, _FIRST_ROWS))
    named = list(_named_alike([names[p] for p in positions.tolist()], first_rows))
    may_join_next = (np.diff(positions) == 1) & ~(first_rows[:-1] & first_rows[1:]).any(axis=1)
    if not (named or may_join_next.any()):
        return []
    bits = _FlagBits(flags, n_rows)
    sets, is_taken = [], np.zeros(len(positions), bool)
    for members in named:
        if not is_taken[members].any() and bits.are_dummies(members, is_named=True):
            sets.append(members)
            is_taken[members] = True
    sets += _neighbouring_sets(bits, may_join_next, is_taken)
    return [positions[members] for members in sets]


def _neighbouring_sets(
    bits: "_FlagBits", may_join_next: Mask, is_taken: Mask
) -> Iterator[list[int]]:
    """Yield the runs of neighbouring flags that are sets of dummies, as indices of flags.

    `may_join_next` says, for each flag but the last, whether the next flag is the next column and
    does not overlap it in the first rows. `is_taken` [flag] marks those that are in a set already.
    """
    # Flags that cover fewer rows than this cannot pass `are_dummies`.
    least_covered = min((2 * _LEAST_OVERLAP * min(bits.n_known)) ** 0.5, *bits.n_known)
    next_free = 0
    for first in np.flatnonzero(may_join_next).tolist():
        if first < next_free or is_taken[first]:
            continue
        stop, covered = first + 1, bits.ones[first]
        while stop < len(is_taken) and may_join_next[stop - 1] and not is_taken[stop]:
            if covered & bits.ones[stop]:
                break
            stop, covered = stop + 1, covered | bits.ones[stop]
        is_large = stop - first > 1 and covered.bit_count() >= least_covered
        if is_large and bits.are_dummies(members := list(range(first, stop)), is_named=False):
            yield members
            next_free = stop


def common_name(names: Sequence[Hashable]) -> str:
    """Return the longest shared prefix that ends in a separator, as "region_" in region_north."""
    return max(set.intersection(*(set(_prefixes(name)) for name in names)), key=len, default="")


def _prefixes(name: Hashable) -> list[str]:
    """Return each prefix of the name that ends in a separator."""
    matches = _SEPARATOR.finditer(name, 1) if isinstance(name, str) else ()
    return [match.string[: match.end()] for match in matches]


class _FlagBits:
    """Flags as bit sets, in the order of their positions, with their copies.

    `ones[flag]` is an integer with a bit for each row in which the flag is 1. `n_known[flag]` is
    the number of rows in which it is no gap.
    """

    def __init__(self, flags: Sequence[ColumnProfile], n_rows: int) -> None:
        by_position = {}
        for flag in flags:
            positions, is_one = _ones_of([flag], n_rows)
            n_known = int(np.count_nonzero(flag.factor.codes[:n_rows]))  # type: ignore[union-attr]
            for position, bits in zip(positions.tolist(), np.packbits(is_one, axis=1), strict=True):
                by_position[position] = int.from_bytes(bits), n_known
        self.ones, self.n_known = zip(*(by_position[p] for p in sorted(by_position)), strict=True)

    def are_dummies(self, members: list[int], is_named: bool) -> bool:
        """Say whether these flags never overlap, and chance does not explain that.

        They must have equally many gaps. It is enough that they cover every row, unless they are
        two flags that are not named alike. Otherwise they must be so common that independent flags
        would have overlapped often.
        """
        union, counts = 0, [self.ones[member].bit_count() for member in members]
        for member in members:
            union |= self.ones[member]
        n_rows, total = self.n_known[members[0]], sum(counts)
        if union.bit_count() < total or any(self.n_known[m] != n_rows for m in members):
            return False
        if total == n_rows and (is_named or len(members) > 2):
            return n_rows >= _LEAST_ROWS
        expected_overlap = (total**2 - sum(count**2 for count in counts)) / 2 / n_rows
        return expected_overlap >= (_LEAST_OVERLAP_IF_NAMED if is_named else _LEAST_OVERLAP)


def _ones_of(flags: Sequence[ColumnProfile], n_rows: int) -> tuple[Indices, Mask]:
    """Return the ascending positions of the flags and their copies, and where each is 1.

    The mask is [flag, row], over the first `n_rows` rows.
    """
    positions: list[Any] = []
    is_one = []
    for flag in flags:
        assert flag.factor is not None
        codes, code_of_one = flag.factor.codes, list(flag.factor.levels).index(1) + 1
        positions.append([flag.position])
        is_one.append(codes[None, :n_rows] == code_of_one)
        if flag.copies:
            positions.append(flag.copies.positions)
            rows = np.arange(n_rows) if n_rows < len(codes) else None
            is_one.append(flag.copies.codes(codes, rows) == code_of_one)
    order = np.argsort(joined := np.concatenate(positions), kind="stable")
    return joined[order], np.concatenate(is_one)[order]


def _named_alike(names: Sequence[Hashable], first_rows: Mask) -> Iterator[list[int]]:
    """Yield the groups of flags whose names share a prefix, and which may be dummies.

    A group is a list of indices into `names`. Its flags do not overlap in `first_rows` [flag, row].
    A level's name may hold a separator too, so the shortest prefixes come first.
    """
    texts: Any = names
    groups = [(0, [i for i, name in enumerate(names) if isinstance(name, str)])]
    for length, members in groups:  # the list grows as groups divide by longer prefixes
        by_prefix = defaultdict(list)
        for i in members:
            if match := _SEPARATOR.search(texts[i], length + 1):
                by_prefix[texts[i][: match.end()]].append(i)
        for prefix, group in by_prefix.items():
            if len(group) > 1:
                groups.append((len(prefix), group))
                # An overlap among its first few flags usually rules out a large group cheaply.
                if all(first_rows[some].sum(axis=0).max() <= 1 for some in (group[:16], group)):
                    yield group
