"""Exact agglomerative hierarchical clustering, in this process or on a server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agglo_kernels.errors import CapacityError, DeviceError, InputError

if TYPE_CHECKING:
    from agglo import hierarchy
    from agglo.callbacks import Merge
    from agglo.calls import cluster, distances, labels, stream
    from agglo.estimator import AgglomerativeClustering
    from agglo.feature_agglomeration import FeatureAgglomeration
    from agglo.remote.async_client import AsyncClient
    from agglo.remote.async_job import AsyncJob
    from agglo.remote.client import Client
    from agglo.remote.errors import ServerError
    from agglo.remote.job import Job
    from agglo.scipy_linkage import linkage
    from agglo.tables import Table, read_table
    from agglo.tree import Tree, load
    from agglo.ward_tree_function import ward_tree

__all__ = [
    "AgglomerativeClustering",
    "AsyncClient",
    "AsyncJob",
    "CapacityError",
    "Client",
    "DeviceError",
    "FeatureAgglomeration",
    "InputError",
    "Job",
    "Merge",
    "ServerError",
    "Table",
    "Tree",
    "cluster",
    "distances",
    "hierarchy",
    "labels",
    "linkage",
    "load",
    "read_table",
    "stream",
    "ward_tree",
]

# Loaded on first use, so that a call pays only for the libraries that it needs.
_HOMES = {
    "callbacks": ("Merge",),
    "calls": ("cluster", "distances", "labels", "stream"),
    "estimator": ("AgglomerativeClustering",),
    "feature_agglomeration": ("FeatureAgglomeration",),
    "remote.async_client": ("AsyncClient",),
    "remote.async_job": ("AsyncJob",),
    "remote.client": ("Client",),
    "remote.errors": ("ServerError",),
    "remote.job": ("Job",),
    "scipy_linkage": ("linkage",),
    "tables": ("Table", "read_table"),
    "tree": ("Tree", "load"),
    "ward_tree_function": ("ward_tree",),
}


def __getattr__(name: str) -> Any:
    if name == "hierarchy":
        return import_module("agglo.hierarchy")
    for module, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"agglo.{module}"), name)
            return value
    raise AttributeError(f"module 'agglo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
