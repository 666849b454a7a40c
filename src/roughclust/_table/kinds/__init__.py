"""The only code that knows what a column is. Each kind has a class, and a line in `KINDS`."""

from roughclust._table.kinds.answers import Answers
from roughclust._table.kinds.base import Column, Kind, Unseen
from roughclust._table.kinds.binned import Binned
from roughclust._table.kinds.levels import Levels, Pooled, TickBox
from roughclust._table.kinds.number import Number
from roughclust._table.kinds.ordered import Ordered, Ranked
from roughclust._table.kinds.reading import Given, Reading
from roughclust._table.kinds.unused import Constant, Empty, Identifier, Ignored

__all__ = ["KINDS", "Column", "Given", "Kind", "Reading", "Unseen"]

# A column is of the first kind that recognises it.
KINDS: list[type[Kind]] = [
    Answers,
    Empty,
    Identifier,
    Constant,
    TickBox,
    Ordered,
    Ranked,
    Pooled,
    Levels,
    Number,
    Binned,
    Ignored,
]
