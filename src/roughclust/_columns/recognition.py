"""Gives each column of a training table its kind, and tells the user what that changed."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from roughclust._arrays import Codes
from roughclust._checks import warn
from roughclust._columns.alike import Alike
from roughclust._columns.evidence import Evidence, TableEvidence, find_codes, may_be_levels
from roughclust._columns.gap_codes import find_gap_codes, may_prove_codes
from roughclust._columns.items import private_columns, shared_columns
from roughclust._columns.kinds import KINDS
from roughclust._columns.kinds.base import Column, Kind
from roughclust._columns.kinds.levels import Levels, Pooled
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.ordered import Ordered
from roughclust._columns.kinds.scales import Scale
from roughclust._columns.kinds.unused import Constant, Identifier, Ignored
from roughclust._columns.reading import Given, Reading
from roughclust._messages import Argument, Message, joined
from roughclust._sources.cells import sort_levels
from roughclust._sources.notation import PLAIN, Notation
from roughclust._sources.values import Factor, Numbers, Values, as_factor, as_factors
from roughclust._text import FEW_LEVELS, without_gaps
from roughclust._text.names import is_stored_index, says_anything
from roughclust._workers import Workers
from roughclust.exceptions import IdentifierWarning, ReadingWarning

_MOST_NAMED = 12  # columns in a warning


class NoColumnsError(ValueError):
    """`columns` says why each is left out."""

    columns: list[Column]


def _factors_of(
    values: dict[int, Values], given: dict[int, Given], reading: Reading, workers: Workers
) -> dict[int, Factor]:
    """The columns that may be levels, as such."""
    counted = {
        p: cells
        for p, cells in values.items()
        if isinstance(cells, Factor) or may_be_levels(cells, given.get(p), reading)
    }
    return dict(zip(counted, as_factors(list(counted.values()), workers), strict=True))


def remove_gap_codes(
    values: dict[int, Values],
    notations: dict[int, Notation],
    given: dict[int, Given],
    reading: Reading,
    workers: Workers,
    alike: Alike,
) -> dict[int, Factor]:
    """Take the codes out of `values` and into `notations`. Returns `_factors_of` what is left."""
    factors = _factors_of(values, given, reading, workers)
    suspects = [p for p in alike.followers if may_prove_codes(values[p], factors.get(p))]
    alike.release(alike.all_followers(suspects), values, factors)
    numbers = {
        p: column
        for p, column in values.items()
        if isinstance(column, Numbers) and not (column.time or notations.get(p, PLAIN).keeps_codes)
    }
    found = find_gap_codes(numbers, factors, lambda p: 1 + len(alike.of(p)))
    followed = {other: codes for p, codes in found.items() for other in alike.of(p).tolist()}
    alike.release(followed, values, factors)
    changed: dict[int, Values] = {}
    for p, codes in (found | followed).items():
        codes = tuple(int(code) if code % 1 == 0 else round(code, 3) for code in codes)
        notation = notations.get(p, PLAIN)
        notations[p] = notation._replace(gaps=notation.gaps + codes, gap_codes=codes)
        changed[p] = without_gaps(values[p], codes)
        factors.pop(p, None)
    factors |= _factors_of(changed, given, reading, workers)
    values |= changed
    return factors


def recognise(
    values: dict[int, Values],
    factors: dict[int, Factor],
    given: dict[int, Given],
    gap_levels: dict[int, bool],
    table: TableEvidence,
    workers: Workers,
    alike: Alike,
    owners: Codes | None = None,
) -> dict[int, Column]:
    """The columns by position. Also puts `values` in the form that each kind takes.

    With `owners`, they are the records of those objects.
    """
    if owners is not None:
        undecided = {p: factor for p, factor in factors.items() if p not in given}
        given = given | shared_columns(values, undecided, owners)
    codes = find_codes(values, factors, given.keys(), table, alike)
    recognisers, as_read = [kind.recognise for kind in KINDS], dict[int, Values]()
    decided: dict[Hashable, Column] = {}

    def examine(p: int, table: TableEvidence = table) -> Column:
        name, is_level = values[p].name, gap_levels.get(p)
        as_read[p] = values[p]
        if p not in given and is_stored_index(name):
            return Column(name, p, Identifier(), "a stored pandas index")
        # The columns of a wide table are mostly alike, and so are decided once.
        likeness = None if p in given else _likeness(values[p], factors.get(p), table)
        if likeness and (alike := decided.get(key := (likeness, is_level, p in codes))):
            values[p] = factors[p]
            return Column(name, p, *alike[2:])
        evidence = Evidence(values[p], factors.get(p), given.get(p), is_level, p in codes, table)
        kind, why = next(found for recognise in recognisers if (found := recognise(evidence)))
        values[p] = evidence.cells
        is_level = kind.lowers_to == "codes" and (is_level or kind.counts_blanks)
        column = Column(name, p, kind, why, evidence.missing_share, PLAIN, is_level)
        if likeness and evidence.cells is factors[p]:
            decided[key] = column
        return column

    def examine_all(positions: list[int]) -> dict[int, Column]:
        cells = table.n_rows * sum(isinstance(values[p], Numbers) for p in positions)
        return dict(zip(positions, workers.map(examine, positions, cells), strict=True))

    columns = examine_all(list(values))
    # The scale of numbers and a weighted share of gaps are each column's own.
    is_weighted = table.weights is not None
    unique = [
        p
        for p in alike.followers
        if values[p] is not factors.get(p) or (is_weighted and columns[p].missing_share)
    ]
    columns |= examine_all(alike.release(alike.all_followers(unique), values, factors))
    in_use = {p: column for p, column in columns.items() if column.kind.lowers_to}
    n_lowered = sum(len(c.lowered) + len(alike.of(p)) for p, c in in_use.items())
    if n_lowered < 3:
        columns |= examine_all(alike.release(alike.all_followers(), values, factors))
    if table.reading.orders_levels and n_lowered < 3:
        # The shares of so few columns cannot tell latent classes apart, but distances can.
        as_numbers = table._replace(reading=replace(table.reading, orders_levels=False))
        for p in (p for p, column in columns.items() if isinstance(column.kind, Ordered)):
            values[p] = as_read[p]
            columns[p] = examine(p, as_numbers)
    return columns if owners is None else columns | private_columns(columns, values, given, owners)


def _likeness(values: Values, factor: Factor | None, table: TableEvidence) -> Any:
    """All that the kind of a column of few levels depends on. None for any other column."""
    if factor is None or len(factor.levels) >= FEW_LEVELS or factor.order:
        return None
    n_missing = factor.n_missing
    if (n_missing and table.weights is not None) or says_anything(factor.name):
        return None
    form = (
        values is factor,
        factor.is_dictionary,
        len(factor),
        n_missing,
        table.reading.orders_levels,
    )
    return frozenset(factor.levels), type(next(iter(factor.levels), None)), form


def all_columns(
    names: Sequence[Hashable],
    recognised: dict[int, Column],
    values: dict[int, Values],
    notations: dict[int, Notation],
    given: dict[int, Given],
    reading: Reading,
) -> list[Column]:
    """With the ignored ones, and one or more in use. Warns once of what is dropped or changed."""
    ignored = {p: Column(names[p], p, Ignored(), role.why) for p, role in given.items()}
    columns = dict(sorted((ignored | recognised).items()))
    if not any(column.kind.lowers_to for column in columns.values()):
        columns = dict(
            enumerate(_with_constants_in_use(list(columns.values()), values, reading.mixed))
        )
    for position, notation in notations.items():
        if position in recognised and not columns[position].kind.is_left_out:
            columns[position] = columns[position]._replace(notation=notation)
    _warn_of_decisions(
        list(columns.values()), [columns[position] for position in sorted(notations)]
    )
    return list(columns.values())


def _warn_of_decisions(columns: list[Column], with_notation: list[Column]) -> None:
    left_out = [f"{c.name!r} ({c.why})" for c in columns if isinstance(c.kind, Identifier)]
    gaps = [
        f"{', '.join(map(repr, c.notation.gap_words))} in {c.name!r}"
        for c in with_notation
        if c.notation.gap_words and not c.notation.is_text  # among numbers they can be nothing else
    ]
    gaps += [
        f"{', '.join(map(str, c.notation.gap_codes))} in {c.name!r}"
        for c in with_notation
        if c.notation.gap_codes
    ]
    pooled = [f"{c.name!r} ({c.why})" for c in columns if isinstance(c.kind, Pooled)]
    merged = [
        "{!r} and {!r} in {!r}".format(*c.notation.respelled, c.name)
        for c in with_notation
        if c.notation.respelled
    ]
    ignore, categorical, numeric = map(Argument, ("ignore", "categorical", "numeric"))
    to_silence = "Name a column in ", ignore, " to silence this, or in "
    decisions = [
        (
            "Left out as identifiers",
            left_out,
            (*to_silence, categorical, " or ", numeric, " to keep it."),
        ),
        ("Read as gaps", gaps, ("To keep them, pass ", Argument("gaps", []), ".")),
        ("Pooled as one level", pooled, ("Name a column in ", categorical, " to keep them all.")),
        ("Read as one level", merged, ("Name a column in ", categorical, " to keep them apart.")),
    ]
    sentences = [
        Message(f"{what}: {_first_few(found)}. ", *fix) for what, found, fix in decisions if found
    ]
    if sentences:
        warn(joined(" ", sentences), IdentifierWarning if left_out else ReadingWarning)


def _first_few(items: list[str]) -> str:
    n_more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {n_more:,} more" if n_more > 0 else "")


def _with_constants_in_use(
    columns: list[Column], values: dict[int, Values], mixed: bool
) -> list[Column]:
    """If nothing varies, the constant columns serve: the table is then one cluster."""
    if not any(isinstance(column.kind, Constant) for column in columns):
        reasons = "; ".join(f"{column.name!r}: {column.why}" for column in columns[:8])
        error = NoColumnsError(
            Message(
                f"No column is left to cluster on ({reasons}). To keep an identifier, name it in ",
                Argument("categorical"),
                " or ",
                Argument("numeric"),
                ".",
            )
        )
        error.columns = columns
        raise error

    def in_use(kind: Kind, position: int) -> Kind:
        if not isinstance(kind, Constant):
            return kind
        if not mixed or isinstance(values[position], Factor):
            factor = values[position] = as_factor(values[position])
            return Levels(sort_levels(factor.levels))
        origin = float(kind.value)  # type: ignore[arg-type]
        return Number(Scale(origin, abs(origin) or 1.0), time=kind.time)

    return [column._replace(kind=in_use(column.kind, column.position)) for column in columns]
