"""The array type of this package: float32 or float64, one variable a row, one sample a column."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
