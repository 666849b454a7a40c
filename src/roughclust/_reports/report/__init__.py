"""Builds the HTML report. This gathers the text, and the template page.html escapes all of it."""

from collections.abc import Hashable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np

from roughclust._arrays import Floats
from roughclust._render import show, show_measure, show_number
from roughclust._reports.audit import audit_of
from roughclust._reports.cluster_map import COLOURS, MAP_ROWS, ClusterMap, cluster_map
from roughclust._reports.description import count_of, grouped, show_spread
from roughclust._reports.profile import profile as profile_of
from roughclust._reports.profile_records import (
    ColumnEffect,
    LevelEstimate,
    NumberEstimate,
    Profile,
    most_telling,
    show_effect,
    show_interval,
    widest_spread,
)
from roughclust._reports.rules import rules
from roughclust._reports.segments import Segments
from roughclust._version import __version__

MOST_CLUSTERS = 50
_OPEN_COLUMNS = 15  # further columns are folded away
_MOST_COLUMNS = 300
_MOST_LEVELS = 10
_LONGEST_NAME = 100  # characters; a page wraps its lines
_LEAST_SHARE = 0.01  # that a level must have in some cluster
# The shifts from which a cell gets darker, in standard deviations of the whole table. A level
# counts as a column of 0 and 1.
_SHADE_STEPS = 0.2, 0.5, 1.0
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 760, 480, 24


class _Cell(NamedTuple):
    """One figure in the grid, with a smaller line of `detail` below it."""

    text: str = ""
    detail: str = ""
    shade: int = 0  # from −3, far below the whole table, to 3


class _Line(NamedTuple):
    """One line of the grid: a level's shares, or a number's means or medians."""

    label: str
    cells: list[_Cell]  # one for each cluster, and then one for the whole table


class _Block(NamedTuple):
    """The lines of the grid that show one column of the user's table."""

    name: str
    effect: str
    lines: list[_Line]
    n_hidden: int  # the number of levels that get no line


def render(segments: Segments, title: str) -> bytes:
    """Return the page as UTF-8."""
    model = segments.model
    if model.n_clusters > MOST_CLUSTERS:
        raise ValueError(
            f"{model.n_clusters:,} clusters are more than the {MOST_CLUSTERS} that fit on a page. "
            "Use profile."
        )
    profile = profile_of(segments, corrected=True, confidence=0.95)
    numbers, levels = grouped(profile.numbers, "column"), grouped(profile.levels, "column")

    def blocks(is_used: bool) -> list[_Block]:
        columns = [column for column in profile.columns if column.is_used == is_used]
        return [
            _block(c, numbers.get(c.column), levels.get(c.column), profile)
            for c in columns[:_MOST_COLUMNS]
        ]

    row_map = cluster_map(
        model, segments.scored, segments.scored_labels, MAP_ROWS, segments.workers
    )
    has_rules = model.schema.group is None and model.n_clusters > 1
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"show": show, "number": show_number, "percent": _percent}
    page = environment.from_string(files(__name__).joinpath("page.html").read_text("utf-8")).render(
        title=title,
        model_name=model.name,
        version=__version__,
        profile=profile,
        total=count_of(round(sum(cluster.size for cluster in profile.clusters)), profile.unit),
        colours=[COLOURS[c % len(COLOURS)] for c in range(model.n_clusters)],
        used=blocks(True),
        outside=blocks(False),
        n_open=_OPEN_COLUMNS,
        n_used=sum(column.is_used for column in profile.columns),
        most_columns=_MOST_COLUMNS,
        rules=rules(segments, 3, 3) if has_rules else None,
        map=_drawing(row_map),
        audit=audit_of(model.schema.columns),
    )
    return page.encode(errors="backslashreplace")


def _percent(share: float) -> str:
    """Format a share, with a decimal near the ends so that only none is 0% and only all 100%."""
    if 0 < share < 0.0005 or 0.9995 < share < 1 - 1e-9:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def _block(
    column: ColumnEffect,
    numbers: list[NumberEstimate] | None,
    levels: list[LevelEstimate] | None,
    profile: Profile,
) -> _Block:
    """Lay out one column. Only a column that was not clustered on gets intervals."""
    effect = show_effect(column)
    is_by_label = not (column.is_used or column.is_corrected)
    if is_by_label and any(other.is_corrected for other in profile.columns):
        effect += ", by label"
    has_intervals = not column.is_used
    name = profile.display(column.column, longest=_LONGEST_NAME)
    if numbers:
        return _Block(name, effect, list(_number_lines(numbers, has_intervals)), 0)
    all_levels = most_telling(levels, len(levels)) if levels else []
    common = [
        estimate
        for of_level in all_levels
        if max(e.share for e in of_level) >= _LEAST_SHARE
        for estimate in of_level
    ]
    lines = [
        _level_line(of_level, profile, has_intervals)
        for of_level in most_telling(common, _MOST_LEVELS)
    ]
    return _Block(name, effect, lines, len(all_levels) - len(lines))


def _level_line(estimates: list[LevelEstimate], profile: Profile, has_intervals: bool) -> _Line:
    """Lay out the shares of one level. A cluster without an estimate gets an empty cell."""
    overall = estimates[0].overall
    deviation = max(np.sqrt(overall * (1 - overall)), 1e-9)
    cells = [_Cell()] * len(profile.clusters)
    for estimate in estimates:
        low, high = estimate.low, estimate.high
        detail = f"{_percent(low)}–{_percent(high)}" if has_intervals else ""
        shade = _shade((estimate.share - overall) / deviation, low <= overall <= high)
        cells[estimate.cluster] = _Cell(_percent(estimate.share), detail, shade)
    label = profile.display(estimates[0].column, estimates[0].level, _LONGEST_NAME)
    return _Line(label, [*cells, _Cell(_percent(overall))])


def _number_lines(numbers: list[NumberEstimate], has_intervals: bool) -> Iterator[_Line]:
    """Yield the line of a column's means, and the line of its medians."""
    first, spread = numbers[0], widest_spread(numbers)
    means, medians = [_Cell()] * len(numbers), [_Cell()] * len(numbers)
    for number in numbers:
        if number.spread is not None and number.shift is not None:
            detail = show_interval(number) if has_intervals else f"± {show_spread(number.spread)}"
            shade = _shade(number.shift, _may_be_chance(number))
            means[number.cluster] = _Cell(show_measure(number.mean, spread), detail, shade)
            medians[number.cluster] = _Cell(show_measure(number.typical, spread))
    yield _Line("mean", [*means, _Cell(show_measure(first.overall_mean, spread))])
    yield _Line("median", [*medians, _Cell(show_measure(first.overall, spread))])


def _may_be_chance(number: NumberEstimate) -> bool:
    """Return whether a mean has no interval, or one of floats that holds the overall mean."""
    low, high, overall = number.low, number.high, number.overall_mean
    return low is None or (type(low) is float and low <= overall <= high)  # type: ignore[operator]


def _shade(shift: float, may_be_chance: bool) -> int:
    """Return a cell's shade from −3 to 3. A shift that may be chance gets none."""
    return (
        0
        if may_be_chance
        else int(np.sign(shift)) * sum(abs(shift) >= step for step in _SHADE_STEPS)
    )


def _drawing(row_map: ClusterMap) -> dict[Hashable, Any]:
    """Return what the template needs to draw the map, in pixels."""
    low, extent = row_map.points.min(axis=0), np.maximum(np.ptp(row_map.points, axis=0), 1e-9)
    size = np.array([_MAP_WIDTH, _MAP_HEIGHT])

    def to_pixels(points: Floats) -> Any:
        shares = (points - low) / extent * [1, -1] + [0, 1]  # in SVG, y grows downwards
        return np.rint(_MAP_MARGIN + shares * (size - 2 * _MAP_MARGIN)).astype(int).tolist()

    return {
        "size": size.tolist(),
        "points": list(zip(to_pixels(row_map.points), row_map.labels.tolist(), strict=True)),
        "middles": {cluster: to_pixels(middle) for cluster, middle in row_map.middles().items()},
        "caption": row_map.caption,
    }
