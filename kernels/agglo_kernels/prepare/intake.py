"""Turn what the caller gave into an array of numbers with a usable shape."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from agglo_kernels.errors import CapacityError, DeviceError, InputError
from agglo_kernels.runtime.arrays import Array, array_module

MAX_ROWS = 2**30
DENSE = "dense"
_DLPACK_CUDA = (2, 13)


class Structured(NamedTuple):
    """An input that is not one dense array. Its row of `forms.FORMS` says what the arrays mean."""

    form: str
    shape: tuple[int, ...]
    """That of the table that it stands for."""
    arrays: dict[str, Array]
    """Host arrays of numbers."""


class Part(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str


class Outline(NamedTuple):
    """What is known of an input before its numbers are: enough to admit or refuse a job."""

    form: str
    shape: tuple[int, ...]
    parts: tuple[Part, ...]
    """A dense input has one, whose type is blank if it is not C-contiguous on the host."""


def outline_of(data: Array) -> Outline:
    if isinstance(data, Structured):
        parts = (Part(name, array.shape, array.dtype.str) for name, array in data.arrays.items())
        return Outline(data.form, data.shape, tuple(parts))
    usable = array_module(data) is np and data.flags.c_contiguous
    return Outline(DENSE, data.shape, (Part("", data.shape, data.dtype.str * usable),))


def as_numbers(data: object, what: str = "the data") -> Array:
    """A real NumPy or CuPy array, with no copy where the input already is one."""
    if not isinstance(data, np.ndarray) and hasattr(data, "__dlpack_device__"):
        data = _from_tensor(data)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise InputError(f"{place(np.argwhere(data.mask)[0])} of {what} is masked")
    try:
        array: Array = np.asarray(data) if array_module(data) is np else data
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} is not a table with rows of equal length: {error}") from None
    if array.dtype.kind in "OUS":
        return _from_objects(array, what)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {array.dtype}")
    return array.astype(np.float64) if array.dtype.itemsize > 8 else array


def place(index: Array) -> str:
    return ", ".join(f"{axis} {int(i)}" for axis, i in zip(("row", "column"), index, strict=False))


def place_of(flat: int, width: int, condensed_rows: int) -> str:
    """The same for the index of a cell in a table, or among condensed distances."""
    if not condensed_rows:
        return place(divmod(flat, width))
    ends = np.cumsum(np.arange(condensed_rows - 1, 0, -1))
    row = int(np.searchsorted(ends, flat, side="right"))
    return place((row, condensed_rows - (ends[row] - flat)))


def count_rows(shape: tuple[int, ...], precomputed: bool) -> int:
    """How many things an array of this shape asks to cluster."""
    if len(shape) not in (1, 2):
        raise InputError(f"the data must have one or two dimensions, not the shape {shape}")
    rows = shape[0]
    if precomputed and len(shape) == 1:
        rows = (1 + math.isqrt(1 + 8 * shape[0])) // 2
        if rows * (rows - 1) // 2 != shape[0]:
            raise InputError(f"{shape[0]} condensed distances are not n (n - 1) / 2 for any n")
    elif precomputed and shape[1] != rows:
        raise InputError(f"precomputed distances must be square or condensed, not {shape}")
    elif 0 in shape:
        raise InputError(f"the data is empty: it has no {'columns' if rows else 'rows'}")
    if rows > MAX_ROWS:
        raise CapacityError(f"{rows:,} rows are more than the limit of {MAX_ROWS:,}")
    return rows


def writable_alias(array: Array) -> Array:
    """The same memory without the read-only mark, for which Numba would compile everything anew."""
    if array_module(array) is not np or array.flags.writeable:
        return array
    layout = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=layout, keep_alive=array))


def _from_tensor(tensor: Array) -> Array:
    if array_module(tensor) is not np:
        return tensor
    try:
        if tensor.__dlpack_device__()[0] not in _DLPACK_CUDA:
            return np.from_dlpack(tensor)
        import cupy

        return cupy.from_dlpack(tensor)
    except ImportError:
        raise DeviceError("the data is on a GPU, which needs the cuda12 or cuda13 extra") from None
    except (BufferError, RuntimeError, TypeError) as error:
        raise InputError(f"the tensor cannot be read: {error}") from None


def _from_objects(array: Array, what: str) -> Array:
    try:
        return array.astype(np.float64)
    except (ValueError, TypeError, OverflowError):
        for index, value in np.ndenumerate(array):
            try:
                float(value)
            except (ValueError, TypeError, OverflowError):
                shown = value.item() if isinstance(value, np.generic) else value
                where = f"{place(index)} of {what}" if index else what
                raise InputError(f"{where} is {shown!r:.60}, not a number") from None
        raise InputError(f"{what} must hold real numbers") from None
