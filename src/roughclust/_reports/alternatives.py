"""The result of `alternatives`."""

from collections.abc import Iterator
from typing import Any

from roughclust._columns.display import DisplayNames
from roughclust._render import LONGEST_CLUSTER_NAME, Grid, Report, show

METADATA_KEY = "alternative"  # the key in each model's `metadata_` that has the facts of its search
_PRINTED_COLUMNS = 8


class Alternatives(Report, list[Any]):
    """A list of fitted models, which prints what each rests on and how it divides the rows."""

    def _blocks(self) -> Iterator[str | Grid]:
        if not self:
            yield "No other segmentation stands out from noise and from the first."
        for number, model in enumerate(self, 1):
            facts, display = model.metadata_[METADATA_KEY], DisplayNames.of(model.schema_.columns)
            columns = [display.with_name(name) for name in facts["columns"][:_PRINTED_COLUMNS]]
            n_more = len(facts["columns"]) - len(columns)
            yield (
                f"Alternative {number} rests on {', '.join(columns)}"
                f"{f' and {n_more:,} more' if n_more else ''}. It keeps {facts['agreement']:.1%} "
                f"of the rows in a matching cluster of the first segmentation, and the adjusted "
                f"Rand index is {facts['adjusted_rand']:.3f}."
            )
            clusters = zip(model.cluster_names_, model.describe().clusters, strict=True)
            rows = [
                (str(i), show(name, LONGEST_CLUSTER_NAME), f"{c.share:.1%}")
                for i, (name, c) in enumerate(clusters)
            ]
            yield Grid(
                f"Its clusters, by {type(model).__name__}",
                ("cluster", "name", "share"),
                "><>",
                rows,
            )
