"""`load`: the estimator in a model file."""

from roughclust._files import FileOrPath
from roughclust._format.document import open_document, read_origin
from roughclust._format.parameters import build
from roughclust._models.base import Clusterer
from roughclust._weighting.base import ReadsInformation
from roughclust._workers import Workers


def load(path: FileOrPath) -> Clusterer:
    """Return the model that `save` wrote, which scores exactly as the original did.

    `path` may also be a file object that is open for reading bytes. The model has no `labels_` or
    `memberships_`, since the file holds nothing about single rows. If you only need to score,
    `roughclust.runtime.load` starts much sooner.

    Raises:
        ModelFileError: The file is damaged, foreign, or from a later release.
    """
    with open_document(path) as document:
        estimator: Clusterer = build(document, "model", Clusterer, ReadsInformation)
        # This checks n_jobs, the one parameter that scoring reads. A fit checks the others.
        Workers(estimator.n_jobs)
        estimator._read_model(document)
        estimator.package_version_, estimator.metadata_ = read_origin(document)
    return estimator
