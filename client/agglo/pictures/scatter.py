"""The rows as points in the colours of their clusters."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from agglo.files import FilePath
from agglo.fitted import scaled
from agglo.pictures import figures
from agglo.pictures.colouring import PALETTE, Colouring, colour_of, describe
from agglo.pictures.lettering import literal, printable
from agglo.pictures.table import table_of
from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.errors import InputError
from agglo_kernels.prepare import row_transforms
from agglo_kernels.runtime.arrays import Floats, Ints

MOST_VECTOR_POINTS = 5_000
ROWS_TO_FIT = 20_000


def scatter(
    tree: TreeData,
    data: object,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    height: float | None = None,
    min_size: int = 1,
    features: Sequence[str | int] | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    first_row: int = 0,
) -> Axes:
    """Plot two `features`, by name or number, or else the first two principal components."""
    colouring = Colouring.of(tree, k, height, min_size)
    points, titles = _coordinates(tree, data, features, first_row)
    ax = ax or figures.new_figure(path, 8.5, 6).add_subplot()
    _draw_points(ax, points, colouring.labels)
    _add_legend(ax, colouring.labels)
    figures.lighten_frame(ax, "left", "bottom")
    titles = [printable(text, 36) for text in titles]
    ax.set_xlabel(titles[0], fontsize=9, **literal(titles))
    ax.set_ylabel(titles[1], fontsize=9, **literal(titles))
    figures.add_heading(
        ax, "Clusters" if title is None else title, describe(tree), colouring.caption
    )
    return figures.save(ax, path)


def _coordinates(
    tree: TreeData, data: object, features: Sequence[str | int] | None, first_row: int
) -> tuple[Floats, list[str]]:
    rows, columns = table_of(tree, data, first_row)
    if features is not None:
        if isinstance(features, str) or len(features) != 2:
            raise InputError(f"features must be two columns, not {features!r:.80}")
        chosen = [_column(feature, columns) for feature in features]
        return rows[:, chosen], [columns[column] for column in chosen]
    if len(columns) == 1:
        return np.column_stack([rows, first_row + np.arange(tree.rows)]), [columns[0], "Row"]
    if len(columns) == 2:
        return rows, columns
    rows = scaled(tree, rows)
    metric = tree.options.resolved().metric_properties
    if metric.angular and metric.transform:  # without the length and level that it ignores
        rows = getattr(row_transforms, metric.transform)(rows)
    points, shares = _principal_components(rows)
    return points, [
        f"Principal component {number} ({share:.0%} of variance)"
        for number, share in enumerate(shares, 1)
    ]


def _column(feature: str | int, columns: list[str]) -> int:
    if feature in columns:
        return columns.index(str(feature))
    if isinstance(feature, int | np.integer) and 0 <= feature < len(columns):
        return int(feature)
    raise InputError(
        f"no feature {feature!r:.80}: use a number from 0 to {len(columns) - 1} "
        f"or one of {', '.join(columns):.300}"
    )


def _principal_components(rows: Floats) -> tuple[Floats, Floats]:
    """Two components by subspace iteration, whose cost is linear in both rows and columns."""
    centred = rows - rows.mean(axis=0)
    extent = max(centred.max(), -centred.min())
    if not extent:
        return np.zeros((len(rows), 2)), np.zeros(2)
    centred /= extent  # squares neither overflow nor underflow
    random = np.random.default_rng(0)
    sample = centred[random.permutation(len(rows))[:ROWS_TO_FIT]]
    basis = random.standard_normal((rows.shape[1], min(rows.shape[1], 16)))
    for _ in range(8):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    reduced = centred @ basis
    axes = basis @ np.linalg.eigh(reduced.T @ reduced).eigenvectors[:, [-1, -2]]
    points = centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]]))
    return points * extent, np.square(points).sum(axis=0) / np.vdot(centred, centred)


def _draw_points(ax: Axes, points: Floats, labels: Ints) -> None:
    """One artist a colour, which is many times faster than a colour a point; small ones on top."""
    shades = np.where(labels == UNASSIGNED, UNASSIGNED, labels % len(PALETTE))
    present, counts = np.unique(shades, return_counts=True)
    diameter = float(np.clip(22 / len(points) ** 0.25, 1.0, 7.0))
    for shade, count in sorted(zip(present, counts, strict=True), key=lambda pair: -pair[1]):
        ax.plot(
            *points[shades == shade].T,
            linestyle="none",
            marker="o",
            markersize=max(diameter, 4.0) if count <= 10 else diameter,
            markeredgewidth=0,
            color=colour_of(shade),
            alpha=0.85,
            rasterized=len(points) > MOST_VECTOR_POINTS,
        )


def _add_legend(ax: Axes, labels: Ints) -> None:
    present, sizes = np.unique(labels, return_counts=True)
    room = max(int(figures.size_in_points(ax)[1] / 14) - 2, 1)
    listed = np.sort(np.argsort(-sizes, kind="stable")[: min(len(PALETTE), room)])
    ax.legend(
        [Line2D([], [], ls="none", marker="o", color=colour_of(i)) for i in present[listed]],
        [f"{'none' if present[i] == UNASSIGNED else present[i]} ({sizes[i]:,})" for i in listed],
        title="Cluster (rows)" if len(listed) == len(present) else "Largest clusters (rows)",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=8,
        title_fontsize=8.5,
        handletextpad=0.2,
        alignment="left",
    )
