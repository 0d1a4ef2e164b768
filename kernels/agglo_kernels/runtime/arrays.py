"""Names for array types, and the array module that an array belongs to."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Array: TypeAlias = Any
"""A NumPy or a CuPy array."""


def array_module(array: object) -> Any:
    """CuPy for a CuPy array, otherwise NumPy."""
    if type(array) is np.ndarray:
        return np
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def to_host(array: Array) -> NDArray[Any]:
    return np.asarray(array if array_module(array) is np else array.get())
