"""Flat clusters from a linkage matrix, in NumPy alone so that a cut never waits for a compiler."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agglo_kernels.analysis.nodes import children, highest_merges, node_sizes
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints

UNASSIGNED = -1
"""The label of a row whose cluster is smaller than `min_size`."""


def check_cut(rows: int, k: object, height: object) -> None:
    """Raise InputError unless exactly one of k and height is given, and suits that many rows."""
    if (k is None) == (height is None):
        raise InputError("give exactly one of k and height")
    if k is not None:
        check_count("k", k, rows)
    elif not isinstance(height, Real) or math.isnan(height) or height < 0:
        raise InputError(f"height must be a number of at least 0, not {height!r:.80}")


def check_count(name: str, count: object, rows: float = math.inf) -> None:
    """Raise InputError unless count is a whole number from 1 to rows."""
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= rows:
        allowed = "of at least 1" if rows == math.inf else f"from 1 to {rows} (the number of rows)"
        raise InputError(f"{name} must be a whole number {allowed}, not {count!r:.80}")


def cut_into(linkage: Floats, k: int, min_size: int = 1) -> Ints:
    """Labels of exactly k clusters: the highest cut that leaves k of at least min_size rows."""
    rows = len(linkage) + 1
    check_cut(rows, k, None)
    check_count("min_size", min_size)
    steps = rows - int(k) if min_size == 1 else _steps_to_large_clusters(linkage, k, min_size)
    return _labels(linkage, np.arange(rows - 1) < steps, min_size)


def cut_at_height(linkage: Floats, height: float, min_size: int = 1) -> Ints:
    """Labels of the largest subtrees that hold no merge above the height."""
    rows = len(linkage) + 1
    check_cut(rows, None, height)
    check_count("min_size", min_size)
    return _labels(linkage, highest_merges(linkage) <= height, min_size)


def labels_of_groups(group_ids: NDArray[np.integer[Any]]) -> Ints:
    """The same groups, numbered from 0 by first appearance."""
    rows = np.arange(len(group_ids))
    if len(rows) and not 0 <= group_ids.min() <= group_ids.max() < 4 * len(rows):
        group_ids = np.unique(group_ids, return_inverse=True)[1]
    first_of_group = np.full(int(group_ids.max(initial=0)) + 1, len(rows))
    np.minimum.at(first_of_group, group_ids, rows)
    first = first_of_group[group_ids]
    labels: Ints = np.cumsum(first == rows, dtype=np.int64)[first] - 1
    return labels


def widest_gaps(linkage: Floats, min_k: int, max_k: int | None) -> list[tuple[int, float]]:
    """(k, gap) for each positive gap between successive heights: widest first, then smallest k."""
    check_count("min_k", min_k, len(linkage) + 1)
    if max_k is not None:
        check_count("max_k", max_k)
        if max_k < min_k:
            raise InputError(f"max_k ({max_k}) is less than min_k ({min_k})")
    heights = np.maximum.accumulate(linkage[:, 2])
    gap_of_k = np.concatenate(([0.0, 0.0], np.diff(heights)[::-1]))
    ks = min_k + np.flatnonzero(gap_of_k[min_k : None if max_k is None else max_k + 1] > 0)
    ks = ks[np.argsort(-gap_of_k[ks], kind="stable")]
    return list(zip(ks.tolist(), gap_of_k[ks].tolist(), strict=True)) or [(int(min_k), 0.0)]


def _steps_to_large_clusters(linkage: Floats, k: int, min_size: int) -> int:
    large = (node_sizes(linkage) >= min_size).astype(np.int64)
    left, right = children(linkage)
    # A merge changes the count by at most one, so every count up to the largest occurs.
    counts = np.cumsum(large[len(linkage) + 1 :] - large[left] - large[right])
    matches = np.flatnonzero(counts == k)
    if not len(matches):
        raise InputError(
            f"no cut has {k} clusters of at least {min_size} rows; "
            f"the most is {counts.max(initial=0)}"
        )
    return int(matches[-1]) + 1


def _labels(linkage: Floats, kept: NDArray[np.bool_], min_size: int) -> Ints:
    rows = len(linkage) + 1
    top = np.arange(2 * rows - 1)
    steps = np.flatnonzero(kept)
    for child in children(linkage):
        top[child[steps]] = steps + rows
    # Each pass doubles how far a node looks up, so even a chain takes log2(rows) passes.
    while not np.array_equal(higher := top[top], top):
        top = higher
    groups = top[:rows]
    if min_size == 1:
        return labels_of_groups(groups)
    large = node_sizes(linkage)[groups] >= min_size
    labels = np.full(rows, UNASSIGNED, np.int64)
    labels[large] = labels_of_groups(groups[large])
    return labels
