"""The file around a model: its format name, version, checksum and size limit."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from roughclust._fields import Fields
from roughclust._files import FilePath
from roughclust._format.migrations import VERSION, migrate
from roughclust.exceptions import ModelFileError

FORMAT = "roughclust-model"
MOST_BYTES = 64 * 2**20


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be saved. Use text, a finite number or a date in its place.")


def checksum(document: dict[str, Any]) -> str:
    """Of the values, so that line ends, indentation and the order of keys may change."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    text = json.dumps(
        content, sort_keys=True, separators=(",", ":"), allow_nan=False, default=_plain
    )
    return hashlib.sha256(text.encode()).hexdigest()


def write_document(content: dict[str, Any], path: FilePath) -> bytes:
    """The bytes that are to go to `path`."""
    document = {"format": FORMAT, "version": VERSION, **content}
    document["sha256"] = checksum(document)
    # The escape that a lone surrogate gets is also JSON's.
    data = _lay_out(document).encode(errors="backslashreplace")
    if len(data) > MOST_BYTES:
        raise ModelFileError(
            f"{os.fspath(path)!r} would be larger than the limit of {MOST_BYTES >> 20} MiB for a "
            "model file. Lower n_clusters, or group or ignore= the columns with most levels."
        )
    return data


def _lay_out(document: dict[str, Any]) -> str:
    """A line for each field, and for each column."""

    def text(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, default=_plain)

    lines = {key: text(value) for key, value in document.items() if key != "columns"}
    lines["columns"] = "[\n  " + ",\n  ".join(map(text, document["columns"])) + "\n ]"
    return "{\n" + ",\n".join(f" {text(key)}: {lines[key]}" for key in document) + "\n}\n"


@contextmanager
def open_document(path: FilePath) -> Iterator[Fields]:
    """The fields of an intact file. Whatever the block finds wrong is blamed on the file."""
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise ModelFileError(
            f"{name} is larger than the limit of {MOST_BYTES >> 20} MiB for a model file."
        )
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ModelFileError(
            f"{name} is damaged, or is not a roughclust model: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{name} is not a roughclust model. Give a file that save() wrote.")
    if type(version := document.get("version")) is int and version > VERSION:
        raise ModelFileError(
            f"{name} is from a newer release: its format is version {version}, and this release "
            f"reads up to version {VERSION}. Upgrade roughclust."
        )
    try:
        fields = Fields(document)
        if document.get("sha256") != checksum(document):
            raise ValueError("its content does not match its checksum")
        yield migrate(fields)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise ModelFileError(
            f"{name} is damaged: {str(error).rstrip('.')}. Restore it, or save the model again."
        ) from None
