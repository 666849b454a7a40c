"""The figures of a report, ready to be shown. Their text is plain, and each view escapes it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from roughclust._arrays import Floats
from roughclust._reports.cluster_map import ClusterMap

Role = Literal["level", "step", "top", "median", "mean", "spread"]


class Cell(NamedTuple):
    """One figure, of one segment or of the whole table. The default is that of no figure."""

    value: float | None = None  # None for a time, which has only its text
    text: str = ""
    interval: str = ""
    shade: int = 0  # from −3, far below the whole table, to 3; 0 if that may be chance
    exceeds: tuple[int, ...] = ()  # the segments whose figure is significantly lower


class Row(NamedTuple):
    """One line of a table.

    A "step" is a point of a rating, or a range of a number. The "top" is a rating's highest points
    together.
    """

    label: str
    role: Role
    cells: list[Cell]  # one for each segment, and a last for the whole table
    is_telling: bool = True  # false for the lesser levels of a column that has many

    @property
    def is_share(self) -> bool:
        return self.role in ("level", "step", "top")

    @property
    def indices(self) -> list[float | None]:
        """Each segment's figure, where the whole table's is 100. Negative figures have none."""
        *values, overall = (cell.value for cell in self.cells)
        if self.role == "spread" or not overall or min(overall, *(v or 0 for v in values)) < 0:
            return [None] * len(values)
        return [None if value is None else value / overall * 100 for value in values]


class Table(NamedTuple):
    """The rows that show one column.

    Attributes:
        form: The layout. A "flag" is a yes/no item, which has one row.
        rows: The lines of the table.
        decimals: The decimals of its percentages.
        number_decimals: The decimals of its means and medians.
        word_steps: For a number, a function that words the steps from `start` to before `stop`.
        n_omitted: The number of levels that have no row.
        is_falling: For a rating, whether its steps run from the top down.
    """

    form: Literal["levels", "flag", "rating", "number"]
    rows: list[Row]
    decimals: int = 0
    number_decimals: int = 0
    word_steps: Callable[[int, int], str] | None = None
    n_omitted: int = 0
    is_falling: bool = False

    def having(self, *roles: Role) -> list[Row]:
        return [row for row in self.rows if row.role in roles]


class Question(NamedTuple):
    """One column of the user's table, by segment."""

    text: str
    table: Table
    bases: list[int]  # the unweighted number that have a value, in each segment and then in all
    separation: float
    p_value: float | None


class Finding(NamedTuple):
    """An answer that is much commoner or rarer in one segment than in the whole table."""

    question: str
    answer: str
    share: Cell
    overall: Cell


class Card(NamedTuple):
    """What a reader first learns of one segment."""

    name: str
    share: Cell
    base: int  # unweighted
    sentences: list[str]
    findings: list[Finding]


class RuleLine(NamedTuple):
    """An if-then rule, with its coverage and its precision."""

    segment: int
    conditions: list[str]
    coverage: Cell
    precision: Cell


class ColumnLine(NamedTuple):
    """How the fit read one column, and how far the column separates the segments."""

    text: str
    role: str
    separation: float | None
    gaps: Cell
    why: str


class Stability(NamedTuple):
    """How well new fits to halves of a sample find each cluster again."""

    overlaps: Floats  # [cluster]: the mean Jaccard index with its closest match; NaN if unknown
    n_fits: int
    n_rows: int  # the size of the sample


class Figures(NamedTuple):
    """All that a report says."""

    title: str
    summary: str
    weighting: str  # empty unless the figures are weighted
    unit: str
    cards: list[Card]
    defining: list[Question]  # the columns that were clustered on, the most separating first
    others: list[Question]
    rules: list[RuleLine]
    map: ClusterMap
    stability: list[tuple[Cell, str]]  # each segment's overlap, and a verdict in words
    method: dict[str, str]  # paragraphs by heading
    columns: list[ColumnLine]


def n_top_points(n_points: int) -> int:
    """Return how many of a rating's points count as its top."""
    return 2 if n_points > 3 else 1


def percent(share: float, decimals: int = 0) -> Cell:
    """Return the cell of a share. One that would only round to 0% or 100% reads <1% or >99%."""
    step = 10.0 ** -(decimals + 2)
    if 1e-12 < share <= step / 2:
        return Cell(share, f"<{step:.{decimals}%}")
    if 1 - step / 2 <= share < 1 - 1e-9:
        return Cell(share, f">{1 - step:.{decimals}%}")
    return Cell(float(share), f"{share:.{decimals}%}")
