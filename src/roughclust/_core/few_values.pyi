from typing import Any

import numpy as np

from roughclust._arrays import Array, Bytes

GAP: int
OTHER: int
TYPES: tuple[np.dtype[Any], ...]

def as_bytes(matrix: Array) -> tuple[Bytes, Array]: ...
