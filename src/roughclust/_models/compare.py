"""`compare`: how two fitted models label the same rows."""

from typing import Any

from roughclust._models.base import Clusterer, model_of
from roughclust._reports.comparison import Comparison, comparison
from roughclust._workers import Workers


def compare(old: Clusterer, new: Clusterer, X: Any, sample_weight: Any = None) -> Comparison:
    """Show how two segmentations of the same rows differ, and which rows moved where.

    The models may be of any kind, and have other columns, other numbers of clusters or clusters in
    another order. `roughclust.plot.flows` draws the result.

    Args:
        old: A fitted model.
        new: Another one, such as its refit.
        X: Rows that both can score, from any source.
        sample_weight: As in `fit`. By default the column that weighed the new fit, or else the old.

    Example:
        >>> import roughclust as rc
        >>> plans = {"plan": list("AAAABBCC"), "pays": list("ccccddde")}
        >>> two, three = rc.KModes(2).fit(plans), rc.KModes(3).fit(plans)
        >>> rc.compare(two, two, plans).agreement
        1.0
        >>> sum(flow.size for flow in rc.compare(two, three, plans).flows)
        8.0
    """
    models = model_of(old), model_of(new)
    with Workers(new.n_jobs) as workers:
        return comparison(*models, X, sample_weight, workers)
