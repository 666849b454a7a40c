"""What `choose_k` returns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from roughclust._render import Grid, Report, show_number

NO_STRUCTURE = (
    "No structure: no k beats data whose columns were shuffled apart, so best_k is 1. Clusters "
    "that show in only one column survive shuffling, and are not counted."
)


class Candidate(NamedTuple):
    """One number of clusters, measured on the sample.

    Attributes:
        cost: The model's own cost, scaled up to the whole table.
        silhouette: The mean silhouette width in the model's distance between rows.
        stability: The mean adjusted Rand index between this fit and fits to either half of the
            sample. NaN if no half has k distinct rows.
        smallest: The smallest cluster's share.
        bic: The sample's BIC, for `LatentClass`.
        explained: The share of the rows' dispersion that lies between clusters.
        shuffled_silhouette, shuffled_explained: The means of the same on shuffled columns.
        beats_shuffled: Whether `explained` exceeds that by more than chance would.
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


@dataclass(frozen=True, repr=False)
class KChoice(Report):
    """The outcome of `choose_k`.

    Attributes:
        table: A `Candidate` for each k that the sample has enough distinct rows for.
            `pandas.DataFrame` takes it.
        best_k: The chosen number of clusters, or 1 if no k beats shuffled data.
        best_model: A copy of the model with that many clusters, fitted to all rows.
        sample_size: The number of rows, or of objects, on which the candidates were compared.
    """

    table: tuple[Candidate, ...]
    best_k: int
    best_model: Any
    sample_size: int

    @property
    def has_structure(self) -> bool:
        """Whether any k beats shuffled data."""
        return self.best_k > 1

    def _blocks(self) -> Iterator[str | Grid]:
        if self.has_structure:
            yield f"best_k = {self.best_k}"
        else:
            yield NO_STRUCTURE
        rows = [self._cells(candidate) for candidate in self.table]
        title = f"{type(self.best_model).__name__} on a sample of {self.sample_size:,}"
        title += " (in brackets: with shuffled columns)"
        yield Grid(title, list(rows[0]), ">" * len(rows[0]), [list(r.values()) for r in rows])
        if self.best_k == self.table[-1].k and len(self.table) > 1:
            yield "That is the largest k in the table, so a larger one may be better still."

    def _cells(self, c: Candidate) -> dict[str, str]:
        return {
            "k": f"{'* ' * (c.k == self.best_k)}{c.k}",
            "cost": show_number(c.cost),
            "silhouette": f"{c.silhouette:.3f} ({c.shuffled_silhouette:.3f})",
            "explained": f"{c.explained:.1%} ({c.shuffled_explained:.1%})",
            "stability": "" if math.isnan(c.stability) else f"{c.stability:.2f}",
            "smallest": f"{c.smallest:.1%}",
            **({} if c.bic is None else {"BIC": show_number(c.bic)}),
            "beats shuffled": "yes" if c.beats_shuffled else "no",
        }
