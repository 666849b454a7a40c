"""Migrations of a model's rule, its centres and its measures."""

from roughclust._fields import Fields


def from_version_1(document: Fields) -> None:
    if document.has("clusters") and document.child("clusters").has("priors"):
        document.child("clusters").entries["bundles"] = []


def from_version_2(document: Fields) -> None:
    """The clusters of version 2 are read as they stand."""
