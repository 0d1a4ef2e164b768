"""Reach a Dask cluster, and decide whether a job is one that it can share."""

import logging
from typing import cast

from agglo_kernels.arrays import Array
from agglo_kernels.backend import Backend
from agglo_kernels.errors import DeviceError
from agglo_kernels.options import Options

_FEW_COLUMNS = 4
_TREE_METRICS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev")


def connect(scheduler: object, array: Array, options: Options, local: Backend) -> Backend:
    """`local` is the coordinator's own back end. The cluster is checked even if it is not used."""
    try:
        from agglo_kernels.distributed.team import Team
    except ImportError as error:
        raise DeviceError(
            f"a scheduler needs Dask: install agglo's distributed extra ({error})"
        ) from None
    from agglo_kernels.distributed.spread import SpreadBackend

    team = Team(scheduler)
    team.open()
    if reason := _reason_to_stay(array.shape, options, local):
        team.close()
        logging.getLogger(__name__).warning(f"{reason}, so the job runs on the coordinator alone")
        return local
    return cast(Backend, SpreadBackend(team, local, options.device.partition(":")[0]))


def _reason_to_stay(shape: tuple[int, ...], options: Options, local: Backend) -> str | None:
    if options.method in ("centroid", "median"):
        return f"{options.method} linkage merges one pair at a time"
    if options.metric == "precomputed":
        return "precomputed distances take longer to send than to search"
    if shape[0] <= local.few_rows:
        return f"{shape[0]:,} rows are too few to share"
    if options.metric in _TREE_METRICS and (len(shape) == 1 or shape[1] <= _FEW_COLUMNS):
        return f"up to {_FEW_COLUMNS} columns are quicker to search in one k-d tree"
    return None
