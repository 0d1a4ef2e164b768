"""Centres sent as 16-bit integers: an eighth of the bytes of a centre with its residue.

Measured from a common origin, rounding moves no centre by more than u times its length. So a moves
by at most u|a|, and b by u|b|, which is at most u(|a| + their distance). A lower bound between
rounded centres, less u of itself and 2u|a|, is then one between the true centres. That needs only
a's length, so it also serves for a's radius.
"""

import numpy as np

from agglo_kernels.algorithms.state import Clusters
from agglo_kernels.metrics import SQEUCLIDEAN
from agglo_kernels.runtime.arrays import Array, Floats, Ints, to_host

_FLOAT_ERRORS = 2.0**-30
_LEAST_STEP = 1e-150  # its square is still a float64


class Compressor:
    def __init__(self, clusters: Clusters) -> None:
        self._clusters, centre = clusters, clusters.centre
        self._origin = np.median(to_host(centre[:: len(centre) // 256 + 1]), axis=0)
        self._length, self._moved = np.zeros(len(centre)), 0.0

    def fields(self, slots: Array) -> dict[str, Array]:
        """Each centre as whole numbers and the float64 step that they count."""
        from agglo_kernels.cpu.distance import quantized  # the scheduler must not load Numba

        whole, count = self._clusters, len(slots)
        centre, residue, norm = (
            to_host(part[slots]) for part in (whole.centre, whole.residue, whole.residue_norm)
        )
        rows = quantized.unmerged(whole.points._replace(values=centre, total=count))
        copies, out = quantized.Quantized.blank(rows.points, self._origin), np.empty((3, count))
        quantized.round_all(
            rows._replace(residue=residue, residue_norm=norm), copies, _LEAST_STEP, out
        )
        self._length[to_host(slots)] = length = np.maximum(
            np.sqrt(out[1]), quantized.LARGEST * _LEAST_STEP
        )
        self._moved = float((np.sqrt(out[2]) / length).max(initial=self._moved))
        values = copies.values[:, : centre.shape[1]].copy()
        return {"values": values, "step": out[0], "residue_norm": np.zeros(count)}

    def true_bounds(self, slots: Ints, bounds: Floats) -> Floats:
        """Lower bounds for these clusters' lists, from those between rounded centres."""
        squared, u = self._clusters.points.metric == SQEUCLIDEAN, self._moved + _FLOAT_ERRORS
        drift = 2 * u * self._length[slots] / np.sqrt(to_host(self._clusters.divisor)[slots])
        roots = np.sqrt(bounds) if squared else bounds
        lowered: Floats = np.maximum(roots * (1 - u) - drift[:, None], 0.0)
        return lowered * lowered if squared else lowered
