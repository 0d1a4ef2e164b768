"""Write exact distances and scores into matrices."""

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.kinds import pack, tile
from agglo_kernels.cpu.distance.metrics import TILE_ROWS
from agglo_kernels.cpu.distance.scores import (
    BLOCK_ROWS,
    Workspace,
    block,
    pair_cost,
    panel_for,
    point_cost,
)
from agglo_kernels.cpu.executor import Executor, aligned
from agglo_kernels.cpu.simd import PANEL
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_bool, lean_kernel


def fill_distances(
    executor: Executor, points: Points, rows: Array, columns: Array, out: Array
) -> Steps[None]:
    """out[r, c] = distance(rows[r], columns[c]); `out` may have more columns."""
    bands = -(-len(rows) // BLOCK_ROWS)

    def work(first: int, last: int) -> None:
        workspace = aligned(TILE_ROWS, PANEL, make=np.empty)
        _distances(points, rows, columns, panel_for(points, executor), workspace, out, first, last)

    cost = len(rows) * len(columns) * point_cost(points)
    return executor.run(_distances, work, bands * -(-len(columns) // PANEL), cost)


@lean_kernel
def _distances(
    points: Points,
    rows: Array,
    columns: Array,
    panel: Array,
    workspace: Array,
    out: Array,
    first: int,
    last: int,
) -> None:
    panels = (len(columns) + PANEL - 1) // PANEL
    for task in range(first, last):
        band, left = task // panels * BLOCK_ROWS, task % panels * PANEL
        lanes = columns[left : left + PANEL]
        pack(points, lanes, panel)
        for top in range(band, min(band + BLOCK_ROWS, len(rows)), TILE_ROWS):
            some = rows[top : top + TILE_ROWS]
            tile(points, some, lanes, panel, workspace)
            for r in range(len(some)):
                if len(lanes) == PANEL:
                    values = simd.load(workspace, r * PANEL, PANEL)
                    simd.store(out, (top + r) * out.shape[1] + left, values)
                else:
                    for c in range(len(lanes)):
                        out[top + r, left + c] = workspace[r, c]


def fill_scores(
    executor: Executor,
    clusters: Clusters,
    slots: Array,
    wanted: Array,
    live: Array,
    out: Array,
    at: Array,
    known: int = 0,
) -> Steps[None]:
    """out[at[i], live[j]] = score(slots[wanted[i]], slots[live[j]]).

    If `wanted` is `live`, `out` is the whole matrix, and each pair is computed once. Those
    among the first `known` are left as they are.
    """
    square, columns, rows = wanted is live, slots[wanted], slots[live]

    def work(first: int, last: int) -> None:
        workspace = Workspace.for_points(clusters.points, executor)
        _scores(clusters, (rows, columns, live, at), square, known, workspace, out, first, last)

    tasks = -(-len(rows) // BLOCK_ROWS) * -(-len(columns) // PANEL)
    return executor.run(_scores, work, tasks, pair_cost(clusters, rows, columns))


@lean_kernel
def _scores(
    clusters: Clusters,
    slots: tuple[Array, Array, Array, Array],
    square: bool,
    known: int,
    workspace: Workspace,
    out: Array,
    first: int,
    last: int,
) -> None:
    rows, columns, row_places, column_places = slots
    panels = (len(columns) + PANEL - 1) // PANEL
    for task in range(first, last):
        top, left = task // panels * BLOCK_ROWS, task % panels * PANEL
        bottom, lanes = min(top + BLOCK_ROWS, len(rows)), columns[left : left + PANEL]
        top = max(top, left, known) if square else top
        if top >= bottom or simd.is_set(workspace.halt):
            continue
        block(clusters, rows[top:bottom], lanes, as_bool(False), workspace)
        for strip in range(top, bottom, TILE_ROWS):
            for c in range(len(lanes)):
                row = out[column_places[left + c]]
                for r in range(strip, min(strip + TILE_ROWS, bottom)):
                    place = np.uint64(simd.element(row_places, r))
                    row[place] = simd.element(workspace.out, (r - top) * PANEL + c)
        for r in range(top, bottom if square else 0):
            if r >= left + PANEL:
                values = simd.load(workspace.out, (r - top) * PANEL, PANEL)
                simd.store(out, r * out.shape[1] + left, values)
            else:  # the panel's own rows, of which the known ones were left out
                for c in range(known - left):
                    out[r, left + c] = workspace.out[r - top, c]
