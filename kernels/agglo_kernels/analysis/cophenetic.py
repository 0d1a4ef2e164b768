"""The correlation between the rows' distances and the heights at which they join."""

import math

import numpy as np

from agglo_kernels.analysis.nodes import children, leaf_order, node_starts
from agglo_kernels.analysis.pairs import Pairs, Score, sample_places, tile_slices
from agglo_kernels.runtime.arrays import Floats, Ints
from agglo_kernels.runtime.jit import kernel


def cophenetic_correlation(pairs: Pairs, linkage: Floats, sample: int | None) -> Score:
    """Over all pairs that hold a sampled row; NaN if either side is constant.

    Pairs from different pieces of a graph never join, and are left out.
    """
    order = leaf_order(linkage)
    places = sample_places(len(order), sample)
    sampled = len(places) < len(order)
    heights = linkage[:, 2].copy()
    unit = heights.max(initial=0.0, where=np.isfinite(heights))
    if unit == 0:
        return Score(math.nan, sampled)
    # Each two neighbouring leaves are parted by one merge. Any two leaves join at the latest of
    # the merges between them, so a sweep to the right finds it as a running maximum.
    parting = np.empty(len(linkage), np.int64)
    parting[node_starts(linkage)[children(linkage)[1]] - 1] = np.arange(len(linkage))
    # Measuring from one real pair, in units of the top height, averts cancellation and overflow.
    origin = float(pairs.between(order[:1], order[-1:])[0, 0]), float(unit), float(unit)
    sweeps = [(order, parting, places)]
    if sampled:
        sweeps.append((order[::-1], parting[::-1].copy(), len(order) - 1 - places[::-1]))
    sums = np.zeros(6)
    for leaves, merges, chosen in sweeps:
        latest = np.zeros(len(chosen), np.int64)
        for down, across in tile_slices(len(chosen), len(leaves)):
            down = slice(down.start, min(down.stop, int(np.searchsorted(chosen, across.stop - 1))))
            if down.start < down.stop:
                tile = np.ascontiguousarray(pairs.between(leaves[chosen[down]], leaves[across]))
                sums += _moments(
                    tile, chosen[down], across.start, merges, heights, latest[down], origin
                )
    x, y, xx, yy, xy = sums[1:] / max(sums[0], 1)
    spread = (xx - x * x) * (yy - y * y)
    value = np.clip((xy - x * y) / math.sqrt(spread), -1, 1) if spread > 0 else math.nan
    return Score(float(value), sampled)


@kernel
def _moments(
    tile: Floats,
    places: Ints,
    first_place: int,
    parting: Ints,
    heights: Floats,
    latest: Ints,
    origin: tuple[float, float, float],
) -> Floats:
    """Sums of 1, x, y, xx, yy, xy over the leaves right of each place; advances `latest`."""
    sums = np.zeros(6)
    per_unit = 1 / origin[2]
    for row in range(len(places)):
        skipped = max(0, places[row] + 1 - first_place)
        distances = tile[row, skipped:]
        merges = parting[first_place + skipped - 1 :]
        step = latest[row]
        y = (heights[step] - origin[1]) * per_unit
        count = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
        for column in range(len(distances)):
            if merges[column] > step:
                step = merges[column]
                y = (heights[step] - origin[1]) * per_unit
            if y == math.inf:
                break
            count += 1
            x = (distances[column] - origin[0]) * per_unit
            sum_x += x
            sum_y += y
            sum_xx += x * x
            sum_yy += y * y
            sum_xy += x * y
        latest[row] = step
        for which, total in enumerate((count, sum_x, sum_y, sum_xx, sum_yy, sum_xy)):
            sums[which] += total
    return sums
