from roughclust._arrays import Bytes, Codes, Floats, Indices, Singles

BLOCK: int

class Rows:
    def __init__(
        self,
        narrow: Bytes,
        wide: Codes,
        numbers: Singles,
        starts: Indices,
        weights: Floats | None,
        n_rows: int,
    ) -> None: ...
