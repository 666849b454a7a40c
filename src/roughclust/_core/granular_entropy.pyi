from roughclust._arrays import Floats, Indices

def neighborhood_sizes(
    queries: Floats,
    starts: Indices,
    stops: Indices,
    rows: Floats,
    weights: Floats,
    limit: float,
    out: Floats,
) -> None: ...
