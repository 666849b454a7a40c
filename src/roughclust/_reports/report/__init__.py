"""`report`: one HTML page. This gathers its cells, and the template escapes all of them."""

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
from roughclust._reports.profile import profile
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
_OPEN_COLUMNS, _MOST_COLUMNS = 15, 300
_MOST_LEVELS = 10
_LEAST_SHARE = 0.01  # that a level must have in some cluster
# In deviations of the whole table. A level counts as a column of 0 and 1.
_SHADES = 0.2, 0.5, 1.0
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 760, 480, 24


class _Cell(NamedTuple):
    text: str = ""
    detail: str = ""
    shade: int = 0  # from −3, far below the whole table, to 3


class _Line(NamedTuple):
    label: str
    cells: list[_Cell]  # of each cluster, and then of all


class _Block(NamedTuple):
    name: str
    effect: str
    lines: list[_Line]
    n_hidden: int  # levels


def render(segments: Segments, title: str) -> bytes:
    model = segments.model
    if model.n_clusters > MOST_CLUSTERS:
        raise ValueError(
            f"{model.n_clusters:,} clusters are more than the {MOST_CLUSTERS} that fit on a page. "
            "Use profile."
        )
    found = profile(segments, corrected=True, confidence=0.95)
    numbers, levels = grouped(found.numbers, "column"), grouped(found.levels, "column")

    def blocks(is_used: bool) -> list[_Block]:
        columns = [column for column in found.columns if column.is_used == is_used]
        return [
            _block(c, numbers.get(c.column), levels.get(c.column), found)
            for c in columns[:_MOST_COLUMNS]
        ]

    flat = cluster_map(model, segments.scored, segments.scored_labels, MAP_ROWS, segments.workers)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"show": show, "number": show_number, "percent": _percent}
    page = environment.from_string(files(__name__).joinpath("page.html").read_text("utf-8")).render(
        title=title,
        model_name=model.name,
        version=__version__,
        profile=found,
        total=count_of(round(sum(cluster.size for cluster in found.clusters)), found.unit),
        colours=[COLOURS[c % len(COLOURS)] for c in range(model.n_clusters)],
        used=blocks(True),
        outside=blocks(False),
        n_open=_OPEN_COLUMNS,
        n_used=sum(column.is_used for column in found.columns),
        most_columns=_MOST_COLUMNS,
        rules=rules(segments, 3, 3)
        if model.schema.group is None and model.n_clusters > 1
        else None,
        map=_drawing(flat),
        audit=audit_of(model.schema.columns),
    )
    return page.encode(errors="backslashreplace")


def _percent(share: float) -> str:
    """Never 0% for some or 100% for not all."""
    if 0 < share < 0.0005 or 0.9995 < share < 1 - 1e-9:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def _block(
    column: ColumnEffect,
    numbers: list[NumberEstimate] | None,
    levels: list[LevelEstimate] | None,
    found: Profile,
) -> _Block:
    is_odd = not (column.is_used or column.is_corrected) and any(
        c.is_corrected for c in found.columns
    )
    has_intervals, k = not column.is_used, len(found.clusters)
    lines = list(_number_lines(numbers, has_intervals)) if numbers else []
    every = [] if numbers or not levels else most_telling(levels, len(levels))
    common = [x for own in every if max(x.share for x in own) >= _LEAST_SHARE for x in own]
    for own in (shown := most_telling(common, _MOST_LEVELS)):
        overall, cells = own[0].overall, [_Cell()] * k
        for x in own:
            shift = (x.share - overall) / max(np.sqrt(overall * (1 - overall)), 1e-9)
            detail = f"{_percent(x.low)}–{_percent(x.high)}" * has_intervals
            cells[x.cluster] = _Cell(
                _percent(x.share), detail, _shade(shift, x.low <= overall <= x.high)
            )
        lines.append(_Line(show(own[0].level), [*cells, _Cell(_percent(overall))]))
    return _Block(
        show(column.column),
        show_effect(column) + ", by label" * is_odd,
        lines,
        len(every) - len(shown),
    )


def _number_lines(numbers: list[NumberEstimate], has_intervals: bool) -> Iterator[_Line]:
    first, spread = numbers[0], widest_spread(numbers)
    means, medians = [_Cell()] * len(numbers), [_Cell()] * len(numbers)
    for n in numbers:
        if n.spread is not None and n.shift is not None:
            low, high = n.low, n.high
            is_usual = low is None or (type(low) is float and low <= n.overall_mean <= high)  # type: ignore[operator]
            detail = show_interval(n) if has_intervals else f"± {show_spread(n.spread)}"
            means[n.cluster] = _Cell(
                show_measure(n.mean, spread), detail, _shade(n.shift, is_usual)
            )
            medians[n.cluster] = _Cell(show_measure(n.typical, spread))
    yield _Line("mean", [*means, _Cell(show_measure(first.overall_mean, spread))])
    yield _Line("median", [*medians, _Cell(show_measure(first.overall, spread))])


def _shade(shift: float, may_be_chance: bool) -> int:
    return 0 if may_be_chance else int(np.sign(shift)) * sum(abs(shift) >= step for step in _SHADES)


def _drawing(flat: ClusterMap) -> dict[Hashable, Any]:
    low, extent = flat.points.min(axis=0), np.maximum(np.ptp(flat.points, axis=0), 1e-9)
    size = np.array([_MAP_WIDTH, _MAP_HEIGHT])

    def placed(points: Floats) -> Any:
        shares = (points - low) / extent * [1, -1] + [0, 1]
        return np.rint(_MAP_MARGIN + shares * (size - 2 * _MAP_MARGIN)).astype(int).tolist()

    return {
        "size": size.tolist(),
        "points": list(zip(placed(flat.points), flat.labels.tolist(), strict=True)),
        "middles": {cluster: placed(middle) for cluster, middle in flat.middles().items()},
        "caption": flat.caption,
    }
