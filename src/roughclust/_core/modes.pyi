from roughclust._arrays import Codes, Floats, Indices, Mask

def column_modes(
    counts: Floats,
    starts: Indices,
    skip_missing: Mask,
    modes: Codes,
    largest: Floats,
    totals: Floats,
) -> None: ...
