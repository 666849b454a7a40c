"""The reader's first steps: parse text, find the distinct values, and remove codes for gaps."""

from collections.abc import Callable
from functools import cache, partial

from roughclust._columns.gap_codes import Suspect, find_gap_codes, may_prove_codes
from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._columns.type_rules import may_be_levels
from roughclust._sources.cells import Level
from roughclust._sources.grammar import Grammar
from roughclust._sources.notation import Hints
from roughclust._sources.values import Factor, Numbers, as_factor, factorize, holds_sets
from roughclust._text import FEW_LEVELS, is_near_unique, without_gaps, words
from roughclust._text.labels import as_codes, recoded
from roughclust._text.parsing import (
    Parsed,
    from_day_start,
    parse_if_values,
    settle_notation,
    spells_values,
)
from roughclust._text.times import quietest_second
from roughclust._workers import Workers


def read_text(table: TableProfile) -> TableProfile:
    """Return the table with its text parsed or tidied, and its stated gaps removed.

    Text that spells numbers or times becomes those. What one column leaves open, such as whether
    01/02/2024 has the day first, another column may settle.
    """
    columns, parsed = [], {}
    # The cache pays because the columns of a wide table share their few words.
    are_plain = cache(partial(_are_only_words, table.hints))
    for column in map(_without_stated_gaps, table.columns):
        if _is_text(column, are_plain):
            parameter = column.instructions.parameter
            if parsing := parse_if_values(column.cells, parameter, column.notation, table.hints):  # type: ignore[arg-type]
                parsed[column.position] = parsing
            else:
                column = _with_tidy_words(column, table)
        columns.append(column)
    proven = {(parsing.readings.option, parsing.readings.proven()) for parsing in parsed.values()}
    settle = partial(_with_parsed_values, parsed, proven)
    columns = [table.attempt(settle, c) if c.position in parsed else c for c in columns]
    return table._replace(columns=tuple(_with_day_start(column, table) for column in columns))


def _without_stated_gaps(column: ColumnProfile) -> ColumnProfile:
    """Return the column with its labels as codes, and without the values listed as gaps."""
    notation, recoding = column.notation, column.instructions.recoding
    if column.is_ignored or not (notation.gaps or notation.labels or recoding):
        return column
    cells = as_codes(recoded(column.cells, recoding), notation.labels)
    return column.with_cells(without_gaps(cells, notation.gaps), notation)


def _are_only_words(hints: Hints, levels: frozenset[Level], grammar: Grammar) -> bool:
    """Say whether a few levels need no tidying, and none of them spells a number or a time."""
    if words.are_plain_words(levels, grammar):
        return True
    return words.are_clean(levels, grammar) and not spells_values(sorted(levels), grammar, hints)


def _is_text(column: ColumnProfile, are_plain: Callable[..., bool]) -> bool:
    """Say whether the column has text to parse or tidy. `are_plain` is `_are_only_words`.

    Cells of several answers do not count, since `Answers` reads them.
    """
    cells, parameter = column.cells, column.instructions.parameter
    if not isinstance(cells, Factor) or parameter in ("multi", "ignore"):
        return False
    are_few = parameter != "numeric" and len(cells.levels) <= FEW_LEVELS
    if are_few and are_plain(frozenset(cells.levels), column.notation.grammar):
        return False
    return not holds_sets(cells)


def _with_tidy_words(column: ColumnProfile, table: TableProfile) -> ColumnProfile:
    """Return the column with its spellings merged, and with words such as NA as gaps."""
    cells, notation = column.cells, column.notation
    assert isinstance(cells, Factor)
    # Near-unique text will be left out, unless its values may repeat in other rows or objects.
    if not (column.given or table.has_objects or table.n_sampled) and is_near_unique(cells):
        return column
    tidy = words.read_words(cells, notation, column.instructions.keeps_gap_words)
    if tidy.factor is cells:
        return column
    notation = notation._replace(gap_words=tidy.gap_words, respelled=tidy.respelled)
    return column.with_cells(tidy.factor, notation)


def _with_parsed_values(
    parsed: dict[int, Parsed], proven: set[tuple[str, str | None]], column: ColumnProfile
) -> ColumnProfile:
    """Return the column as numbers or times, with its decimal mark or order of dates settled.

    `parsed` has the parsed columns by position. `proven` has a pair of an option and the setting
    that the cells prove, such as ("dates", "day-first"), from each of them.
    """
    parsing, parameter = parsed[column.position], column.instructions.parameter
    settings = [s for option, s in proven if s and option == parsing.readings.option]
    if not parameter and len(column.declared.order) > FEW_LEVELS:  # numbers have their own order
        column = column._replace(declared=column.declared._replace(order=()))
    return column.with_cells(*settle_notation(parsing, parameter, column.notation, settings))


def _with_day_start(column: ColumnProfile, table: TableProfile) -> ColumnProfile:
    """Count clock times from the quietest time of day, so that 23:50 lies near 00:10."""
    if not (isinstance(cells := column.cells, Numbers) and cells.time == "clock"):
        return column
    start = quietest_second(cells.floats(), None if table.n_sampled else table.weights)
    notation = column.notation._replace(day_start=start)
    return column.with_cells(from_day_start(cells, start), notation)


def find_distinct_values(table: TableProfile, workers: Workers) -> TableProfile:
    """Return the table with a `factor` for each column of numbers that may be levels."""
    wanted = [c for c in table.columns if c.factor is None and may_be_levels(c, table.reading)]
    if not wanted:
        return table
    # Columns are factorized faster together, but an error in one would then stop them all.
    together = [column for column in wanted if not column.instructions.is_optional]
    factors = factorize([column.cells for column in together], workers)  # type: ignore[misc]
    changed = {c.position: c._replace(factor=f) for c, f in zip(together, factors, strict=True)}
    for column in wanted:
        if column.instructions.is_optional:
            changed[column.position] = table.attempt(_with_factor, column)
    return table._replace(columns=tuple(changed.get(c.position, c) for c in table.columns))


def _with_factor(column: ColumnProfile) -> ColumnProfile:
    return column._replace(factor=as_factor(column.cells))


def remove_gap_codes(table: TableProfile, workers: Workers) -> TableProfile:
    """Return the table with gaps in place of codes such as −999, which its notations then list."""
    columns: list[ColumnProfile] = []
    suspects: dict[int, Suspect] = {}
    for column in table.columns:
        suspect = _suspect(column)
        # The evidence for a code includes how often it occurs, and copies differ in that.
        if column.copies and suspect and may_prove_codes(suspect):
            columns += (singles := column.each_column())
            suspects |= {c.position: suspect._replace(cells=c.cells, n_columns=1) for c in singles}  # type: ignore[arg-type]
        else:
            columns.append(column)
            suspects |= {column.position: suspect} if suspect else {}
    fitted = {column.position: column.instructions.fitted_levels for column in columns}
    codes = {
        position: new_codes
        for position, its_codes in find_gap_codes(suspects).items()
        if (new_codes := tuple(code for code in its_codes if code not in fitted[position]))
    }
    if not codes:
        return table
    unchanged = [column for column in columns if column.position not in codes]
    changed = tuple(
        _without_codes(single, codes[column.position])
        for column in columns
        if column.position in codes
        for single in column.each_column()
    )
    changed = find_distinct_values(table._replace(columns=changed), workers).columns
    return table.with_columns([*unchanged, *changed])


def _suspect(column: ColumnProfile) -> Suspect | None:
    """Return the column as a `Suspect`, or None if no code for a gap is to be sought in it."""
    cells, notation = column.cells, column.notation
    if not isinstance(cells, Numbers) or notation.keeps_codes or column.is_labelled or column.order:
        return None
    return Suspect.of(cells, column.factor, column.n_columns, notation.labels)


def _without_codes(column: ColumnProfile, codes: tuple[Level, ...]) -> ColumnProfile:
    notation = column.notation.with_gap_codes(codes)
    return column.with_cells(without_gaps(column.cells, codes), notation)
