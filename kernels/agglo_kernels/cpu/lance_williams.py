"""What each linkage method does at a merge. Single has none of this: it is a spanning tree."""

from typing import Any

from agglo_kernels.cpu.simd import greater
from agglo_kernels.linkages import AVERAGE, CENTROID, COMPLETE, MEDIAN, WARD, WEIGHTED
from agglo_kernels.runtime.jit import inline


@inline
def shares(method: int, mass_a: float, mass_b: float) -> tuple[float, float]:
    """The parts of a and of b in their union."""
    if method in (WEIGHTED, MEDIAN):
        return 0.5, 0.5
    return mass_a / (mass_a + mass_b), mass_b / (mass_a + mass_b)


@inline
def lance_williams(
    method: int, to_a: Any, to_b: Any, between: float, mass_a: float, mass_b: float, mass: Any
) -> Any:
    """The score from the union of a and b to a third cluster of this mass; scalars or lanes."""
    if method == COMPLETE:
        return greater(to_a, to_b)
    if method == WARD:
        total = (mass + mass_a) * to_a + (mass + mass_b) * to_b - mass * between
        return total / (mass + (mass_a + mass_b))
    p, q = shares(method, mass_a, mass_b)
    if method in (AVERAGE, WEIGHTED):
        return p * to_a + q * to_b
    if method in (CENTROID, MEDIAN):
        return p * to_a + q * to_b - p * q * between
    raise NotImplementedError("this linkage has no branch in cpu/lance_williams.py")
