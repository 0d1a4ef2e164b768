"""Names for array types, the array module that an array belongs to, and a few operations.

CuPy compiles a kernel for each expression and type, which a first job waits for. So cuda/arrays.py
has its own versions of the operations that would take the most.
"""

import sys
from functools import singledispatch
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


@singledispatch
def true_places(flags: Array) -> Array:
    return flags.nonzero()[0]


@singledispatch
def select(values: Array, flags: Array) -> Array:
    return values[flags]


@singledispatch
def any_tiny(values: Array, limit: float) -> bool:
    """Whether any value but 0 has a magnitude below the limit."""
    return bool(((abs(values) < limit) & (values != 0)).any())
