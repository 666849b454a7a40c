"""The report as one HTML page that loads nothing. The templates escape all of its text."""

from collections.abc import Iterator
from typing import Any

import jinja2
import numpy as np

from roughclust._arrays import Floats
from roughclust._render import show_p_value
from roughclust._reports.cluster_map import ClusterMap, colour_of
from roughclust._reports.report.records import Figures, Table, n_top_points

_MAP_SIZE, _MAP_MARGIN = (640, 400), 20  # pixels
_CARDS_ACROSS = {1: 1, 2: 2, 3: 3, 5: 3, 6: 3, 9: 3}  # by the number of cards; otherwise four
# A segment's name heads its column only if there are this few segments, and it is this short.
_HEADED_SEGMENTS, _HEADING_LENGTH, _HEADING_WORD = 5, 60, 16
_PALEST, _DARKEST = np.array([226, 229, 233]), np.array([150, 159, 170])  # of a rating's points
_TOP_COLOURS = "#5f5391", "#2f2559"


def write_page(figures: Figures) -> bytes:
    """Return the page as UTF-8."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "p_value": show_p_value,
        "point_colours": _point_colours,
    }
    k, names = len(figures.cards), [card.name for card in figures.cards]
    page = environment.get_template("page.html").render(
        figures._asdict(),
        k=k,
        colours=[colour_of(segment) for segment in range(k)],
        across=_CARDS_ACROSS.get(k, 4),
        has_headings=k <= _HEADED_SEGMENTS and all(map(_fits_heading, names)),
        longest_figure=max(map(len, _words_of_figures(figures)), default=0),
        drawing=_drawing(figures.map),
    )
    return page.encode(errors="backslashreplace")


def _words_of_figures(figures: Figures) -> Iterator[str]:
    """Yield the words of the tables' averages, each of which must fit in a cell."""
    for question in figures.defining + figures.others:
        for row in question.table.having("mean", "median"):
            yield from (word for cell in row.cells for word in cell.text.split())


def _fits_heading(name: str) -> bool:
    return len(name) <= _HEADING_LENGTH and max(map(len, name.split())) <= _HEADING_WORD


def _point_colours(table: Table) -> list[str]:
    """Return a colour for each point of a rating: greys, and a hue for those at the top."""
    steps = table.having("step")
    n_top = n_top_points(len(steps))
    greys = np.linspace(_PALEST, _DARKEST, len(steps) - n_top).astype(int).tolist()
    colours = [*(f"#{r:02x}{g:02x}{b:02x}" for r, g, b in greys), *_TOP_COLOURS[-n_top:]]
    return colours[::-1] if table.is_falling else colours


def _drawing(row_map: ClusterMap) -> dict[str, Any]:
    """Return what the template needs to draw the map, in pixels."""
    low, extent = row_map.points.min(axis=0), np.maximum(np.ptp(row_map.points, axis=0), 1e-9)

    def to_pixels(points: Floats) -> Any:
        shares = (points - low) / extent * [1, -1] + [0, 1]  # in SVG, y grows downwards
        inside = np.array(_MAP_SIZE) - 2 * _MAP_MARGIN
        return np.rint(_MAP_MARGIN + shares * inside).astype(int).tolist()

    return {
        "size": _MAP_SIZE,
        "points": list(zip(to_pixels(row_map.points), row_map.labels.tolist(), strict=True)),
        "middles": {segment: to_pixels(middle) for segment, middle in row_map.middles().items()},
    }
