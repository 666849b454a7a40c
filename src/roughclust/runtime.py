"""Scoring with a saved model on NumPy alone, for services and short jobs.

It runs the estimators' own code, and so gives the same results to the last bit.
"""

from typing import Any

from roughclust._arrays import Floats
from roughclust._engine.model import Model
from roughclust._files import FileOrPath
from roughclust._format.document import Origin, open_document, read_origin
from roughclust._format.model import read_model
from roughclust._scorer import ScoresObjects
from roughclust._scoring.predict import MEMBERSHIPS, NO_PROBABILITIES
from roughclust._workers import Workers

__all__ = ["Scorer", "load"]


class Scorer(ScoresObjects):
    """A saved model that can score, but not fit or report. `load` makes one.

    Its methods are those of the estimators, and any number of threads may call them at once.

    Attributes:
        n_clusters: The number of clusters.
        n_jobs: The most threads of one call.
        metadata_: What was given to `save`.
        package_version_: The release that wrote the file, or None if the file does not say.
    """

    def __init__(self, model: Model, origin: Origin, n_jobs: int | None) -> None:
        self._model, self.n_clusters, self.n_jobs = model, model.n_clusters, n_jobs
        self.package_version_, self.metadata_ = origin

    def __repr__(self) -> str:
        return f"<Scorer of {self._model.name} with {self.n_clusters} clusters>"

    def predict_proba(self, X: Any, sample_weight: Any = None) -> Floats:
        """Return the memberships [row, cluster], if the model is `LatentClass` or a fuzzy one."""
        if self._model.rule.is_hard:
            raise TypeError(f"{self._model.name} {NO_PROBABILITIES}")
        return self._measure(MEMBERSHIPS, X, sample_weight)


def load(path: FileOrPath, *, n_jobs: int | None = 1) -> Scorer:
    """Load the model that `save` wrote, for scoring only.

    Args:
        path: A path, or a file object that is open for reading bytes.
        n_jobs: The most threads of one call. None or a negative number counts the CPUs as the
            estimators do, which needs joblib.

    Raises:
        ModelFileError: The file is damaged, foreign, or from a later release.
    """
    Workers(n_jobs)  # Refuse a bad n_jobs now, and not at the first call.
    with open_document(path) as document:
        model = read_model(document, document.get("model", str))
        return Scorer(model, read_origin(document), n_jobs)
