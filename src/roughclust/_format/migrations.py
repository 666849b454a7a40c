"""From each released version of the format to the next, so that readers know only the latest."""

from roughclust._fields import Fields


def _from_version_1(document: Fields) -> None:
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
    if document.has("clusters") and document.child("clusters").has("priors"):
        document.child("clusters").entries["bundles"] = []


_STEPS = [_from_version_1]
VERSION = len(_STEPS) + 1


def migrate(document: Fields) -> Fields:
    version = document.get("version", int)
    document.require(0 < version <= VERSION, "version", f"from 1 to {VERSION}")
    for step in _STEPS[version - 1 :]:
        step(document)
    return document
