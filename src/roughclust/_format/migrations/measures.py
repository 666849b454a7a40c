"""Averages for the models that were saved without any: all of version 1, and a few of version 2.

They can only be approximated, from the counts and moments of the scaled or binned numbers.
"""

import math

import numpy as np

from roughclust._arrays import Floats
from roughclust._columns.kinds.binned import Binned
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.scales import Scale
from roughclust._fields import Fields, read_value
from roughclust._render import show
from roughclust._table.measures import Summary

_UNMEASURED = (
    "This model holds no plain means or medians, as those of roughclust 0.1.0 do not. Its numbers\n"
    "are means as the fit read them. For the plain ones, use profile(X) or refit(X)."
)
_BENT = (
    "Numbers are mean ± deviation after scale='auto' has pulled extreme values in, so on a heavy\n"
    "tail they describe the bulk, and differ from the plain mean."
)
_BINNED = "Binned numbers are mean ± deviation of bin middles. The end bins hold extreme values."


def from_version_2(document: Fields) -> None:
    """Add approximate averages, and caveats that say so, to a file that has no "measures"."""
    fit, clusters = document.child("fit"), document.child("clusters")
    if fit.has("measures"):
        return
    k = len(clusters.get("sizes", list))
    caveats, skewed = [], []
    for column in document.children("columns"):
        if column.has("scale"):
            scale = Number.read(column, None).scale
            summary = _of_scaled(column, scale, k)
            caveats += [_UNMEASURED, _BENT] if scale.tail else [_UNMEASURED]
            skewed += [show(read_value(column.entries.get("name")))] if scale.skew else []
        elif column.has("bins"):
            summary = _of_bins(column, k)
            caveats += [_UNMEASURED, _BINNED]
        else:
            continue
        column.entries["measures"] = summary._asdict()
    if skewed:
        caveats.append(f"Averaged on a log scale, which discounts the tail: {', '.join(skewed)}.")
    heaviest = clusters.numbers("sizes", (k,), 0, math.inf).sum() / fit.number("rows", 1)
    fit.entries["measures"] = {"heaviest": float(heaviest), "caveats": list(dict.fromkeys(caveats))}


def _of_scaled(column: Fields, scale: Scale, k: int) -> Summary:
    """Return a numeric column's approximate summary, from the moments of its scaled numbers."""
    keys = "counts", "sums", "squares"
    moments = _with_total(np.array([column.numbers(key, (k,), -1e100, 1e100) for key in keys]))
    means, deviations = _means_and_deviations(*moments)
    # Undoing the bend would blow a deviation up, but a logarithm has to be undone.
    unbent = scale._replace(origin=0.0, tail=0.0)
    spreads = unbent.restore(means + deviations) / 2 - unbent.restore(means - deviations) / 2
    # Numbers are held as float32, whose rounding would show where a cluster has one value.
    decimals = 5 - math.floor(math.log10(min(scale.spread * scale.unit, 1e308)))
    typical, spreads = (
        np.array([round(x, decimals) + 0.0 for x in numbers.tolist()])
        for numbers in (scale.restore(means), spreads)
    )
    return Summary(moments[0], typical, typical, spreads)


def _of_bins(column: Fields, k: int) -> Summary:
    """Return a binned column's approximate summary, taking each number as its bin's middle."""
    low, high, n_bins = Binned.read(column, None).bins
    counts = _with_total(column.numbers("counts", (k, n_bins + 1), 0, 1e100).T[:-1].copy())
    seen, middles = counts.sum(axis=0), (np.arange(n_bins) + 0.5) / n_bins
    means, deviations = _means_and_deviations(seen, middles @ counts, middles**2 @ counts)
    typical = low * (1 - means) + high * means
    return Summary(seen, typical, typical, deviations * min(high - low, 1e308))


def _with_total(by_cluster: Floats) -> Floats:
    """Return an array of [row, cluster] with one more column, which sums the clusters."""
    return np.hstack([by_cluster, by_cluster.sum(axis=1, keepdims=True)])


def _means_and_deviations(seen: Floats, sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
    with np.errstate(over="raise"):  # which only a damaged file does
        means, squares = (
            np.divide(x, seen, np.zeros(len(x)), where=seen > 0) for x in (sums, squares)
        )
        return means, np.sqrt(np.maximum(squares - np.square(means), 0))
