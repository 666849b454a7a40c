"""Decides which text may be written to a model, a report, a query or a warning."""

from collections.abc import Sequence
from typing import Any

from roughclust._text.patterns import lazy_pattern

_LEAST_ROWS = 100  # in a smaller table, most levels are rare
LEAST_SHARING = 3  # a text that fewer rows share may point to one person

_EMAIL = lazy_pattern(r"\w@[\w.-]+\.[a-zA-Z]{2}")
# One word with a digit. The bound on its length is a judgement, and was not measured.
_ITEM_CODE = lazy_pattern(r"(?=\D*\d)[\w./-]{1,40}")
# Social security numbers, phone numbers, and bank accounts.
_PERSONAL_NUMBER = lazy_pattern(
    r"\d{3}-\d\d-\d{4}|\(?\d{3}\)?[-. ]\d{3}[-. ]\d{4}|\+\d[\d ()-]{8,}|[A-Z]{2}\d\d[A-Z\d ]{14,}"
)


def is_contact(level: Any) -> bool:
    """Say whether the level holds an email address, or is a number that reaches one person."""
    if type(level) is not str:
        return False
    return bool(("@" in level and _EMAIL.search(level)) or _PERSONAL_NUMBER.fullmatch(level))


def are_contacts(levels: Sequence[Any]) -> bool:
    """Say whether most of the levels are email addresses or personal numbers."""
    return 2 * sum(map(is_contact, levels)) > len(levels)


def is_item_code(level: Any) -> bool:
    """Say whether the level is like SKU-0042: one word with a digit, which is no contact."""
    return type(level) is str and bool(_ITEM_CODE.fullmatch(level)) and not is_contact(level)


def may_be_private(level: Any) -> bool:
    """Say whether the level is text. One character is a code, which names no one."""
    return type(level) is str and len(level) > 1


def is_private(level: Any, count: float, n_rows: float) -> bool:
    """Say whether a level that `count` of the table's rows hold must stay out of what we write."""
    is_rare = may_be_private(level) and count < LEAST_SHARING and n_rows >= _LEAST_ROWS
    return is_rare or is_contact(level)


class QuotingError(ValueError):
    """An error that quotes private cells, which its user must see. Reports show `summary`."""

    summary = ""


def without_private_cells(error: Exception) -> str:
    """Return the error's message in the form that a report may hold."""
    return error.summary if isinstance(error, QuotingError) else str(error)
