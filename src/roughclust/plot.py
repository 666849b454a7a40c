"""Pictures of fitted models. Each function draws on `ax`, or in a new figure, and returns the axes.

Needs the `plot` extra.
"""

from collections.abc import Hashable
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from roughclust._checks import check_count
from roughclust._columns.display import DisplayNames
from roughclust._fit.choosing.choice import KChoice
from roughclust._models.base import model_of
from roughclust._render import show, show_measure
from roughclust._reports import cluster_map as maps
from roughclust._reports.comparison import Comparison, sizes_of
from roughclust._reports.description import Description
from roughclust._sources import open_input
from roughclust._weighting import Weighting
from roughclust._workers import Workers

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "roughclust.plot needs matplotlib. Install it with: pip install 'roughclust[plot]'",
        name=error.name,
    ) from error

__all__ = ["cluster_map", "column_weights", "flows", "k_choice", "pareto_front", "profiles"]

# Users' names must not reach mathtext or TeX, whatever the style sheet says.
_PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 28
_MOST_CLUSTERS = 50
_DARKEST_SHIFT = 2.0  # in standard deviations
_BAR_WIDTH = 0.04  # as a share of the distance between the old clusters and the new

# A row's name, and for each cluster the cell's text and its shift in standard deviations.
_HeatMapRow = tuple[str, list[tuple[str, float | None]]]


def profiles(model: Any, top: int = 3, most_numbers: int = 8, ax: Axes | None = None) -> Axes:
    """Draw a heat map of each cluster's `top` most telling levels, and of some numbers.

    The numbers are the `most_numbers` columns that separate the clusters most. A cell shows a
    level's share or a number's median. Its colour is the distance from the whole table, in the
    table's standard deviations; a level counts as a column of 0 and 1.
    """
    most_numbers = check_count("most_numbers", most_numbers, least=0)
    description = model.describe(check_count("top", top))
    k = len(description.clusters)
    _check_fit_in_picture(k, "Use describe().")
    rows = _level_rows(description, model.describe(None)) + _number_rows(description, most_numbers)
    if not rows:
        raise ValueError("No level or number sets a cluster apart, so there is nothing to draw.")
    names, cells = zip(*rows, strict=True)
    ax = ax or _new_axes(3.4 + 1.05 * k, 1.8 + 0.27 * len(rows))
    shifts = np.array([[shift for _, shift in row] for row in cells], float)
    image = ax.imshow(shifts, "RdBu_r", vmin=-_DARKEST_SHIFT, vmax=_DARKEST_SHIFT, aspect="auto")
    for (row, cluster), shift in np.ndenumerate(shifts):
        color = "white" if abs(shift) > 0.6 * _DARKEST_SHIFT else "black"
        text = cells[row][cluster][0]
        ax.text(
            cluster, row, text, ha="center", va="center", color=color, size="small", **_PLAIN_TEXT
        )
    ax.set_xticks(
        range(k),
        [f"{c.cluster}: {c.share:.1%}\n{fill(show(c.name, 40), 14)}" for c in description.clusters],
        size="small",
        **_PLAIN_TEXT,
    )
    ax.set_yticks(range(len(names)), names, **_PLAIN_TEXT)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.figure.colorbar(image, ax=ax, label="deviations from overall", extend="both", aspect=30)
    return ax


def cluster_map(model: Any, X: Any, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """Draw up to 2,000 rows of X, along the two directions that separate the clusters most."""
    fitted = model_of(model)
    with Workers(model.n_jobs) as workers:
        table = fitted.encode(open_input(X).frame, sample_weight, workers)
        row_map = maps.cluster_map(fitted, table, fitted.labels(table, workers), workers)
    ax = ax or _new_axes(8.5, 4.8)
    names = model.cluster_names_
    colours = np.array([maps.colour_of(cluster) for cluster in range(len(names))])
    ax.scatter(
        row_map.points[:, 0],
        row_map.points[:, 1],
        12,
        colours[row_map.labels],
        alpha=0.45,
        linewidths=0,
    )
    handles = []
    for cluster, (x, y) in row_map.middles().items():
        label = f"{cluster}: {show(names[cluster], 40)}"
        handles += ax.plot(x, y, "o", ms=17, color=colours[cluster], mec="white", label=label)
        ax.text(x, y, str(cluster), color="white", weight="bold", ha="center", va="center_baseline")
    if len(handles) <= len(maps.COLOURS):  # beyond that the colours repeat
        legend = ax.legend(
            handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=0.6
        )
        for text in legend.get_texts():
            text.set(**_PLAIN_TEXT)
    ax.set(xticks=[], yticks=[])
    across, up = (fill(" ← → ".join(axis), 70) for axis in (row_map.across, row_map.up))
    ax.set_xlabel(f"{across}\n{fill(row_map.caption, 70)}", size="small", **_PLAIN_TEXT)
    ax.set_ylabel(up, size="small", **_PLAIN_TEXT)
    return ax


def flows(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw who moved where, as ribbons from the old clusters on the left to the new on the right.

    A ribbon has the colour of its old cluster. It is pale for the rows that stay, and strong for
    those that move. New clusters stand in the order of their matches.
    """
    if not isinstance(comparison, Comparison):
        raise TypeError(f"flows needs the result of compare, not {type(comparison).__name__}.")
    k = max(len(comparison.old_names), len(comparison.new_names))
    _check_fit_in_picture(k, "Print the comparison.")
    ax = ax or _new_axes(9, max(4.5, 1 + 0.4 * k))
    old_sizes, new_sizes = sizes_of(comparison.flows)
    total, colours = sum(old_sizes.values()), _flow_colours(comparison)
    gap = total * 0.6 / max(k, 10)  # which leaves room for the name of the smallest cluster
    old_order = sorted(old_sizes, key=lambda label: (label < 0, label))
    old_tops = _stack(old_order, old_sizes, gap)
    new_tops = _stack(_new_order(comparison, new_sizes), new_sizes, gap)
    sides = (
        (0, old_tops, old_sizes, comparison.old_names),
        (1, new_tops, new_sizes, comparison.new_names),
    )
    for side, tops, sizes, names in sides:
        outwards = _BAR_WIDTH if side else -_BAR_WIDTH
        for label, top in tops.items():
            size, colour = sizes[label], colours[side].get(label, "grey")
            ax.bar(side, size, outwards, top, align="edge", color=colour)
            name = "no label" if label < 0 else f"{label}: {show(names[label], 40)}"
            ax.text(
                side + 1.4 * outwards,
                top + size / 2,
                f"{name} ({size / total:.1%})",
                ha="left" if side else "right",
                va="center",
                size="small",
                **_PLAIN_TEXT,
            )
    _draw_ribbons(ax, comparison, old_tops, new_tops, colours[0])
    ax.set_xticks([-_BAR_WIDTH / 2, 1 + _BAR_WIDTH / 2], ["old", "new"])
    ax.set(xlim=(-_BAR_WIDTH, 1 + _BAR_WIDTH), yticks=[], frame_on=False)
    ax.tick_params(length=0)
    ax.yaxis.set_inverted(True)
    ax.set_title(f"{1 - comparison.agreement:.1%} of the {comparison.unit}s move", **_PLAIN_TEXT)
    return ax


def column_weights(model: Any, top: int = 30, ax: Axes | None = None) -> Axes:
    """Draw bars for the `top` largest column weights of a fitted model or weighting."""
    check_is_fitted(model)
    by_position = model.weights_ if isinstance(model, Weighting) else model.feature_weights_
    weights = [(column.name, by_position[column.position]) for column in model.schema_.in_use]
    shown = sorted(weights, key=lambda pair: -pair[1])[: check_count("top", top)]
    ax = ax or _new_axes(6, 1.2 + 0.27 * len(shown))
    bars = ax.barh(range(len(shown)), [weight for _, weight in shown])
    ax.bar_label(bars, fmt="{:.4g}", padding=3, size="small")
    display = DisplayNames.of(model.schema_.columns)
    names = [display(name, longest=_LONGEST_NAME) for name, _ in shown]
    ax.set_yticks(range(len(shown)), names, **_PLAIN_TEXT)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.margins(x=0.1)
    is_cut = len(shown) < len(weights)
    ax.set_xlabel(f"weight (largest {len(shown)} of {len(weights):,})" if is_cut else "weight")
    return ax


def k_choice(choice: KChoice[Any], ax: Axes | None = None) -> Axes:
    """Draw the silhouette at each k, beside that of shuffled columns and the stability."""
    if not isinstance(choice, KChoice):
        raise TypeError(f"k_choice needs the result of choose_k, not {type(choice).__name__}.")
    ax = ax or _new_axes(6, 3.6)
    table = choice.table
    ks = [candidate.k for candidate in table]
    ax.plot(ks, [c.silhouette for c in table], "o-", label="silhouette")
    shuffled = [c.shuffled_silhouette for c in table]
    ax.plot(ks, shuffled, ".--", color="grey", label="silhouette, columns shuffled")
    ax.plot(ks, [c.stability for c in table], ".:", label="stability")
    if choice.has_structure:
        ax.axvline(choice.best_k, color="black", linewidth=0.8, zorder=0)
        rivals = ", ".join(map(str, sorted(choice.candidates[1:])))
        ax.set_title(f"best k = {choice.best_k}" + (f" (or {rivals})" if rivals else ""))
    else:
        ax.set_title("No structure: one cluster is best")
    ax.set_xlabel("number of clusters")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=3, frameon=False)
    return ax


def pareto_front(model: Any, ax: Axes | None = None) -> Axes:
    """Draw a fitted `MOFCentroids`' trade-off of two objectives, and ring the adopted solution."""
    check_is_fitted(model)
    if not hasattr(model, "pareto_front_"):
        raise TypeError(f"{type(model).__name__} has no Pareto front. Use MOFCentroids.")
    ax = ax or _new_axes(6, 3.8)
    front = model.pareto_front_
    points = np.array([(member.compactness, member.xie_beni) for member in front])
    ax.plot(*points[points[:, 0].argsort()].T, color="lightgrey", zorder=0)
    dots = ax.scatter(points[:, 0], points[:, 1], c=[member.confidence for member in front])
    ax.plot(*points[model.solution_], "o", color="red", fillstyle="none", ms=14, label="adopted")
    ax.set(xlabel="compactness (lower is better)", ylabel="Xie-Beni index (lower is better)")
    ax.margins(0.08)
    ax.locator_params(axis="x", nbins=5)
    ax.legend()
    ax.figure.colorbar(dots, ax=ax, label="confidence")
    return ax


def _new_axes(width: float, height: float) -> Axes:
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _check_fit_in_picture(n_clusters: int, advice: str) -> None:
    if n_clusters > _MOST_CLUSTERS:
        raise ValueError(
            f"{n_clusters:,} clusters are more than the {_MOST_CLUSTERS} that fit in a picture. "
            f"{advice}"
        )


def _flow_colours(comparison: Comparison) -> tuple[dict[int, str], dict[int, str]]:
    """Return the colours of the old clusters, and of the new ones that have a match."""
    olds = {old: maps.colour_of(old) for old in range(len(comparison.old_names))}
    return olds, {new: olds[old] for old, new in comparison.matches.items()}


def _draw_ribbons(
    ax: Axes,
    comparison: Comparison,
    old_tops: dict[int, float],
    new_tops: dict[int, float],
    old_colours: dict[int, str],
) -> None:
    """Draw a ribbon for each flow. Each moves the tops of its two bars down by its size."""
    x, moves = np.linspace(0, 1, 50), set(comparison.moves)
    # Ribbons leave and arrive in the order of their other ends, so that few of them cross.
    for flow in sorted(comparison.flows, key=lambda f: (old_tops[f.old], new_tops[f.new])):
        old, new, size = flow
        edge = old_tops[old] + (new_tops[new] - old_tops[old]) * x**2 * (3 - 2 * x)
        old_tops[old], new_tops[new] = old_tops[old] + size, new_tops[new] + size
        alpha, colour = 0.8 if flow in moves else 0.2, old_colours.get(old, "grey")
        ax.fill_between(x, edge, edge + size, color=colour, alpha=alpha, linewidth=0)


def _new_order(comparison: Comparison, sizes: dict[int, float]) -> list[int]:
    """Order the new labels by their matches. One without a match follows its main source."""
    sources = {new: old for old, new, _ in sorted(comparison.flows, key=lambda flow: flow.size)}
    matched = {new: old for old, new in comparison.matches.items()}
    return sorted(sizes, key=lambda new: (new < 0, matched.get(new, sources[new] + 0.5), new))


def _stack(order: list[int], sizes: dict[int, float], gap: float) -> dict[int, float]:
    """Return the top of each label's bar, in a stack that is centred on 0."""
    tops = np.cumsum([0, *(sizes[label] + gap for label in order)])
    return dict(zip(order, (tops[:-1] - (tops[-1] - gap) / 2).tolist(), strict=True))


def _level_rows(telling: Description, everything: Description) -> list[_HeatMapRow]:
    """Return a heat map row for each level that `telling` lists for any cluster.

    `everything` describes all levels, and so gives that level's share in the other clusters too.
    """
    cells: dict[Any, list[tuple[str, float | None]]] = {
        (level.column, level.level): [] for level in telling.levels
    }
    for _, column, level, share, overall, _ in everything.levels:
        if (column, level) in cells:
            shift = (share - overall) / np.sqrt(overall * (1 - overall))
            cells[column, level].append((f"{share:.0%}", shift))
    display = partial(telling.display, longest=_LONGEST_NAME)
    return [
        (f"{display(column)}: {display(column, level)}", row)
        for (column, level), row in cells.items()
    ]


def _number_rows(description: Description, most: int) -> list[_HeatMapRow]:
    """Return a row of medians for each of the first `most` columns of numbers."""
    cells: dict[Hashable, list[tuple[str, float | None]]] = {}
    for number in description.numbers:
        text = "" if number.typical is None else show_measure(number.typical, number.spread)
        cells.setdefault(number.column, []).append((text, number.shift))
    display = partial(description.display, longest=_LONGEST_NAME)
    return [(display(name), row) for name, row in cells.items()][:most]
