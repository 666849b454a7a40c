"""The result of `short_form`."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from roughclust._columns.display import DisplayNames
from roughclust._render import LONGEST_CLUSTER_NAME, Grid, Report, show

_PRINTED_CLUSTERS = 12  # so many fit side by side


class FormLength(NamedTuple):
    """How well a form of `n_columns` questions assigns held-out rows to the model's clusters."""

    n_columns: int
    column: Hashable  # the question that this length adds; of a set of dummies, the first
    agreement: float  # the share of the rows that get the full model's cluster
    by_cluster: tuple[float, ...]  # that share among each cluster's rows; NaN if it has none


@dataclass(frozen=True, repr=False)
class ShortForm(Report):
    """The few columns that place a row in a model's clusters, and how well they do.

    Attributes:
        columns: The columns to ask for, in the order of their choice. A set of dummies counts as
            one question, and all of its columns are listed.
        curve: For each length from 1 on, its `n_columns`, the `column` that it adds, its
            `agreement` with the full model, and that agreement `by_cluster`.
        model: A fitted `LatentClass` of only these columns, with the clusters' numbers and names.
        n_held_out: The number of rows on which the curve was measured.
    """

    columns: tuple[Hashable, ...]
    curve: tuple[FormLength, ...]
    model: Any
    n_held_out: int

    @property
    def agreement(self) -> float:
        """The share of held-out rows that the whole form places as the full model does."""
        return self.curve[-1].agreement

    def to_dict(self) -> dict[str, Any]:
        """Return all but the model as plain values, ready for `json.dumps`."""
        curve = [
            length._asdict()
            | {"by_cluster": [None if math.isnan(x) else x for x in length.by_cluster]}
            for length in self.curve
        ]
        return {"columns": list(self.columns), "curve": curve, "n_held_out": self.n_held_out}

    def _blocks(self) -> Iterator[str | Grid]:
        n, names, schema = len(self.curve), self.model.cluster_names_, self.model.schema_
        yield (
            f"{n:,} question{'s place' if n > 1 else ' places'} {self.agreement:.1%} of "
            f"{self.n_held_out:,} held-out rows in the same cluster as the full model."
        )
        display, shown = DisplayNames.of(schema.columns), range(len(names))[:_PRINTED_CLUSTERS]

        def question(name: Hashable) -> str:
            n_others = len(schema[name].kind.other_names)
            return display.with_name(name) + f" and {n_others:,} more dummies" * bool(n_others)

        rows = [
            (str(count), question(name), _percent(overall), *(_percent(shares[c]) for c in shown))
            for count, name, overall, shares in self.curve
        ]
        header = "questions", "adds", "all", *map(str, shown)
        yield Grid("Agreement by length and cluster", header, "><>" + ">" * len(shown), rows)
        shares = zip(names, self.curve[-1].by_cluster, strict=True)
        clusters = [
            (str(c), show(name, LONGEST_CLUSTER_NAME), _percent(x))
            for c, (name, x) in enumerate(shares)
        ]
        yield Grid("The whole form", ("cluster", "name", "agreement"), "><>", clusters)


def _percent(share: float) -> str:
    return "" if math.isnan(share) else f"{share:.1%}"
