"""The kinds of column, such as levels or numbers. Each has a class, and a line in `KINDS`."""

from roughclust._columns.kinds.answers import Answers
from roughclust._columns.kinds.banded import Banded
from roughclust._columns.kinds.base import Column, Kind, Unseen
from roughclust._columns.kinds.binned import Binned
from roughclust._columns.kinds.levels import Levels, Pooled, TickBox, Trimmed
from roughclust._columns.kinds.number import Number
from roughclust._columns.kinds.one_hot import Dummy, OneHot
from roughclust._columns.kinds.ordered import Ordered, Ranked
from roughclust._columns.kinds.unused import Constant, Empty, Identifier, Ignored
from roughclust._columns.reading import Given, Reading

__all__ = ["KINDS", "Column", "Given", "Kind", "Reading", "Unseen"]

# A column is of the first kind whose `recognise` applies. Those that recognise nothing are chosen
# elsewhere, and are listed so that model files can name them.
KINDS: list[type[Kind]] = [
    Answers,
    Empty,
    Identifier,
    Constant,
    TickBox,
    Ordered,
    Ranked,
    Pooled,
    Trimmed,
    Levels,
    Number,
    Banded,
    Binned,
    Ignored,
    OneHot,
    Dummy,
]
