"""What `choose_k` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from roughclust._render import Grid, Report, show_number

_NAMES = {"bic": "BIC", "aic": "AIC"}


def no_structure(criterion: str) -> str:
    if criterion != "auto":
        name = _NAMES.get(criterion, criterion)
        return f"No structure: by {name} one cluster is best, so best_k is 1."
    return (
        "No structure: no k beats data whose columns were shuffled apart, so best_k is 1. Clusters "
        "that show in only one column survive shuffling, and are not counted."
    )


class Candidate(NamedTuple):
    """One number of clusters. Cost, sizes, BIC and AIC are of all rows, and the rest of the sample.

    Attributes:
        cost: The fit's `cost_`.
        silhouette: The mean silhouette width in the model's distance between rows.
        stability: The mean adjusted Rand index between this fit and fits to either half of the
            sample. NaN if no half has k distinct rows.
        smallest: The smallest cluster's share.
        bic, aic: For `LatentClass`.
        explained: The share of the rows' dispersion that lies between clusters.
        shuffled_silhouette, shuffled_explained: The means of the same on shuffled columns.
        beats_shuffled: Whether the real columns cluster better than those, beyond chance.
    """

    k: int
    cost: float
    silhouette: float
    stability: float
    smallest: float
    bic: float | None
    explained: float
    shuffled_silhouette: float
    shuffled_explained: float
    beats_shuffled: bool
    aic: float | None


@dataclass(frozen=True, repr=False)
class KChoice(Report):
    """The outcome of `choose_k`.

    Attributes:
        table: A `Candidate` for each k that the table has enough distinct rows for.
            `pandas.DataFrame` takes it.
        best_k: The chosen number of clusters. It is 1 if there is no structure.
        best_model: A copy of the model with that many clusters, fitted to all rows.
        sample_size: The number of rows, or of objects, in the sample.
        candidates: `best_k`, and then any other k that the evidence supports nearly as well.
        criterion: The one that chose.
        n_rows: The rows, or objects, that each k was fitted to.
    """

    table: tuple[Candidate, ...]
    best_k: int
    best_model: Any
    sample_size: int
    candidates: tuple[int, ...]
    criterion: str
    n_rows: int

    @property
    def has_structure(self) -> bool:
        """Whether more than one cluster is best."""
        return self.best_k > 1

    @property
    def is_clear(self) -> bool:
        """Whether the evidence singles out `best_k`."""
        return len(self.candidates) == 1 and not self._edge

    @property
    def _edge(self) -> str | None:
        """The side, if any, on which `best_k` has no rival that was tried."""
        if self.best_k == self.table[0].k > 2:
            return "smaller"
        return "larger" if self.best_k == self.table[-1].k > 1 else None

    def _blocks(self) -> Iterator[str | Grid]:
        by = f", by {_NAMES.get(self.criterion, self.criterion)}" * (self.criterion != "auto")
        verdict = (
            f"best_k = {self.best_k}{by}" if self.has_structure else no_structure(self.criterion)
        )
        if self.candidates[1:]:
            rivals = " or ".join(map(str, sorted(self.candidates[1:])))
            verdict += f"\nThe evidence does not single out one k: {rivals} may serve as well."
        yield verdict
        rows = [self._cells(candidate) for candidate in self.table]
        unit = self.best_model.schema_.layout.unit
        title = f"{type(self.best_model).__name__} on {self.n_rows:,} {unit}s"
        title += " (in brackets: with shuffled columns)"
        yield Grid(title, list(rows[0]), ">" * len(rows[0]), [list(r.values()) for r in rows])
        if self._edge:
            yield f"That k is at an end of the table, so a {self._edge} one may be better still."

    def _cells(self, c: Candidate) -> dict[str, str]:
        return {
            "k": f"{'*' if c.k == self.best_k else '?' * (c.k in self.candidates)} {c.k}",
            "cost": show_number(c.cost),
            "silhouette": f"{c.silhouette:.3f} ({c.shuffled_silhouette:.3f})",
            "explained": f"{c.explained:.1%} ({c.shuffled_explained:.1%})",
            "stability": "" if math.isnan(c.stability) else f"{c.stability:.2f}",
            "smallest": f"{c.smallest:.1%}",
            **({} if c.bic is None else {"BIC": show_number(c.bic)}),
            **({"AIC": show_number(c.aic or 0)} if self.criterion == "aic" else {}),
            "beats shuffled": "yes" if c.beats_shuffled else "no",
        }
