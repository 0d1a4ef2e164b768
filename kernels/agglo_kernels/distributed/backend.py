"""Reach a Dask cluster, and give the coordinator's back end searches that run on it."""

import logging

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.errors import DeviceError
from agglo_kernels.options import Options


def connect(scheduler: object, shape: tuple[int, ...], options: Options, local: Backend) -> Backend:
    """`local` is the coordinator's own back end. The cluster is checked even if it is not used."""
    try:
        from agglo_kernels.distributed.connection import Connection
    except ImportError as error:
        raise DeviceError(
            f"a scheduler needs Dask: install agglo's distributed extra ({error})"
        ) from None
    from agglo_kernels.distributed.search import DaskKernels
    from agglo_kernels.distributed.strategy import DaskStrategy, reason_to_stay

    connection = Connection(scheduler)
    connection.open()
    if reason := reason_to_stay(shape, options, local.strategy):
        connection.close()
        logging.getLogger(__name__).warning(f"{reason}, so the job runs on the coordinator alone")
        return local
    strategy = DaskStrategy(local.strategy)
    kernels = DaskKernels(connection, local, strategy, options.device.partition(":")[0])
    return local._replace(strategy=strategy, search=kernels, generic=kernels)
