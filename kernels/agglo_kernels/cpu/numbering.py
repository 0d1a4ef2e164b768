"""The sequential parts of the dendrogram."""

from agglo_kernels.cpu.simd import prefetch
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import inline, lean_kernel

_PARENT, _NODE, _SIZE = range(3)


@lean_kernel
def enforce_monotonic(level: Array, a: Array, b: Array, score: Array) -> None:
    """Undo rounding that put a merge below one of its own parts."""
    for i in range(len(a)):
        score[i] = level[a[i]] = max(score[i], level[a[i]], level[b[i]])


@inline
def _root(forest: Array, row: int) -> int:
    while forest[row, _PARENT] != row:
        forest[row, _PARENT] = forest[forest[row, _PARENT], _PARENT]
        row = forest[row, _PARENT]
    return row


@lean_kernel
def number_merges(
    forest: Array, a: Array, b: Array, heights: Array, first: int, out: Array
) -> None:
    """Write the linkage rows from step `first` on, for merges named by any of their rows."""
    for i in range(len(out)):
        far, near = min(i + 16, len(out) - 1), min(i + 8, len(out) - 1)
        for ends in (a, b):  # in order of height the rows are scattered
            prefetch(forest, 3 * ends[far])
            prefetch(forest, 3 * forest[ends[near], _PARENT])
        large, small = _root(forest, a[i]), _root(forest, b[i])
        if forest[large, _SIZE] < forest[small, _SIZE]:
            large, small = small, large
        one, other = forest[large, _NODE], forest[small, _NODE]
        forest[small, _PARENT], forest[large, _NODE] = large, len(forest) + first + i
        forest[large, _SIZE] += forest[small, _SIZE]
        out[i, 0], out[i, 1] = min(one, other), max(one, other)
        out[i, 2], out[i, 3] = heights[i], forest[large, _SIZE]
