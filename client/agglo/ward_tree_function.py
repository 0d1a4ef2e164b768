"""scikit-learn's `ward_tree`."""

import warnings
from typing import Any

import numpy as np

from agglo.estimator import AgglomerativeClustering


def ward_tree(
    X: Any,
    *,
    connectivity: Any = None,
    n_clusters: int | None = None,
    return_distance: bool = False,
) -> tuple[Any, ...]:
    """(children, connected components, leaves, parents), and the distances if they are asked for.

    With a connectivity the tree stops at `n_clusters`. Without one it is whole, and has None for
    its parents.
    """
    X = np.asarray(X)
    if connectivity is None and n_clusters is not None:
        warnings.warn("without a connectivity, the whole tree is built: cut it later", stacklevel=2)
    model = AgglomerativeClustering(
        1 if connectivity is None or n_clusters is None else n_clusters,
        connectivity=connectivity,
        compute_full_tree=False,
        compute_distances=True,
    ).fit(X[:, None] if X.ndim == 1 else X)
    children, leaves, parents = model.children_, model.n_leaves_, None
    if connectivity is not None:
        parents = np.arange(leaves + len(children))
        parents[children] = np.arange(leaves, len(parents))[:, None]
    found = children, model.n_connected_components_, leaves, parents
    return (*found, model.distances_) if return_distance else found
