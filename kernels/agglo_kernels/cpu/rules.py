"""What each linkage rule does at a merge. Single has none of this: it is a spanning tree."""

from typing import Any

from agglo_kernels.cpu.simd import greater
from agglo_kernels.jit import inline
from agglo_kernels.state import CENTROID, COMPLETE, MEDIAN, WARD, WEIGHTED


@inline
def shares(rule: int, mass_a: float, mass_b: float) -> tuple[float, float]:
    """The parts of a and of b in their union."""
    if rule in (WEIGHTED, MEDIAN):
        return 0.5, 0.5
    return mass_a / (mass_a + mass_b), mass_b / (mass_a + mass_b)


@inline
def lance_williams(
    rule: int, to_a: Any, to_b: Any, between: float, mass_a: float, mass_b: float, mass: Any
) -> Any:
    """The score from the union of a and b to a third cluster of this mass; scalars or lanes."""
    if rule == COMPLETE:
        return greater(to_a, to_b)
    if rule == WARD:
        total = (mass + mass_a) * to_a + (mass + mass_b) * to_b - mass * between
        return total / (mass + (mass_a + mass_b))
    p, q = shares(rule, mass_a, mass_b)
    return p * to_a + q * to_b - (p * q * between if rule >= CENTROID else 0.0)
