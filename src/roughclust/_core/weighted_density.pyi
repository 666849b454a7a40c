from roughclust._arrays import Floats
from roughclust._core.rows import Rows

def weighted_density(rows: Rows, shares: Floats, out: Floats, start: int, stop: int) -> None: ...
def sum_distances(queries: Floats, rows: Floats, weights: Floats, out: Floats) -> None: ...
def weigh_distant(
    queries: Floats, rows: Floats, weights: Floats, limit: float, out: Floats
) -> None: ...
def weigh_mismatched(
    queries: Floats,
    rows: Floats,
    weights: Floats,
    column_weights: Floats,
    limit: float,
    out: Floats,
) -> None: ...
