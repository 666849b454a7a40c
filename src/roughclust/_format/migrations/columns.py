"""Migrations of what a fit decided about each column."""

from roughclust._fields import Fields


def from_version_1(document: Fields) -> None:
    missing = document.child("table").entries.pop("missing", None)
    for column in document.children("columns"):
        own = "skip" if column.has("scale") else missing
        if column.entries.get("role") == "constant":
            column.entries["is_in_files"] = True
        column.entries |= {
            "notation": {"case": "exact", "keeps_codes": True},
            "missing": own,
            "vote": 1,
            "twins": [],
        }


def from_version_2(document: Fields) -> None:
    """The columns of version 2 are read as they stand."""
