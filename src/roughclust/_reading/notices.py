"""The tables that the reader refuses, and the one warning that sums up its decisions."""

from roughclust._checks import warn
from roughclust._columns.kinds import Column
from roughclust._columns.kinds.levels import ONE_RARE, Pooled, Trimmed
from roughclust._columns.kinds.unused import Identifier, Ignored
from roughclust._messages import Argument, Message, joined
from roughclust.exceptions import IdentifierWarning, ReadingWarning

_MOST_NAMED = 12  # columns in a warning


class NoColumnsError(ValueError):
    """No column is in use. `columns` says why each is left out."""

    columns: list[Column]


def report_decisions(columns: list[Column]) -> None:
    """Warn once of the columns left out and the values changed, or raise if no column is left."""
    if any(column.is_in_use for column in columns):
        _warn_of_decisions(columns)
        return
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


def _warn_of_decisions(columns: list[Column]) -> None:
    """Give one warning that lists each sort of decision, its columns, and how to undo it."""
    left_out = [f"{c.name!r} ({c.why})" for c in columns if isinstance(c.kind, Identifier)]
    bookkeeping = [
        repr(c.name)
        for c in columns
        if isinstance(c.kind, Ignored) and not c.stated_by and c.declared.bookkeeping_of
    ]
    gaps = [
        f"{', '.join(map(repr, c.notation.gap_words))} in {c.name!r}"
        for c in columns
        # Among numbers, such words can only be gaps, and need no warning.
        if c.notation.gap_words and not c.notation.is_text
    ]
    gaps += [
        f"{', '.join(map(show_gap, c.notation.gap_codes))} in {c.name!r}"
        for c in columns
        if c.notation.gap_codes
    ]
    pooled = [
        f"{c.name!r} ({c.why})" for c in columns if isinstance(c.kind, Pooled) and c.why != ONE_RARE
    ]
    trimmed = [f"{c.name!r} ({c.why})" for c in columns if isinstance(c.kind, Trimmed)]
    dummies = [
        f"{c.name!r} and {len(c.kind.other_names)} more" for c in columns if c.kind.other_names
    ]
    read_as_numbers = [
        f"{text!r} in {c.name!r}"
        for c in columns
        if not c.declared.value_labels
        for _, text in c.notation.labels
    ]
    merged = [
        "{!r} and {!r} in {!r}".format(*c.notation.respelled, c.name)
        for c in columns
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
        (
            "Left out as a survey platform's own columns",
            bookkeeping,
            ("Name a column in ", Argument("use"), " or give it a role to keep it."),
        ),
        ("Read as gaps", gaps, ("To keep them, pass ", Argument("gaps", []), ".")),
        (
            "Read as numbers",
            read_as_numbers,
            ("Name a column in ", categorical, " to keep its levels."),
        ),
        (
            "Dummies read as one column",
            dummies,
            ("Name them in ", categorical, " to keep them apart."),
        ),
        ("Pooled as one level", pooled, ("Name a column in ", categorical, " to keep them all.")),
        ("Trimmed", trimmed, ("Name a column in ", categorical, " to keep all its items.")),
        ("Read as one level", merged, ("Name a column in ", categorical, " to keep them apart.")),
    ]
    sentences = [
        Message(f"{what}: {_first_few(listed)}. ", *fix)
        for what, listed, fix in decisions
        if listed
    ]
    if sentences:
        warn(joined(" ", sentences), IdentifierWarning if left_out else ReadingWarning)


def show_gap(gap: object) -> str:
    """Return a value that means missing as it is shown, with quotes around text."""
    return repr(gap) if isinstance(gap, str) else str(gap)


def _first_few(items: list[str]) -> str:
    n_more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {n_more:,} more" if n_more > 0 else "")


def check_not_empty(n_rows: int, n_columns: int) -> None:
    """Raise if the table has no rows or no columns, in the words that scikit-learn uses."""
    if not (n_rows and n_columns):
        raise ValueError(
            f"The table has 0 {'feature(s)' if n_rows else 'sample(s)'} "
            f"(shape={n_rows, n_columns}) while a minimum of 1 is required."
        )
