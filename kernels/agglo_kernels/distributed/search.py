"""The searches and the last matrix, on a Dask cluster. The coordinator's back end does the rest."""

import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.plan import renamed
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.algorithms.state import Clusters, Neighbours, Points, Query, condensed_start
from agglo_kernels.cpu.search.lists import combine
from agglo_kernels.distributed import blocks
from agglo_kernels.distributed.blocks import Block, slots_of
from agglo_kernels.distributed.connection import Connection, Task, WorkLostError
from agglo_kernels.distributed.replicas import Replicas
from agglo_kernels.distributed.strategy import DaskStrategy
from agglo_kernels.distributed.tasks import Candidates, ScoreBlock, SearchBlock
from agglo_kernels.errors import DeviceError
from agglo_kernels.events import SEARCHING, Loop, Progress, Steps
from agglo_kernels.metrics import PRECOMPUTED
from agglo_kernels.runtime.arrays import Array, Floats, to_host
from agglo_kernels.runtime.memory import require_memory

_ATTEMPTS = 5
"""A search gives up after this many losses with no task finished between them."""
_log = logging.getLogger(__name__)


class DaskKernels:
    """Both `SearchKernels` and `GenericKernels`. `device` is the kind that the workers use."""

    def __init__(self, connection: Connection, local: Backend, strategy: DaskStrategy, device: str):
        self._connection, self._local, self._device = connection, local, device
        self._strategy = strategy
        self._replicas: dict[bool, Replicas] = {}
        self.nearby_order, self.both_ways = local.search.nearby_order, local.search.both_ways
        self.refine, self.on_few_points = local.search.refine, local.generic.on_few_points

    def close(self) -> None:
        while self._replicas:
            self._replicas.popitem()[1].forget()
        self._connection.close()
        self._local.search.close()

    def bounded(self, query: Query, enough: Array) -> Steps[Array | None]:
        """A worker that has no bounds for its block searches it exactly."""
        sent = self._strategy.sends_search(query)
        return self._search(query, enough) if sent else self._local.search.bounded(query, enough)

    def exact(self, query: Query) -> Steps[Array]:
        sent = self._strategy.sends_search(query)
        return self._search(query, None) if sent else self._local.search.exact(query)

    def _search(self, query: Query, enough: Array | None) -> Steps[Array]:
        """Exact without `enough`. Gives the slots whose lists it filled."""
        self._strategy.note(Route.DASK_SEARCH)
        clusters, lists, queries, targets, groups = query
        if 2 * clusters.count_points(queries) > clusters.count_points(targets):
            queries = targets  # every pair once is less work
        found = Neighbours.empty(np, len(groups), lists.other.shape[1], lists.ceiling)
        found.bound[:] = lists.ceiling
        compressed = enough is not None and self._strategy.compresses(query)
        exact = [not compressed]
        replicas, host_groups, cuts = self._replicas_of(clusters, compressed), to_host(groups), None
        if enough is not None and queries is not targets and not compressed:
            cuts = np.empty(len(groups))
            cuts[to_host(queries)] = to_host(enough)

        def function(block: Block) -> SearchBlock:
            left, slots = slots_of(block.left), slots_of(block.shards)
            limits = found.bound[slots if queries is targets else left, -1]
            return SearchBlock(
                *(self._device, len(left), enough is None, lists.ceiling),
                *(host_groups[slots], limits, None if cuts is None else cuts[left]),
            )

        def receive(_: Block, candidates: Candidates) -> None:
            combine(found, *candidates[:3])
            exact.append(candidates.exact)

        yield from self._run_blocks(replicas, queries, targets, function, receive)
        slots = to_host(queries)
        other, bound = found.other[slots], found.bound[slots]
        if replicas.compressor:
            bound = replicas.compressor.true_bounds(slots, bound)
        lists.other[queries], lists.bound[queries] = map(self._local.xp.asarray, (other, bound))
        lists.exact[queries] = all(exact)
        return queries

    def run(self, route: Route, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        """The matrix of the last clusters takes a pass over all their members, so it is shared."""
        count, xp = len(live), self._local.xp
        if route is not Route.DASK_MATRIX:
            if count > self._strategy.few_rows:
                _log.warning(f"the last {count:,} merges come one by one, on the coordinator alone")
            yield from self._local.generic.run(route, clusters, lists, live)
            return
        require_memory(12 * count * count, f"the matrix of the last {count:,} clusters")
        replicas = self._replicas_of(clusters, compressed=False)
        condensed = np.empty(count * (count - 1) // 2)

        def function(block: Block) -> ScoreBlock:
            return ScoreBlock(self._device, len(slots_of(block.left)))

        def receive(block: Block, scores: Floats) -> None:
            order, sides = replicas.order(), (block.left, block.right or block.left)
            top, left = (int((order == side[0].slots[0]).argmax()) for side in sides)
            for row, values in enumerate(scores, top):
                first = max(left, row + 1)
                at = condensed_start(count, row) + first
                condensed[at:][: left + len(values) - first] = values[first - left :]

        yield from self._run_blocks(replicas, live, live, function, receive)
        live = xp.asarray(replicas.order())
        points = Points(xp.asarray(condensed)[None], count, PRECOMPUTED, 1.0)
        yield from renamed(self.on_few_points(clusters.method, points, clusters.mass[live]), live)

    def _replicas_of(self, clusters: Clusters, compressed: bool) -> Replicas:
        if compressed not in self._replicas:
            self._replicas[compressed] = Replicas(self._connection, clusters, compressed)
        return self._replicas[compressed]

    def _run_blocks(
        self,
        replicas: Replicas,
        queries: Array,
        targets: Array,
        function: Callable[[Block], Callable[..., Any]],
        receive: Callable[[Block, Any], None],
    ) -> Steps[None]:
        """Receive the result of each block once, whichever workers come and go."""
        connection, work = self._connection, blocks.work_of(replicas.clusters, queries, targets)
        connection.open()
        done: set[int] = set()
        failures = 0
        while True:
            yield from connection.wait_for_workers()
            try:
                shards = asked = yield from replicas.update(to_host(targets))
                if queries is targets:
                    plan = blocks.all_pairs(shards, work)
                else:
                    asked = replicas.select(shards, to_host(queries))
                    plan = blocks.each_with_all(asked, shards, work)
                tasks = {
                    i: Task(
                        [shard.future for shard in block.shards],
                        partial(function, block),
                        partial(receive, block),
                    )
                    for i, block in enumerate(plan)
                    if i not in done
                }
                homes = {shard.future: shard.home for shard in shards + asked}
                with closing(connection.run(tasks, homes)) as results:
                    for finished in results:
                        if finished is not None:
                            done.add(finished)
                            failures = 0
                        yield Progress(SEARCHING, len(done), len(plan))
                return
            except WorkLostError as loss:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise DeviceError(
                        f"Dask workers keep failing; have they enough memory? ({loss})"
                    ) from None
                _log.warning("a Dask worker was lost; sending the shards again")
                replicas.forget()
