"""Rule out clusters by their centres: under a norm, no linkage of members scores less."""

from typing import NamedTuple

import numpy as np

from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.cpu import simd
from agglo_kernels.cpu.distance.kinds import pack, tile
from agglo_kernels.cpu.distance.scores import Workspace
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.merging import fill_means
from agglo_kernels.cpu.simd import PANEL, load
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN, HAVERSINE, SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import routine


class CentreFilter(NamedTuple):
    centres: Points
    margin: float
    """More than rounding can have moved two centres apart."""
    squared: bool
    """Whether the scores are squares of the distances."""


class MemberMeans:
    """Keeps the centres of one job's clusters between its searches."""

    def __init__(self, points: Points) -> None:
        # Empty slots keep an old centre, from which `Quantized` finds the data's typical size.
        self._centres = points.values.copy()
        self._largest = max(points.values.max(), -points.values.min())

    def filter(self, executor: Executor, clusters: Clusters) -> Steps[CentreFilter]:
        points, merged = clusters.points, np.flatnonzero(clusters.size > 1)
        yield from fill_means(executor, clusters, merged, self._centres, merged)
        d, squared = self._centres.shape[1], points.metric == SQEUCLIDEAN
        margin = float(self._largest * d * (clusters.size.max() + d) * 2.0**-48)
        centres = points._replace(values=self._centres)
        if squared or points.metric == HAVERSINE:
            centres = Points(self._centres, points.total, EUCLIDEAN, 1.0)
        return CentreFilter(centres, margin, squared)


NO_FILTER = CentreFilter(Points(np.empty((0, 0)), 0, EUCLIDEAN, 0.0), 0.0, False)


@routine
def filter_rows(
    centre_filter: CentreFilter,
    rows: Array,
    columns: Array,
    limits: Array,
    workspace: Workspace,
    passed: Array,
) -> int:
    """List and count the rows that may score within some column's limit."""
    pack(centre_filter.centres, columns, workspace.panel)
    tile(centre_filter.centres, rows, columns, workspace.panel, workspace.out)
    reach, count = load(limits, 0, PANEL), 0
    reach = (simd.root(reach) if centre_filter.squared else reach) + centre_filter.margin
    for r in range(len(rows)):
        passed[count] = rows[r]
        near = simd.not_above(load(workspace.out, r * PANEL, PANEL), reach)
        count += near & (1 << len(columns)) - 1 != 0
    return count
