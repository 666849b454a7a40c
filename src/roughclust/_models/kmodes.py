"""K-modes, with WODKM as its weighted form."""

from typing import Any

from roughclust._checks import RandomState
from roughclust._models.base import Clusterer
from roughclust._public import public
from roughclust._table.selectors import Selector


@public()
class KModes(Clusterer):
    """Clusters rows around modes, by the number of columns in which they differ.

    Assigns all rows and then updates all modes, until they repeat. A pass costs O(k × rows ×
    columns). Codes and few whole numbers are levels, and measurements get equal-width bins. With
    `init="random"` and `feature_weights="entropy"` this is Chu and Jiang's WODKM.

    Args:
        n_clusters: The number of clusters.
        init: "auto" tries the paper's seeder and greedy random starts, on a sample if the table
            is large, and refines the best. Otherwise a name ("ini-weight", "ikp-odd", "cao",
            "wu", "bai", "khan-ahmad", "huang", "random", "greedy"), a seeder, or a table of
            centres in the user's values.
        n_init: The number of random starts. "auto" is 10; with `init="auto"` it ends sooner if
            three starts agree. A seeder or given centres run once.
        max_iter: The most updates in one run.
        feature_weights: None gives each column one vote, which twins share. Otherwise "equal",
            "entropy", "neighborhood", a weighting, a mapping from some columns to their weights,
            or a weight for each column. A named `init` makes None mean "equal".
        categorical, numeric, ignore: Columns whose role is not to be inferred, as names,
            positions or a mask. `roughclust.audit` shows what is inferred.
        ordered: A mapping from column to its levels from low to high, or just the columns if they
            are numbers or ordered categoricals.
        multi: The columns with several answers in a cell, or a mapping from each to its separator.
        gaps: Values that mean missing, such as [98, 99], or a mapping from column to such a list.
            None finds such codes, and [] keeps every value. Blanks are always gaps.
        missing: "skip" leaves gaps out of every cost and centre. "level" makes a categorical
            gap a level of its own. A mapping says so by column.
        n_bins: The number of bins for a continuous column.
        random_state: Seeds samples and random starts. None gives a new result each time.
        n_jobs: The most threads. None respects CPU quotas and `OMP_NUM_THREADS`.
        verbose: Whether to show progress bars.

    Attributes:
        labels_: Each row's cluster, numbered by size; −1 for a row with no usable cell.
        cluster_centers_: The modes, in the user's values and kind of table.
        cost_: The weighted sum of the rows' costs.
        n_iter_: The number of iterations of the best run.
        feature_weights_: The weight of each column, in the table's order.
        schema_: Each column's role, the reason for it, its levels and its missing share.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        feature_weights: Any = None,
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
