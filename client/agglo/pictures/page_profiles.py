"""The descriptions of clusters that a page carries in place of the data."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from agglo.features import Features
from agglo.pictures.colouring import Colouring
from agglo.pictures.outline import run_edges
from agglo.profiles import Profile, Profiler, described, rounded
from agglo.summary import profiler_of
from agglo.tables.wording import clipped
from agglo_kernels.analysis.cuts import UNASSIGNED, renumbered
from agglo_kernels.analysis.nodes import node_sizes, node_starts
from agglo_kernels.runtime.arrays import Ints

FEWEST_ROWS = 5
"""A smaller cluster's means would come too close to giving its rows away."""
MOST_MERGES = 2000
_MOST_CELLS = 2_000_000
_MOST_MEANS = 6


def descriptions(colouring: Colouring, data: Any, describe: Any) -> dict[str, list[str]]:
    """Lines of text for the upper branches, as "first-end", and for the opening cut's clusters.

    Clusters that are given as labels are known as "given-LABEL".
    """
    tree = colouring.tree
    features = None if tree.options.metric == "precomputed" else Features.of(tree, data)
    profiler = profiler_of(tree, features, data, [] if describe is None else describe)
    if not profiler.width:
        return {}
    most = int(np.clip(_MOST_CELLS // profiler.width, 20, MOST_MERGES))
    ranges = _ranges(colouring, most)
    edges = np.unique(np.append(ranges, [0, tree.rows]))
    parts = np.empty(tree.rows, np.int64)  # the runs of leaves that no such branch divides
    parts[tree.leaves] = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    places = np.arange(len(edges) - 1)
    firsts, ends = np.searchsorted(edges, ranges).T
    unions = csr_array((firsts[:, None] <= places) & (places < ends[:, None]))
    keys = [f"{first}-{end}" for first, end in ranges.tolist()]
    found = dict(zip(keys, profiler.profiles(parts, unions), strict=True))
    if not colouring.is_level:
        large = _largest(np.bincount(colouring.labels + 1)[1:], most)
        if len(large):
            groups = renumbered(
                np.where(np.isin(colouring.labels, large), colouring.labels, UNASSIGNED)
            )
            labels = colouring.labels[np.unique(groups, return_index=True)[1][-len(large) :]]
            found |= zip(
                (f"given-{label}" for label in labels), profiler.profiles(groups), strict=True
            )
    return {key: _lines(profiler, profile) for key, profile in found.items()}


def _ranges(colouring: Colouring, most: int) -> Ints:
    tree = colouring.tree
    nodes = np.append(tree.linkage[-most:, :2].astype(np.int64), 2 * tree.rows - 2)
    starts = node_starts(tree.linkage)[nodes]
    ranges = np.column_stack([starts, starts + node_sizes(tree.linkage)[nodes]])
    if colouring.is_level:
        edges = run_edges(colouring.leaf_labels)
        large = _largest(np.diff(edges) * (colouring.leaf_labels[edges[:-1]] != UNASSIGNED), most)
        ranges = np.vstack([ranges, np.column_stack([edges[large], edges[large + 1]])])
    return np.unique(ranges[ranges[:, 1] - ranges[:, 0] >= FEWEST_ROWS], axis=0)


def _largest(sizes: Ints, most: int) -> Ints:
    largest = np.argsort(-sizes, kind="stable")[:most]
    return largest[sizes[largest] >= FEWEST_ROWS]


def _lines(profiler: Profiler, profile: Profile) -> list[str]:
    """The traits; and where the columns are few, the means that those do not give."""
    told = {trait.column for trait in profile.traits}
    means = (
        zip(profiler.numeric_names, profile.means, strict=True)
        if len(profile.means) <= _MOST_MEANS
        else ()
    )
    rest = [
        f"{clipped(name)} {rounded(mean)}"
        for name, mean in means
        if name not in told and mean == mean
    ]
    return [described(profile.traits), " · ".join(rest)]
