"""Logarithms, powers and arcs of whole vectors, which LLVM would compute lane by lane."""

import math
from typing import Any

from agglo_kernels.cpu import simd
from agglo_kernels.cpu.simd import fma, greater
from agglo_kernels.runtime.jit import inline

_LN2 = math.log(2)
_ATANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ASIN_SERIES = tuple(math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(17, -1, -1))
_SHORT_ASIN_SERIES, _SHORT_SINE = _ASIN_SERIES[-7:], 0.09


@inline
def _polynomial(coefficients: Any, x: Any) -> Any:
    total = x * 0.0
    for coefficient in coefficients:
        total = fma(total, x, coefficient)
    return total


@inline
def logarithm(x: Any) -> Any:
    """Finite, at about -710, for 0."""
    exponent = simd.binary_exponent(x * math.sqrt(2))
    mantissa = x * simd.two_to(0.0 - exponent)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(exponent, _LN2, _polynomial(_ATANH_SERIES, s * s) * s)


@inline
def power(ratio: Any, p: float) -> Any:
    """ratio ** p to about 1e-15, or to 1e-86 where it is smaller than that."""
    exponent = greater(logarithm(ratio) * p, -200.0)
    whole = simd.floor(fma(exponent, 1 / _LN2, 0.5))
    return _polynomial(_EXP_SERIES, fma(whole, -_LN2, exponent)) * simd.two_to(whole)


@inline
def arc(difference_squared: Any, sum_squared: Any) -> Any:
    """The angle between two unit vectors, from the squared lengths of their difference and sum."""
    sine = simd.root(difference_squared) * 0.5  # of half the angle
    short = sine * 2.0 * _polynomial(_SHORT_ASIN_SERIES, sine * sine)
    if simd.lane_max(sine) < _SHORT_SINE:
        return short
    # Halving the angle twice makes the series short, and keeps the digits of opposite points.
    cosine = simd.root(fma(simd.root(sum_squared), 0.25, 0.5))
    eighth = sine / (cosine * 2.0 * simd.root(fma(cosine, 2.0, 2.0)))
    long = eighth * 8.0 * _polynomial(_ASIN_SERIES, eighth * eighth)
    return simd.if_less(sine, _SHORT_SINE, short, long)
