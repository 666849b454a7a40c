from roughclust._arrays import Floats, Indices

def weigh_neighbors(
    queries: Floats,
    starts: Indices,
    stops: Indices,
    rows: Floats,
    weights: Floats,
    limit: float,
    out: Floats,
) -> None: ...
