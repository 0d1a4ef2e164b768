"""Centres rounded to float32 for the journey: a quarter of the bytes of a centre with its residue.

Measured from a common origin, a moves by at most u|a| with u = 2**-24, and b by u|b|, which is at
most u(|a| + their distance). So a lower bound between rounded centres, less u of itself and 2u|a|,
is one between the true centres. That needs only a's length, so it also serves for a's radius.
"""

import numpy as np

from agglo_kernels.arrays import Array, Floats, Ints, array_module, to_host
from agglo_kernels.chunks import over_pieces
from agglo_kernels.state import SQUARES, Clusters

_ROUNDING = 2.0**-23  # twice u, which covers the float64 steps too


class Rounder:
    def __init__(self, clusters: Clusters) -> None:
        self._clusters, centre = clusters, clusters.centre
        sample = to_host(centre[:: len(centre) // 256 + 1])
        self._origin = array_module(centre).asarray(np.median(sample, axis=0))
        self._length = np.zeros(len(centre))

    def fields(self, slots: Array) -> dict[str, Array]:
        """Each centre as a float32 direction and a float64 length, which cannot overflow."""
        centre, residue, xp = self._clusters.centre, self._clusters.residue, array_module(slots)
        direction, length = xp.empty((len(slots), centre.shape[1]), "float32"), xp.empty(len(slots))

        def fill(piece: slice) -> None:
            rows = centre.take(slots[piece], axis=0)
            rows -= self._origin
            if self._clusters.blur[slots[piece]].any():
                rows += residue.take(slots[piece], axis=0)
            length[piece] = xp.maximum(xp.sqrt((rows * rows).sum(axis=1)), 1e-150)
            direction[piece] = rows * (1 / length[piece, None])

        over_pieces(fill, direction)
        self._length[to_host(slots)] = to_host(length)
        return {"values": direction, "length": length, "blur": xp.zeros(len(slots))}

    def true_bounds(self, slots: Ints, bounds: Floats) -> Floats:
        """Lower bounds for these clusters' lists, from those between rounded centres."""
        squared = self._clusters.points.metric == SQUARES
        drift = 2 * _ROUNDING * self._length[slots] / np.sqrt(to_host(self._clusters.slack)[slots])
        roots = np.sqrt(bounds) if squared else bounds
        lowered: Floats = np.maximum(roots * (1 - _ROUNDING) - drift[:, None], 0.0)
        return lowered * lowered if squared else lowered
