"""Find equal rows with a hash table."""

from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import BITS, Points
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.simd import prefetch
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel


def first_equal_rows(executor: Executor, points: Points) -> Steps[Array]:
    bits, first, numbers = (
        points.values.view(np.int64),
        np.empty(points.total, np.int64),
        points.layout != BITS,
    )
    yield from executor.map(_hash_rows, len(bits), bits.size, bits, numbers, first)
    table = np.zeros(2 << len(bits).bit_length(), np.int32)
    yield from executor.call(_look_up, bits, numbers, first.copy(), table, first)
    return first


@inline
def _word(bits: Array, numbers: bool, row: int, k: int) -> Any:
    """As numbers, -0.0 equals 0.0."""
    return bits[row, k] if bits[row, k] << numbers else 0


@lean_kernel
def _hash_rows(bits: Array, numbers: bool, out: Array, first: int, last: int) -> None:
    for row in range(first, last):
        total = 0
        for k in range(bits.shape[1]):
            word = _word(bits, numbers, row, k)
            word = (word ^ (word >> 31) ^ (k * 0x2545F4914F6CDD1D)) * 0x5851F42D4C957F2D
            total += (word ^ (word >> 29)) * 0x27BB2EE687B0B0FD
        out[row] = total ^ (total >> 32)


@lean_kernel
def _look_up(bits: Array, numbers: bool, hashes: Array, table: Array, first: Array) -> None:
    """The table holds row + 1."""
    d = bits.shape[1]
    for row in range(len(bits)):
        prefetch(table, hashes[min(row + 16, len(bits) - 1)] & (len(table) - 1))
        place = hashes[row] & (len(table) - 1)
        while table[place]:
            earlier, k = table[place] - 1, 0
            if hashes[earlier] == hashes[row]:
                while k < d and _word(bits, numbers, earlier, k) == _word(bits, numbers, row, k):
                    k += 1
                if k == d:
                    break
            place = (place + 1) & (len(table) - 1)
        else:
            table[place] = row + 1
        first[row] = table[place] - 1
