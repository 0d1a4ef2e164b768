"""Hold merges until they are final, then release them in order as rows of SciPy's matrix."""

import math
from collections.abc import Iterator

import numpy as np

from agglo_kernels.events import Found, Merges
from agglo_kernels.linkages import Linkage
from agglo_kernels.prepare.transform import Units
from agglo_kernels.runtime.arrays import Floats, Ints, to_host


class DendrogramBuilder:
    """When `release` is called changes the batches, but never the rows."""

    def __init__(
        self, rows: int, linkage: Linkage, units: Units, steps: int, height: float, in_order: bool
    ) -> None:
        """At most that many steps are released, and none from the first above that height on.

        Merges that come `in_order` stay so, though their heights may fall. Others are sorted.
        """
        from agglo_kernels.cpu import numbering  # Numba loads only when a job runs

        self._kernels = numbering
        self.found = self.released = 0
        self.floor = 0.0
        self._linkage, self._units, self._steps, self._height = linkage, units, steps, height
        self._beyond = units.score(height) * (1 + 1e-9) if height < math.inf else height
        self._in_order = in_order
        self._held: list[tuple[Ints, Ints, Floats]] = []
        self._level = np.zeros(rows)
        self._forest = np.empty((rows, 3), np.int32)
        self._forest[:, :2], self._forest[:, 2] = np.arange(rows, dtype=np.int32)[:, None], 1

    def add(self, found: Found) -> None:
        a, b, score = to_host(found.a), to_host(found.b), to_host(found.score)
        if not self._in_order:
            score = np.maximum(score, self.floor)
            if not self._linkage.spanning_tree:
                self._kernels.enforce_monotonic(self._level, a, b, score)
        self._held.append((a, b, score))
        self.found, self.floor = self.found + len(a), max(self.floor, found.floor)

    def has_enough(self) -> bool:
        """Whether no merge still to be found would be released."""
        everything = self.found == len(self._level) - 1
        return everything or self.released == self._steps or self.floor > self._beyond

    def release(self, everything: bool = False) -> Iterator[Merges]:
        """The rows that are now final, if there are any."""
        held, self._held = self._held, []
        if not held:
            return
        a, b, score = held[0] if len(held) == 1 else map(np.concatenate, zip(*held, strict=True))
        if not self._in_order:
            if not everything:
                final, rest = map(np.flatnonzero, (score <= self.floor, score > self.floor))
                self._held = [(a[rest], b[rest], score[rest])]
                a, b, score = a[final], b[final], score[final]
            order = stable_order(score)
            a, b, score = a[order], b[order], score[order]
        heights = self._units.heights(score[: self._steps - self.released])
        if self._height < math.inf and (above := heights > self._height).any():
            heights = heights[: above.argmax()]
            self._steps = self.released + len(heights)
        if len(heights):
            yield self._numbered(a, b, heights)

    def join_pieces(self) -> Iterator[Merges]:
        """After all that a loop found: the merges, at an infinite height, of a graph's pieces."""
        rows = len(self._forest)
        if self.released < rows - 1:
            first, others = np.split(np.flatnonzero(self._forest[:, 0] == np.arange(rows)), [1])
            yield self._numbered(first.repeat(len(others)), others, np.full(len(others), np.inf))

    def _numbered(self, a: Ints, b: Ints, heights: Floats) -> Merges:
        merges = Merges(self.released, np.empty((len(heights), 4)))
        self._kernels.number_merges(self._forest, a, b, heights, self.released, merges.linkage)
        self.released += len(heights)
        return merges

    def groups(self) -> Ints:
        """For each row, a number that it shares with the rows that released merges joined it to."""
        parent = self._forest[:, 0].astype(np.int64)
        while not np.array_equal(above := parent[parent], parent):
            parent = above
        return parent


def stable_order(score: Floats) -> Ints:
    """The stable argsort of scores, none of which is negative."""
    if len(score) < 4096:
        return score.argsort(kind="stable")
    # Sorting values is several times faster than sorting indices, so the low bits hold the index.
    index = (1 << len(score).bit_length()) - 1
    keys = score.view(np.int64) & (np.iinfo(np.int64).max ^ index)
    keys |= np.arange(len(score))
    keys.sort()
    keys &= index
    order: Ints = keys[score[keys].argsort(kind="stable")]  # quick, as it is nearly in order
    return order
