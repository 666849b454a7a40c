"""Records: rows that are mappings, in which a missing key is a gap."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from roughclust._checks import warn
from roughclust._sources.base import Frame, no_matrix
from roughclust._sources.numpy_columns import read_array
from roughclust._sources.selectors import letters
from roughclust._sources.values import Factor, Values, objects
from roughclust.exceptions import UnseenLevelsWarning

_ENOUGH_RECORDS = 5  # fewer may all lack a key by chance


def frame_of_records(records: Sequence[Mapping[Hashable, Any]]) -> Frame:
    """Return a frame with a column for each key that any of the records has."""
    names = list(dict.fromkeys(name for record in records for name in record))

    def column(position: int) -> Any:
        name = names[position]
        return objects([record.get(name) for record in records])

    return Frame(names, len(records), True, None, column, read_array, is_of_records=True)


def with_keys(frame: Frame, keys: Iterable[Hashable]) -> Frame:
    """Return the frame with a further column of gaps for each of these keys, which it lacks.

    A record is then read alike whether or not another in its batch has the key.
    """
    n_columns = len(frame.names)

    def column(position: int) -> Any:
        return frame.column(position) if position < n_columns else objects([None] * frame.n_rows)

    def reader(name: Hashable, cells: Any) -> Values:
        if name in frame.names:
            return frame.reader(name, cells)
        return Factor(name, np.zeros(len(cells), np.uint8), [])

    names = [*frame.names, *keys]
    return replace(frame, names=names, column=column, reader=reader, matrix=no_matrix)


def warn_of_absent_key(key: Hashable, other_keys: Iterable[Hashable], n_records: int) -> None:
    """Warn that no record has the key, if the records are many or another key resembles it."""
    spellings = {letters(other): other for other in other_keys}
    near = get_close_matches(letters(key), spellings, n=1, cutoff=0.8)
    if near or n_records >= _ENOUGH_RECORDS:
        hint = f" Is {spellings[near[0]]!r} meant for it?" if near else ""
        warning = UnseenLevelsWarning(f"No record has the key {key!r}, so it is missing.{hint}")
        warning.column = key
        warn(warning)
