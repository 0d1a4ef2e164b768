"""Rows of many columns as points in a plane."""

import numpy as np

from agglo.containers import is_sparse
from agglo.features import Features
from agglo.pictures.cells import comparable_numbers
from agglo.tree_data import TreeData
from agglo_kernels.analysis.moments import overall_moments
from agglo_kernels.prepare import row_transforms
from agglo_kernels.runtime.arrays import Array, Floats

ROWS_TO_FIT = 20_000


def projectable(tree: TreeData, features: Features) -> Array:
    """The rows much as the metric sees them. A gap stands at its column's mean."""
    rows = comparable_numbers(tree, features)
    metric = tree.options.resolved().metric_properties
    if is_sparse(rows):
        lengths = np.sqrt(rows.power(2).sum(axis=1))[:, None]
        return rows.multiply(1 / lengths).tocsr() if metric.angular else rows
    if (gaps := np.isnan(rows)).any():
        rows = np.where(gaps, np.nan_to_num(overall_moments(rows, np.ones(tree.rows))[0]), rows)
    if metric.angular and metric.transform:  # without the length and level that it ignores
        return getattr(row_transforms, metric.transform)(rows)
    if not features.categories:
        return rows
    from scipy import sparse

    parts = [sparse.csr_array(rows)]
    for _, codes, texts in features.categorical_columns():  # two categories lie 1 apart
        known = np.flatnonzero(~np.isnan(codes))
        entries = np.full(len(known), 0.5**0.5), (known, codes[known].astype(np.int64))
        parts.append(sparse.csr_array(entries, shape=(tree.rows, len(texts or ()))))
    return sparse.hstack(parts, "csr")


def principal_components(rows: Array) -> tuple[Floats, Floats]:
    """Two components and their shares of the variance.

    Subspace iteration costs time linear in both rows and columns. Sparse rows stay sparse, since
    their mean is taken off each product instead.
    """
    count, width = rows.shape
    rows = rows.copy() if is_sparse(rows) else rows - rows.mean(axis=0)
    extent = max(rows.max(), -rows.min())
    rows /= extent or 1.0  # squares neither overflow nor underflow
    mean = rows.mean(axis=0)
    squares = rows.power(2).sum() if is_sparse(rows) else np.vdot(rows, rows)
    if (variance := squares - count * (mean @ mean)) <= 0:
        return np.zeros((count, 2)), np.zeros(2)
    random = np.random.default_rng(0)
    sample = rows[random.permutation(count)[:ROWS_TO_FIT]]
    basis = random.standard_normal((width, min(width, 16)))
    for _ in range(8):
        reduced = sample @ basis - mean @ basis
        basis = np.linalg.qr(sample.T @ reduced - np.outer(mean, reduced.sum(axis=0))).Q
    reduced = rows @ basis - mean @ basis
    axes = basis @ np.linalg.eigh(reduced.T @ reduced).eigenvectors[:, [-1, -2]]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    points = rows @ axes - mean @ axes
    return points * extent, np.square(points).sum(axis=0) / variance
