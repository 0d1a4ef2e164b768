"""Find equal rows with a hash table."""

import numpy as np

from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.simd import prefetch
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel


def first_equal_rows(executor: Executor, values: Array) -> Steps[Array]:
    first = np.empty(len(values), np.int64)
    yield from executor.map(_hash_rows, len(values), values.size, values.view(np.int64), first)
    table = np.zeros(2 << len(values).bit_length(), np.int32)
    yield from executor.call(_look_up, values, first.copy(), table, first)
    return first


@lean_kernel
def _hash_rows(bits: Array, out: Array, first: int, last: int) -> None:
    for row in range(first, last):
        total = 0
        for k in range(bits.shape[1]):
            word = bits[row, k] if bits[row, k] << 1 else 0  # -0.0 equals 0.0
            word = (word ^ (word >> 31) ^ (k * 0x2545F4914F6CDD1D)) * 0x5851F42D4C957F2D
            total += (word ^ (word >> 29)) * 0x27BB2EE687B0B0FD
        out[row] = total ^ (total >> 32)


@lean_kernel
def _look_up(values: Array, hashes: Array, table: Array, first: Array) -> None:
    """The table holds row + 1."""
    for row in range(len(values)):
        prefetch(table, hashes[min(row + 16, len(values) - 1)] & (len(table) - 1))
        place = hashes[row] & (len(table) - 1)
        while table[place]:
            earlier, k = table[place] - 1, 0
            if hashes[earlier] == hashes[row]:
                while k < values.shape[1] and values[earlier, k] == values[row, k]:
                    k += 1
                if k == values.shape[1]:
                    break
            place = (place + 1) & (len(table) - 1)
        else:
            table[place] = row + 1
        first[row] = table[place] - 1
