"""Neighbour search in many dimensions; products.cu has the kernels and the proof of the bound."""

import math
from typing import NamedTuple

import cupy
import numpy as np

from agglo_kernels.algorithms.state import Clusters, Points, Query
from agglo_kernels.cuda.launch import SLICE, WARP, WorkMeter, launch
from agglo_kernels.cuda.source import PANEL, SHORT_LIST, STREAMS
from agglo_kernels.events import Steps
from agglo_kernels.metrics import EUCLIDEAN
from agglo_kernels.runtime.arrays import Array, to_host

QUERY_PANELS = 2048
_BLOCKS = 528  # enough to fill a large card twice
_SPEED_UP = 256  # of tensor cores over float64, in deciding how much one launch may do
_PRIME = 2654435761


class Frame(NamedTuple):
    """Moves and scales the centres so that a typical one lies well within float16's range."""

    origin: Array
    scale: float

    @classmethod
    def around(cls, points: Points) -> "Frame":
        sample = to_host(points.values[:: max(1, points.total // 256)])
        origin = np.median(sample, axis=0)
        typical = np.median(np.linalg.norm(sample - origin, axis=1))
        return cls(cupy.asarray(origin), 2.0 ** min(max(7 - math.frexp(typical)[1], -480), 480))


class _Quantized(NamedTuple):
    panels: Array
    """A complex128 is only a way to count 16 bytes."""
    traits: Array
    slots: Array
    groups: Array

    @classmethod
    def of(
        cls, clusters: Clusters, frame: Frame, slots: Array, groups: Array, of_targets: bool
    ) -> "_Quantized":
        count, depth = -(-len(slots) // PANEL), -(-clusters.points.values.shape[1] // 32) * 32
        padded = cupy.full(count * PANEL, -1, "int64")
        padded[: len(slots)] = slots
        panels = cupy.empty((count, PANEL * depth // 8), "complex128")
        quantized = cls(panels, cupy.empty((len(padded), 2), "float32"), padded, groups[padded])
        launch("quantize", WARP * len(padded), clusters, quantized, *frame, of_targets)
        return quantized

    def part(self, first: int, count: int) -> "_Quantized":
        rows = slice(first * PANEL, (first + count) * PANEL)
        return _Quantized(self.panels[first : first + count], *(array[rows] for array in self[1:]))


def bounded_search(meter: WorkMeter, query: Query, frame: Frame) -> Steps[None]:
    clusters, lists, queries, targets, groups = query
    # In sorted data each next target would be nearer than the last, and displace it.
    shuffled = targets[cupy.arange(len(targets)) * _PRIME % len(targets)]
    asked = _Quantized.of(clusters, frame, queries, groups, False)
    offered = _Quantized.of(clusters, frame, shuffled, groups, True)
    units = 2 / frame.scale**2, clusters.points.metric == EUCLIDEAN
    panel_cost = PANEL * PANEL * (64 + clusters.points.values.shape[1]) // _SPEED_UP
    launch("clear_lists", WARP * len(queries), lists, queries, len(queries))
    for top in range(0, len(asked.panels), QUERY_PANELS):
        meter.done, meter.total = top * PANEL, len(queries)
        some = asked.part(top, QUERY_PANELS)
        height = len(some.panels)
        step = max(STREAMS, SLICE // (height * panel_cost))
        for left in range(0, len(offered.panels), step):
            others = offered.part(left, step)
            splits = max(1, min(_BLOCKS // height, len(others.panels) // (8 * STREAMS), 64))
            shape = height * PANEL, splits * STREAMS * SHORT_LIST
            found = cupy.empty(shape, "float32"), cupy.empty(shape, "int32"), *units
            block = WARP * STREAMS
            launch("filter_pairs", height * splits * block, some, others, lists, found, block=block)
            launch("collect", height * PANEL, some, found, lists)
            yield from meter.spend(height * len(others.panels) * panel_cost)
