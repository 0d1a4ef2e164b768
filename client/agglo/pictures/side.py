"""One side of a heat map: the order of its rows or columns, the gaps, and the cells that fit."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from agglo.pictures.outline import run_edges
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.runtime.arrays import Floats, Ints

MOST_CELLS = 800  # along one side: about one a pixel
MOST_GAPS = 30
_GAP_INCHES = 0.04


class Side:
    def __init__(self, order: Ints, gaps: Sequence[int] = (), inches: float = 1) -> None:
        """`gaps` count the rows before each gap."""
        self.order, self.count, self.inches = order, len(order), inches
        self._edges = np.array([0, *gaps, self.count])
        cells = np.ceil(np.diff(self._edges) * min(MOST_CELLS / self.count, 1) - 1e-9).astype(int)
        self._cell_edges = np.cumsum([0, *cells])

    @property
    def _gap(self) -> float:
        """The width of each, in rows."""
        return self.count * min(_GAP_INCHES / self.inches, 0.15 / max(len(self._edges) - 2, 1))

    @property
    def length(self) -> float:
        return self.count + self._gap * (len(self._edges) - 2)

    @cached_property
    def starts(self) -> Ints:
        """The place in `order` at which each cell starts."""
        blocks = zip(pairwise(self._edges), np.diff(self._cell_edges), strict=True)
        starts = [np.linspace(first, end, cells, endpoint=False) for (first, end), cells in blocks]
        return np.concatenate(starts).astype(np.int64)

    @property
    def middles(self) -> Ints:
        """The row in the middle of each cell."""
        places: Ints = (self.starts + np.append(self.starts[1:], self.count)) // 2
        return self.order[places]

    def averaged(self, values: Floats) -> Floats:
        """The rows in order, with neighbours averaged where there are more rows than pixels."""
        cells = (values[rows] for rows in np.split(self.order, self.starts[1:]))
        with np.errstate(invalid="ignore"):
            return np.array([np.nansum(cell, 0) / (~np.isnan(cell)).sum(0) for cell in cells])

    def place(self, positions: Any) -> Floats:
        """Where positions along the leaves are drawn, once the gaps are opened."""
        ends = np.column_stack([self._edges[:-1] + 0.5, self._edges[1:] - 0.5]).ravel()
        shifts = self._gap * (np.arange(len(ends)) // 2)
        return np.asarray(positions + np.interp(positions, ends, shifts))

    def blocks(self) -> list[tuple[slice, float, float]]:
        """The cells between each two gaps, and where they begin and end."""
        return [
            (slice(*self._cell_edges[at : at + 2]), first + at * self._gap, end + at * self._gap)
            for at, (first, end) in enumerate(pairwise(self._edges))
        ]


def gaps_between(labels: Ints) -> list[int]:
    """Where clusters in leaf order change. Among many, only the changes between long runs count."""
    edges = run_edges(labels)
    if len(edges) - 2 <= MOST_GAPS:
        return list(edges[1:-1])
    starts, lengths = edges[:-1], np.diff(edges) * (labels[edges[:-1]] != UNASSIGNED)
    longest = np.sort(starts[np.argsort(-lengths, kind="stable")[:MOST_GAPS]])
    return list(longest[1:][np.diff(labels[longest]) != 0])


def paint(ax: Axes, cells: NDArray[Any], down: Side, across: Side, **style: Any) -> AxesImage:
    """An image for each block. Returns one of them, for a colour bar."""
    for rows, top, bottom in down.blocks():
        for columns, left, right in across.blocks():
            extent = (left, right, bottom, top)
            image = ax.imshow(
                cells[rows, columns], aspect="auto", interpolation="none", extent=extent, **style
            )
    ax.set(xlim=(0, across.length), ylim=(down.length, 0))
    return image
