"""A decision table, and which of its rows some columns cannot tell apart."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from roughclust._arrays import Array, Floats, Indices, Mask
from roughclust._checks import warn
from roughclust._columns.cell_steps import read_text
from roughclust._columns.kinds import Reading
from roughclust._columns.profile import TableProfile
from roughclust._columns.recognition import decide_columns
from roughclust._core.conflicts import Neighborhoods
from roughclust._core.partitions import Partitioner
from roughclust._reading.information import table_of_codes, unit_numbers
from roughclust._reading.reader import profile_columns
from roughclust._sources import Frame
from roughclust._sources.values import as_factor
from roughclust._workers import Workers, spans
from roughclust.exceptions import IdentifierWarning

_QUERIES_A_TASK = 1_024
_MOST_BINS = 64
# The limit on one search for neighbours, which then takes a few minutes on one core. No tree makes
# that search linear in the rows once there are many columns of numbers.
MOST_COMPARED_CELLS = 2**38
_PROBES = 256  # rows from which the work for all is estimated


@dataclass(frozen=True)
class DecisionTable:
    """Some columns of a table, with a decision for each row.

    Two rows are neighbours if they agree in the coded columns, and lie within `radius` in the
    numbers. Columns are identified by their positions in the user's table.

    Attributes:
        codes: For each coded column, its codes [row] and the highest possible code.
        numbers: For each numeric column, its values [row], scaled from 0 to 1.
        decisions: The code of each row's decision.
    """

    codes: dict[int, tuple[Array, int]]
    numbers: dict[int, Floats]
    decisions: Array
    radius: float
    workers: Workers

    @classmethod
    def read(
        cls,
        frame: Frame,
        positions: Sequence[int],
        are_named: bool,
        reading: Reading,
        decisions: Array,
        radius: float,
        workers: Workers,
    ) -> Self:
        """Read the columns at these positions.

        An identifier would tell all rows apart, and so is left out unless the columns `are_named`.
        """
        profiles = profile_columns(frame, positions, reading, reading.instructions(frame), workers)
        table = read_text(TableProfile(tuple(profiles), reading, frame.hints, frame.n_rows))
        codes, numbers, left_out = {}, {}, list[Hashable]()
        for profile, (cells, kind, *_) in decide_columns(table, workers):
            if kind.is_left_out and not are_named:
                left_out.append(profile.name)
            elif kind.is_measured:
                floats = kind.measurements(cells).floats()
                numbers[profile.position] = unit_numbers([floats], frame.n_rows, None)[:, 0]
            else:
                factor = as_factor(cells)
                codes[profile.position] = factor.codes, len(factor.levels)
        if left_out:
            names = ", ".join(map(repr, left_out[:12]))
            warn(
                f"Left out as identifiers: {names}. To keep one, pass columns=.", IdentifierWarning
            )
        return cls(codes, numbers, decisions, radius, workers)

    @property
    def n_rows(self) -> int:
        return len(self.decisions)

    @property
    def squared_radius(self) -> float:
        """The squared radius, with room for rounding."""
        return (self.radius + 1e-12) ** 2

    @cached_property
    def columns(self) -> list[int]:
        return sorted(self.codes | self.numbers)

    @cached_property
    def positive(self) -> Mask:
        """The positive region: a mask of the rows whose neighbours all share their decision."""
        return self.conflicts(self.columns) < 0

    def conflicts(
        self, columns: Sequence[int], asked: Mask | None = None, any_will_do: bool = False
    ) -> Indices:
        """Return, for each row, a neighbour in these columns that has another decision, or −1.

        Rows outside the mask `asked` get −1. With `any_will_do`, the search may stop once some row
        has such a neighbour, and leave −1 for the rest.
        """
        coded = [self.codes[j] for j in columns if j in self.codes]
        firsts = self.first_rows(coded, self.n_rows)
        # Within a block of equal codes, a row whose decision differs from the first row's conflicts
        # with that row. The block's other rows conflict with any one such dissenter.
        dissenters = np.flatnonzero(self.decisions != self.decisions[firsts])
        opponents = np.full(self.n_rows, -1, np.int64)
        opponents[firsts[dissenters]] = dissenters
        opponents = opponents[firsts]
        opponents[dissenters] = firsts[dissenters]
        if len(coded) < len(columns) and len(rows := np.flatnonzero(opponents >= 0)):
            # Numbers may still part those rows. A first coordinate sets the blocks more than the
            # radius apart, so that one tree serves them all.
            cells = [self.numbers[j][rows] for j in columns if j in self.numbers]
            points = np.column_stack([firsts[rows] * (self.radius + 1), *cells])
            opponents[rows] = self._search_tree(points, rows, asked, any_will_do)
        return opponents if asked is None else np.where(asked, opponents, -1)

    def preserves(self, columns: Sequence[int]) -> bool:
        """Return whether these columns alone give the same positive region as all columns do."""
        return bool(self.conflicts(columns, self.positive, any_will_do=True).max() < 0)

    def squared_distances(
        self, firsts: Indices, seconds: Indices, columns: Sequence[int]
    ) -> Floats:
        """Return what each column adds to the squared distance of pairs of rows, as [pair, column].

        Different codes add twice the squared radius, so that such rows are never neighbours.
        """
        distances = np.empty((len(columns), len(firsts)))
        for j, out in zip(columns, distances, strict=True):
            if j in self.numbers:
                out[:] = np.square(self.numbers[j][firsts] - self.numbers[j][seconds])
            else:
                codes, _ = self.codes[j]
                out[:] = 2 * self.squared_radius * (codes[firsts] != codes[seconds])
        return distances.T

    def binned_codes(self, column: int, rows: Indices) -> tuple[Array, int]:
        """Return a column's codes in these rows, and the highest possible code.

        Numbers are cut into bins that are about as wide as the radius.
        """
        if column in self.codes:
            return self.codes[column][0][rows], self.codes[column][1]
        n_bins = int(1 / max(self.radius, 1 / _MOST_BINS)) + 1
        return (self.numbers[column][rows] * n_bins).astype(np.uint8), n_bins

    @staticmethod
    def first_rows(columns: list[tuple[Array, int]], n_rows: int) -> Indices:
        """Return, for each row, the first row that agrees with it in all the columns."""
        return Partitioner(table_of_codes(columns, n_rows, None).rows()).first_rows()

    def _search_tree(
        self, points: Floats, rows: Indices, asked: Mask | None, any_will_do: bool
    ) -> Indices:
        """Return the result of `conflicts` for these rows, by a search of a tree of their points.

        `points` is [row, block and numbers]. If the search could exceed `MOST_COMPARED_CELLS`, a
        few rows are tried first to estimate its work.
        """
        tree = Neighborhoods(points, self.decisions[rows], self.squared_radius)
        places = np.arange(len(rows)) if asked is None else np.flatnonzero(asked[rows[tree.rows]])
        opponents, is_settled = np.full(len(rows), -1, np.int64), False

        if len(places) * points.size > MOST_COMPARED_CELLS:
            probes = places[:: len(places) // _PROBES + 1].astype(np.int64)
            others, n_visits = tree.conflicts(probes)
            if any_will_do and others.max() >= 0:
                places = probes
            _check_work(n_visits / len(probes) * len(places), points)

        def search(span: tuple[int, int]) -> None:
            nonlocal is_settled
            if not is_settled:
                queries = places[slice(*span)].astype(np.int64)
                others, _ = tree.conflicts(queries)
                opponents[tree.rows[queries]] = np.where(others < 0, -1, rows[others])
                is_settled |= any_will_do and bool(others.max() >= 0)

        self.workers.map(search, spans(len(places), _QUERIES_A_TASK), 20 * points.size)
        return opponents


def _check_work(n_visits: float, points: Floats) -> None:
    """Refuse a search among `points` [row, block and numbers] that visits too many of them."""
    n_rows, width = points.shape
    if n_visits * width > MOST_COMPARED_CELLS:
        raise ValueError(
            f"Finding the neighbours of {n_rows:,} rows in {width - 1} columns of numbers would "
            f"compare about {n_visits * width:.1e} cells, and the limit is "
            f"{MOST_COMPARED_CELLS:.1e}. Pass a sample of the rows, fewer columns or a smaller "
            "radius."
        )
