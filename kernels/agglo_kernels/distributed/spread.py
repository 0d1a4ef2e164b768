"""A back end whose searches run on a Dask cluster, and all else on the coordinator's own."""

import logging
import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from agglo_kernels.arrays import Array, Floats, to_host
from agglo_kernels.backend import Backend
from agglo_kernels.distributed import blocks
from agglo_kernels.distributed.blocks import Block, slots_of
from agglo_kernels.distributed.folding import fold
from agglo_kernels.distributed.replicas import Replicas
from agglo_kernels.distributed.tasks import ScoreBlock, SearchBlock
from agglo_kernels.distributed.team import Task, Team, WorkLostError
from agglo_kernels.errors import DeviceError
from agglo_kernels.events import SEARCHING, Found, Loop, Progress, Steps
from agglo_kernels.geometry import Geometry, Units
from agglo_kernels.memory import ROW_BYTES, require_memory
from agglo_kernels.state import EUCLIDEAN, STORED, Clusters, Neighbours, Points, condensed_start

_QUERIES_AS_SLOW_AS_SENDING = 256
_ATTEMPTS = 5
"""A search gives up after this many losses with no task finished between them."""
_log = logging.getLogger(__name__)


class SpreadBackend:
    def __init__(self, team: Team, local: Backend, device: str) -> None:
        self._team, self._local, self._device = team, local, device
        self._replicas: dict[bool, Replicas] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._local, name)

    def close(self) -> None:
        while self._replicas:
            self._replicas.popitem()[1].forget()
        self._team.close()
        self._local.close()

    def quick_search(
        self,
        clusters: Clusters,
        lists: Neighbours,
        queries: Array,
        targets: Array,
        groups: Array,
        enough: Array,
    ) -> Steps[Array | None]:
        """A worker that has no bounds for its block searches it exactly."""
        if _is_slight(clusters, queries, targets):
            return self._local.quick_search(clusters, lists, queries, targets, groups, enough)
        return self._search(clusters, lists, queries, targets, groups, enough)

    def exact_search(
        self, clusters: Clusters, lists: Neighbours, queries: Array, targets: Array, groups: Array
    ) -> Steps[Array]:
        if _is_slight(clusters, queries, targets):
            return self._local.exact_search(clusters, lists, queries, targets, groups)
        return self._search(clusters, lists, queries, targets, groups, None)

    def _search(
        self,
        clusters: Clusters,
        lists: Neighbours,
        queries: Array,
        targets: Array,
        groups: Array,
        enough: Array | None,
    ) -> Steps[Array]:
        """Exact without `enough`. Gives the slots whose lists it filled."""
        if 2 * _points(clusters, queries) > _points(clusters, targets):
            queries = targets  # every pair once is less work
        found = Neighbours.empty(np, len(groups), lists.other.shape[1], lists.ceiling)
        found.bound[:] = lists.ceiling
        coarse = enough is not None and lists.ceiling == math.inf and self._filters(clusters)
        replicas, host_groups, cuts = self._replicas_of(clusters, coarse), to_host(groups), None
        if enough is not None and queries is not targets and not coarse:
            cuts = np.empty(len(groups))
            cuts[to_host(queries)] = to_host(enough)

        def function(block: Block) -> SearchBlock:
            left, slots = slots_of(block.left), slots_of(block.shards)
            limits = found.bound[slots if queries is targets else left, -1]
            return SearchBlock(
                *(self._device, len(left), enough is None, lists.ceiling),
                *(host_groups[slots], limits, None if cuts is None else cuts[left]),
            )

        yield from self._spread(replicas, queries, targets, function, lambda _, o: fold(found, o))
        slots = to_host(queries)
        other, bound, exact = (array.take(slots, axis=0) for array in found[:3])
        if replicas.rounder:
            bound, exact = replicas.rounder.true_bounds(slots, bound), np.zeros_like(exact)
        for ours, theirs in zip(lists[:3], (other, bound, exact), strict=True):
            ours[queries] = self._local.xp.asarray(theirs)
        return queries

    def _filters(self, clusters: Clusters) -> bool:
        """Whether workers would bound scores in low precision, and so need no more than that."""
        points = clusters.points
        by_products = points.metric <= EUCLIDEAN and not self._local.needs_centres(points)
        return by_products and not clusters.by_members

    def greedy(self, clusters: Clusters, lists: Neighbours, live: Array) -> Loop:
        """The matrix of the last clusters takes a pass over all their members: spread that too."""
        count, xp = len(live), self._local.xp
        if not clusters.by_members or 8 * count * count > ROW_BYTES:
            if count > self._local.few_rows:
                _log.warning(f"the last {count:,} merges come one by one, on the coordinator alone")
            yield from self._local.greedy(clusters, lists, live)
            return
        require_memory(12 * count * count, f"the matrix of the last {count:,} clusters")
        replicas = self._replicas_of(clusters, coarse=False)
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

        yield from self._spread(replicas, live, live, function, receive)
        live = xp.asarray(replicas.order())
        points = Points(xp.asarray(condensed)[None], count, STORED, 1.0)
        rest = Geometry(clusters.rule, points, clusters.mass[live], Units(False, 0, 1))
        with closing(self._local.cluster_few(rest)) as loop:
            for step in loop:
                if isinstance(step, Found):
                    step = step._replace(a=live[step.a], b=live[step.b])
                yield step

    def _replicas_of(self, clusters: Clusters, coarse: bool) -> Replicas:
        if coarse not in self._replicas:
            self._replicas[coarse] = Replicas(self._team, clusters, coarse)
        return self._replicas[coarse]

    def _spread(
        self,
        replicas: Replicas,
        queries: Array,
        targets: Array,
        function: Callable[[Block], Callable[..., Any]],
        receive: Callable[[Block, Any], None],
    ) -> Steps[None]:
        """Receive the result of each block once, whichever workers come and go."""
        team, work = self._team, _work(replicas.clusters, queries, targets)
        team.open()
        done: set[int] = set()
        failures = 0
        while True:
            yield from team.muster()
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
                with closing(team.run(tasks, homes)) as results:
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


def _points(clusters: Clusters, slots: Array) -> int:
    return int(clusters.size[slots].sum()) if clusters.by_members else len(slots)


def _work(clusters: Clusters, queries: Array, targets: Array) -> float:
    """Pairs times columns, counting the upkeep of the lists as 16 more."""
    asked, held = _points(clusters, queries), _points(clusters, targets)
    return min(asked, held / 2) * held * int(clusters.points.values.shape[1] + 16)


def _is_slight(clusters: Clusters, queries: Array, targets: Array) -> bool:
    """Whether this search is quicker done here than sent, and a small part of the job too."""
    total, columns = clusters.points.values.shape
    whole = total * total / 2 * (columns + 16)
    sending = (
        blocks.TASK_WORK / 8 + _QUERIES_AS_SLOW_AS_SENDING * _points(clusters, targets) * columns
    )
    return bool(_work(clusters, queries, targets) < min(sending, whole / 50))
