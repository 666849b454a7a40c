"""Names for the array types that the package passes around, and the limit of their floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Singles = NDArray[np.float32]

LARGEST_EXACT = 2**53  # a float64 holds every whole number up to this
