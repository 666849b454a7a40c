"""How two segmentations of the same rows differ, and who moved where."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from roughclust._arrays import Codes, Floats
from roughclust._engine.model import Model
from roughclust._reading.encoding import find_groups
from roughclust._reading.weights import WeightTotals, raw_weights
from roughclust._render import Grid, Report, show_cluster, show_number, title_if_cut
from roughclust._reports.names import cluster_names
from roughclust._scoring.predict import open_for, weights_of
from roughclust._sources import Frame
from roughclust._workers import Workers

_MOST_PAIRS = 2**24  # old × new clusters, at which the contingency table takes 128 MB
_PRINTED_CLUSTERS, _PRINTED_MOVES = 30, 10


class Flow(NamedTuple):
    """The rows that have one old label and one new one. Either is −1 for rows without a label."""

    old: int
    new: int
    size: float  # the number of rows, or their weight


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    """How two models label the same rows.

    Attributes:
        agreement: The share of the rows that stay in their cluster, or go to its match.
        adjusted_rand: The adjusted Rand index, which is 1 for equal segmentations and about 0 for
            unrelated ones.
        same_number: The share of the rows that keep their cluster's number.
        flows: The `old` label, `new` label and `size` of each pair that has any rows.
        matches: The new cluster of each old one that has a match. Clusters are matched one to one,
            so that most rows stay.
        old_names: The name of each old cluster.
        new_names: The name of each new cluster.
        unit: "row", or "object" if both models cluster the same objects.

    Rows that neither model can label have a flow, but are left out of the three figures.
    """

    agreement: float
    adjusted_rand: float
    same_number: float
    flows: tuple[Flow, ...]
    matches: dict[int, int]
    old_names: tuple[str, ...]
    new_names: tuple[str, ...]
    unit: str

    @property
    def moves(self) -> list[Flow]:
        """The flows of the rows that did not stay, the largest first."""
        matches = self.matches | {-1: -1}
        moves = (flow for flow in self.flows if matches.get(flow.old) != flow.new)
        return sorted(moves, key=lambda flow: -flow.size)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain values, ready for `json.dumps`."""
        return vars(self) | {
            "flows": [flow._asdict() for flow in self.flows],
            "matches": [{"old": old, "new": new} for old, new in self.matches.items()],
            "old_names": list(self.old_names),
            "new_names": list(self.new_names),
        }

    def _blocks(self) -> Iterator[str | Grid]:
        total = sum(flow.size for flow in self.flows if max(flow.old, flow.new) >= 0)
        yield (
            f"From {len(self.old_names):,} clusters to {len(self.new_names):,}: "
            f"{self.agreement:.1%} of {total:,.0f} {self.unit}s stay, and {1 - self.agreement:.1%} "
            f"move. The adjusted Rand index is {self.adjusted_rand:.3f}."
        )
        if self.same_number < self.agreement:
            yield f"The numbering differs, so only {self.same_number:.1%} keep their number."
        old_sizes, new_sizes = sizes_of(self.flows)
        yield self._matches_grid(old_sizes, new_sizes)
        if moves := self.moves:
            rows = [
                (
                    _show_label(old, self.old_names),
                    _show_label(new, self.new_names),
                    show_number(size),
                    f"{size / old_sizes[old]:.1%}",
                )
                for old, new, size in moves[:_PRINTED_MOVES]
            ]
            title = title_if_cut("Who moved where", len(rows), len(moves))
            yield Grid(title, ("old", "new", f"{self.unit}s", "share of old"), "<<>>", rows)

    def _matches_grid(self, old_sizes: dict[int, float], new_sizes: dict[int, float]) -> Grid:
        """Return a row for each old cluster with its match, and for each new one without any."""
        shared = {(old, new): size for old, new, size in self.flows}
        rows = []
        for old in range(len(self.old_names)):
            size, match = old_sizes.get(old, 0), ("(no match)", "", "")
            if (new := self.matches.get(old)) is not None:
                stay = f"{shared[old, new] / size:.1%}"
                match = _show_label(new, self.new_names), show_number(new_sizes[new]), stay
            rows.append((_show_label(old, self.old_names), show_number(size), *match))
        for new in sorted(set(range(len(self.new_names))) - set(self.matches.values())):
            size = new_sizes.get(new, 0)
            rows.append(("(no match)", "", _show_label(new, self.new_names), show_number(size), ""))
        header = "old", f"{self.unit}s", "new", f"{self.unit}s", "stay"
        title = title_if_cut("Matched clusters", min(len(rows), _PRINTED_CLUSTERS), len(rows))
        return Grid(title, header, "<><>>", rows[:_PRINTED_CLUSTERS])


def _show_label(label: int, names: tuple[str, ...]) -> str:
    return "(no label)" if label < 0 else show_cluster(label, names[label])


def sizes_of(flows: tuple[Flow, ...]) -> tuple[dict[int, float], dict[int, float]]:
    """Return the size of each old label that has any rows, and of each new one."""
    old_sizes, new_sizes = dict[int, float](), dict[int, float]()
    for old, new, size in flows:
        old_sizes[old] = old_sizes.get(old, 0) + size
        new_sizes[new] = new_sizes.get(new, 0) + size
    return old_sizes, new_sizes


class _Counts(NamedTuple):
    """The contingency table of the old and the new labels. Those of a table's parts add up."""

    shared: Floats  # [old label + 1, new label + 1]
    totals: WeightTotals
    squares: float  # the sum of the squared weights of the rows that have a label

    def merge(self, other: "_Counts") -> "_Counts":
        totals = self.totals.merge(other.totals)
        return _Counts(self.shared + other.shared, totals, self.squares + other.squares)


def comparison(old: Model, new: Model, X: Any, sample_weight: Any, workers: Workers) -> Comparison:
    """Label any source of rows with both models, and compare the labels."""
    if old.n_clusters * new.n_clusters > _MOST_PAIRS:
        raise ValueError(
            f"{old.n_clusters:,} × {new.n_clusters:,} clusters are above the limit of "
            f"{_MOST_PAIRS:,} pairs to compare."
        )
    source = open_for(new, open_for(old, X))
    weights = weights_of(new, source, sample_weight)
    weights = weights_of(old, source, None) if weights is None else weights
    count = partial(_count_part, old, new, sample_weight, weights)
    shared, totals, squares = source.fold(count, _Counts.merge, workers)
    if not (shared[1:].any() or shared[:, 1:].any()):
        raise ValueError("compare needs a row with a usable cell and a weight above 0.")
    shared = shared / totals.unit
    flows = (Flow(i - 1, j - 1, float(shared[i, j])) for i, j in np.argwhere(shared).tolist())
    labelled = shared.copy()
    labelled[0, 0] = 0
    total, matches = labelled.sum(), _match(shared[1:, 1:])
    # The pairs of a row with itself do not count. A weight that is a count stands for so many rows.
    self_pairs = total if totals.are_counts else squares / totals.unit**2
    stay = sum(shared[before + 1, now + 1] for before, now in matches.items())
    return Comparison(
        _share(stay, total),
        adjusted_rand(labelled, self_pairs),
        _share(labelled.trace(), total),
        tuple(flows),
        matches,
        tuple(cluster_names(old)),
        tuple(cluster_names(new)),
        "object" if _have_same_objects(old, new) else "row",
    )


def _share(part: float, total: float) -> float:
    """Return part / total, rounded so that the weights of all rows give exactly 1."""
    return round(float(part / total), 12)


def _have_same_objects(old: Model, new: Model) -> bool:
    """Return whether both models group the records by the same column."""
    ids = [
        m.schema.column_at(m.schema.group).name for m in (old, new) if m.schema.group is not None
    ]
    return len(ids) == 2 and ids[0] == ids[1]


def _count_part(
    old: Model,
    new: Model,
    quantities: Any,
    sample_weight: Any,
    _: int,
    frame: Frame,
    workers: Workers,
) -> _Counts:
    """Count one part's rows by both labels, or its objects if both models have the same ones.

    `quantities` is the user's own `sample_weight`, which weighs the records within each object of a
    model of objects. `sample_weight` weighs the rows in the counts.
    """
    shape, frame = (old.n_clusters + 1, new.n_clusters + 1), frame.with_cache()
    by_object = _have_same_objects(old, new)

    def labels(model: Model) -> Codes:
        groups = None if by_object else find_groups(model.schema, frame, workers)
        table = model.encode(frame, None if model.schema.group is None else quantities, workers)
        return model.labels(table, workers)[groups.owners if groups else slice(None)]

    pairs = (labels(old).astype(np.int64) + 1) * shape[1] + labels(new) + 1
    if by_object or sample_weight is None:
        shared = np.bincount(pairs, minlength=shape[0] * shape[1]).astype(float)
        return _Counts(shared.reshape(shape), WeightTotals(len(pairs), len(pairs)), 0.0)
    weights = raw_weights(frame, sample_weight, workers)
    shared = np.bincount(pairs, weights, shape[0] * shape[1]).astype(float)
    squares = np.square(weights[pairs > 0]).sum()
    return _Counts(shared.reshape(shape), WeightTotals.of(weights, sample_weight), squares)


def _match(shared: Floats) -> dict[int, int]:
    """Match clusters one to one so that most rows stay. Clusters that share none do not match."""
    # Where two matchings are equally good, the nudge prefers the one that keeps the numbers.
    nudged = shared * (1 + 1e-12 * np.eye(*shared.shape))
    olds, news = linear_sum_assignment(nudged, maximize=True)
    return {i: j for i, j in zip(olds.tolist(), news.tolist(), strict=True) if shared[i, j]}


def adjusted_rand(shared: Floats, self_pairs: float) -> float:
    """Return Hubert and Arabie's adjusted Rand index of a contingency table [old, new].

    `self_pairs` is the weight of the pairs of a row with itself, which do not count. Without
    weights, it is the number of rows.
    """
    in_both, in_old, in_new, in_all = (
        float(np.square(sizes).sum() - self_pairs)
        for sizes in (shared, shared.sum(axis=1), shared.sum(axis=0), shared.sum())
    )
    if max(in_old, in_new) - in_both <= 1e-12 * shared.sum() ** 2:  # the same segmentation
        return 1.0
    by_chance = in_old * in_new / in_all
    return (in_both - by_chance) / ((in_old + in_new) / 2 - by_chance)
