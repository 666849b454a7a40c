"""Upgrades model files from each released version to the next. No other code knows old ones."""

from roughclust._fields import Fields
from roughclust._format.migrations import clusters, columns, measures

# The steps that take a document from version 1 to 2, from 2 to 3, and so on.
_STEPS = [
    (columns.from_version_1, clusters.from_version_1),
    (columns.from_version_2, clusters.from_version_2, measures.from_version_2),
]
VERSION = len(_STEPS) + 1


def migrate(document: Fields) -> Fields:
    """Bring a document of any released version up to the latest, in place, and return it."""
    version = document.get("version", int)
    document.require(0 < version <= VERSION, "version", f"from 1 to {VERSION}")
    for steps in _STEPS[version - 1 :]:
        for step in steps:
            step(document)
    return document
