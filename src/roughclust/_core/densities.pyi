from roughclust._arrays import Floats
from roughclust._core.rows import Rows

def add_slot_values(rows: Rows, values: Floats, out: Floats, start: int, stop: int) -> None: ...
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
