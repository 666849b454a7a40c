"""A file's last row may sum up the others, and must not be clustered with them."""

import numpy as np

from roughclust._sources.values import Factor, Numbers, Values
from roughclust._text import FEW_LEVELS

_LEAST_SUMMED = 3  # rows above a row of totals


def refuse_totals(columns: list[Values]) -> None:
    """Raise if the table ends in a row in which most numbers are the sum of those above.

    One such number may be chance, as in 1, 1, 2, 4, so it counts only in a long table, or if
    the row lacks the others' levels.
    """
    measured = [
        c for c in columns if isinstance(c, Numbers) and not c.time and len(c) > _LEAST_SUMMED
    ]
    filled = [c for c in measured if np.nan_to_num(c.take(np.array([-1])).floats()[0])]
    totals = []
    for column in filled:
        numbers = np.nan_to_num(column.floats())
        with np.errstate(all="ignore"):
            is_sum = abs(numbers[:-1].sum() - numbers[-1]) <= 1e-4 * abs(numbers[-1])
        if is_sum and np.count_nonzero(numbers[:-1]) >= _LEAST_SUMMED:
            totals.append(column.name)
    if 2 * len(totals) <= len(filled):
        return
    factors = [c for c in columns if isinstance(c, Factor) and 0 < 2 * len(c.levels) <= len(c)]
    if (
        len(totals) > 1
        or any(np.count_nonzero(c.codes == c.codes[-1]) == 1 for c in factors)
        or len(columns[0]) > FEW_LEVELS
    ):
        raise ValueError(
            f"The last row holds totals: its {totals[0]!r} is the sum of the rows above. Remove it."
        )
