"""What every container of numbers is read into, and tests of which container something is."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from agglo.mixed import Categories
from agglo_kernels.runtime.arrays import Array, Floats


class Observations(NamedTuple):
    values: Array
    names: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    remainders: Floats | None = None
    """What float64 rounded off large whole numbers: values + remainders is exact."""
    categories: Categories | None = None


def is_table(data: object) -> bool:
    return is_a(data, "agglo.tables", "Table")


def is_sparse(data: object) -> bool:
    return is_a(data, "scipy.sparse", "sparray") or is_a(data, "scipy.sparse", "spmatrix")


def is_a(data: object, module: str, name: str) -> bool:
    """isinstance, without loading a library that the caller has not loaded."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))
