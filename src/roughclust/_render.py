"""Tables and sentences as terminal text or HTML. In both, users' text stays text."""

import math
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from html import escape
from typing import NamedTuple

Measure = float | date | time | timedelta
LONGEST_NAME = 48  # characters, in a table
LONGEST_CLUSTER_NAME = 144
UNCUT = 2_000  # characters: no question or answer is so long, so this limit cuts none
# The signs that reports use, for an output whose encoding lacks them.
_PLAIN_SIGNS = {"≥": ">=", "≤": "<=", "±": "+/-", "×": "x", "²": "^2", "–": "-", "…": "..."}


class Grid(NamedTuple):
    """A table whose cells are already text. `align` has "<" or ">" for each column."""

    title: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[str]]


class Report:
    """The base of results that print as text in a terminal, and as HTML in a notebook.

    A subclass yields its sentences and tables from `_blocks`, and passes users' values through
    `show`. `repr` gives the exact text, and `str` gives text that `print` can always encode.
    """

    def _blocks(self) -> Iterator[str | Grid]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._text(str)

    def __str__(self) -> str:
        return self._text(for_stdout)

    def _text(self, spell: Callable[[str], str]) -> str:
        blocks = self._blocks()
        return "\n\n".join(spell(b) if isinstance(b, str) else _as_text(b, spell) for b in blocks)

    def _repr_html_(self) -> str:
        parts = (
            f"<p>{_escape(b)}</p>" if isinstance(b, str) else _as_html(b) for b in self._blocks()
        )
        # These classes keep a notebook's MathJax from reading "$5 to $10" as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def for_stdout(text: str) -> str:
    """Return text that standard output can encode. On Windows, a pipe has a legacy code page.

    Where the encoding lacks a character, a sign of ours is spelled in ASCII, and any other is
    escaped, as on standard error.
    """
    if text.isascii():
        return text
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for sign, plain in _PLAIN_SIGNS.items():
        if sign in text and not sign.encode(encoding, "ignore"):
            text = text.replace(sign, plain)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def show(value: object, longest: int = LONGEST_NAME) -> str:
    """Return a name or a level as one short line, with control characters spelled out."""
    if value is None:
        return "(missing)"
    if isinstance(value, datetime):
        is_day = value.time() == time() and not value.tzinfo
        return value.date().isoformat() if is_day else value.isoformat(" ")
    text = "; ".join(sorted(map(str, value))) if isinstance(value, frozenset) else str(value)
    if len(text) > longest:  # long names often differ only at one end
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # which web forms leave all over their questions
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text if text and text == text.strip() else f'"{text}"'


def show_number(number: float, digits: int = 4) -> str:
    """Format a number to that many significant digits, but keep all of its whole part."""
    rounded = f"{number:,.{digits}g}"
    return f"{number:,.0f}" if "e+" in rounded and abs(number) < 1e15 else rounded


def show_duration(duration: timedelta) -> str:
    """Format a duration in the largest unit of which it has at least two."""
    seconds = duration.total_seconds()
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if abs(seconds) >= 2 * length:
            return f"{show_number(seconds / length, 3)} {unit}"
    return f"{show_number(seconds, 3)} s"


def show_measure(value: Measure | None, spread: float | timedelta | None) -> str:
    """Format a number or a time, only as precisely as its spread makes meaningful."""
    if isinstance(value, timedelta):
        return show_duration(value)
    if isinstance(value, time) and spread:
        return value.isoformat(
            "seconds" if isinstance(spread, timedelta) and spread.seconds < 120 else "minutes"
        )
    if isinstance(value, datetime) and isinstance(spread, timedelta) and spread:
        if spread.days >= 2:
            return show(value.date())
        return show(value.replace(microsecond=0) if spread.seconds or spread.days else value)
    if isinstance(value, float) and isinstance(spread, float):
        digits = math.log10(abs(value)) - math.log10(spread) if value and spread else 4
        return show_number(value, min(max(math.ceil(digits) + 2, 3), 15))
    return show(value)


def show_cluster(cluster: int, name: str | None) -> str:
    """Return a cluster's number, followed by its name if it has one."""
    return f"{cluster} ({show(name, LONGEST_CLUSTER_NAME)})" if name else str(cluster)


def count_of(number: float, noun: str) -> str:
    """Return a phrase such as "1 row" or "2,000 rows"."""
    return f"{show_number(number)} {noun}{'s' * (number != 1)}"


def show_spread(spread: float | timedelta) -> str:
    """Format a standard deviation or a standard error to three digits."""
    return show_duration(spread) if isinstance(spread, timedelta) else show_number(spread, 3)


def show_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def title_if_cut(title: str, n_shown: int, n_rows: int) -> str:
    """Return a table's title, which says so if only the first of its rows are shown."""
    return title if n_shown == n_rows else f"{title} (the first {n_shown} of {n_rows:,})"


def _width(text: str) -> int:
    """Return the width of text in a terminal, where East Asian characters take two cells."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _as_text(grid: Grid, spell: Callable[[str], str]) -> str:
    """Lay out a table in aligned columns. `spell` adapts each cell to the output's encoding."""
    rows = [list(map(spell, row)) for row in (grid.header, *grid.rows)]
    widths = [max(map(_width, cells)) for cells in zip(*rows, strict=True)]

    def pad(cell: str, side: str, width: int) -> str:
        return f"{cell:{side}{width + len(cell) - _width(cell)}}"

    lines = ("  " + "  ".join(map(pad, row, grid.align, widths)) for row in rows)
    return "\n".join([spell(grid.title), *map(str.rstrip, lines)])


def _escape(text: str) -> str:
    """Escape text for HTML, so that a notebook reads neither markup nor a formula in it."""
    # JupyterLab ignores the classes in `_repr_html_`, but MathJax finds no formula across elements.
    return escape(text).replace("$", "<span>$</span>")


def _as_html(grid: Grid) -> str:
    """Return a table and its title as HTML, with all text escaped."""

    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if side == "<" else "right" for side in grid.align)
        inner = (
            f'<{tag} style="text-align:{side}">{_escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(row("td", cells) for cells in grid.rows)
    return (
        f"<p><b>{_escape(grid.title)}</b></p>"
        f"<table><thead>{row('th', grid.header)}</thead><tbody>{body}</tbody></table>"
    )
