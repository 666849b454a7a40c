"""The fields of a model file: the user's values as JSON, and readers that trust nothing."""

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
    """A level or a column name. The types that JSON lacks become an object of one key.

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
    """Many numbers, in a fraction of the room and time that their digits take."""
    return {"packed": b64encode(zlib.compress(array.astype("<f8").tobytes(), 1)).decode()}


def _unpack(text: str, count: int) -> Floats:
    """Never more than `count` numbers and one, whatever the text would unpack to."""
    try:
        return np.frombuffer(zlib.decompressobj().decompress(b64decode(text), 8 * count + 8), "<f8")
    except zlib.error as error:
        raise ValueError(error) from None


class Fields:
    """One JSON object. Each reader returns what it promises, or raises a ValueError."""

    def __init__(self, entries: Any, where: str = "") -> None:
        if not isinstance(entries, dict):
            raise ValueError(f"{where.rstrip('.')} must be an object")
        self.entries: dict[str, Any] = entries
        self.where = where

    def require(self, holds: Any, key: str, expected: str) -> None:
        if not holds:
            raise ValueError(f"{self.where}{key} must be {expected}")

    def has(self, key: str) -> bool:
        return self.entries.get(key) is not None

    def get(self, key: str, kind: type) -> Any:
        value = self.entries.get(key)
        self.require(type(value) is kind, key, f"of type {kind.__name__}")
        return value

    def choice(self, key: str, choices: Collection[Any]) -> Any:
        value = self.entries.get(key)
        self.require(value in list(choices), key, f"one of {', '.join(map(repr, choices))}")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self.entries.get(key), f"{self.where}{key}.")

    def children(self, key: str) -> list["Fields"]:
        items = self.get(key, list)
        return [Fields(item, f"{self.where}{key}[{i}].") for i, item in enumerate(items)]

    def number(self, key: str, low: float = -math.inf, high: float = math.inf) -> float:
        return float(self.numbers(key, (), low, high))

    def numbers(self, key: str, shape: tuple[int, ...], low: float, high: float) -> Floats:
        """Nested lists, or a pack, of finite numbers, from `low` to `high`."""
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
        array = self.numbers(key, shape, 0, stop - 1)
        self.require((array == np.floor(array)).all(), key, "whole numbers")
        return array.astype(np.int64)
