"""Array types, for annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray["np.integer[Any]"]  # NumPy 1.21 cannot subscript it
Bools = NDArray[np.bool_]
