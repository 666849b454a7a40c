from roughclust._arrays import Codes, Floats

def quantiles(
    numbers: Floats, weights: Floats | None, groups: Codes | None, targets: Floats
) -> Floats: ...
def sift(
    numbers: Floats,
    weights: Floats | None,
    groups: Codes,
    bounds: Floats,
    factor: float,
    sums: Floats,
) -> tuple[Codes, Codes]: ...
