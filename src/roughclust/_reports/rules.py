"""`rules`: a few short if-then rules for each cluster, by beam search and sequential covering."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roughclust._arrays import Codes, Floats, Indices, Mask
from roughclust._columns.display import DisplayNames
from roughclust._engine.passes import TablePasses
from roughclust._reading.information import table_of_codes
from roughclust._render import Grid, Report, show_cluster
from roughclust._reports.conditions import BINS, Binning, Condition
from roughclust._reports.description import grouped
from roughclust._reports.names import cluster_names
from roughclust._reports.segments import Segments
from roughclust._reports.separation import most_separating_first
from roughclust._table.sampling import sample_positions
from roughclust._workers import Workers

_SAMPLE_ROWS = 20_000
_MOST_COLUMNS = 60
_BEAM = 3
_MOST_LISTED = 3  # levels in one condition
_RECALL_WEIGHT = 0.25  # β² of the F score: a wrong row costs more than a missed one
_LEAST_GAIN = 0.01  # a further condition must raise that score by this much
_LEAST_NEW = 0.05  # a further rule must add this share of the cluster
_LEAST_PRECISION = 0.6  # and have this precision among the rows that it adds


class ClusterRule(NamedTuple):
    """One rule for a cluster.

    `coverage` is the share of the cluster that meets it. `precision` is the share of the rows that
    meet it which are in the cluster.
    """

    cluster: int
    text: str
    coverage: float
    precision: float
    conditions: tuple[Condition, ...]


class ClusterCover(NamedTuple):
    """The coverage and the precision of all of a cluster's rules together."""

    cluster: int
    name: str
    coverage: float
    precision: float


@dataclass(frozen=True, repr=False)
class Rules(Report):
    """If-then rules that approximate the clusters. `pandas.DataFrame` takes either attribute.

    Attributes:
        rules: Each cluster's rules, those of the highest coverage first.
        clusters: How well each cluster's rules do together.
    """

    rules: tuple[ClusterRule, ...]
    clusters: tuple[ClusterCover, ...]

    def _blocks(self) -> Iterator[str | Grid]:
        by_cluster = grouped(self.rules, "cluster")
        for cover in self.clusters:
            title = f"Cluster {show_cluster(cover.cluster, cover.name)}"
            its_rules = by_cluster.get(cover.cluster, [])
            rows = [
                (rule.text, f"{rule.coverage:.0%}", f"{rule.precision:.0%}") for rule in its_rules
            ]
            if len(its_rules) > 1:
                rows.append(("any of these", f"{cover.coverage:.0%}", f"{cover.precision:.0%}"))
            yield (
                Grid(title, ("if", "coverage", "precision"), "<>>", rows)
                if rows
                else f"{title} has no rule."
            )


class _Candidate(NamedTuple):
    """A rule that the search considers."""

    score: float  # its F score
    choices: tuple[tuple[int, Mask], ...]  # for each condition, a column and its bins that pass
    is_met: Mask  # whether each row of the sample meets it


def rules(segments: Segments, most_rules: int, most_conditions: int) -> Rules:
    """Find each cluster's rules on a sample, and measure them on all rows."""
    schema, labels, weights = segments.typed.schema, segments.labels, segments.weights
    is_small = len(labels) <= _SAMPLE_ROWS
    rows = (
        np.arange(len(labels)) if is_small else sample_positions(len(labels), weights, _SAMPLE_ROWS)
    )
    counts = TablePasses(segments.table.take(rows), Workers()).count(
        labels[rows], segments.model.n_clusters
    )
    ranked = most_separating_first(counts).tolist()
    columns = [i for i in ranked if segments.is_used(schema.used[i].name)][:_MOST_COLUMNS]
    binnings = [Binning.of(segments, i, rows) for i in columns]
    search = _Search(binnings, rows, weights[rows] if is_small else np.ones(len(rows)))
    all_rules, covers = [], []
    display = DisplayNames.of(segments.model.schema.columns)
    for cluster, name in enumerate(cluster_names(segments.model)):
        is_member, is_covered = labels == cluster, np.zeros(len(labels), bool)
        for choices in search.cover(is_member[rows], most_rules, most_conditions):
            is_met = np.logical_and.reduce([binnings[j].meets(bins) for j, bins in choices])
            is_covered |= is_met
            conditions = tuple(binnings[j].condition(bins) for j, bins in choices)
            text = " and ".join(condition.text(display) for condition in conditions)
            all_rules.append(
                ClusterRule(
                    cluster, text, *_coverage_and_precision(is_met, is_member, weights), conditions
                )
            )
        covers.append(
            ClusterCover(cluster, name, *_coverage_and_precision(is_covered, is_member, weights))
        )
    return Rules(
        tuple(sorted(all_rules, key=lambda rule: (rule.cluster, -rule.coverage))), tuple(covers)
    )


def _coverage_and_precision(is_met: Mask, is_member: Mask, weights: Floats) -> tuple[float, float]:
    """Return the coverage and the precision of the rows that meet a rule."""
    hits = float(weights @ (is_met & is_member))
    return (
        (hits / float(weights @ is_member), hits / float(weights @ is_met)) if hits else (0.0, 0.0)
    )


class _Search:
    """The search for rules on a sample whose columns are in bins.

    A condition takes the first n bins of its column, in some order of the bins. `exists` [column,
    bin] says which bins a column has, and `is_allowed` [column, n − 1] which numbers n are allowed.
    """

    def __init__(self, binnings: list[Binning], rows: Indices, weights: Floats) -> None:
        self.weights, self.bins = weights, [binning.bins(rows) for binning in binnings]
        table = table_of_codes([(bins, BINS) for bins in self.bins], len(rows), weights)
        self.passes = TablePasses(table, Workers())
        n_bins = np.array([binning.n_bins for binning in binnings], int)[:, None]
        self.is_ordered = np.array([binning.is_ordered for binning in binnings], bool)[:, None]
        has_all_levels = np.array([binning.has_all_levels for binning in binnings], bool)[:, None]
        self.exists, lengths = np.arange(BINS) < n_bins, np.arange(1, BINS + 1)
        is_short = (lengths <= _MOST_LISTED) | (has_all_levels & (lengths > n_bins - _MOST_LISTED))
        self.is_allowed = (lengths < n_bins + ~has_all_levels) & (self.is_ordered | is_short)

    def cover(
        self, is_member: Mask, most_rules: int, most_conditions: int
    ) -> Iterator[tuple[tuple[int, Mask], ...]]:
        """Yield a cluster's rules. Each is the best for the rows that the earlier ones missed."""
        is_uncovered, size = np.ones(len(is_member), bool), self.weights @ is_member
        for turn in range(most_rules if size and self.bins and not is_member.all() else 0):
            best = self._best_rule(is_member & is_uncovered, ~is_member, most_conditions)
            new_coverage, precision = _coverage_and_precision(
                best.is_met & is_uncovered, is_member, self.weights
            )
            if not best.choices or (
                turn and (new_coverage < _LEAST_NEW or precision < _LEAST_PRECISION)
            ):
                return
            is_uncovered &= ~best.is_met
            yield best.choices

    def _best_rule(self, is_wanted: Mask, is_wrong: Mask, most_conditions: int) -> _Candidate:
        """Return the best rule that a beam search finds, adding one condition at a time.

        A rule should meet the sample's rows that are `is_wanted`, and none that are `is_wrong`. The
        other rows, which earlier rules have covered, do not count.
        """
        classes = np.where(is_wanted, 0, np.where(is_wrong, 1, -1)).astype(np.int32)
        n_wanted = float(self.weights @ is_wanted)
        beam = [best := _Candidate(0.0, (), np.ones(len(classes), bool))]
        for _ in range(most_conditions):
            longer = [c for shorter in beam for c in self._extensions(shorter, classes, n_wanted)]
            distinct = {c.is_met.tobytes(): c for c in reversed(longer)}.values()
            beam = sorted(distinct, key=lambda candidate: -candidate.score)[:_BEAM]
            if not beam or beam[0].score < best.score + _LEAST_GAIN * bool(best.choices):
                break
            best = beam[0]
        return best

    def _extensions(
        self, rule: _Candidate, classes: Codes, n_wanted: float
    ) -> Iterator[_Candidate]:
        """Yield the rule with one more condition, for each of the best few columns.

        `classes` [row] is 0 for a wanted row, 1 for a wrong one, and −1 for one that does not
        count. `n_wanted` is the weight of the wanted rows.
        """
        counts = self.passes.count(np.where(rule.is_met, classes, np.int32(-1)), 2).counts
        counts = counts.reshape(-1, BINS + 1, 2)[:, :BINS]  # [column, bin, class]
        total = counts.sum(axis=2)
        prior = 1e-3 * counts[..., 0].sum() / max(total.sum(), 1e-200)
        precisions = (counts[..., 0] + prior) / (total + 1e-3)
        # Ordered bins are taken from either end, and others by descending precision. The arrays
        # below are [end, column, n − 1], for the condition that takes the first n bins.
        keys = [np.where(self.is_ordered, sign * np.arange(BINS), -precisions) for sign in (1, -1)]
        orders = np.argsort(np.where(self.exists, keys, np.inf), axis=2, kind="stable")
        hits, wrong = (
            np.take_along_axis(counts[None, ..., i], orders, 2).cumsum(axis=2) for i in (0, 1)
        )
        denominators = np.maximum(_RECALL_WEIGHT * n_wanted + hits + wrong, 1e-200)
        scores = (1 + _RECALL_WEIGHT) * hits / denominators
        scores = np.where(self.is_allowed, scores, 0).round(9)
        for j, bins in rule.choices:  # a second condition on a column can only be its other bound
            scores[int(not bins[0]) if self.is_ordered[j] else slice(None), j] = 0
        for j in np.argsort(-scores.max(axis=(0, 2)), kind="stable")[:_BEAM].tolist():
            if score := scores[:, j].max():
                side, last = np.unravel_index(scores[:, j].argmax(), (2, BINS))
                bins = np.zeros(BINS + 1, bool)
                bins[orders[side, j, : last + 1]] = True
                yield _Candidate(
                    score, (*rule.choices, (j, bins)), rule.is_met & bins[self.bins[j]]
                )
