"""Fitted models as JSON files that run no code and hold no rows. docs/saving.md has the format."""

from typing import Any

from roughclust._files import FilePath, replacing
from roughclust.exceptions import ModelFileError
from roughclust.persistence.document import open_document, write_document
from roughclust.persistence.estimators import read_estimator, write_estimator

__all__ = ["ModelFileError", "load", "save"]


def save(model: Any, path: FilePath) -> None:
    """Write a fitted model. If that fails, a file already at `path` stays as it was."""
    data = write_document(write_estimator(model), path)
    with replacing(path) as file:
        file.write(data)


def load(path: FilePath) -> Any:
    """The model that `save` wrote, which scores exactly as the original did.

    It has no `labels_` or `memberships_`, since the file holds nothing about single rows.

    Raises:
        ModelFileError: The file is damaged, foreign, from a later release, or above 64 MiB.
    """
    with open_document(path) as document:
        return read_estimator(document)
