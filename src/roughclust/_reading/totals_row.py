"""A row at the end of a file may sum up the others, and must not be clustered with them."""

import re

import numpy as np

from roughclust._arrays import Floats, Mask
from roughclust._sources.values import Factor, Numbers, Values
from roughclust._text import FEW_LEVELS

_LEAST_SUMMED = 3  # the least number of rows above a row of totals
_TRIED_ROWS = 3  # the last rows with numbers, which may be a total, an average and a count
_END_ROWS = 100  # those are sought this far from the end, since blanks and footnotes may follow
_TOLERANCE = 1e-4
_AVERAGE_WORDS = re.compile(
    r"\b(averages?|avg|means?|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|ø)\b",
    re.IGNORECASE,
)


def refuse_totals(columns: list[Values]) -> None:
    """Raise if one of the last rows that have numbers holds the totals or averages of those above.

    Footnotes and blank rows may follow it.
    """
    measured = [c for c in columns if isinstance(c, Numbers) and not c.time]
    factors = [c for c in columns if isinstance(c, Factor) and len(c.levels)]
    if not measured:
        return
    n_rows = len(measured[0])
    start = max(n_rows - _END_ROWS, _LEAST_SUMMED)
    ends = np.array([c.take(slice(start, None)).floats() for c in measured])  # [column, row]
    rows = start + np.flatnonzero(~np.isnan(ends).all(axis=0))[-_TRIED_ROWS:]
    if not len(rows):
        return
    with np.errstate(all="ignore"):
        sums, counts = np.array([_sums_above(c, rows[0]) for c in measured]).T
        for row in rows.tolist():
            numbers = ends[:, row - start]
            findings = {
                ("totals", "sum"): _find_totals(numbers, sums, measured, factors, row),
                ("averages", "mean"): _find_averages(numbers, sums / counts, factors, row),
            }
            for (what, figure), is_summary in findings.items():
                if is_summary.any():
                    where = "The last row" if row == n_rows - 1 else f"Row {row + 1:,} of the data"
                    raise ValueError(
                        f"{where} holds {what}: its {measured[is_summary.argmax()].name!r} is the "
                        f"{figure} of the rows above. Remove it, and any notes below it."
                    )
            sums, counts = sums + np.nan_to_num(numbers), counts + ~np.isnan(numbers)


def _sums_above(column: Numbers, row: int) -> tuple[float, int]:
    """Return the sum and the count of a column's numbers above this row."""
    numbers = column.take(slice(row)).floats()
    is_known = ~np.isnan(numbers)
    return float(numbers.sum(where=is_known)), int(np.count_nonzero(is_known))


def _find_totals(
    numbers: Floats, sums: Floats, measured: list[Numbers], factors: list[Factor], row: int
) -> Mask:
    """Return a mask [column] of where the row holds the sum, if most of its numbers do.

    `numbers` [column] has the row's numbers, and `sums` those of the rows above. A single match may
    be chance, as in 1, 1, 2, 4. It counts only in a long table, or if the row has a new level or
    gap in a column whose levels repeat.
    """
    is_filled = np.nan_to_num(numbers) != 0
    is_sum = is_filled & (abs(sums - numbers) <= _TOLERANCE * abs(numbers))
    for j in np.flatnonzero(is_sum).tolist():
        is_sum[j] = np.count_nonzero(np.nan_to_num(measured[j].floats()[:row])) >= _LEAST_SUMMED
    if 2 * is_sum.sum() <= is_filled.sum():
        return is_sum & False
    repeating = (c for c in factors if 2 * len(c.levels) <= len(c))
    is_beyond_chance = is_sum.sum() > 1 or row >= FEW_LEVELS
    return is_sum & (is_beyond_chance or any(_is_new_level(c, row) for c in repeating))


def _find_averages(numbers: Floats, means: Floats, factors: list[Factor], row: int) -> Mask:
    """Return a mask [column] of where the row holds the mean, if most of its numbers do.

    Ordinary rows often lie near the mean. So the row must either be called an average, and then may
    be rounded, or have the exact means and none of the other rows' levels.
    """
    is_exact = (abs(means - numbers) <= _TOLERANCE * abs(numbers)) & (numbers % 1 != 0)
    rounded = (np.round(means, digits) for digits in range(5))
    is_rounded = is_exact | np.any([np.isclose(r, numbers, 1e-9, 0) for r in rounded], axis=0)
    n_numbers = np.count_nonzero(~np.isnan(numbers))
    if 2 * is_rounded.sum() <= n_numbers:
        return is_rounded & False
    unusual = [c for c in factors if _is_new_level(c, row)]
    texts = (str(c.levels[c.codes[row] - 1]) for c in unusual if c.codes[row])
    if any(map(_AVERAGE_WORDS.search, texts)):
        return is_rounded
    has_levels = any(2 * len(c.levels) <= len(c) for c in factors)
    lacks_levels = has_levels and len(unusual) == len(factors)
    return is_exact & (lacks_levels and 2 * is_exact.sum() > n_numbers)


def _is_new_level(factor: Factor, row: int) -> bool:
    """Return whether the row's level, or its gap, occurs in no row above."""
    return not (factor.codes[:row] == factor.codes[row]).any()
