from numpy.typing import DTypeLike

from roughclust._arrays import Array

class Chunk:
    format: str
    dictionary: Chunk | None
    length: int
    offset: int
    has_nulls: bool
    is_ordered: bool
    n_buffers: int
    def buffer(self, index: int, dtype: DTypeLike, count: int) -> Array: ...

def read_chunks(column: object) -> list[Chunk]: ...
