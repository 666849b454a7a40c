"""What a column's name says about its values, such as that they are codes or are private.

The last word counts most: account_balance is no id. A name can add to the evidence that values are
codes. It is never evidence for a measurement, so that the same cells are kept under a name in any
language.
"""

import re
from collections.abc import Hashable
from itertools import groupby
from operator import itemgetter

from roughclust._text.patterns import lazy_pattern

_WORDS = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STORED_INDEX = lazy_pattern(r"__index_level_\d+__")
# A first column without a name, as R and pandas write one, and the names that tools give it.
ROW_NAMES = {"Unnamed: 0", "rownames", "row.names", "row_names", "rowname"}
_CODES = {"id", "code", "key", "no", "nr", "zip", "zipcode", "postcode", "fips", "sku"}
_CODES |= {"idno", "idnum", "idnr", "seqn"}
_ORDINARY_WORDS = lazy_pattern(  # that end in "id" or "code"
    r"([abdklmr]|br|gr|ar|av|viv|rig|tim)id|(en|de)code"
    r"|.*(pa|ca|la|ra|sa|[hlmnr]o|ac|val|lip|flu|liqu|sol|hum|hybr|cov|yram|rb|rap|w)id"
)
# Last words that name an identifier of the word before them, as in card_number.
_ID_WORDS = _CODES | {"number", "num", "name"}
_SECRETS = {"ssn", "iban", "surname", "username", "password", "firstname"}
_SECRETS |= {"lastname", "fullname"}
# Words that make "name" the name of a person, as in first_name.
_PERSON_NAMES = {"first", "last", "full", "given", "family", "middle", "maiden", "user", "contact"}
_PERSON_NAMES |= {"manager", "owner", "agent", "doctor", "interviewer", "author"}
_CONTACTS = {"email", "mail", "phone", "telephone", "tel", "mobile", "fax", "address", "ip"}
_CONTACTS |= {"uuid", "guid", "serial", "passport"}
_PERSONS = {"customer", "client", "user", "patient", "respondent", "member", "person", "employee"}
_PERSONS |= {"student", "subject", "subj", "individual", "participant"}
_RECORDS = _PERSONS | _CONTACTS | _SECRETS | {"account", "acct", "ticket", "household", "card"}
_RECORDS |= {"order", "invoice", "session", "transaction", "case", "security"}
_MEASURE_WORDS = {"of", "per", "by", "avg", "mean", "n", "num", "has", "is"}
# Every name that a rule below accepts must hold one of these words. Grouping them by their first
# letter makes the search faster.
_KEYWORDS = lazy_pattern(
    "|".join(
        f"{letter}(?:{'|'.join(word[1:] for word in words)})"
        for letter, words in groupby(sorted(_CODES | _RECORDS | {"name", "index"}), itemgetter(0))
    )
)


def _words(name: Hashable) -> list[str]:
    """Return the name's words in lower case, or none for a measure such as lines_of_code."""
    words = [word.lower() for word in _WORDS.findall(name)] if isinstance(name, str) else []
    return words if _MEASURE_WORDS.isdisjoint(words[:-1]) else []


def may_affect_role(name: Hashable) -> bool:
    """Say whether the name could change the role of a column that has only a few values."""
    # Most names hold none of the words anywhere, which is quicker to see than their last word.
    if not (isinstance(name, str) and _KEYWORDS.search(name.lower())):
        return False
    is_row_names = name in ROW_NAMES or is_stored_index(name)
    return is_row_names or says_code(name) or says_record(name)


def is_stored_index(name: Hashable) -> bool:
    """Say whether this is the name under which pandas stores an index in Parquet."""
    return isinstance(name, str) and bool(_STORED_INDEX.fullmatch(name))


def says_code(name: Hashable, has_few_values: bool = False) -> bool:
    """Say whether the name is like store_id, caseid or zip.

    Many words end in "id", so a name such as caseid counts only for a column of many values. The
    name "no" alone does not count, since its column may hold numbers of votes.
    """
    words = _words(name)
    if not words or words == ["no"]:
        return False
    last = words[-1]
    endings = ("code",) if has_few_values else ("code", "id")
    is_joined = last.endswith(endings) and not _ORDINARY_WORDS.fullmatch(last)
    return last in _CODES or is_joined or words[0] == "id"


def says_secret(name: Hashable) -> bool:
    """Say whether the name is like ssn or last_name, of which even a few values are private."""
    *_, before, last = ["", "", *_words(name)]
    if last == "name":
        return before in _PERSON_NAMES | _PERSONS
    return last in _SECRETS or (last in _ID_WORDS and before in {*_SECRETS, "security", "card"})


def says_contact(name: Hashable) -> bool:
    """Say whether the name is like phone or home_address, or is just "name"."""
    *_, before, last = words = ["", "", *_words(name)]
    return last in _CONTACTS or (last in _ID_WORDS and before in _CONTACTS) or words[2:] == ["name"]


def says_record(name: Hashable) -> bool:
    """Say whether the name is like patient or order_no, whose values each stand for one record."""
    *_, before, last = words = ["", "", *_words(name)]
    if len(words) == 3 and last in {*_PERSONS, "account", "acct", "id"}:
        return True
    return (last in _ID_WORDS and before in _RECORDS) or says_secret(name) or says_contact(name)


def stem(name: Hashable) -> str:
    """Return the prefix that the items of one question share: "Q5_" of Q5_1, and "Q5" of Q5a."""
    is_line = isinstance(name, str) and "\n" not in name  # others would take long to fail
    match = is_line and re.fullmatch(r"(.*\d)[a-z]|(.+[_.\[ ]).+?|(.*\D|\d)\d+", str(name))
    return "".join(match.groups("")) if match else ""
