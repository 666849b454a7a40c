"""Gives a CSV column its type, from all of its cells, or says which cell stands in the way."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from roughclust._checks import warn
from roughclust._cli.database import Database, literal
from roughclust._cli.sheet import Sheet
from roughclust._cli.spellings import as_moment, as_number, form_of, is_gap, tidy
from roughclust._table.kinds import Column
from roughclust._table.kinds.text import FEW_LEVELS
from roughclust.exceptions import RoughclustWarning

_NUMBERS = {"integer", "code", "decimal", "doubtful"}
_NEARLY_NUMBERS = _NUMBERS | {"other mark", "decorated"}
_DATES = {"year first", "year last", "named"}
_MOST = 0.8
_MOST_RESPELLED = 10_000  # levels


class Form(NamedTuple):
    n_cells: int
    n_distinct: int  # roughly
    example: str
    has_clock: bool


@dataclass(frozen=True)
class TextColumn:
    """Its `for_` methods return SQL for the column's typed values."""

    database: Database
    sheet: Sheet
    position: int
    options: Namespace
    forms: dict[str, Form]  # those that occur, apart from gaps

    def for_fit(self, role: str | None) -> str:
        if role == "group":
            return self._cell
        if role == "categorical":
            is_code = self.forms.keys() in ({"integer"}, {"boolean"})
            return self._measured() if is_code else self._cell
        if role == "numeric" or self._is_measured():
            return self._measured()
        return self._in_one_spelling()

    def for_model(self, fitted: Column) -> str:
        if fitted.kind.is_left_out:  # the ids of objects
            return self._cell
        if fitted.kind.parameter != "categorical":
            return self._measured()
        texts = [level for level in fitted.levels if isinstance(level, str)]
        forms = self.forms.keys()
        if not texts and (forms <= _NUMBERS - {"code"} or forms <= _DATES or forms == {"boolean"}):
            return self._measured()
        return self._spelled_as(texts)

    @property
    def _name(self) -> str:
        return self.sheet.names[self.position]

    @property
    def _cell(self) -> str:
        return f"t{self.position}"

    @property
    def _cells(self) -> str:
        return f"(SELECT {self._cell} AS cell FROM {self.sheet.source})"

    def _count(self, forms: Collection[str]) -> int:
        return sum(form.n_cells for name, form in self.forms.items() if name in forms)

    def _is_measured(self) -> bool:
        """Whether the cells are meant as numbers, dates or booleans, even if some are not."""
        forms, total = self.forms, self._count(self.forms)
        if "code" in forms and not forms.keys() & {"decimal", "doubtful", "other mark"}:
            return False
        if forms.keys() == {"boolean"} or (forms and self._count(_DATES) >= _MOST * total):
            return True
        if not forms or self._count(_NEARLY_NUMBERS) < _MOST * total:
            return False
        # Among few values, one that recurs is a level, as in 0, 1, 2, "3+".
        n_words = total - self._count(_NUMBERS | {"other mark"})
        return n_words < 2 or sum(form.n_distinct for form in forms.values()) > FEW_LEVELS

    def _measured(self) -> str:
        forms, decimal = self.forms, self.options.decimal
        if forms.keys() == {"boolean"}:
            return f"CASE lower({self._cell}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        if self._count(_DATES) > self._count(_NEARLY_NUMBERS):
            return self._dates()
        if "other mark" in forms:
            now, other = (",", "point") if decimal == "," else (".", "comma")
            raise ValueError(
                f"Column {self._name!r} holds {forms['other mark'].example!r}, but the decimal "
                f"mark is {now!r}. If that is a decimal {other}, pass --decimal "
                f"{'.' if decimal == ',' else ','!r}. If it is a code, pass --categorical."
            )
        for stray in sorted(forms.keys() - _NUMBERS):
            raise self._stray(forms[stray].example, "a plain number like -1234.5")
        if "doubtful" in forms and "decimal" not in forms:
            raise ValueError(
                f"Column {self._name!r} holds {forms['doubtful'].example!r}, which may have a "
                "decimal mark or a thousands separator. Pass --decimal '.' or --decimal ','."
            )
        return as_number(self._cell, decimal, "BIGINT" if forms.keys() == {"integer"} else "DOUBLE")

    def _dates(self) -> str:
        orders = [self.options.dates] if self.options.dates else ["day-first", "month-first"]
        if "year last" not in self.forms:
            orders = orders[:1]
        misfits = {
            order: self.database.rows(
                f"SELECT count(*), min(cell) FROM {self._cells} "
                f"WHERE NOT {is_gap('cell')} AND ({as_moment('cell', order)}) IS NULL"
            )[0]
            for order in orders
        }
        fitting = [order for order in orders if not misfits[order][0]]
        if not fitting:
            raise self._stray(min(misfits.values())[1], "a date that is written as the others")
        if len(fitting) > 1:
            raise ValueError(
                f"Column {self._name!r} holds dates such as {self.forms['year last'].example!r}, "
                "which read either way. Pass --dates day-first or --dates month-first."
            )
        has_clock = any(form.has_clock for form in self.forms.values())
        return f"({as_moment(self._cell, fitting[0])})::{'TIMESTAMP' if has_clock else 'DATE'}"

    def _stray(self, cell: str, expected: str) -> ValueError:
        problem = f"Column {self._name!r} holds {cell[:60]!r}, which is not {expected}."
        first = self.database.rows(f"FROM {self._cells} LIMIT 1")
        if first == [(cell,)] and not any(map(str.isdigit, cell)):
            problem += " If the row below the header holds units or more names, remove it."
        fix = "Mend the cell, or pass it as --gap if it means missing."
        if self.options.command == "fit":
            fix += f" If the values are codes, pass --categorical {self._name!r}."
        return ValueError(f"{problem} {fix}")

    def _distinct(self) -> list[str]:
        """The values, commonest first, unless they are too many to be levels that people typed."""
        if sum(form.n_distinct for form in self.forms.values()) > _MOST_RESPELLED:
            return []
        query = f"FROM {self._cells} SELECT cell WHERE cell NOTNULL GROUP BY cell"
        return [cell for (cell,) in self.database.rows(f"{query} ORDER BY count(*) DESC, cell")]

    def _in_one_spelling(self) -> str:
        """Words that differ only in letter case take their commonest spelling."""
        values = self._distinct()
        spellings = _by_word(values)
        twins = next((group for group in spellings.values() if len(group) > 1), None)
        if not twins:
            return self._cell
        pair = f"In column {self._name!r}, {twins[0]!r} and {twins[1]!r}"
        if _are_symbols(values):
            warn(f"{pair} are two levels, since short codes differ by case.", RoughclustWarning)
            return self._cell
        warn(f"{pair} are one level. Pass --categorical to keep them apart.", RoughclustWarning)
        return self._respelled({v: group[0] for group in spellings.values() for v in group[1:]})

    def _spelled_as(self, levels: Sequence[str]) -> str:
        """A value that is no level becomes the one level that it spells in another case."""
        known, spellings = set(levels), _by_word(levels)
        matches = {v: spellings.get(v.casefold(), []) for v in self._distinct() if v not in known}
        return self._respelled({v: group[0] for v, group in matches.items() if len(group) == 1})

    def _respelled(self, changes: dict[str, str]) -> str:
        if not changes:
            return self._cell
        old, new = (f"[{', '.join(map(literal, texts))}]" for texts in (changes, changes.values()))
        return f"coalesce({new}[list_position({old}, {self._cell})], {self._cell})"


def survey(
    database: Database, sheet: Sheet, positions: Collection[int], options: Namespace
) -> dict[int, TextColumn]:
    """These columns of a CSV file, after one pass over their cells. Parquet needs none."""
    if not (sheet.separator and positions):
        return {}
    columns = {i: TextColumn(database, sheet, i, options, {}) for i in positions}
    names = ", ".join(f"t{i}" for i in columns)
    rows = database.rows(
        f"SELECT name, {form_of('cell', options.decimal, sheet.separator)} AS form, count(*), "
        "approx_count_distinct(cell), min(cell), bool_or(contains(cell, ':')) "
        f"FROM (SELECT {names} FROM {sheet.source}) UNPIVOT (cell FOR name IN ({names})) "
        "GROUP BY name, form ORDER BY form"
    )
    for name, form, *figures in rows:
        if form != "gap":
            columns[int(name[1:])].forms[form] = Form(*figures)
    return columns


def _by_word(values: Sequence[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for value in values:
        spellings[tidy(value).casefold()].append(value)
    return spellings


def _are_symbols(values: Sequence[str]) -> bool:
    """Such as the genotypes AA, Aa and aa."""
    return all(len(value) <= 2 for value in values)


def check_for_totals(database: Database, sheet: Sheet, decimal: str | None) -> None:
    """Refuse a last row in which most numbers are the sum of those above."""
    [(n_rows, end)] = database.rows(f"SELECT count(*), max(position) FROM {sheet.source}")
    if n_rows < 4:
        return
    numbers = [as_number(f"t{i}", decimal, "DOUBLE") for i in range(len(sheet.names))]
    [cells] = database.rows(
        f"SELECT {', '.join(numbers)} FROM {sheet.source} WHERE position = {end}"
    )
    filled: dict[int, Any] = {i: cell for i, cell in enumerate(cells) if cell}
    if not filled:
        return
    sums = ", ".join(f"sum({numbers[i]}), count(nullif({numbers[i]}, 0))" for i in filled)
    [figures] = database.rows(f"SELECT {sums} FROM {sheet.source}")
    totals = [
        sheet.names[i]
        for (i, cell), total, count in zip(filled.items(), figures[::2], figures[1::2], strict=True)
        if count > 3 and abs(total - 2 * cell) <= 1e-4 * abs(cell)
    ]
    if 2 * len(totals) > len(filled):
        raise ValueError(
            f"The last row holds totals: its {totals[0]!r} is the sum of the rows above. Remove it."
        )
