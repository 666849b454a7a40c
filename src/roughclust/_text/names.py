"""What a column's name says of its values. Its last word says most: account_balance is no id."""

import re
from collections.abc import Hashable

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STORED_INDEX = re.compile(r"__index_level_\d+__")
ROW_NAMES = "Unnamed: 0"  # a first column without a name, as R and pandas write one
_CODES = {"id", "code", "key", "no", "nr", "zip", "zipcode", "postcode", "fips", "sku"}
_NUMBERED = _CODES | {"number", "num", "name"}
_CONTACTS = {"email", "mail", "phone", "telephone", "tel", "mobile", "fax", "address", "surname"}
_CONTACTS |= {"username", "ssn", "iban", "passport", "uuid", "guid", "serial", "ticket"}
_PERSONAL = _CONTACTS | {"account", "acct", "customer", "client", "user", "patient", "respondent"}
_RECORDS = _PERSONAL | {"member", "person", "employee", "student", "household", "card", "order"}
_RECORDS |= {"invoice", "session", "transaction", "first", "last", "full"}
_QUANTITIES = {"amount", "price", "revenue", "income", "salary", "balance", "cost", "sales"}
_QUANTITIES |= {"spend", "value", "total", "count", "size", "bytes", "volume", "population"}
_QUANTITIES |= {"budget", "cents", "score", "rating", "age", "rate", "percent"}
_TELLING = re.compile("|".join(sorted(_CODES | _QUANTITIES)))


def _words(name: Hashable) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] if isinstance(name, str) else []


def says_anything(name: Hashable) -> bool:
    """Say whether the name could change the role of a column that has only a few values."""
    if not isinstance(name, str):
        return False
    if name == ROW_NAMES or is_stored_index(name):
        return True
    # Most names hold none of the words anywhere, which is quicker to see than their last word.
    return bool(_TELLING.search(name.lower())) and (says_code(name) or says_quantity(name))


def is_stored_index(name: Hashable) -> bool:
    """Say whether this is the name under which pandas stores an index in Parquet."""
    return isinstance(name, str) and bool(_STORED_INDEX.fullmatch(name))


def says_code(name: Hashable) -> bool:
    """Say whether the name is like store_id or zip. "no" alone is not, as it may count votes."""
    words = _words(name)
    if not words or words == ["no"] or "of" in words:  # as in lines_of_code
        return False
    return words[-1] in _CODES or words[-1].endswith("code") or words[0] == "id"


def says_quantity(name: Hashable) -> bool:
    """Say whether the name has a word such as price or score."""
    return not _QUANTITIES.isdisjoint(_words(name))


def says_personal(name: Hashable) -> bool:
    """Say whether the name is like email or order_no, whose values each stand for one record."""
    *_, before, last = ["", "", *_words(name)]
    return last in _PERSONAL or (last in _NUMBERED and before in _RECORDS)
