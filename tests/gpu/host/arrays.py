"""Device arrays on the host. They are at least as strict as CuPy's, and offer only what we use."""

import operator
import threading
import weakref
from types import SimpleNamespace

import numpy as np


class _Current(threading.local):
    device, allocator = 0, None


current = _Current()


class ndarray:
    __array_ufunc__ = None

    def __init__(self, values, base=None):
        self._values, self._base = values, base
        self.device = base.device if base is not None else SimpleNamespace(id=current.device)
        if base is None and current.allocator is not None:
            weakref.finalize(self, current.allocator(values.nbytes))

    shape, dtype, ndim, size, nbytes, flags = (
        property(operator.attrgetter(f"_values.{name}"))
        for name in ("shape", "dtype", "ndim", "size", "nbytes", "flags")
    )

    @property
    def T(self):
        return _like(self, self._values.T)

    @property
    def data(self):
        unwrap(self)
        return SimpleNamespace(ptr=self._values.ctypes.data)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, **options):
        return self

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        return _like(self, unwrap(self)[unwrap(index)])

    def __setitem__(self, index, value):
        unwrap(self)[unwrap(index)] = unwrap(value)

    def __bool__(self):
        return bool(self._values)

    def __int__(self):
        return int(self._values)

    def __float__(self):
        return float(self._values)

    def get(self):
        return self._values.copy()

    def set(self, arr):
        assert (arr.dtype, arr.shape, arr.flags.c_contiguous) == (self.dtype, self.shape, True)
        unwrap(self)[...] = arr

    def argsort(self, axis=-1):
        return ndarray(unwrap(self).argsort(axis, kind="stable"))


def unwrap(value):
    """The NumPy form of an operand, which must be a scalar or an array on the current device."""
    if isinstance(value, ndarray):
        if value.device.id != current.device:
            raise ValueError(f"the array is on device {value.device.id}, not {current.device}")
        return value._values
    if isinstance(value, tuple):
        return tuple(map(unwrap, value))
    if isinstance(value, np.ndarray | list):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _like(source, result):
    """As in CuPy, a scalar result is an array with no dimensions."""
    if isinstance(result, tuple):
        return tuple(_like(source, part) for part in result)
    result = np.asarray(result)
    is_view = isinstance(source, ndarray) and np.may_share_memory(result, source._values)
    return ndarray(result, source if is_view else None)


def forward(function, keywords=(), of_array=True):
    """The NumPy function on device arrays, with only those keywords."""

    def forwarded(*arguments, **named):
        if unknown := set(named) - set(keywords):
            raise TypeError(f"{function.__name__} takes no {unknown} here")
        if of_array and not any(isinstance(argument, ndarray) for argument in arguments):
            raise TypeError(f"{function.__name__} needs a device array")
        with np.errstate(all="ignore"):
            result = function(*unwrap(arguments), **{k: unwrap(v) for k, v in named.items()})
        return _like(arguments[0], result)

    forwarded.keywords = keywords
    return forwarded


METHODS = {
    **dict.fromkeys(["astype", "copy", "cumsum", "diagonal", "ravel", "reshape"], ()),
    **dict.fromkeys(["all", "any", "argmax", "argmin", "max", "min", "sum", "take"], ("axis",)),
    "mean": ("axis", "keepdims"),
    "std": ("axis", "ddof"),
}
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_OPERATORS = [
    *("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert"),
    *(side + name for name in _ARITHMETIC for side in ("", "r", "i")),
]
for _name, _keywords in (METHODS | {f"__{name}__": () for name in _OPERATORS}).items():
    setattr(ndarray, _name, forward(getattr(np.ndarray, _name), _keywords))
