"""`audit`: what a fit will make of each column, before any clustering."""

import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from roughclust._columns.kinds import Column
from roughclust._fit.fit import read
from roughclust._models.base import plan_of
from roughclust._models.latent_class import LatentClass
from roughclust._reading.notices import NoColumnsError
from roughclust._reports.audit import Audit, audit_of
from roughclust._sources import open_input
from roughclust._workers import Workers
from roughclust.exceptions import ReadingWarning


def audit(X: Any, model: Any = None, sample_weight: Any = None) -> Audit:
    """Show what a fit will do with each column and why, and the argument that overrides it.

    Args:
        X: Anything that `fit` takes. A cell that `fit` would refuse raises the same error.
        model: The estimator whose parameters apply. By default `LatentClass()`.
        sample_weight: As in `fit`.

    Example:
        >>> import roughclust as rc
        >>> table = {"rating": [1, 2, 3, 4, 5, -999] * 5, "newsletter": ["yes", None] * 15}
        >>> [(c.role, c.gaps) for c in rc.audit(table).columns]
        [('numeric', (-999,)), ('tick box', ())]
    """
    model = clone(LatentClass() if model is None else model).set_params(n_clusters=1)
    source = open_input(X)  # which may warn of a skipped title
    with warnings.catch_warnings(), Workers(model.n_jobs) as workers:
        warnings.simplefilter("ignore", ReadingWarning)
        try:
            training = read(plan_of(model), source, sample_weight, workers)
            columns: Sequence[Column] = training.schema.columns
        except NoColumnsError as error:
            columns = error.columns
    return audit_of(columns)
