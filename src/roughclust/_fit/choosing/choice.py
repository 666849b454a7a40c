"""What `choose_k` returns."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from roughclust._render import Grid, Report, show, show_number

STABLE = 0.75  # the least stability at which the halves count as agreeing
_NAMES = {"bic": "BIC", "aic": "AIC", "bootstrap": "the bootstrap test"}


class _Fitted(Protocol):
    @property
    def schema_(self) -> Any: ...


Estimator = TypeVar("Estimator", bound=_Fitted, covariant=True)


def no_structure(choice: "KChoice[Estimator]") -> str:
    """Return the sentence that says why one cluster is best."""
    if choice.criterion != "auto":
        name = _NAMES.get(choice.criterion, choice.criterion)
        return f"No structure: by {name} one cluster is best, so best_k is 1."
    if any(candidate.beats_shuffled for candidate in choice.table):
        return (
            "No structure: the columns depend on each other, but no k gains enough over one "
            "cluster to pay for its parameters, so best_k is 1."
        )
    return (
        "No structure: no k beats data whose columns were shuffled apart, so best_k is 1. Clusters "
        "that show in only one column survive shuffling, and are not counted."
    )


class Candidate(NamedTuple):
    """One number of clusters, fitted to the `n_rows` rows that its `KChoice` states.

    Silhouettes, stability and shuffles are measured on a sample of those rows. The fields that only
    `LatentClass` has are None for other models, and mean what they do in its `summary`.

    Attributes:
        cost: The fit's `cost_`.
        silhouette: The mean silhouette width in the model's distance between rows.
        stability: The mean adjusted Rand index between this fit and fits to either half of the
            sample. NaN if no half has k distinct rows.
        smallest: The smallest cluster's share.
        log_likelihood, n_parameters, aic, bic, adjusted_bic, relative_entropy: For `LatentClass`.
        p_value: The p-value of the bootstrap test of k − 1 classes against k. It is None for
            k = 1, and under any other criterion.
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
    log_likelihood: float | None = None
    n_parameters: int | None = None
    adjusted_bic: float | None = None
    relative_entropy: float | None = None
    p_value: float | None = None


@dataclass(frozen=True, repr=False)
class KChoice(Report, Generic[Estimator]):
    """The outcome of `choose_k`.

    Attributes:
        table: A `Candidate` for each k that the table has enough distinct rows for.
            `pandas.DataFrame` takes it.
        best_k: The chosen number of clusters. It is 1 if there is no structure.
        best_model: A copy of the model with that many clusters, fitted to all rows.
        sample_size: The number of rows, or of objects, in the sample.
        candidates: `best_k`, and then any other k that the evidence supports nearly as well.
        criterion: The criterion that made the choice.
        n_rows: The rows, or objects, that each k was fitted to. Of a long table or one in parts,
            they may be a sample.
        finer: The k above `best_k` whose further segments are stable too, in ascending order.
        is_one_scale: Whether the chosen clusters are only slices of one scale: their means lie on
            a line, along which the rows form one hump. It is false for objects.
        restated_column: The one column that nearly decides the chosen cluster by itself, or None.
            It is None for objects.
    """

    table: tuple[Candidate, ...]
    best_k: int
    best_model: Estimator
    sample_size: int
    candidates: tuple[int, ...]
    criterion: str
    n_rows: int
    finer: tuple[int, ...] = ()
    is_one_scale: bool = False
    restated_column: Hashable | None = None

    @property
    def has_structure(self) -> bool:
        """Whether more than one cluster is best."""
        return self.best_k > 1

    @property
    def is_clear(self) -> bool:
        """Whether `best_k` has no rival, is stable, and beats the shuffles."""
        return len(self.candidates) == 1 and not self._edge and not any(self._doubts())

    def _doubts(self) -> Iterator[str]:
        """Yield a sentence for each test that the chosen k fails."""
        for chosen in (c for c in self.table if c.k == self.best_k > 1):
            if not chosen.stability >= STABLE:  # which NaN is not
                yield "Halves of the sample do not find the same clusters, so these are not stable."
            if not chosen.beats_shuffled:
                yield "Shuffled columns cluster about as well at that k."

    def _remarks(self) -> Iterator[str]:
        """Yield the sentences that follow the verdict in the printed result."""
        if self.candidates[1:]:
            rivals = " or ".join(map(str, sorted(self.candidates[1:])))
            yield f"The evidence does not single out one k: {rivals} may serve as well."
        yield from self._doubts()
        if self.finer:
            yield f"Finer segments are stable too, at k = {', '.join(map(str, self.finer))}."
        if self.is_one_scale:
            yield "The clusters are only slices of one scale, and no gap parts them."
        if self.restated_column is not None:
            yield (
                f"The clusters merely restate the column '{show(self.restated_column)}'. Leave it "
                "out to see what the other columns hold."
            )

    @property
    def _edge(self) -> str | None:
        """The side, if any, beyond which a better k may lie untried."""
        if min(self.candidates) == self.table[0].k > 2:
            return "smaller"
        return "larger" if max(self.finer, default=self.best_k) == self.table[-1].k > 1 else None

    def _blocks(self) -> Iterator[str | Grid]:
        by = f", by {_NAMES.get(self.criterion, self.criterion)}" * (self.criterion != "auto")
        verdict = f"best_k = {self.best_k}{by}" if self.has_structure else no_structure(self)
        yield "\n".join([verdict, *self._remarks()])
        unit = self.best_model.schema_.layout.unit
        title = f"{type(self.best_model).__name__} on {self.n_rows:,} {unit}s"
        yield self._grid(f"{title} (in brackets: with shuffled columns)", self._cluster_cells)
        if self.table[0].log_likelihood is not None:
            note = " (p: the bootstrap test against k − 1)" * (self.criterion == "bootstrap")
            yield self._grid(f"Fit of the classes{note}", self._likelihood_cells)
        if self._edge:
            yield f"A k named above ends the table, so a {self._edge} one may be better still."

    def _grid(self, title: str, cells: Callable[[Candidate], dict[str, str]]) -> Grid:
        """Return a table with a row for each k, in which * marks the best and ? its rivals."""
        marks = dict.fromkeys(self.candidates, "?") | {self.best_k: "*"}
        rows = [{"k": f"{marks.get(c.k, '')} {c.k}", **cells(c)} for c in self.table]
        return Grid(title, list(rows[0]), ">" * len(rows[0]), [list(r.values()) for r in rows])

    def _likelihood_cells(self, c: Candidate) -> dict[str, str]:
        cells = {
            "log-likelihood": f"{c.log_likelihood:,.2f}",
            "parameters": f"{c.n_parameters:,}",
            "AIC": f"{c.aic:,.2f}",
            "BIC": f"{c.bic:,.2f}",
            "adjusted BIC": f"{c.adjusted_bic:,.2f}",
            "relative entropy": f"{c.relative_entropy:.3f}" * (c.k > 1),
        }
        if self.criterion == "bootstrap":
            cells["p"] = "" if c.p_value is None else show_number(c.p_value, 3)
        return cells

    def _cluster_cells(self, c: Candidate) -> dict[str, str]:
        return {
            "cost": show_number(c.cost),
            "silhouette": f"{c.silhouette:.3f} ({c.shuffled_silhouette:.3f})",
            "explained": f"{c.explained:.1%} ({c.shuffled_explained:.1%})",
            "stability": "" if math.isnan(c.stability) else f"{c.stability:.2f}",
            "smallest": f"{c.smallest:.1%}",
            "beats shuffled": "yes" if c.beats_shuffled else "no",
        }
