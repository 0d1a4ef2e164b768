"""Weighted means and spreads of columns, which may be sparse or have NaN for gaps."""

import math
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.analysis.pairs import grouped
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.runtime.memory import require_memory


class Means(NamedTuple):
    means: Floats
    """A line for each group. NaN where the group has only gaps."""
    masses: Floats
    """The weight behind each mean; one column if all are alike."""

    def of_unions(self, unions: Any) -> Floats:
        """The means of the groups that each line of a 0/1 matrix selects; None selects each."""
        if unions is None:
            return self.means
        with np.errstate(invalid="ignore"):
            sums = unions @ np.nan_to_num(self.means * self.masses)
            return np.asarray(sums / (unions @ self.masses))


def group_means(rows: Array, groups: Ints, weights: Floats) -> Means:
    """Rows of group -1 are left out."""
    order, edges = grouped(groups)
    starts, sizes, shares = edges[:-1], np.diff(edges), weights[order, None]
    _require_room(len(sizes), rows.shape[1])
    masses = np.add.reduceat(shares, starts)
    if not isinstance(rows, np.ndarray):
        from scipy.sparse import csr_array

        members = csr_array((shares[:, 0], order, edges), shape=(len(sizes), rows.shape[0]))
        return Means((members @ rows).toarray() / masses, masses)
    # Averaging offsets from a member keeps a constant column exactly constant.
    offsets = rows[order]
    anchors = offsets[starts]
    if (gaps := np.isnan(offsets)).any():
        anchors, masses = np.fmin.reduceat(offsets, starts), np.add.reduceat(~gaps * shares, starts)
    offsets -= np.repeat(anchors, sizes, axis=0)
    offsets[gaps] = 0
    offsets *= shares
    with np.errstate(invalid="ignore"):
        return Means(anchors + np.add.reduceat(offsets, starts) / masses, masses)


def category_shares(codes: Floats, categories: int, groups: Ints, weights: Floats) -> Means:
    """The share of each category among a group's rows that have one."""
    count, known = int(groups.max()) + 1, ~np.isnan(codes) & (groups != UNASSIGNED)
    _require_room(count, categories)
    cells = groups[known] * categories + codes[known].astype(np.int64)
    totals = np.bincount(cells, weights[known], count * categories).reshape(count, categories)
    masses = totals.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return Means(totals / masses, masses)


def overall_moments(rows: Array, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each column."""
    everyone = np.zeros(len(weights), np.int64)
    mean = group_means(rows, everyone, weights).means[0]
    if not isinstance(rows, np.ndarray):
        squares = group_means(rows.power(2), everyone, weights).means[0]
        return mean, np.sqrt(np.maximum(squares - mean**2, 0))
    offsets = rows - mean
    unit = np.fmax.reduce(np.abs(offsets), initial=np.finfo(float).tiny)  # so no square overflows
    offsets /= unit
    return mean, unit * np.sqrt(group_means(offsets * offsets, everyone, weights).means[0])


def calinski_harabasz(rows: Array, labels: Ints) -> float | None:
    """The variance between clusters over that within them; None where either has no meaning."""
    labelled = labels != UNASSIGNED
    if not labelled.all():
        rows, labels = rows[labelled], labels[labelled]
    count, clusters = len(labels), int(labels.max(initial=0)) + 1
    if not 1 < clusters < count:
        return None
    rows = rows / (abs(rows).max() or 1.0)  # so no square overflows
    means, sizes = group_means(rows, labels, np.ones(count))
    between = float((sizes * (means - (sizes * means).sum(axis=0) / count) ** 2).sum())
    if isinstance(rows, np.ndarray):
        rows -= means[labels]
        within = float(np.einsum("ij,ij->", rows, rows))
    else:
        within = float(rows.power(2).sum() - (sizes * means**2).sum())
    if within <= 0:
        return math.inf if between else None
    return between / (clusters - 1) / (within / (count - clusters))


def _require_room(groups: int, columns: int) -> None:
    require_memory(48 * groups * columns, f"describing {groups:,} clusters by {columns:,} columns")
