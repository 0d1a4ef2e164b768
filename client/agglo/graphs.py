"""Graphs as input: sparse precomputed distances, and rows that may only merge along edges."""

from collections.abc import Sequence
from typing import Any

from agglo.inputs import is_sparse
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options


def graph_input(
    values: Any, names: Sequence[str] | None, options: Options, connectivity: Any
) -> Any:
    """The input in the form of a graph, or `values` itself if the call has no graph."""
    if connectivity is not None or options.absent is not None:
        raise InputError("agglo cannot cluster along a graph")
    if options.metric == "precomputed" and is_sparse(values):
        raise InputError(
            "precomputed distances cannot be a sparse matrix, since its absent pairs would count "
            "as distance 0: give a dense matrix with a distance for every pair"
        )
    return values
