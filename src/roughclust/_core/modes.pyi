from roughclust._arrays import Codes, Floats, Indices

def column_modes(
    counts: Floats,
    starts: Indices,
    skip_missing: bool,
    modes: Codes,
    largest: Floats,
    totals: Floats,
) -> None: ...
