from roughclust._arrays import Array, Bytes, Codes, Floats, Indices, Mask, Singles

def departures_from_order(
    codes: Bytes, levels: Floats, starts: Indices, partners: Bytes
) -> Floats: ...
def alike_pairs(
    same: Array, known: Array, order: Indices, window: int
) -> tuple[Indices, Singles]: ...
def twin_strengths(
    cells: Singles, orders: Codes, is_coded: Mask, has_order: Mask, pairs: Indices
) -> tuple[Floats, Floats, Floats]: ...
