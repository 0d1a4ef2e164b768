"""Neighbour search between clusters of members, by the bounds of members.cu."""

import cupy

from agglo_kernels.algorithms.state import Query
from agglo_kernels.cuda import tiles
from agglo_kernels.cuda.launch import SLICE, WARP, WorkMeter, launch
from agglo_kernels.cuda.products import Frame, Quantized
from agglo_kernels.events import Steps
from agglo_kernels.linkages import COMPLETE
from agglo_kernels.metrics import EUCLIDEAN


def bounded_search(meter: WorkMeter, query: Query, frame: Frame) -> Steps[None]:
    clusters, _, queries, targets, _ = query
    points, select = clusters.points, tiles.selection(query, exact=False)
    unmerged = clusters._replace(residue_norm=cupy.zeros(points.total))
    largest, rooted = clusters.method == COMPLETE, points.metric == EUCLIDEAN
    sides = tiles.Members.of(clusters, queries), tiles.Members.of(clusters, targets)

    def quantized(side: int, owners: slice) -> Quantized:
        members, places = sides[side], sides[side].places(owners)
        out = Quantized.blank(points, len(places))
        source = members.points[places.start :], members.owners[places.start :], len(places)
        launch(
            "quantize_members",
            WARP * len(out.rows),
            unmerged,
            frame,
            *source,
            owners.start,
            side,
            out,
        )
        return out

    whole = range(len(queries)), range(len(targets))
    for rows, columns in tiles.slabs(points, tiles.SLAB_PAIRS, *whole):
        meter.done, meter.total = rows.start, len(queries)
        asked, offered = quantized(0, rows), quantized(1, columns)
        sums = cupy.zeros((rows.stop - rows.start, columns.stop - columns.start))
        step = SLICE // asked.turn_cost() + 1
        for first in range(0, len(offered.panels), step):
            last = min(first + step, len(offered.panels))
            threads = asked.threads_for(last - first)
            launch("fold_members", threads, asked, offered, largest, rooted, sums, first, last)
            yield from meter.spend((last - first) * asked.turn_cost())
        launch("unfold", sums.size, sums, frame, rooted)
        select(rows, columns, sums)
        del asked, offered, sums  # the next slab takes their memory
