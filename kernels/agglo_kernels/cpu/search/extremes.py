"""Complete linkage in few columns: a cluster's extreme members stand in for it in a search.

Two clusters score no less than any of their members do, and the extremes come close to that score.
"""

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.merging import span
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import lean_kernel


def extremes_of(executor: Executor, clusters: Clusters) -> Steps[Clusters]:
    """The same clusters, with only the lowest and highest member in each column."""
    ends, live = 2 * clusters.points.values.shape[1], np.flatnonzero(clusters.size)
    members, share = clusters.members.copy(), np.empty_like(clusters.share)
    few = clusters._replace(members=members, share=share, size=clusters.size.clip(max=ends))
    yield from executor.map(_choose, len(live), ends * len(few.members), clusters, live, few)
    return few


@lean_kernel
def _choose(clusters: Clusters, slots: Array, few: Clusters, first: int, last: int) -> None:
    """Move them to the front of each cluster's part of `few.members`."""
    values = clusters.points.values
    for slot in slots[first:last]:
        members = few.members[span(clusters, slot)]
        for end in range(few.size[slot]):
            column, sign, best = end // 2, 1.0 - 2 * (end % 2), end
            for i in range(end + 1, len(members)):
                if sign * values[members[i], column] > sign * values[members[best], column]:
                    best = i
            members[end], members[best] = members[best], members[end]
            few.share[members[end]] = 1 / few.size[slot]  # for the centre filter
