"""The file around a model: its format name, version and checksum."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from roughclust._fields import Fields, pack
from roughclust._files import FilePath
from roughclust._format.migrations import VERSION, migrate
from roughclust.exceptions import ModelFileError

FORMAT = "roughclust-model"
_LARGE, _GLANCE = 2**26, 2**20  # bytes: a larger file must name its format in the first so many
_MOST_PLAIN = 500_000  # numbers in a file, past which its arrays are packed


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be saved. Use text, a finite number or a date in its place.")


def checksum(document: dict[str, Any]) -> str:
    """Return the SHA-256 of the values, so that layout and the order of keys may change."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    text = json.dumps(
        content, sort_keys=True, separators=(",", ":"), allow_nan=False, default=_plain
    )
    return hashlib.sha256(text.encode()).hexdigest()


def write_document(content: dict[str, Any]) -> bytes:
    """Return the bytes of a model file that has these fields."""
    document = {"format": FORMAT, "version": VERSION, **content}
    arrays = list(_arrays(document))
    if sum(holder[key].size for holder, key in arrays) > _MOST_PLAIN:
        for holder, key in arrays:
            holder[key] = pack(holder[key])
    document["sha256"] = checksum(document)
    # The escape that a lone surrogate gets is also JSON's.
    return _lay_out(document).encode(errors="backslashreplace")


def _arrays(value: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the dict and the key under which each array stands."""
    for key, field in value.items() if isinstance(value, dict) else ():
        if isinstance(field, np.ndarray):
            yield value, key
        elif key in ("clusters", "families", "columns", "parts", "front", "solutions"):
            for item in field if isinstance(field, list) else [field]:
                yield from _arrays(item)


def _lay_out(document: dict[str, Any]) -> str:
    """Return the JSON text, with a line for each field and for each column."""

    def text(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, default=_plain)

    lines = {key: text(value) for key, value in document.items() if key != "columns"}
    lines["columns"] = "[\n  " + ",\n  ".join(map(text, document["columns"])) + "\n ]"
    return "{\n" + ",\n".join(f" {text(key)}: {lines[key]}" for key in document) + "\n}\n"


@contextmanager
def open_document(path: FilePath) -> Iterator[Fields]:
    """Yield the migrated fields of an intact file. The block's errors are blamed on the file."""
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        data = file.read(_GLANCE)
        if (
            (os.fstat(file.fileno()).st_size > _LARGE or not os.path.isfile(path))
            and len(data) == _GLANCE
            and FORMAT.encode() not in data
        ):
            raise ModelFileError(
                f"{name} is not a roughclust model. Give a file that save() wrote."
            )
        data += file.read()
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
