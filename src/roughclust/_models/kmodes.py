"""K-modes, with WODKM as its weighted form."""

from typing import Any

from roughclust._checks import RandomState
from roughclust._models.base import Clusterer
from roughclust._public import public
from roughclust._sources.selectors import Selector


@public()
class KModes(Clusterer):
    """Clusters rows around modes, by the number of columns in which they differ.

    It assigns all rows and then updates all modes, until the modes stop changing. A pass costs O(k
    × rows × columns). Columns of codes, or of a few whole numbers, are read as levels, and
    continuous ones are cut into bins of equal width. With `init="random"` and
    `feature_weights="entropy"` this is Chu and Jiang's WODKM.
    """

    n_bins: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        feature_weights: Any = None,
        use: Selector = None,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        ordered: Any = None,
        multi: Any = None,
        gaps: Any = None,
        missing: Any = "skip",
        n_bins: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())
