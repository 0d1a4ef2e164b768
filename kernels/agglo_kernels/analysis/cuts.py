"""Flat clusters from a linkage matrix, in NumPy alone so that a cut never waits for a compiler."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agglo_kernels.analysis.nodes import children, count_pieces, highest_merges, node_sizes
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


def check_pieces(pieces: int, k: int) -> None:
    """Raise InputError if k clusters would join pieces of a graph that no edge joins."""
    if k < pieces:
        raise InputError(
            f"the graph has {pieces:,} pieces that no edge joins, "
            f"so k must be at least {pieces}, not {k}"
        )


def cut_into(linkage: Floats, k: int, min_size: int = 1) -> Ints:
    """Labels of exactly k clusters: the highest cut that leaves k of at least min_size rows."""
    rows = len(linkage) + 1
    check_cut(rows, k, None)
    check_count("min_size", min_size)
    return _labels(linkage, np.arange(rows - 1) < steps_into(linkage, k, min_size), min_size)


def cut_at_height(linkage: Floats, height: float, min_size: int = 1) -> Ints:
    """Labels of the largest subtrees that hold no merge above the height."""
    rows = len(linkage) + 1
    check_cut(rows, None, height)
    check_count("min_size", min_size)
    highest = highest_merges(linkage)
    return _labels(linkage, (highest <= height) & np.isfinite(highest), min_size)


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


def renumbered(labels: Ints) -> Ints:
    """Like labels_of_groups, but rows in no cluster stay in none."""
    result, labelled = np.full(len(labels), UNASSIGNED, np.int64), labels != UNASSIGNED
    result[labelled] = labels_of_groups(labels[labelled])
    return result


def checked_labels(labels: Any, rows: int) -> Ints:
    given = np.asarray(labels)
    if given.shape != (rows,) or given.dtype.kind not in "iu":
        raise InputError(f"labels must be {rows:,} whole numbers, one for each row")
    given = given.astype(np.int64)
    if not (given.min() >= UNASSIGNED and given.max() < rows and np.bincount(given + 1)[1:].all()):
        raise InputError("labels must count from 0 and skip no number, with -1 for no cluster")
    return given


def widest_gaps(linkage: Floats, min_k: int, max_k: int | None) -> list[tuple[int, float]]:
    """(k, gap) for each positive gap between successive heights: widest first, then smallest k.

    The gap above the separate pieces of a graph is infinite.
    """
    check_count("min_k", min_k, len(linkage) + 1)
    if max_k is not None:
        check_count("max_k", max_k)
        if max_k < min_k:
            raise InputError(f"max_k ({max_k}) is less than min_k ({min_k})")
        check_pieces(count_pieces(linkage), max_k)
    gap_of_k = gaps_by_k(linkage)
    ks = min_k + np.flatnonzero(gap_of_k[min_k : None if max_k is None else max_k + 1] > 0)
    ks = ks[np.argsort(-gap_of_k[ks], kind="stable")]
    return list(zip(ks.tolist(), gap_of_k[ks].tolist(), strict=True)) or [(int(min_k), 0.0)]


def gaps_by_k(linkage: Floats) -> Floats:
    """For each k from 0 to the rows, the gap between the last merge kept and the first undone."""
    rows, pieces = len(linkage) + 1, count_pieces(linkage)
    gaps = np.zeros(rows + 1)
    gaps[pieces + 1 : rows] = np.diff(np.maximum.accumulate(linkage[: rows - pieces, 2]))[::-1]
    gaps[pieces] = math.inf if pieces > 1 else 0.0
    return gaps


def large_cluster_counts(linkage: Floats, min_size: int) -> Ints:
    """How many clusters have at least min_size rows: at first, and after each finite merge."""
    rows = len(linkage) + 1
    large = (node_sizes(linkage) >= min_size).astype(np.int64)
    left, right = children(linkage)
    counts = np.cumsum(np.append(large[:rows].sum(), large[rows:] - large[left] - large[right]))
    return counts[: rows - count_pieces(linkage) + 1]


def steps_into(linkage: Floats, k: int, min_size: int) -> int:
    """How many merges the highest cut with k clusters of at least min_size rows keeps."""
    if min_size == 1:
        check_pieces(count_pieces(linkage), k)
        return len(linkage) + 1 - int(k)
    counts = large_cluster_counts(linkage, min_size)
    if k < counts[-1]:
        raise InputError(
            f"the graph has {counts[-1]:,} pieces of at least {min_size} rows that no edge joins, "
            f"so k must be at least {counts[-1]}, not {k}"
        )
    matches = np.flatnonzero(counts == k)
    if not len(matches):
        raise InputError(
            f"no cut has {k} clusters of at least {min_size} rows; the most is {counts.max()}"
        )
    return int(matches[-1])


def cut_by_size(linkage: Floats, max_size: int, min_size: int = 1) -> Ints:
    """Labels of the largest subtrees of at most max_size rows."""
    check_count("max_size", max_size)
    check_count("min_size", min_size)
    if max_size < min_size:
        raise InputError(f"max_size ({max_size}) is less than min_size ({min_size})")
    return _labels(linkage, (linkage[:, 3] <= max_size) & np.isfinite(linkage[:, 2]), min_size)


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
    return renumbered(np.where(node_sizes(linkage)[groups] >= min_size, groups, UNASSIGNED))
