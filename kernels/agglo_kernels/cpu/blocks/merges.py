"""Try blocks after the first search, and leave the clusters that remain with empty lists."""

import numpy as np

from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Neighbours, Query
from agglo_kernels.cpu.blocks.matrices import merge_in_matrices
from agglo_kernels.cpu.blocks.partition import Blocks
from agglo_kernels.cpu.blocks.separated import least_gap, merges_below
from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.merging import merge_clusters
from agglo_kernels.cpu.search.searcher import CpuSearch
from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.events import Loop


def merge_in_blocks(
    executor: Executor,
    strategy: CpuStrategy,
    search: CpuSearch,
    clusters: Clusters,
    lists: Neighbours,
) -> Loop:
    least, most = strategy.block_rows(clusters)
    blocks = yield from Blocks.joined(executor, lists, most)
    if not strategy.blocks_pay(clusters, blocks.sizes, blocks.inside):
        return
    if clusters.linkage.reducible:
        blocks, everyone = blocks.pooled(least), np.arange(len(lists.other))
        nearest = Neighbours.empty(np, len(everyone), 1, np.inf)
        query = Query(clusters, nearest, everyone, everyone, blocks.of_slot)
        if (yield from search.bounded(query, np.full(len(everyone), np.inf))) is None:
            yield from search.exact(query)
        strategy.note(Route.BLOCK_MATRICES)
        yield from merge_in_matrices(executor, clusters, blocks, nearest.bound[:, 0])
    else:
        gap = yield from least_gap(executor, clusters.centre, blocks)
        if gap <= np.median(lists.bound[:, 0]):  # too few merges lie below it
            return
        strategy.note(Route.SEPARATED_BLOCKS)
        found = yield from merges_below(executor, clusters, lists, blocks, gap)
        yield found
        yield from merge_clusters(executor, clusters, found.a, found.b, found.score, disjoint=False)
    lists.other[:], lists.bound[:] = -1, 0.0
