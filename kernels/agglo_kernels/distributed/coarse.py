"""Centres rounded to 16-bit integers for the journey: an eighth of a centre with its residue.

Measured from a common origin, no centre has moved by more than u times its length. So a moves by
at most u|a|, and b by u|b|, which is at most u(|a| + their distance). A lower bound between rounded
centres, less u of itself and 2u|a|, is then one between the true centres. That needs only a's
length, so it also serves for a's radius.
"""

import numpy as np

from agglo_kernels.arrays import Array, Floats, Ints, array_module, to_host
from agglo_kernels.chunks import over_pieces
from agglo_kernels.events import result_of
from agglo_kernels.state import SQUARES, Clusters

_LARGEST = 32_767
_FLOAT_ERRORS = 2.0**-30
_LEAST_STEP = 1e-150  # its square is still a float64


class Rounder:
    def __init__(self, clusters: Clusters) -> None:
        self._clusters, centre = clusters, clusters.centre
        sample = to_host(centre[:: len(centre) // 256 + 1])
        self._origin = array_module(centre).asarray(np.median(sample, axis=0))
        self._length, self._moved = np.zeros(len(centre)), 0.0

    def fields(self, slots: Array) -> dict[str, Array]:
        """Each centre as whole numbers and the float64 step that they count."""
        centre, residue, xp = self._clusters.centre, self._clusters.residue, array_module(slots)
        values = xp.empty((len(slots), centre.shape[1]), "int16")
        step, length, lost = xp.empty((3, len(slots)))

        def fill(piece: slice) -> None:
            rows = centre.take(slots[piece], axis=0)
            rows -= self._origin
            if self._clusters.blur[slots[piece]].any():
                rows += residue.take(slots[piece], axis=0)
            largest = xp.maximum(rows.max(axis=1), -rows.min(axis=1))
            step[piece] = xp.maximum(largest / _LARGEST, _LEAST_STEP)
            rows *= 1 / step[piece, None]
            length[piece] = xp.maximum(xp.sqrt(xp.einsum("ij,ij->i", rows, rows)), _LARGEST)
            values[piece] = whole = xp.rint(rows)
            rows -= whole
            lost[piece] = xp.sqrt(xp.einsum("ij,ij->i", rows, rows))

        result_of(over_pieces(fill, values))
        self._length[to_host(slots)] = to_host(length * step)
        self._moved = float(to_host(lost / length).max(initial=self._moved))
        return {"values": values, "step": step, "blur": xp.zeros(len(slots))}

    def true_bounds(self, slots: Ints, bounds: Floats) -> Floats:
        """Lower bounds for these clusters' lists, from those between rounded centres."""
        squared, u = self._clusters.points.metric == SQUARES, self._moved + _FLOAT_ERRORS
        drift = 2 * u * self._length[slots] / np.sqrt(to_host(self._clusters.slack)[slots])
        roots = np.sqrt(bounds) if squared else bounds
        lowered: Floats = np.maximum(roots * (1 - u) - drift[:, None], 0.0)
        return lowered * lowered if squared else lowered
