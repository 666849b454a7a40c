"""The only code that knows containers. `open_input` takes any of them."""

from typing import Any

from roughclust._table.inputs.base import Frame, Input, NotInMemoryError, Parts
from roughclust._table.inputs.batches import Batches
from roughclust._table.inputs.dask_frames import DaskFrame
from roughclust._table.inputs.frames import InMemory, open_frame

__all__ = ["Batches", "Frame", "Input", "NotInMemoryError", "Parts", "open_input"]

_SOURCES = (DaskFrame, Batches)


def open_input(X: Any, sample_weight: Any = None) -> Input:
    for source in _SOURCES:
        if source.takes(X):
            if sample_weight is not None:
                raise ValueError(
                    "sample_weight needs a table in memory, not batches or Dask partitions."
                )
            return source(X)
    return InMemory(open_frame(X))
