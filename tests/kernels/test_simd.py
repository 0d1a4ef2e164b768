"""The vector operations rest on Numba's internals, so each is checked against NumPy."""

import numba
import numpy as np
import pytest

from agglo_kernels.cpu import instructions, simd
from agglo_kernels.cpu.simd import SHORT, load, store
from agglo_kernels.runtime.jit import inline

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(2, SHORT)) * 100
B[3] = A[3]
WORDS = RANDOM.integers(-9000, 9000, (2, 4 * SHORT)).astype(np.int16)


def bits(flags):
    return sum(int(flag) << lane for lane, flag in enumerate(flags))


@pytest.fixture(params=["x86-64", "arm64"])
def either_form(request, monkeypatch):
    monkeypatch.setattr(instructions, "ON_ARM", request.param == "arm64")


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
        (lambda a, b: a * 0.0 + simd.lowest_bit(simd.not_above(b, a)), (B <= A).argmax()),
    ],
)
def test_operations(operation, expected):
    assert (on_lanes(operation, A, B) == expected).all()


@pytest.mark.parametrize("count", [8, 16, 32, 64])
def test_comparisons_give_a_bit_for_each_lane(either_form, count):
    @numba.njit
    def compare(a, b, whole):
        return (
            simd.not_above(load(a, 0, count), load(b, 0, count)),
            simd.differing(load(whole, 0, count), 1),
        )

    for a, b in np.random.default_rng(0).choice([0, 1, 2, np.nan], (20, 2, count)):
        whole = np.nan_to_num(a).astype(np.int32)
        assert [each % 2**64 for each in compare(a, b, whole)] == [bits(~(a > b)), bits(whole != 1)]


@pytest.mark.parametrize("lane", [np.int32, np.float64])
def test_products_of_packed_int16(either_form, lane):
    @numba.njit
    def multiply(a, b, totals):
        store(totals, 0, simd.dot_pairs(load(a, 0, 8), load(b, 0, 8), load(totals, 0, 8)))
        store(totals, 8, simd.dot_pairs(load(a, 0, 8), b[5], load(totals, 8, 8)))

    a, b = WORDS.reshape(2, -1, np.dtype(lane).itemsize // 4, 2)[:, :8]
    totals = np.full((2, *a.shape[:2]), 7, np.int32)
    multiply(*(each.ravel().view(lane) for each in (a, b, totals)))
    assert np.array_equal(totals, [7 + (a.astype(int) * each).sum(axis=2) for each in (b, b[5])])


def test_sums_of_packed_int32():
    halves = WORDS.view(np.int32) // 2
    found = on_lanes(lambda a, b: simd.sum_of_halves(a), *halves.view(float))
    assert np.array_equal(found, halves[0].reshape(SHORT, 2).sum(axis=1))


def test_counts_of_differing_bits():
    found = on_lanes(
        lambda a, b: simd.from_int64(simd.count_differing(a, b, 0.0)), *WORDS.view(float)
    )
    assert np.array_equal(found, np.bitwise_count(np.bitwise_xor(*WORDS.view(np.uint64))))


def test_a_partial_load_reads_no_further(either_form):
    copy = numba.njit(lambda a, wanted, out: store(out, 0, simd.load_first(a, 0, wanted)))
    for wanted in (-1, *range(SHORT + 1), 99):
        copy(A, wanted, out := np.empty(SHORT))
        assert np.array_equal(out, A * (np.arange(SHORT) < wanted))


def test_an_inline_routine_is_compiled_again_only_for_constants_that_types_depend_on():
    scaled = inline(lambda value, factor: value * factor)
    largest = inline(lambda a, count: simd.lane_max(load(a, 0, count)))
    found = numba.njit(lambda a: (scaled(largest(a, 2), 3), scaled(largest(a, 8), 5)))(A)
    assert found == (3 * A[:2].max(), 5 * A[:8].max())
    assert (len(scaled.overloads), len(largest.overloads)) == (1, 2)
