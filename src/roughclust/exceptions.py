"""The warnings and errors that callers may want to catch by type."""

from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING

from roughclust._messages import Argument, Message, Parameter


class RoughclustWarning(UserWarning):
    """The base of every warning from this package."""


class ReadingWarning(RoughclustWarning):
    """A fit read some cells as gaps, merged the spellings of a level, or skipped a file's title."""


class IdentifierWarning(ReadingWarning):
    """A `ReadingWarning` which also says that columns that look like identifiers were left out."""


class UnseenLevelsWarning(RoughclustWarning):
    """Almost none of a column's values occurred in the training table. `column` is its name."""

    column: Hashable = None


class ModelFileError(ValueError):
    """A model file is damaged, foreign or from a later release."""


class TooFewRowsError(ValueError):
    """The table has fewer distinct rows, or objects, than the clusters asked for."""

    def __init__(self, n_clusters: int, n_distinct: int, unit: str = "row") -> None:
        super().__init__(int(n_clusters), n_distinct)
        self.unit = unit

    def __str__(self) -> str:
        n_clusters, n_distinct = self.args
        parts: list[str | Argument] = [
            Argument("n_clusters", n_clusters),
            f" needs as many distinct {self.unit}s, but the table has only {n_distinct} "
            f"(n_samples={n_distinct} without repeats and gaps). Lower ",
            Parameter("n_clusters"),
        ]
        if self.unit == "object":
            parts += [", or check that ", Argument("group"), " names the objects' ids"]
        return Message(*parts, ".")


@cache
def _define_fit_warning() -> type[RoughclustWarning]:
    from sklearn.exceptions import ConvergenceWarning

    class FitWarning(RoughclustWarning, ConvergenceWarning):
        """A fit stopped at `max_iter`, or its soft clusters are unused or indistinct."""

    FitWarning.__qualname__ = FitWarning.__name__
    return FitWarning


# FitWarning is defined on first use, so that scoring, which never gives it, needs no scikit-learn.
if TYPE_CHECKING:

    class FitWarning(RoughclustWarning): ...

else:

    def __getattr__(name):
        if name == "FitWarning":
            return _define_fit_warning()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
