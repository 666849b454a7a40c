from roughclust._arrays import Floats, Indices, Singles
from roughclust._core.costs import Costs
from roughclust._core.rows import Rows

DENSITY_TIMES_DISTANCE: int
DENSITY_PLUS_DISTANCE: int
OUTLIER_ADJUSTED_MEAN: int

def rescore(
    rows: Rows,
    weights: Floats,
    numbers: Floats,
    criterion: int,
    merit: Floats,
    seed: int,
    n_seeds: int,
    distances: Floats,
    scores: Floats,
    start: int,
    stop: int,
) -> float: ...
def add_greedy_seeds(rows: Rows, overall: Costs, costs: Singles, draws: Floats) -> Indices: ...
def removal_losses(rows: Rows, costs: Costs, start: int, stop: int) -> Floats: ...
