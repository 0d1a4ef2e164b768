"""Which clusters two trees of the same rows have in common."""

import numpy as np
from numpy.typing import NDArray

from agglo_kernels.analysis.nodes import children, node_sizes
from agglo_kernels.runtime.arrays import Floats, Ints
from agglo_kernels.runtime.jit import kernel


def shared_clusters(linkage: Floats, starts: Ints, other: Floats) -> NDArray[np.bool_]:
    """For each merge, whether the other tree has a cluster of just its rows (Day, 1985).

    `starts` are our `node_starts`. In our leaf order each of our clusters is a range, so
    only those of theirs that fill one count.
    """
    rows = len(linkage) + 1
    low, high = starts.copy(), starts.copy()
    _fill_ranges(*children(other), low, high)
    sizes = node_sizes(other)
    theirs = (low * (rows + 1) + sizes)[high - low + 1 == sizes]
    return np.isin((starts * (rows + 1) + node_sizes(linkage))[rows:], theirs)


@kernel
def _fill_ranges(left: Ints, right: Ints, low: Ints, high: Ints) -> None:
    for step in range(len(left)):
        node = len(left) + 1 + step
        low[node] = min(low[left[step]], low[right[step]])
        high[node] = max(high[left[step]], high[right[step]])
