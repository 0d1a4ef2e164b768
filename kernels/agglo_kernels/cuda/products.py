"""Neighbour search in many dimensions; quantized.cuh has the proof of the bound."""

import math
from itertools import count
from typing import Any, NamedTuple

import cupy
import numpy as np

from agglo_kernels.algorithms.state import Points, Query
from agglo_kernels.cuda.launch import SLICE, WARP, WorkMeter, launch
from agglo_kernels.cuda.source import PANEL, SHORT_LIST, THREADS
from agglo_kernels.cuda.tiles import has_everyone
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN
from agglo_kernels.runtime.arrays import Array, to_host

_BLOCKS = 528  # enough to fill a large card twice
_SPEED_UP = 256  # of tensor cores over float64, in deciding how much one launch may do
_FLOAT32_INFINITY = 0x7F800000
_EVEN_DIVISORS = 0.9


class Frame(NamedTuple):
    """Moves and scales the centres so that a typical one lies well within float16's range."""

    origin: Array
    scale: float

    @classmethod
    def around(cls, points: Points) -> "Frame":
        sample = to_host(points.values[cupy.arange(0, points.total, max(1, points.total // 256))])
        origin = np.median(sample, axis=0)
        typical = np.median(np.linalg.norm(sample - origin, axis=1))
        return cls(cupy.asarray(origin), 2.0 ** min(max(7 - math.frexp(typical)[1], -480), 480))


def padded_depth(points: Points) -> int:
    return int(-(-points.values.shape[1] // 32) * 32)


def records(size: int, *shape: int) -> Array:
    """Room for a kernel's structs of 8 or 16 bytes. The type is only a way to count those."""
    return cupy.empty(shape, f"complex{8 * size}")


class Quantized(NamedTuple):
    panels: Array
    rows: Array
    slots: Array

    @classmethod
    def blank(cls, points: Points, count: int) -> "Quantized":
        height = -(-count // PANEL)
        panels = records(16, height, PANEL * padded_depth(points) // 8)
        return cls(panels, records(16, height * PANEL), cupy.empty(height * PANEL, "int32"))

    def turn_cost(self) -> int:
        """Of these queries with one panel of targets, in the units of launch.SLICE."""
        return int(len(self.rows) * (64 * PANEL + 8 * self.panels.shape[1]) // _SPEED_UP)

    def threads_for(self, turns: int) -> int:
        return len(self.panels) * min(-(-_BLOCKS // len(self.panels)), turns) * THREADS


def in_panels(query: Query, frame: Frame, slots: Array, stride: int = 1) -> Quantized:
    out = Quantized.blank(query.clusters.points, len(slots))
    source = query.clusters, frame, slots, len(slots), stride, query.groups
    launch("quantize", WARP * len(out.rows), *source, query.lists.ceiling, out)
    return out


def _shuffled(query: Query, frame: Frame, slots: Array) -> Quantized:
    """In sorted data each next target would be nearer than the last, and displace it."""
    stride = next(i for i in count(int(0.618 * len(slots))) if math.gcd(i, len(slots)) == 1)
    return in_panels(query, frame, slots, stride)


def no_candidates(asked: Quantized, room: int) -> tuple[Array, Array, Array]:
    """What the kernels call Candidates."""
    width = len(asked.rows)
    lost = cupy.full(width, _FLOAT32_INFINITY, "int32")
    return records(8, room, width), cupy.zeros(width, "int32"), lost


def room_for_candidates(list_length: int) -> int:
    """A launch meets twice as many targets as all before it, so it notes about twice a list."""
    return PANEL if list_length <= SHORT_LIST else 2 * PANEL


def bounded_search(meter: WorkMeter, query: Query, frame: Frame) -> Steps[None]:
    clusters, lists, queries, targets, _ = query
    mutual = has_everyone(query)
    asked = _shuffled(query, frame, queries)
    offered = asked if mutual else _shuffled(query, frame, targets)
    kernel, *sides = _mutual_kernel(query, asked) if mutual else ("filter_pairs", asked, offered)
    height, width = len(asked.panels), len(asked.rows)
    found = no_candidates(asked, room_for_candidates(lists.other.shape[1]))
    turns = height // 2 + 1 if mutual else len(offered.panels)
    cost = asked.turn_cost()
    launch("clear_lists", WARP * len(queries), lists, queries, len(queries))
    first = 0
    while first < turns:
        last = min(3 * first - mutual, first + SLICE // cost + 1, turns) if first else 1
        launch(kernel, asked.threads_for(last - first), *sides, found, first, last)
        rooted = clusters.points.metric == EUCLIDEAN
        launch("collect", width, asked, offered, found, lists, frame, rooted)
        meter.done, meter.total = len(queries) * last // turns, len(queries)
        yield from meter.spend((last - first) * cost)
        first = last


def _mutual_kernel(query: Query, everyone: Quantized) -> tuple[Any, ...]:
    """Its name and first arguments. One takes fewer steps, if a divisor can stand for all."""
    divisors = to_host(query.clusters.divisor)
    if divisors.mean() >= _EVEN_DIVISORS * (largest := float(divisors.max())):
        return "filter_even_pairs", everyone, largest
    return "filter_mutual_pairs", everyone
