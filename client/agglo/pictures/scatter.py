"""The rows as points in the colours of their clusters."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from agglo.containers import is_sparse
from agglo.features import Features
from agglo.files import FilePath
from agglo.other_columns import Column
from agglo.pictures import figures
from agglo.pictures.cells import features_of
from agglo.pictures.colouring import PALETTE, Colouring, colour_of, describe
from agglo.pictures.lettering import literal, shortened
from agglo.pictures.projection import principal_components, projectable
from agglo.tables.wording import counted
from agglo.tree_data import CutOptions, TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats, Ints

MOST_VECTOR_POINTS = 5_000
MOST_CATEGORIES = 30


def scatter(
    tree: TreeData,
    data: object,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    features: Sequence[str | int] | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    size: Sequence[float] | None = None,
    dpi: float | None = None,
    first_row: int = 0,
    **cut: Unpack[CutOptions],
) -> Axes:
    """Plot two `features`, by name or number, or else the first two principal components."""
    figures.check_size(size, dpi, ax)
    colouring = Colouring.of(tree, {"k": k, **cut})
    x, y = _coordinates(tree, features_of(tree, data, first_row), features, first_row)
    ax = ax or figures.new_figure(path, (8.5, 6) if size is None else size, dpi).add_subplot()
    points = np.column_stack([x.values, y.values])
    _draw_points(ax, points, colouring.labels)
    _add_legend(ax, colouring.labels)
    figures.lighten_frame(ax, "left", "bottom")
    titles = shortened([x.name, y.name], 36)
    for axis, text, column in zip((ax.xaxis, ax.yaxis), titles, (x, y), strict=True):
        axis.set_label_text(text, fontsize=9, **literal(titles))
        if column.texts and len(column.texts) <= MOST_CATEGORIES:
            texts = shortened(column.texts, 12)
            axis.set_ticks(range(len(texts)), texts, **literal(texts))
    hidden = int(np.isnan(points).any(axis=1).sum())
    figures.add_heading(
        ax,
        "Clusters" if title is None else title,
        describe(tree),
        colouring.caption,
        f"{counted(hidden, 'row')} with a gap not drawn" if hidden else "",
    )
    return figures.save(ax, path, dpi)


def _coordinates(
    tree: TreeData, table: Features, features: Sequence[str | int] | None, first_row: int
) -> list[Column]:
    def column(place: int) -> Column:
        values = table.rows[:, [place]]
        values = values.toarray() if is_sparse(values) else values
        return Column(table.names[place], values[:, 0], table.categories.get(place))

    if features is not None:
        if isinstance(features, str) or len(features) != 2:
            raise InputError(f"features must be two columns, not {features!r:.80}")
        return [column(_column(feature, table.names)) for feature in features]
    if len(table.names) == 1:
        return [column(0), Column("Row", first_row + np.arange(tree.rows, dtype=np.float64))]
    if len(table.names) == 2:
        return (
            [column(1), column(0)] if tree.options.metric == "haversine" else [column(0), column(1)]
        )
    points, shares = principal_components(projectable(tree, table))
    return [
        Column(f"Principal component {place + 1} ({share:.0%} of variance)", points[:, place])
        for place, share in enumerate(shares)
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
