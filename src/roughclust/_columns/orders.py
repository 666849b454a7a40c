"""The step that finds the order which a column's words or value labels give it."""

from collections import Counter
from typing import Any

from roughclust._columns.profile import ColumnProfile, TableProfile
from roughclust._sources.cells import Level
from roughclust._sources.values import Numbers, as_factor
from roughclust._text import FEW_LEVELS, meaning, scales, without_gaps
from roughclust._text.labels import labels_to_codes


def find_orders(table: TableProfile) -> TableProfile:
    """Return the table with an `order` for each scale, and gaps in place of its non-answers.

    "Don't know" is a gap beside steps or numbers, among which it has no place. Among levels
    without an order it is one more level.
    """
    columns = list(map(_with_order, table.columns))
    worded = Counter(c.order for c in columns if str in map(type, c.order) and not c.declared.order)
    shared = [order for order, n_columns in worded.items() if n_columns > 1]
    if orders := sorted(shared, key=lambda order: (-len(order), str(order))):
        columns = [_with_shared_scale(column, orders) for column in columns]
    return table._replace(columns=tuple(columns))


def _with_order(column: ColumnProfile) -> ColumnProfile:
    """Return the column with `order` and `is_labelled` set, and without any non-answers.

    A declared order comes first, then that of a known scale of words, and then that of a rating
    with labelled ends. Non-answers become gaps only in an ordered or numeric column.
    """
    parameter, labels = column.instructions.parameter, dict(column.notation.labels)
    if parameter in ("ignore", "multi", "categorical") or not (labels or column.factor):
        return column
    if not labels and len(column.factor.levels) > scales.MOST_LEVELS:  # type: ignore[union-attr]
        return column._replace(order=column.declared.order)
    if not (labels or column.declared.order or parameter or _may_have_order(column)):
        return column
    factor = as_factor(column.cells)
    gaps = set(map(meaning, column.notation.gaps))
    # Each value's word is its label if it has one, and otherwise the value itself.
    words: dict[Level, Any] = {level: labels.get(level, level) for level in factor.levels}
    is_labelled = (
        bool(labels) and words.keys() <= labels.keys() and not _labels_spell_values(labels)
    )
    words |= {code: label for code, label in labels.items() if meaning(code) not in gaps}

    declared = labels_to_codes(column.declared.order, column.notation.labels)
    order = tuple(v for v in declared if meaning(v) not in gaps)
    order = order or _order_of_words(words) or _points_of_rating(words)
    is_quantity = isinstance(column.cells, Numbers) and not is_labelled
    if is_quantity and not declared:
        order = ()
    column = column._replace(order=order, is_labelled=is_labelled)
    is_measured = order or is_quantity or parameter in ("numeric", "ordered")
    return _without_non_answers(column, words) if is_measured else column


def _without_non_answers(column: ColumnProfile, words: dict[Level, Any]) -> ColumnProfile:
    """Return the column with a gap for each value whose word is "Don't know" or the like."""
    if column.instructions.keeps_gap_words:
        return column
    given = column.given
    listed = given.argument if given and isinstance(given.argument, list | tuple) else ()
    non_answers = tuple(
        value
        for value, word in sorted(words.items(), key=str)
        if scales.is_non_answer(word) and value not in listed and word not in listed
    )
    if not non_answers:
        return column
    notation = column.notation.with_gap_codes(non_answers)
    column = column.with_cells(without_gaps(column.cells, non_answers), notation)
    return column._replace(order=tuple(value for value in column.order if value not in non_answers))


def _may_have_order(column: ColumnProfile) -> bool:
    """Say whether the column's levels are the words of a scale, which is quick to look up."""
    assert column.factor is not None
    return bool(scales.find_order(frozenset(column.factor.levels)))


def _labels_spell_values(labels: dict[Level, str]) -> bool:
    """Say whether many labels only spell their values, as those of an age may."""
    return sum(meaning(label) == code for code, label in labels.items()) > FEW_LEVELS


def _with_shared_scale(column: ColumnProfile, orders: list[tuple[Level, ...]]) -> ColumnProfile:
    """Give a column that uses only some words of a scale the order of the whole scale.

    `orders` has the worded scales that several columns of the table use, longest first.
    """
    factor = column.factor
    if factor is None or column.given or column.declared.order or column.notation.labels:
        return column
    if not 2 <= len(factor.levels) <= scales.MOST_LEVELS or str not in map(type, factor.levels):
        return column
    steps = {level for level in factor.levels if not scales.is_non_answer(level)}
    order = next((order for order in orders if len(steps) > 1 and steps <= set(order)), ())
    if len(order) <= len(column.order):
        return column
    return _without_non_answers(column._replace(order=order), {v: v for v in factor.levels})


def _order_of_words(words: dict[Level, Any]) -> tuple[Level, ...]:
    """Return the values in the order of their words, or () if those are no known scale.

    `words` maps each value to its word. Numeric codes that run against the scale stay ascending.
    """
    values = {word: value for value, word in words.items()}
    if len(values) < len(words) and not all(
        scales.is_non_answer(word) for value, word in words.items() if values[word] != value
    ):
        return ()
    order: list[Any] = [values[word] for word in scales.find_order(frozenset(values))]
    is_backwards = str not in map(type, order) and order == sorted(order, reverse=True)
    return tuple(order[::-1] if is_backwards else order)


def _points_of_rating(words: dict[Level, Any]) -> tuple[Level, ...]:
    """Return the sorted codes of a rating such as "Poor", "2", "3", "4", "Great", or else ().

    Its two ends are labelled with words, and most of its other points with their own numbers.
    """
    codes: list[Any] = [code for code, word in words.items() if not scales.is_non_answer(word)]
    if len(codes) < 3 or any(isinstance(code, str) for code in codes):
        return ()
    first, *middle, last = (meaning(words[code]) == code for code in sorted(codes))
    is_rating = not (first or last) and 2 * sum(middle) > len(middle)
    return tuple(sorted(codes)) if is_rating else ()
