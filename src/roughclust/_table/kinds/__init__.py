"""The only code that knows what a column is. Each kind has a file, and a line in `KINDS`."""

from collections.abc import Hashable, Sequence

from roughclust._arrays import Codes, Floats
from roughclust._checks import warn
from roughclust._table.cells import sort_levels
from roughclust._table.kinds.base import Column, Kind, Unseen
from roughclust._table.kinds.binned import Binned
from roughclust._table.kinds.evidence import Evidence, Given, Reading, TableEvidence, may_be_levels
from roughclust._table.kinds.items import private_columns, shared_columns
from roughclust._table.kinds.levels import Levels
from roughclust._table.kinds.number import Number
from roughclust._table.kinds.scales import Scale
from roughclust._table.kinds.unused import Constant, Empty, Identifier, Ignored
from roughclust._table.notation import Notation
from roughclust._table.values import Factor, Numbers, Values, as_factor, factorize
from roughclust._workers import Workers
from roughclust.exceptions import IdentifierWarning, ReadingWarning

__all__ = ["KINDS", "Column", "Given", "Kind", "Reading", "Unseen", "all_columns", "recognise"]

_MOST_NAMED = 12  # columns in a warning

# A column is of the first kind that recognises it.
KINDS: list[type[Kind]] = [
    Empty,
    Identifier,
    Constant,
    Levels,
    Number,
    Binned,
    Ignored,
]


def recognise(
    values: dict[int, Values],
    given: dict[int, Given],
    reading: Reading,
    weights: Floats | None,
    n_rows: int,
    workers: Workers,
    owners: Codes | None = None,
) -> dict[int, Column]:
    """The columns by position. Also puts `values` in the form that each kind takes.

    They may be a sample of `n_rows`. With `owners`, they are the records of those objects.
    """
    factors = {p: column for p, column in values.items() if isinstance(column, Factor)}
    numbers = {
        p: column
        for p, column in values.items()
        if isinstance(column, Numbers) and may_be_levels(column, given.get(p), reading)
    }
    factors.update(zip(numbers, factorize(list(numbers.values()), workers), strict=True))
    if owners is not None:
        undecided = {p: factor for p, factor in factors.items() if p not in given}
        given = given | shared_columns(values, undecided, owners)

    table = TableEvidence(reading, weights, n_rows, {})
    recognisers = [kind.recognise for kind in KINDS]

    def examine(p: int) -> Column:
        name = values[p].name
        if p not in given and Identifier.is_stored_index(name):
            return Column(name, p, Identifier(), "a stored pandas index")
        evidence = Evidence(values[p], factors.get(p), given.get(p), table)
        values[p] = evidence.cells
        for recogniser in recognisers:
            if found := recogniser(evidence):
                return Column(name, p, found[0], found[1], evidence.missing_share)
        raise AssertionError

    found = workers.map(examine, list(values), n_rows * (len(values) - len(factors)))
    columns = dict(zip(values, found, strict=True))
    return columns if owners is None else columns | private_columns(columns, values, given, owners)


def all_columns(
    names: Sequence[Hashable],
    recognised: dict[int, Column],
    values: dict[int, Values],
    notations: dict[int, Notation],
    given: dict[int, Given],
    reading: Reading,
) -> list[Column]:
    """With the ignored ones, and at least one in use. Warns once of what was dropped or changed."""
    columns = [
        recognised.get(position) or Column(name, position, Ignored(), given[position].why)
        for position, name in enumerate(names)
    ]
    if not any(column.kind.lowers_to for column in columns):
        columns = _with_constants_in_use(columns, values, reading.mixed)
    for position, notation in notations.items():
        if position in recognised and not columns[position].kind.is_left_out:
            columns[position] = columns[position]._replace(notation=notation)
    _warn_of_decisions(columns, [columns[position] for position in sorted(notations)])
    return columns


def _warn_of_decisions(columns: list[Column], with_notation: list[Column]) -> None:
    left_out = [f"{c.name!r} ({c.why})" for c in columns if isinstance(c.kind, Identifier)]
    gaps = [
        f"{', '.join(map(repr, c.notation.gap_words))} in {c.name!r}"
        for c in with_notation
        if c.notation.gap_words and not c.notation.is_text  # among numbers they can be nothing else
    ]
    merged = [
        "{!r} and {!r} in {!r}".format(*c.notation.respelled, c.name)
        for c in with_notation
        if c.notation.respelled
    ]
    sentences = [
        sentence.format(
            ", ".join(found[:_MOST_NAMED])
            + f" and {len(found) - _MOST_NAMED:,} more" * (len(found) > _MOST_NAMED)
        )
        for found, sentence in [
            (
                left_out,
                "Left out as identifiers: {}. Name a column in ignore= to silence this, or in "
                "categorical= or numeric= to keep it.",
            ),
            (gaps, "Read as gaps: {}. To keep them, pass gaps=[]."),
            (merged, "Read as one level: {}. Name a column in categorical= to keep them apart."),
        ]
        if found
    ]
    if sentences:
        warn(" ".join(sentences), IdentifierWarning if left_out else ReadingWarning)


def _with_constants_in_use(
    columns: list[Column], values: dict[int, Values], mixed: bool
) -> list[Column]:
    """If nothing varies, the constant columns serve: the table is then one cluster."""
    if not any(isinstance(column.kind, Constant) for column in columns):
        reasons = "; ".join(f"{column.name!r}: {column.why}" for column in columns[:8])
        raise ValueError(
            f"No column is left to cluster on ({reasons}). To keep an identifier, name it in "
            "categorical= or numeric=."
        )

    def in_use(kind: Kind, position: int) -> Kind:
        if not isinstance(kind, Constant):
            return kind
        if not mixed or isinstance(values[position], Factor):
            factor = values[position] = as_factor(values[position])
            return Levels(sort_levels(factor.levels))
        origin = float(kind.value)  # type: ignore[arg-type]
        return Number(Scale(origin, abs(origin) or 1.0), time=kind.time)

    return [column._replace(kind=in_use(column.kind, column.position)) for column in columns]
