"""The file around a model: its format name, version and checksum."""

import hashlib
import io
import json
import os
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any, NamedTuple

import numpy as np

from roughclust._fields import Fields, pack
from roughclust._files import FileOrPath, replacing
from roughclust._format.migrations import VERSION, migrate
from roughclust._version import __version__
from roughclust.exceptions import ModelFileError

FORMAT = "roughclust-model"
# A file of more than _LARGE bytes is read whole only if its first _HEAD bytes name the format.
_LARGE, _HEAD = 2**26, 2**20
_MOST_PLAIN = 500_000  # a file with more numbers in its arrays than this has them packed


class Origin(NamedTuple):
    """The release that wrote a file (None up to 0.2.0), and the user's metadata."""

    package_version: str | None
    metadata: dict[str, Any]


def read_origin(document: Fields) -> Origin:
    return Origin(
        document.get("package_version", str) if document.has("package_version") else None,
        document.get("metadata", dict) if document.has("metadata") else {},
    )


def _as_json(value: Any, path: str) -> Any:
    """Return the user's metadata in JSON's own types. `path` names the value in an error."""
    if isinstance(value, np.ndarray | np.number | np.bool_) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _as_json(item, f"{path}[{key!r}]") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, f"{path}[{i}]") for i, item in enumerate(value)]
    is_finite = isinstance(value, float) and np.isfinite(value)
    if value is None or isinstance(value, str | int) or is_finite:
        return value
    raise ValueError(
        f"{path} is {reprlib.repr(value)}, which JSON cannot hold. Use text, finite numbers, "
        "lists, and mappings whose keys are text."
    )


def _array_as_list(value: Any) -> Any:
    """Convert an array for `json.dumps`, which calls this on any value that it cannot write."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be saved. Use text, a finite number or a date in its place.")


def checksum(document: dict[str, Any]) -> str:
    """Return the SHA-256 of the values, so that layout and the order of keys may change."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    text = json.dumps(
        content, sort_keys=True, separators=(",", ":"), allow_nan=False, default=_array_as_list
    )
    return hashlib.sha256(text.encode()).hexdigest()


def write_document(content: dict[str, Any], metadata: Mapping[str, Any]) -> bytes:
    """Return the bytes of a model file that has these fields, and the user's metadata."""
    if not isinstance(metadata, Mapping):
        raise TypeError(f"metadata must be a mapping such as {{'run': 17}}, not {metadata!r}.")
    document: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    try:
        document |= {"package_version": __version__, "metadata": _as_json(metadata, "metadata")}
    except RecursionError:
        raise ValueError("metadata is nested too deeply, or holds itself. Flatten it.") from None
    document |= content
    arrays = list(_arrays(document))
    if sum(holder[key].size for holder, key in arrays) > _MOST_PLAIN:
        for holder, key in arrays:
            holder[key] = pack(holder[key])
    document["sha256"] = checksum(document)
    # The escape that a lone surrogate gets is also JSON's.
    return _lay_out(document).encode(errors="backslashreplace")


def _arrays(value: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield (dict, key) for each array in the document that may be packed."""
    for key, field in value.items() if isinstance(value, dict) else ():
        if isinstance(field, np.ndarray):
            yield value, key
        elif key in ("clusters", "families", "columns", "parts", "front", "solutions"):
            for item in field if isinstance(field, list) else [field]:
                yield from _arrays(item)


def _lay_out(document: dict[str, Any]) -> str:
    """Return the JSON text, with a line for each field and for each column."""

    def text(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, default=_array_as_list)

    lines = {key: text(value) for key, value in document.items() if key != "columns"}
    lines["columns"] = "[\n  " + ",\n  ".join(map(text, document["columns"])) + "\n ]"
    return "{\n" + ",\n".join(f" {text(key)}: {lines[key]}" for key in document) + "\n}\n"


def open_to_write(target: FileOrPath) -> AbstractContextManager[IO[bytes]]:
    """Open a path so that its file is replaced whole or not at all. A file object stays open."""
    return (
        replacing(target)
        if isinstance(target, str | os.PathLike)
        else _checked_file(target, "write")
    )


def _open_to_read(source: FileOrPath) -> AbstractContextManager[IO[bytes]]:
    return (
        open(source, "rb")
        if isinstance(source, str | os.PathLike)
        else _checked_file(source, "read")
    )


def _checked_file(file: IO[bytes], method: str) -> AbstractContextManager[IO[bytes]]:
    """Return a context that leaves the user's file open. It must be binary, and have `method`."""
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise TypeError(
            "A model needs a path or a file of bytes, such as io.BytesIO or "
            f"open(path, '{method[0]}b'), not {type(file).__name__}."
        )
    return nullcontext(file)


def _name_of(source: FileOrPath) -> str:
    """Return what an error calls the file."""
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return repr(os.fspath(path)) if isinstance(path, str | os.PathLike) else "The file"


@contextmanager
def open_document(source: FileOrPath) -> Iterator[Fields]:
    """Yield the fields of a model file, checked and migrated to the latest version.

    Errors in the file, and any ValueError or ArithmeticError that the caller's block raises while
    reading the fields, become a `ModelFileError` that names the file.
    """
    name = _name_of(source)
    not_a_model = ModelFileError(
        f"{name} is not a roughclust model. Give a file that save() wrote."
    )
    with _open_to_read(source) as file:
        data = file.read(_HEAD)
        if FORMAT.encode() not in data and len(data := data + file.read(_LARGE)) > _LARGE:
            raise not_a_model
        data += file.read()
    if not data and file is source:
        raise ModelFileError(f"{name} is empty, or was not rewound with seek(0).")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ModelFileError(
            f"{name} is damaged, or is not a roughclust model: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise not_a_model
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
