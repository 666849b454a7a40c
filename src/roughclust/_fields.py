"""The fields of a model file: users' values as JSON, and readers that check every field."""

import math
import reprlib
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np

from roughclust._arrays import Floats, Indices


def write_value(value: Any) -> Any:
    """Return a level or a column name in a form that JSON can hold.

    Dates, times, durations and tuples become an object of one key, such as {"date": "2020-01-31"}.
    Any other object stays as it is, which a pickle can hold and a file cannot.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, time):
        return {"time": value.isoformat()}
    if isinstance(value, timedelta):
        return {"microseconds": value // timedelta(microseconds=1)}
    if isinstance(value, tuple):
        return {"tuple": [write_value(part) for part in value]}
    return value


def read_value(value: Any) -> Any:
    """Return the level or column name that `write_value` wrote."""
    match value:
        case {"date": str(text)}:
            return date.fromisoformat(text)
        case {"datetime": str(text)}:
            return datetime.fromisoformat(text)
        case {"time": str(text)}:
            return time.fromisoformat(text)
        case {"microseconds": int(count)}:
            return timedelta(microseconds=count)
        case {"tuple": list(parts)}:
            return tuple(map(read_value, parts))
        case dict() | list():
            raise ValueError(f"{reprlib.repr(value)} is not a value")
    return value


def pack(array: Any) -> dict[str, str]:
    """Return an array as compressed float64 in base64, which is smaller and faster than digits."""
    return {"packed": b64encode(zlib.compress(array.astype("<f8").tobytes(), 1)).decode()}


def _unpack(text: str, count: int) -> Floats:
    """Return the flat numbers that `pack` wrote, of which `count` are expected.

    At most `count` + 1 numbers are unpacked. That is enough to show a wrong length, and keeps a
    small, highly compressed file from filling the memory.
    """
    try:
        return np.frombuffer(zlib.decompressobj().decompress(b64decode(text), 8 * count + 8), "<f8")
    except zlib.error as error:
        raise ValueError(error) from None


class Fields:
    """One JSON object of a model file, with a checked reader for each type of field.

    A reader raises a ValueError that names the field. `where` is the object's path in the file,
    which starts that name.
    """

    def __init__(self, entries: Any, where: str = "") -> None:
        if not isinstance(entries, dict):
            raise ValueError(f"{where.rstrip('.')} must be an object")
        self.entries: dict[str, Any] = entries
        self.where = where

    def require(self, holds: Any, key: str, expected: str) -> None:
        """Raise a ValueError that says what the field must be, unless the condition holds."""
        if not holds:
            raise ValueError(f"{self.where}{key} must be {expected}")

    def has(self, key: str) -> bool:
        """Return whether the field is present and not null."""
        return self.entries.get(key) is not None

    def get(self, key: str, kind: type) -> Any:
        """Return a field of exactly this type, so that `true` is not an int."""
        value = self.entries.get(key)
        self.require(type(value) is kind, key, f"of type {kind.__name__}")
        return value

    def choice(self, key: str, choices: Collection[Any]) -> Any:
        value = self.entries.get(key)
        self.require(value in list(choices), key, f"one of {', '.join(map(repr, choices))}")
        return value

    def child(self, key: str) -> "Fields":
        """Return the reader of a field that is itself a JSON object."""
        return Fields(self.entries.get(key), f"{self.where}{key}.")

    def children(self, key: str) -> list["Fields"]:
        """Return a reader for each JSON object in a field that is a list."""
        items = self.get(key, list)
        return [Fields(item, f"{self.where}{key}[{i}].") for i, item in enumerate(items)]

    def number(self, key: str, low: float = -math.inf, high: float = math.inf) -> float:
        return float(self.numbers(key, (), low, high))

    def numbers(self, key: str, shape: tuple[int, ...], low: float, high: float) -> Floats:
        """Return an array of this shape, whose numbers are finite and from `low` to `high`.

        The field holds nested lists, or the result of `pack`.
        """
        amount = f"{' × '.join(map(str, shape))} numbers" if shape else "a number"
        expected = f"{amount} from {low:g} to {high:g}"
        cells: list[Any] = [self.entries.get(key)]
        if shape and isinstance(cells[0], dict):
            cells = [_unpack(self.child(key).get("packed", str), math.prod(shape))]
            self.require(np.size(cells) == math.prod(shape), key, expected)
        elif not isinstance(cells[0], np.ndarray):  # as a pickle holds them
            for length in shape:
                are_lists = all(type(c) is list and len(c) == length for c in cells)
                self.require(are_lists, key, expected)
                cells = list(chain.from_iterable(cells))
            self.require(set(map(type, cells)) <= {int, float}, key, expected)
        array = np.array(cells, np.float64).reshape(shape)
        self.require((np.isfinite(array) & (array >= low) & (array <= high)).all(), key, expected)
        return array

    def indices(self, key: str, shape: tuple[int, ...], stop: int) -> Indices:
        """Return an array of this shape, of whole numbers from 0 to `stop` − 1."""
        array = self.numbers(key, shape, 0, stop - 1)
        self.require((array == np.floor(array)).all(), key, "whole numbers")
        return array.astype(np.int64)
