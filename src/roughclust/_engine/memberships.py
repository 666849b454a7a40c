"""The three ways in which a row's costs become its memberships of the clusters."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from roughclust._core import passes


@dataclass(frozen=True)
class Hard:
    """A row counts in its cheapest cluster alone."""


@dataclass(frozen=True)
class Fuzzy:
    """Memberships u are proportional to cost^(−1/(exponent − 1)), and a row counts u^exponent."""

    exponent: float

    @property
    def kernel(self) -> Any:
        return partial(passes.fuzzy_memberships, self.exponent)


@dataclass(frozen=True)
class Posterior:
    """Costs are negative log densities, and a row counts in each cluster by its probability."""

    @property
    def kernel(self) -> Any:
        return passes.posteriors


Soft = Fuzzy | Posterior
Membership = Hard | Soft
HARD = Hard()
