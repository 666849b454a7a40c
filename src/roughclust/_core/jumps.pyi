from roughclust._arrays import Bytes, Floats, Indices

def departures_from_order(
    codes: Bytes, levels: Floats, starts: Indices, partners: Bytes
) -> Floats: ...
