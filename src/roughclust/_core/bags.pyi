from roughclust._arrays import Codes, Floats, Indices

class Entries:
    def __init__(self, starts: Indices, slots: Codes, shares: Floats, n_slots: int) -> None: ...

def distances(
    bags: Entries, centres: Floats, weights: Floats, out: Floats, start: int, stop: int
) -> None: ...
def assign(
    bags: Entries,
    centres: Floats,
    weights: Floats,
    labels: Codes,
    least: Floats,
    start: int,
    stop: int,
) -> None: ...
def tally(bags: Entries, members: Indices, totals: Floats, holders: Floats) -> None: ...
def centre(totals: Floats, holders: Floats, starts: Indices, coverage: Floats) -> Floats: ...
def modes(bags: Entries, starts: Indices) -> Codes: ...
