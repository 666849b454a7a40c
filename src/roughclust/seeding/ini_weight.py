"""Ini-Weight: Cao's seeds under entropy weights."""

from roughclust._arrays import Floats
from roughclust._public import public
from roughclust._reading.information import InformationTable
from roughclust._sources.selectors import Selector
from roughclust._weighting import EntropyWeighting
from roughclust._workers import Workers
from roughclust.seeding.cao import Cao


@public()
class IniWeight(Cao):
    """Chooses seeds as `Cao` does, with the columns weighted by `EntropyWeighting`.

    Costs O(k × rows × columns). From Jiang, Du, Liu and Sui's Ini-Weight paper.

    Args:
        d: Between 2/3 and 1. A column without which no entropy is lost weighs 2 / (3d).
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
        super().__init__(categorical=categorical, numeric=numeric, ignore=ignore, n_jobs=n_jobs)
        self.d = d

    def column_weights(self, table: InformationTable, workers: Workers) -> Floats:
        return EntropyWeighting(self.d).weigh(table, workers).weights
