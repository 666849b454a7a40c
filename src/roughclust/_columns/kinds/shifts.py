"""The tests by which `check` finds that new rows differ from the training table.

A shift must be both significant and large enough to matter. Small batches differ much by chance,
and in huge ones the least difference is significant.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from roughclust._arrays import Floats

# The chance that a batch from the training table's own source has any shift that counts.
_FALSE_ALARMS = 1e-4
# Moving a Gaussian by d deviations, or widening it by 1 + d, moves about 0.4 d of its mass.
MASS_PER_DEVIATION = 0.4

FindingKind = Literal[
    "table", "empty", "absent", "type", "unseen", "missing", "levels", "numbers", "range",
    "dependence", "unlabelled", "sizes",
]  # fmt: skip


class Finding(NamedTuple):
    """One difference from the training table. `column` is None if it concerns no single column.

    A shift has the `statistic` that measures it, and the `limit` above which it can be a problem.
    Both are None for a fault that has no size, such as an absent column.
    """

    kind: FindingKind
    column: Hashable
    message: str
    is_problem: bool = True
    statistic: float | None = None
    limit: float | None = None

    def __str__(self) -> str:
        subject = "" if self.column is None else f"{self.column!r}: "
        return f"{'problem' if self.is_problem else 'note':7}  {subject}{self.message}"


class Move(NamedTuple):
    """A significant change in the shares of a column's levels, or of the clusters."""

    entry: int  # the index of the one whose share changed most
    share: float  # the share of all rows that moved from some entries to others


def show_change(old: Floats, new_shares: Floats, entry: int) -> str:
    """Return text such as "12.0% to 30.5%" for one entry, from old counts and new shares."""
    return f"{old[entry] / old.sum():.1%} to {new_shares[entry]:.1%}"


def surprise(old_share: Any, n_old: Any, new_share: Any, n_new: float) -> Any:
    """Return the log likelihood ratio for a difference between two shares, or arrays of them.

    That is half the G statistic. By chance it exceeds s at most 2·exp(−s) of the time.
    """
    old_share, new_share = np.clip(old_share, 0, 1), np.clip(new_share, 0, 1)
    pooled = np.clip((old_share * n_old + new_share * n_new) / (n_old + n_new), 1e-15, 1 - 1e-15)
    return sum(
        n * (_relative_entropy(share, pooled) + _relative_entropy(1 - share, 1 - pooled))
        for share, n in ((old_share, n_old), (new_share, n_new))
    )


def _relative_entropy(share: Any, expected: Any) -> Any:
    """Return share · log(share / expected), which is 0 for a share of 0."""
    return share * np.log(np.where(share > 0, share, expected) / expected)


@dataclass(frozen=True)
class ShiftTest:
    """The tests of one `check`. `tolerance` is the share of the rows that may move.

    The chance of a false alarm is divided among `n_tests`.
    """

    tolerance: float
    n_tests: int

    def is_real(self, surprises: Any) -> Any:
        """Say which of these `surprise` values are significant, with a Bonferroni correction."""
        return surprises > math.log(2 * self.n_tests * np.size(surprises) / _FALSE_ALARMS)

    def share_moved(self, old: float, n_old: float, new: float, n_new: float) -> bool:
        """Say whether a share has changed significantly, and by more than the tolerance."""
        is_large = abs(new - old) > self.tolerance
        return bool(is_large and self.is_real(surprise(old, n_old, new, n_new)))

    def most_moved(self, old: Floats, new: Floats, n_new: float) -> Move | None:
        """Compare the old and the new counts [entry], and return how their shares moved.

        Only significant changes count. The result is None unless they exceed the tolerance
        together. `n_new` is the total from which the new shares are taken.
        """
        n_old = old.sum()
        if not (n_old > 0 and n_new > 0):
            return None
        is_real = self.is_real(surprise(old / n_old, n_old, new / n_new, n_new))
        moves = np.where(is_real, new / n_new - old / n_old, 0)
        moved = max(moves[moves > 0].sum(), -moves[moves < 0].sum())
        return Move(int(np.abs(moves).argmax()), moved) if moved > self.tolerance else None

    @property
    def deviations(self) -> float:
        """How far a mean may move, in standard deviations. A spread may grow 1 + this times."""
        return self.tolerance / MASS_PER_DEVIATION

    def mean_moved(self, shift: float, square: float, n_old: float, n_new: float) -> bool:
        """Say whether a mean has moved significantly, and by more than `deviations`.

        `shift` and `square` are the new numbers' mean and mean square, once the old numbers' mean
        and standard deviation have standardised them.
        """
        # Taking the new mean square as their variance keeps a few extreme values from deciding.
        variance = 1 / n_old + max(square, 1) / n_new
        is_large = abs(shift) > self.deviations
        return bool(is_large and self.is_real(shift**2 / variance / 2))

    def spread_changed(self, square: float, n_old: float, n_new: float, reach: float) -> bool:
        """Say whether a spread has changed significantly, and by more than `deviations` allows.

        `square` is as in `mean_moved`. No standardised number exceeds `reach`, so a square divided
        by reach² lies between 0 and 1, and its mean can be tested as a share.
        """
        most = (1 + self.deviations) ** 2
        evidence = surprise(1 / reach**2, n_old, square / reach**2, n_new)
        return bool(not 1 / most <= square <= most and self.is_real(evidence))
