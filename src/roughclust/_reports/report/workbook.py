"""The report as an Excel workbook. Figures are numbers, and text is never read as a formula."""

from collections.abc import Sequence
from io import BytesIO
from textwrap import wrap
from typing import Any

from xlsxwriter import Workbook

from roughclust._render import show_p_value
from roughclust._reports.cluster_map import colour_of
from roughclust._reports.report.records import Cell, Figures, Question, Row, Table

_FILLS = {-3: "#93bde4", -2: "#c3dbf1", -1: "#e6f0f9", 1: "#fdeedd", 2: "#fbd3a8", 3: "#f5ab5f"}
_GREY = "#56616b"
_HEADING = {"bold": True, "bottom": 2}
_LINE_HEIGHT, _TALLEST_ROW = 15, 409  # points; the second is Excel's limit
_MARKS = (
    "▲ and ▼: clearly above or below the whole table. “> 1”: higher than segment 1 beyond chance, "
    "tested only in columns that were not clustered on."
)


def write_workbook(figures: Figures) -> bytes:
    """Return the workbook as the bytes of an .xlsx file."""
    with Workbook(file := BytesIO(), {"in_memory": True}) as book:
        styles: dict[Any, Any] = {}
        _write_segments(_Sheet(book, styles, "Segments"), figures)
        _write_tables(_Sheet(book, styles, "Tables"), figures, shows_indices=False)
        _write_tables(_Sheet(book, styles, "Indices"), figures, shows_indices=True)
        if figures.rules:
            _write_rules(_Sheet(book, styles, "Rules"), figures)
        _write_method(_Sheet(book, styles, "Method"), figures)
    return file.getvalue()


class _Sheet:
    """A worksheet that is filled from left to right, and from the top down."""

    def __init__(self, book: Any, styles: dict[Any, Any], name: str) -> None:
        self.book, self.styles, self.sheet = book, styles, book.add_worksheet(name)
        self.row = self.column = 0
        self.widths: Sequence[int] = ()  # in characters
        self.n_lines = 1  # of the longest text in the row
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)

    def set_widths(self, widths: Sequence[int]) -> None:
        self.widths = widths
        for column, width in enumerate(widths):
            self.sheet.set_column(column, column, width)

    def style(self, **properties: Any) -> Any:
        """Return the cell format that has these properties. All sheets share the formats."""
        if (key := tuple(properties.items())) not in self.styles:
            self.styles[key] = self.book.add_format(
                {"valign": "top", "text_wrap": True} | properties
            )
        return self.styles[key]

    def put(self, value: str | float | None, span: int = 1, **properties: Any) -> None:
        """Fill the next cell. XlsxWriter's own `write` would make formulas and links of text."""
        place, style = (self.row, self.column), self.style(**properties)
        width = sum(self.widths[self.column : self.column + span])
        self.column += span
        if span > 1:
            self.sheet.merge_range(*place, self.row, self.column - 1, "", style)
        if isinstance(value, str) and len(value) > width / 2 and properties.get("text_wrap", True):
            width = int(width * (0.85 if properties.get("bold") else 1))
            n_lines = sum(len(wrap(line, width)) for line in value.split("\n"))
            self.n_lines = max(self.n_lines, n_lines)
        if value is None or value == "":
            self.sheet.write_blank(*place, None, style)
        elif not isinstance(value, str):
            self.sheet.write_number(*place, value, style)
        elif value.startswith("<r>") and value.endswith("</r>"):
            # `write_string` would take this for its own XML. As pieces of rich text, it is escaped.
            self.sheet.write_rich_string(*place, value[0], value[1], value[2:], style)
        else:
            self.sheet.write_string(*place, value, style)

    def end_row(self) -> None:
        """Make the row as tall as its text, which not every program that opens it would do."""
        if self.n_lines > 1:
            self.sheet.set_row(self.row, min(_LINE_HEIGHT * self.n_lines, _TALLEST_ROW))
        self.row, self.column, self.n_lines = self.row + 1, 0, 1

    def line(self, *values: str | float | None, **properties: Any) -> None:
        """Fill the rest of the row with these values, in one style."""
        for value in values:
            self.put(value, **properties)
        self.end_row()

    def introduce(self, title: str, *notes: str) -> None:
        """Write the sheet's title, a line for each note that is not empty, and a blank row."""
        self.line(title, bold=True, font_size=12, text_wrap=False)
        for note in filter(None, notes):
            self.line(note, font_color=_GREY, text_wrap=False)
        self.end_row()


def _badge_style(segment: int) -> dict[str, Any]:
    colour = colour_of(segment)
    return {"bold": True, "font_color": "#ffffff", "bg_color": colour, "align": "center"}


def _write_segments(sheet: _Sheet, figures: Figures) -> None:
    """Write a row for each segment, with what its card says and its stability."""
    sheet.set_widths([11, 44, 8, 14, 64, 10, 18])
    sheet.introduce(figures.title, figures.summary, figures.weighting)
    base = "Unweighted base" if figures.weighting else "Base"
    sheet.line(
        "Segment", "Name", "Share", base, "What sets it apart", "Overlap", "Stability", **_HEADING
    )
    for segment, card in enumerate(figures.cards):
        overlap, verdict = figures.stability[segment]
        sheet.put(segment, **_badge_style(segment))
        sheet.put(card.name, bold=True)
        sheet.put(card.share.value, num_format="0%", align="left")
        sheet.put(card.base, num_format="#,##0", align="left")
        sheet.put(" ".join(card.sentences))
        sheet.put(overlap.value, num_format="0%", align="left")
        sheet.line(verdict)


def _write_tables(sheet: _Sheet, figures: Figures, shows_indices: bool) -> None:
    """Write every question. Each segment has a column of figures, and one of marks beside it."""
    k = len(figures.cards)
    sheet.set_widths([48, 34, 12, *[12, 11] * k])
    meaning = "Indices: a segment's figure, where the whole table's is 100." * shows_indices
    sheet.introduce(figures.title, meaning, figures.weighting, _MARKS)
    for heading in "Question", "Answer":
        sheet.put(heading, **_HEADING)
    sheet.put("All", align="right", **_HEADING)
    for segment, card in enumerate(figures.cards):
        sheet.put(f"{segment}: {card.name}", span=2, **_badge_style(segment))
    sheet.sheet.repeat_rows(sheet.row)
    sheet.end_row()
    sheet.sheet.freeze_panes(sheet.row, 2)
    sections = ("What sets them apart", figures.defining), ("What else differs", figures.others)
    for heading, questions in sections:
        if questions:
            sheet.line(heading, *[None] * (2 * k + 2), bold=True, bg_color="#e2e5e9")
        for question in questions:
            _write_question(sheet, question, bool(figures.weighting), shows_indices)


def _write_question(
    sheet: _Sheet, question: Question, is_weighted: bool, shows_indices: bool
) -> None:
    """Write one column's bases, and then the rows of its table, as figures or as indices."""
    table, (*bases, total) = question.table, question.bases
    sheet.put(question.text, bold=True, top=1)
    counts = [total, *(cell for base in bases for cell in (base, None))]
    label = "Unweighted base" if is_weighted else "Base"
    sheet.line(label, *counts, top=1, font_color=_GREY, num_format="#,##0")
    notes = [] if question.p_value is None else [show_p_value(question.p_value)]
    notes += [f"without {table.n_omitted:,} levels that differ less"] * bool(table.n_omitted)
    for row in table.rows:
        sheet.put(notes.pop(0) if notes else None, font_color=_GREY)
        sheet.put(f"Top: {row.label}" if row.role == "top" else row.label, bold=row.role == "top")
        number_format = _number_format(table, row)
        _write_figure(sheet, row.cells[-1], number_format)
        for cell, index in zip(row.cells, row.indices, strict=False):
            if shows_indices:
                _write_figure(sheet, Cell(index, shade=cell.shade), "0")
            else:
                _write_figure(sheet, cell, number_format)
            sheet.put(_marks(cell), font_color=_GREY, font_size=9)
        sheet.end_row()


def _number_format(table: Table, row: Row) -> str:
    """Return Excel's format for a row's figures, such as "0.0%" or "#,##0.00"."""
    decimals = table.decimals if row.is_share else min(table.number_decimals, 30)
    fraction = "." * bool(decimals) + "0" * decimals
    return f"0{fraction}%" if row.is_share else f"#,##0{fraction}"


def _write_figure(sheet: _Sheet, cell: Cell, number_format: str) -> None:
    fill: dict[str, Any] = {"bg_color": _FILLS[cell.shade]} if cell.shade else {}
    value = cell.text if cell.value is None else cell.value
    sheet.put(value, num_format=number_format, align="right", **fill)


def _marks(cell: Cell) -> str:
    arrow = "" if not cell.shade else "▲" if cell.shade > 0 else "▼"
    return f"{arrow} > {', '.join(map(str, cell.exceeds))}".lstrip() if cell.exceeds else arrow


def _write_rules(sheet: _Sheet, figures: Figures) -> None:
    sheet.set_widths([11, 100, 10, 10])
    sheet.introduce(
        "How to recognise them",
        "A rule finds a share of its segment, and is right for a share of those who meet it.",
    )
    sheet.line("Segment", "If", "Finds", "Is right", **_HEADING)
    for rule in figures.rules:
        sheet.put(rule.segment, **_badge_style(rule.segment))
        sheet.put("\nand ".join(rule.conditions))
        sheet.line(rule.coverage.value, rule.precision.value, num_format="0%", align="left")


def _write_method(sheet: _Sheet, figures: Figures) -> None:
    """Write the paragraphs on the method, and then how the fit read each column."""
    sheet.set_widths([48, 90, 13, 8])
    sheet.introduce("Method")
    for heading, text in figures.method.items():
        sheet.put(heading, bold=True)
        sheet.line(text)
    sheet.end_row()
    sheet.line("Column", "How the fit read it", "Separation", "Gaps", **_HEADING)
    for column in figures.columns:
        sheet.put(column.text)
        sheet.put(f"{column.role}: {column.why}")
        sheet.put(column.separation, num_format="0.00", align="left")
        sheet.line(column.gaps.value, num_format="0%", align="left")
