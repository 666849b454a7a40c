"""The warnings and errors that callers may want to catch by type."""

from sklearn.exceptions import ConvergenceWarning


class RoughclustWarning(UserWarning):
    """The base of every warning from this package."""


class ReadingWarning(RoughclustWarning):
    """A fit took some cells for gaps or respellings, or skipped a file's title."""


class IdentifierWarning(ReadingWarning):
    """The same, and columns that look like identifiers were left out."""


class UnseenLevelsWarning(RoughclustWarning):
    """Next to none of a column's values were seen at fit."""


class FitWarning(RoughclustWarning, ConvergenceWarning):
    """A fit stopped at `max_iter`, or its soft clusters are unused or indistinct."""


class ModelFileError(ValueError):
    """A model file is damaged, foreign or from a later release."""


class TooFewRowsError(ValueError):
    """The table has fewer distinct rows, or objects, than the clusters asked for."""

    def __init__(self, n_clusters: int, n_distinct: int, unit: str = "row") -> None:
        super().__init__(n_clusters, n_distinct)
        self.unit = unit

    def __str__(self) -> str:
        n_clusters, n_distinct = self.args
        advice = ", or check that group= names the objects' ids" if self.unit == "object" else ""
        return (
            f"n_clusters={n_clusters} needs as many distinct {self.unit}s, but the table has only "
            f"{n_distinct} (n_samples={n_distinct} without repeats and gaps). Lower n_clusters"
            f"{advice}."
        )
