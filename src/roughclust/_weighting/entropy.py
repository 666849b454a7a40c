"""The column weights of the Ini-Weight paper, from the entropy of a table's partition."""

import numpy as np

from roughclust._checks import check_number
from roughclust._public import public
from roughclust._reading.information import InformationTable
from roughclust._sources.selectors import Selector
from roughclust._weighting.base import Weighting, Weights
from roughclust._weighting.blocks import Blocks
from roughclust._workers import Workers


@public()
class EntropyWeighting(Weighting):
    """Weighs each column by the entropy that the table loses without it, in O(rows × columns).

    Sig(a) = (E(A) − E(A∖a)) / E(A), where E is the entropy of the blocks of equal rows. The
    weight is 1 + Sig(a), or 2 / (3d) if Sig(a) is 0. Gaps are a level, and continuous columns
    are binned. From Jiang, Du, Liu and Sui's Ini-Weight paper.

    Args:
        d: Between 2/3 and 1. A larger value lowers the weight of dispensable columns.
    """

    def __init__(
        self,
        d: float = 0.8,
        *,
        categorical: Selector = None,
        numeric: Selector = None,
        ignore: Selector = None,
        n_jobs: int | None = None,
    ) -> None:
        self.d = d
        self.categorical = categorical
        self.numeric = numeric
        self.ignore = ignore
        self.n_jobs = n_jobs

    def weigh(self, table: InformationTable, workers: Workers) -> Weights:
        d = check_number("d", self.d, 2 / 3, 1, strict=True)
        blocks = Blocks(table.codes)
        entropy, losses = blocks.entropy(), blocks.entropy_losses(workers)
        significance = np.clip(losses / (entropy or 1), 0, 1)
        return Weights(entropy, significance, np.where(losses != 0, 1 + significance, 2 / (3 * d)))
