"""The arrays that a graph travels in, and the checks that let kernels trust its edges."""

import numpy as np

from agglo_kernels.errors import CapacityError, InputError
from agglo_kernels.prepare.intake import Outline, Part
from agglo_kernels.runtime.arrays import Array, Ints

MAX_EDGES = 2**31 - 1
_LOW_HALF = 2**32 - 1


def graph_parts(outline: Outline) -> tuple[Part, int]:
    """The part "values", and the count of "edges", which has a pair of rows on each line."""
    parts = {part.name: part for part in outline.parts}
    if sorted(part.name for part in outline.parts) != ["edges", "values"]:
        raise InputError(f"{outline.form} input has the two parts edges and values")
    edges, values = parts["edges"], parts["values"]
    if edges.shape[1:] != (2,) or np.dtype(edges.dtype).kind != "i":
        raise InputError(
            f"edges must be pairs of row numbers, not {np.dtype(edges.dtype)} "
            f"of shape {edges.shape}"
        )
    if edges.shape[0] > MAX_EDGES:
        raise CapacityError(f"{edges.shape[0]:,} edges are more than the limit of {MAX_EDGES:,}")
    return values, edges.shape[0]


def check_ends(edges: Array, rows: int) -> None:
    """Raise InputError unless both ends of every edge are among the rows."""
    if edges.size and not (edges.min() >= 0 and edges.max() < rows):
        edge = int(((edges < 0) | (edges >= rows)).any(axis=1).argmax())
        raise InputError(
            f"edge {edge} joins rows {edges[edge, 0]} and {edges[edge, 1]}, "
            f"but the rows are numbered from 0 to {rows - 1}"
        )


def pair_keys(edges: Array) -> Ints:
    """A number for each edge, the same in both directions. They sort as condensed distances do."""
    keys: Ints = np.minimum(edges[:, 0], edges[:, 1], dtype=np.int64)
    keys <<= 32
    keys |= np.maximum(edges[:, 0], edges[:, 1])
    return keys


def pairs_of(keys: Ints) -> Array:
    """The edges that have these keys, with the lower row first."""
    edges = np.empty((len(keys), 2), np.int32)
    edges[:, 0], edges[:, 1] = keys >> 32, keys & _LOW_HALF
    return edges


def distinct_edges(edges: Array) -> Array:
    """Each pair of different rows once, in an order that does not depend on the input's."""
    keys = pair_keys(edges)[edges[:, 0] != edges[:, 1]]
    keys.sort()
    return pairs_of(keys[starts_of_runs(keys)])


def starts_of_runs(keys: Ints) -> Ints:
    """Where each new value begins among sorted keys."""
    is_new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return np.flatnonzero(is_new)
