"""How often each cluster comes back when the columns are resampled (Felsenstein, 1985)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import check_count
from agglo_kernels.analysis.nodes import node_starts
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, Floats, Ints


def support(tree: TreeData, data: Any, repeats: int, seed: int) -> Floats:
    from agglo.fitted import original_rows, scaled
    from agglo_kernels.analysis.shared_clusters import shared_clusters

    check_count("repeats", repeats)
    if tree.options.metric in ("precomputed", "haversine", "mahalanobis"):
        raise InputError(f"the {tree.options.metric} metric does not allow resampling columns")
    if any("graph" in route for route in tree.algorithm):
        raise InputError("support clusters again, which needs the graph that the tree lacks")
    rows: Array = original_rows(tree, data)
    if tree.options.scale != "unit":
        rows = scaled(tree, rows)
    if (width := rows.shape[1]) < 2:
        raise InputError("support resamples the columns, so it needs at least 2")
    random, starts = np.random.default_rng(seed), node_starts(tree.linkage)
    counts, done, failed = np.zeros(tree.rows - 1), 0, 0
    while done < repeats:
        try:
            other = _resampled(tree, rows, np.sort(random.integers(width, size=width)))
        except InputError as error:  # such as a row left constant, which has no correlation
            if (failed := failed + 1) > done + 20:
                raise InputError(f"{error} (in most resamples of the columns)") from None
        else:
            counts += shared_clusters(tree.linkage, starts, other)
            done += 1
    return counts / repeats


def checked_support(tree: TreeData, support: ArrayLike) -> Floats:
    shares = np.asarray(support, np.float64)
    if shares.shape != (tree.rows - 1,) or not ((shares >= 0) & (shares <= 1)).all():
        raise InputError("support must hold a share from 0 to 1 for each merge, as tree.support's")
    return shares


def _resampled(tree: TreeData, rows: Array, columns: Ints) -> Floats:
    from agglo.job_input import job_input
    from agglo_kernels import engine
    from agglo_kernels.events import Merges
    from agglo_kernels.options import Options
    from agglo_kernels.task import Task

    made = tree.options
    scale = "unit" if made.scale == "unit" else None  # the others have been applied
    given = job_input(
        Task("merges", Options(made.method, made.metric, made.p, scale, "cpu")),
        rows[:, columns],
        tree.weights,
        missing=made.missing,
        categorical=np.flatnonzero(np.isin(columns, made.categorical)).tolist() or None,
    )
    events = engine.run(given.task, given.values, given.weights)
    return np.concatenate([np.empty((0, 4)), *(e.linkage for e in events if isinstance(e, Merges))])
