"""Array types, for annotations."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
if TYPE_CHECKING:
    Ints = NDArray[np.integer[Any]]
else:
    Ints = NDArray[np.integer]  # NumPy 1.21 cannot subscript it
