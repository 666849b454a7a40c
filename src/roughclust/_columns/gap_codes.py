"""Numbers that stand for a gap, such as −999, or 99 among answers from 1 to 5."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from roughclust._sources.values import Factor, Numbers, Values

# Codes look like 9, 88, 998 or 99.9, their negatives, or −1 to −4.
_SHAPES = {
    float(digits)
    for length in range(1, 11)
    for digits in (
        *(digit * length for digit in "789"),
        *("9" * length + end for end in ("5", "6", "7", "8", ".9", ".99", ".999")),
    )
}
_CODES = _SHAPES | {-shape for shape in _SHAPES} | {-1.0, -2.0, -3.0, -4.0}
# The empty stretch before a code, as a share of the other values' range: 8 is far from 1 to 5.
_FAR = 0.7
_STRAYS = 3  # distinct values that may lie beyond a code without hiding it
_GLANCE = 256  # rows

Codes = tuple[float, ...]


def may_prove_codes(column: Values, factor: Factor | None) -> bool:
    """Say whether the column has values that would be codes if they repeated."""
    values = _distinct(column, factor) if isinstance(column, Numbers) else ()
    return bool(values and _outer_codes(values, frozenset()))


def find_gap_codes(
    columns: dict[int, Numbers],
    factors: dict[int, Factor],
    n_columns: Mapping[int, int],
) -> dict[int, Codes]:
    """Return the codes for gaps by position, for the columns that have any.

    A column proves a code if it repeats there, far from the other values. In the other columns, a
    proven code need only stand apart. `factors` has the distinct values where they are known, and
    `n_columns` says for how many columns an entry stands, if for more than one.
    """
    suspects = {p: v for p, c in columns.items() if (v := _distinct(c, factors.get(p)))}
    apart = {values: _outer_codes(values, frozenset()) for values in set(suspects.values())}
    proven = {
        position: codes
        for position, values in suspects.items()
        if (codes := apart[values]) and _count(columns[position], codes) > len(codes)
    }
    n_proofs = Counter(code for codes in proven.values() for code in codes)
    # One digit is no code if more columns have it among their ordinary values.
    ordinary = Counter[float]()
    for p in suspects.keys() - proven.keys() if proven else ():
        ordinary.update(dict.fromkeys(suspects[p][-3:], n_columns.get(p, 1)))
    if not (
        known := frozenset(x for x, n in n_proofs.items() if not 0 < x < 10 or n > ordinary[x])
    ):
        return {}
    apart = {values: tuple(sorted(known & {*_outer_codes(values, known)})) for values in apart}
    return {position: apart[values] for position, values in suspects.items() if apart[values]}


def _distinct(column: Numbers, factor: Factor | None) -> tuple[float, ...]:
    """Return the sorted distinct values if one near either end looks like a code, else none.

    A few stray values beyond that code are left out.
    """
    values: Any
    if factor is not None:
        if _CODES.isdisjoint(factor.levels):
            return ()
        values = tuple(sorted(factor.levels))
    else:
        glance = np.sort(column.take(slice(None, None, max(len(column) // _GLANCE, 1))).floats())
        glance = glance[~np.isnan(glance)]
        ends = [
            *column.range()[:2],
            *glance[: _STRAYS + 1].tolist(),
            *glance[-_STRAYS - 1 :].tolist(),
        ]
        if _CODES.isdisjoint(round(end, 3) for end in ends):
            return ()
        values = tuple(
            np.unique(np.concatenate([np.unique(x[x == x]) for _, x in column.chunks()])).tolist()
        )
    for side in (1, -1):
        inward = values[::side]
        n_strays = next((i for i, x in enumerate(inward[: _STRAYS + 1]) if x in _CODES), 0)
        if n_strays and abs(code := inward[n_strays]) > 10:
            n_beyond = sum(np.count_nonzero(side * x < side * code) for _, x in column.chunks())
            if 5 * n_beyond <= _count(column, (code,)):
                values = inward[n_strays:][::side]
    return values


def _count(column: Numbers, codes: Codes) -> int:
    return sum(int(np.count_nonzero(x == code)) for _, x in column.chunks() for code in codes)


def _outer_codes(values: tuple[float, ...], known: frozenset[float]) -> Codes:
    """Return the most values at either end that look like codes and stand apart from the rest.

    `values` are sorted. A `known` code need not lie as far out as a new one.
    """

    def n_shaped(ends: tuple[float, ...]) -> int:
        return next((i for i, x in enumerate(ends) if round(x, 3) not in _CODES), len(ends))

    n_low, n_high = n_shaped(tuple(x for x in values[:8] if x < 0)), n_shaped(values[:-9:-1])
    cuts = sorted(np.ndindex(n_low + 1, n_high + 1), key=sum, reverse=True)
    for low, high in cuts[:-1]:
        if len(rest := values[low : len(values) - high]) < 2:
            continue
        step, far = float(np.diff(rest).min()) * (1 + 1e-9), _FAR * (rest[-1] - rest[0])
        below, above = values[:low], values[len(values) - high :]
        if below:
            stretch = rest[0] - below[-1]
            if rest[0] >= 0:  # then the sign tells, unless it is just the scale's next step
                is_apart = (
                    stretch > step or below[-1] < -9 or (below[-1] in known and len(rest) > 2)
                )
            else:
                is_apart = stretch > step and (below[-1] in known or stretch >= far)
            if not is_apart:
                continue
        if above:
            stretch = above[0] - rest[-1]
            if 2 * sum(f"{x:g}".endswith("9") for x in rest[-10:]) > len(rest[-10:]):
                continue  # prices
            if above[0] < 10 and rest != tuple(range(round(rest[0]), round(rest[0]) + len(rest))):
                continue  # one digit is a code only beside a scale that uses each of its steps
            if not (above[0] > 0 and stretch > step and (above[0] in known or stretch >= far)):
                continue
        return below + above
    return ()
