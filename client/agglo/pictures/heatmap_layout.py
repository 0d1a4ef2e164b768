"""Where the panels of a heat map stand. Their sizes are worked out in inches, so they touch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from agglo.files import FilePath
from agglo.pictures import figures
from agglo.pictures.annotations import BAR_INCHES, Bar, Legend
from agglo.pictures.figures import MARGIN, POINTS_PER_INCH
from agglo.pictures.lettering import inches_of
from agglo_kernels.errors import InputError

MOST_NAMES = 150
NAME_SIZE = 8.5
_SPACE = 0.04


class Contents(NamedTuple):
    """What stands along one side."""

    length: int
    names: list[str]
    bars: list[Bar]
    has_tree: bool = True


def _cell_inches(count: int, least: float, each: float) -> float:
    """Room for one side: roomy for a few names, tight for many, fixed when there are too many."""
    if count > MOST_NAMES:
        return 7.0
    return max(least, min(count * each, 7.0), count * 0.095)


class Layout:
    def __init__(
        self,
        rows: Contents,
        columns: Contents,
        title: str,
        notes: list[str],
        size: Sequence[float] | None,
    ) -> None:
        self._heading = title, notes
        self.depth = _cell_inches(rows.length, 2.0, 0.14)
        self.width = _cell_inches(columns.length, 3.5, 0.28)
        self.legend = Legend(
            columns.bars + rows.bars, self.depth + 1 if size is None else size[1] - 1
        )
        tree = 1.6 if size is None else float(np.clip(size[0] / 6, 1.0, 1.6))
        names = _room_for(rows.names + [bar.name for bar in columns.bars])
        widths = [tree, 0.2, BAR_INCHES * len(rows.bars), self.width, names, self.legend.inches]
        if size is not None:
            self.width = widths[3] = _left_over(size[0], _span(widths) - self.width)
        self._across = _edges(widths)

        self.turned = not figures.fit_side_by_side(
            columns.names, self.width * POINTS_PER_INCH / columns.length
        )
        names = _room_for(columns.names * self.turned + [bar.name for bar in rows.bars])
        heading = figures.heading_inches(
            (_span(widths) - 2 * MARGIN) * POINTS_PER_INCH, title, notes
        )
        above = max(0.55 * tree * columns.has_tree, 0.6 - BAR_INCHES * len(columns.bars))
        heights = [heading, above, BAR_INCHES * len(columns.bars), self.depth, names]
        if size is not None:
            self.depth = heights[3] = _left_over(size[1], _span(heights) - self.depth)
        else:  # a short map may have a tall legend
            heights[4] += max(self.legend.inches_tall - sum(heights[1:]), 0)
        self._down = _edges(heights)
        self._size = (_span(widths), _span(heights)) if size is None else size

    def axes(self, path: FilePath | None, dpi: float | None) -> dict[str, Axes]:
        """A new figure with its heading, and its panels by name."""
        figure = figures.new_figure(path, self._size, dpi)
        figure.set_layout_engine("none")
        (width, height), x, y = self._size, self._across, self._down
        key_top = y[3][0] - 0.4
        boxes = {
            "heading": ((MARGIN, width - MARGIN), (y[0][1], y[0][1] + 0.01)),
            "key": ((MARGIN + 0.1, x[1][1] - 0.1), (key_top, key_top + 0.12)),
            "columns": (x[3], y[1]),
            "column bars": (x[3], y[2]),
            "rows": (x[0], y[3]),
            "band": (x[1], y[3]),
            "row bars": (x[2], y[3]),
            "cells": (x[3], y[3]),
            "legend": (x[5], (y[1][0], y[3][1])),
        }
        axes = {}
        for name, ((left, right), (top, bottom)) in boxes.items():
            if left < right and top < bottom:
                box = (
                    left / width,
                    1 - bottom / height,
                    (right - left) / width,
                    (bottom - top) / height,
                )
                axes[name] = figure.add_axes(box, label=name)
                axes[name].axison = name in ("key", "cells", "row bars", "column bars")
        figures.write_heading(axes["heading"], *self._heading)
        return axes


def _room_for(names: list[str]) -> float:
    return max(inches_of(names, NAME_SIZE) + 0.1, 0.22)


def _edges(lengths: list[float]) -> list[tuple[float, float]]:
    ends = MARGIN - _SPACE + np.cumsum([length and length + _SPACE for length in lengths])
    return [(end - length, end) for end, length in zip(ends.tolist(), lengths, strict=True)]


def _span(lengths: list[float]) -> float:
    return _edges(lengths)[-1][1] + MARGIN


def _left_over(inches: float, taken: float) -> float:
    if inches - taken < 0.5:
        raise InputError(
            f"size leaves no room for the cells: {inches:g} must be {taken + 0.6:.1f} or more"
        )
    return inches - taken
