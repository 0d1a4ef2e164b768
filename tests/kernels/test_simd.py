"""The vector operations rest on Numba's internals, so each is checked against NumPy."""

import numba
import numpy as np
import pytest

from agglo_kernels.cpu import simd
from agglo_kernels.cpu.simd import SHORT, load, store

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(2, SHORT)) * 100
B[3] = A[3]
WORDS = RANDOM.integers(-9000, 9000, (2, 4 * SHORT)).astype(np.int16)


def bits(flags):
    return sum(int(flag) << lane for lane, flag in enumerate(flags))


def on_lanes(operation, a, b, dtype=float):
    operation, out = numba.njit(operation), np.empty(SHORT, dtype)
    numba.njit(lambda a, b, out: store(out, 0, operation(load(a, 0, SHORT), load(b, 0, SHORT))))(
        a, b, out
    )
    return out


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (lambda a, b: (a + b) * 2.0 - 1.0 / b, (A + B) * 2 - 1 / B),
        (lambda a, b: simd.fma(a, 4.0, b), 4 * A + B),
        (lambda a, b: simd.root(simd.absolute(a)) + simd.floor(b), np.sqrt(abs(A)) + np.floor(B)),
        (lambda a, b: simd.greater(a, b) - simd.lesser(a, b), abs(A - B)),
        (lambda a, b: simd.if_less(a, b, 1.0, simd.if_equal(a, b, 0.0, -1.0)), np.sign(B - A)),
        (lambda a, b: simd.binary_exponent(simd.absolute(a)), np.frexp(A)[1] - 1),
        (lambda a, b: simd.two_to(simd.floor(a)), 2 ** np.floor(A)),
        (lambda a, b: simd.float32_root(a * a), np.sqrt(np.float32(A * A))),
        (lambda a, b: simd.to_float64(simd.to_float32(simd.to_int16(a))), np.trunc(A)),
        (lambda a, b: simd.splat(simd.lane_max(a) - simd.lane_min(b), SHORT), A.max() - B.min()),
        (lambda a, b: simd.splat(simd.lane_sum(simd.floor(a)), SHORT), np.floor(A).sum()),
        (lambda a, b: a * 0.0 + simd.not_above(a, b), bits(A <= B)),
        (lambda a, b: a * 0.0 + simd.lowest_bit(simd.not_above(b, a)), (B <= A).argmax()),
        (lambda a, b: a * 0.0 + simd.differing(simd.to_int16(a), simd.to_int16(b)), 0xFFF7),
    ],
)
def test_operations(operation, expected):
    assert (on_lanes(operation, A, B) == expected).all()


def test_products_of_packed_int16():
    found = on_lanes(lambda a, b: simd.sum_of_halves(simd.dot_pairs(a, b, 0.0)), *WORDS.view(float))
    assert np.array_equal(found, WORDS.astype(int).prod(axis=0).reshape(SHORT, 4).sum(axis=1))


def test_counts_of_differing_bits():
    found = on_lanes(
        lambda a, b: simd.from_int64(simd.count_differing(a, b, 0.0)), *WORDS.view(float)
    )
    assert np.array_equal(found, np.bitwise_count(np.bitwise_xor(*WORDS.view(np.uint64))))


@pytest.mark.parametrize("wanted", [0, 1, 5, SHORT, 99])
def test_a_partial_load_reads_no_further(wanted):
    out = np.empty(SHORT)
    numba.njit(lambda a, n, out: store(out, 0, simd.load_first(a, 0, n)))(A, wanted, out)
    assert np.array_equal(out, A * (np.arange(SHORT) < wanted))
