"""Check the values of a list of distances, and leave one for each pair of different rows."""

from typing import NamedTuple

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import PREPARING, Progress, Steps
from agglo_kernels.graph.edges import pair_keys, pairs_of, starts_of_runs
from agglo_kernels.prepare.distance_matrix import Rounding
from agglo_kernels.prepare.intake import place
from agglo_kernels.runtime.arrays import Array, Floats


class DistanceList(NamedTuple):
    edges: Array
    distances: Floats
    by_size: bool
    """Under average linkage, the parts of a union count by their masses, not by their edges."""


def checked_list(edges: Array, values: Array, similarity: bool) -> Steps[tuple[Array, Floats]]:
    """The pairs, in the order of condensed distances, and their distances."""
    values = np.asarray(values, np.float64)
    _refuse(~np.isfinite(values), edges, values, "but every value must be finite")
    rounding, own = Rounding.of(values), edges[:, 0] == edges[:, 1]
    if similarity:
        top = float(np.median(values[own])) if own.any() else 1.0
        rounding = rounding._replace(squared=0.0, typical=abs(top))
        top = round(top) if abs(top - round(top)) <= rounding.near_zero else top
        distances = top - values
        self_fault = f"but other rows have the similarity {top:g} to themselves"
        sign_fault = f"but no similarity can exceed a row's own, which is {top:g}"
    else:
        distances = values
        self_fault = "but a row's distance to itself is 0: give similarities the similarity option"
        sign_fault = "but a distance cannot be negative"
    _refuse(own & (np.abs(distances) > rounding.near_zero), edges, values, self_fault)
    _refuse(~own & (distances < -rounding.linear * rounding.typical), edges, values, sign_fault)
    yield Progress(PREPARING, 1, 3)

    keys = pair_keys(edges)
    keys[own] = -1
    order = keys.argsort()[own.sum() :]
    yield Progress(PREPARING, 2, 3)
    keys, distances = keys[order], distances[order]
    starts = starts_of_runs(keys)
    if len(starts) < len(keys):
        least, most = (pick.reduceat(distances, starts) for pick in (np.minimum, np.maximum))
        unequal = np.flatnonzero(least != most)
        if (off := rounding.differ(least[unequal], most[unequal])).any():
            repeats = order[keys == keys[starts[unequal[off.argmax()]]]]
            low, high = repeats[values[repeats].argmin()], repeats[values[repeats].argmax()]
            raise InputError(
                f"{place(edges[low])} is {values[low]:.9g}, but the same pair is also "
                f"listed with {values[high]:.9g}: give each pair one value"
            )
        keys, distances = keys[starts], least
    return pairs_of(keys), np.maximum(distances, 0.0) + 0.0  # adding 0 turns -0 into 0


def _refuse(faulty: Array, edges: Array, values: Floats, reason: str) -> None:
    if faulty.any():
        edge = int(faulty.argmax())
        raise InputError(f"{place(edges[edge])} is {values[edge]:.9g}, {reason}")
