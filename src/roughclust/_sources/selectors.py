"""The columns that a user names: by name, by position or with a mask."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

Selector = Hashable | Iterable[Any] | None


def find_columns(parameter: str, selector: Selector, names: Sequence[Hashable]) -> list[int]:
    """Return the positions of the columns that `selector` names. Errors quote the `parameter`.

    The selector is a name or a position, several of those, or a mask. An integer that is also a
    column's name is taken as the name.
    """
    if selector is None:
        return []
    is_many = isinstance(selector, Iterable) and not isinstance(selector, str)
    keys: list[Any] = list(selector) if is_many else [selector]  # type: ignore[arg-type]
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(keys)} entries, but the table has {len(names)} "
                "columns."
            )
        return np.flatnonzero(keys).tolist()
    by_name = {name: position for position, name in enumerate(names)}
    positions = []
    for key in keys:
        if isinstance(key, Hashable) and key in by_name:
            positions.append(by_name[key])
        elif isinstance(key, Integral) and -len(names) <= int(key) < len(names):
            positions.append(int(key) % len(names))
        else:
            raise ValueError(
                f"{parameter} names {key!r}, which is not a column.{suggest(key, names)}"
            )
    return positions


def suggest(wanted: Hashable, names: Sequence[Hashable]) -> str:
    """Return a sentence that offers the nearest name, or lists the first few."""
    spellings = {str(name).lower(): name for name in names}
    if near := get_close_matches(str(wanted).lower(), spellings, n=1):
        return f" Did you mean {spellings[near[0]]!r}?"
    return f" The table has {', '.join(map(repr, names[:8]))}{', ...' if len(names) > 8 else '.'}"


def letters(name: Hashable) -> str:
    """Return a name in lower case, without spaces, hyphens and underscores, for loose matching."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", str(name))).casefold()
