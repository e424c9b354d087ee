"""Type aliases for the NumPy arrays that kernels and steps exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]  # UTF-8 data, or a lookup table indexed by byte
FloatArray = NDArray[np.floating[Any]]
HashArray = NDArray[np.uint64]
IndexArray = NDArray[np.int64]
OffsetArray = NDArray[np.int64]  # row i owns the items offsets[i]:offsets[i + 1]
