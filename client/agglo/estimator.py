"""scikit-learn's `AgglomerativeClustering`."""

import heapq
import warnings
from typing import Any, Self

import numpy as np

from agglo.calls import cluster
from agglo.inputs import Observations, is_large, observations
from agglo.scipy_linkage import condensed_distances
from agglo.tree import Tree
from agglo_kernels.analysis.cuts import check_count, check_cut
from agglo_kernels.analysis.nodes import children, node_starts
from agglo_kernels.errors import InputError
from agglo_kernels.options import METRICS, Options
from agglo_kernels.prepare.lookalikes import lookalike
from agglo_kernels.prepare.weights import checked_weights, counted_weights
from agglo_kernels.runtime.arrays import Floats, Ints

try:
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.utils.validation import check_is_fitted, check_memory, validate_data
except ImportError as error:
    raise ImportError(
        "agglo.AgglomerativeClustering needs scikit-learn 1.6 or later: "
        "install agglo with its sklearn extra"
    ) from error

_ALIASES = {"l1": "cityblock", "l2": "euclidean"}


class AgglomerativeClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the parameters and sets the attributes of scikit-learn's class of this name.

    `linkage` may also be "weighted", "centroid" or "median". `device` is as in `agglo.cluster`,
    and `server` is the "host:port" of an agglo server to fit on. `tree_` is the fitted `Tree`.
    The whole tree is always built, whatever `compute_full_tree` says; `connectivity` is refused.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        device: str = "auto",
        server: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.device = device
        self.server = server

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Rows of weight 0 stay out of the tree, and are labelled as `predict` would."""
        self._check_parameters()
        given = self._validated(X, reset=True)
        count, precomputed = len(given.values), self.metric == "precomputed"
        if precomputed and given.values.shape != (count, count):
            raise InputError(
                f"Distance matrix should be square, got matrix of shape {given.values.shape}"
            )
        weights = np.full(count, sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = None if weights is None else checked_weights(weights, count, allow_zeros=True)
        self._kept = np.arange(count) if weights is None else np.flatnonzero(weights)
        weights, dropped = None if weights is None else weights[self._kept], len(self._kept) < count
        if self.n_clusters is not None and self.n_clusters > len(self._kept):
            raise InputError(
                f"n_clusters={self.n_clusters} is more than n_samples={len(self._kept)}"
            )
        if precomputed:
            square = given.values[np.ix_(self._kept, self._kept)] if dropped else given.values
            data = Observations(_upper_triangle(square))
        else:
            remainders = None if given.remainders is None else given.remainders[self._kept]
            self._rows = Observations(given.values[self._kept], remainders=remainders)
            data = self._measured_rows(weights)
        self.tree_: Tree = check_memory(self.memory).cache(_fit_tree)(
            data,
            self.linkage,
            self._own_metric or "precomputed",
            weights,
            self.device,
            self.server,
        )
        self._set_attributes()
        self.labels_ = self._leaf_labels
        if dropped:
            self.labels_ = self._predict(given)
            self.labels_[self._kept] = self._leaf_labels
        return self

    def predict(self, X: Any) -> Ints:
        """The label of the nearest fitted row; under "precomputed", X is the distances to them."""
        check_is_fitted(self, "labels_")
        return self._predict(self._validated(X, reset=False))

    @property
    def _own_metric(self) -> str | None:
        """The name of the metric in agglo, if it has one."""
        name = _ALIASES.get(self.metric, self.metric) if isinstance(self.metric, str) else None
        return name if name in METRICS else None

    def _check_parameters(self) -> None:
        if self.connectivity is not None:
            raise InputError(
                "connectivity is not supported: agglo always considers every pair of clusters. "
                "Use scikit-learn's class for clustering along a graph"
            )
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InputError("Exactly one of n_clusters and distance_threshold has to be set")
        if self.compute_full_tree not in ("auto", True, False):
            raise InputError("compute_full_tree must be 'auto', True or False")
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters)
        elif not self.compute_full_tree:
            raise InputError("compute_full_tree must be True if distance_threshold is set")
        else:
            check_cut(1, None, self.distance_threshold)
        if not (isinstance(self.metric, str) or callable(self.metric)):
            raise InputError(f"metric must be a name or a function, not {self.metric!r:.80}")
        euclidean = self._own_metric in ("euclidean", "precomputed")
        if Options(self.linkage).resolved().linkage.geometric and not euclidean:
            raise InputError(
                f"{self.linkage} linkage needs the euclidean metric, not {self.metric!r:.80}"
            )

    def _validated(self, X: Any, reset: bool) -> Observations:
        sparse = self.metric != "precomputed" and "csr"
        checked = validate_data(self, X, reset=reset, accept_sparse=sparse, dtype=np.float64)
        values = observations(checked).values
        return Observations(
            values, remainders=observations(X).remainders if is_large(values) else None
        )

    def _measured_rows(self, weights: Floats | None) -> Observations:
        """The fitted rows, or their distances if agglo lacks the metric."""
        rows = self._rows.values
        if callable(self.metric):
            return Observations(_upper_triangle(self.metric(rows)))
        if self._own_metric is None:
            self._metric_parameters = found = _fitted_parameters(self.metric, rows, weights)
            return Observations(condensed_distances(rows, self.linkage, self.metric, **found))
        # "euclidean" is also the default, so it cannot be told whether the caller meant it.
        if self.metric == "euclidean" and (message := lookalike(rows)):
            warnings.warn(message.partition(", or to euclidean")[0], stacklevel=3)
        return self._rows

    def _set_attributes(self) -> None:
        linkage = self.tree_.linkage
        self.children_ = linkage[:, :2].astype(np.intp)
        self.n_leaves_ = self.tree_.rows
        self.n_connected_components_ = 1
        self.__dict__.pop("distances_", None)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = linkage[:, 2].copy()
        if self.n_clusters is not None:
            self.n_clusters_ = int(self.n_clusters)
        else:  # a merge at the threshold is not made
            too_high = np.maximum.accumulate(linkage[:, 2]) >= self.distance_threshold
            self.n_clusters_ = 1 + int(too_high.sum())
        self._leaf_labels = _scikit_learn_labels(self.tree_, self.n_clusters_)

    def _predict(self, given: Observations) -> Ints:
        from agglo.fitted import nearest_fitted_rows

        new = given.values
        if self.metric == "precomputed":
            nearest = new[:, self._kept].argmin(axis=1)
        elif callable(self.metric):
            both = np.asarray(self.metric(np.concatenate((new, self._rows.values))))
            nearest = both[: len(new), len(new) :].argmin(axis=1)
        elif self._own_metric is None:
            nearest = _nearest_by_scipy(
                new, self._rows.values, self.metric, self._metric_parameters
            )
        else:
            nearest = nearest_fitted_rows(self.tree_, self._rows, given)
        labels: Ints = self._leaf_labels[nearest]
        return labels


def _fit_tree(
    data: Observations, method: str, metric: str, weights: Any, device: str, server: str | None
) -> Tree:
    if server is None:
        return cluster(data, method, metric, weights=weights, device=device)
    from agglo.remote.client import Client

    with Client(server) as client:
        return client.cluster(data, method, metric, weights=weights, device=device)


def _upper_triangle(square: Any) -> Floats:
    """scikit-learn reads no more than this, so its users' matrices need not be symmetric."""
    from scipy.spatial.distance import squareform

    matrix = np.asarray(square, np.float64)
    upper = np.asarray(squareform(matrix, "tovector", checks=False))
    if len(matrix) > 1 and matrix.diagonal().mean() > max(upper.mean(), 0) and upper.any():
        raise InputError(
            "the matrix is largest on its diagonal, as similarities are: "
            "give distances, such as 1 - s, with a diagonal of 0"
        )
    if len(matrix) > 1 and upper.min() == upper.max():
        lower = squareform(matrix.T, "tovector", checks=False)
        if (lower.any() and not upper.any()) or lower.min() < lower.max():
            raise InputError(
                f"the upper triangle, which is the one that is read, is all {upper[0]:g}: "
                "give the transpose of a lower triangle"
            )
    return upper


def _fitted_parameters(metric: str, rows: Floats, weights: Floats | None) -> dict[str, Floats]:
    """SciPy would estimate these without the weights, and in `predict` from the new rows too."""
    if metric not in ("seuclidean", "mahalanobis"):
        return {}
    shares, count, one_row = counted_weights(weights, len(rows))
    deviations = (rows - (shares * rows).sum(axis=0) / count) * np.sqrt(shares / (count - one_row))
    if metric == "seuclidean":
        return {"V": (deviations**2).sum(axis=0)}
    if len(rows) <= rows.shape[1]:
        raise InputError("mahalanobis needs more rows than columns")
    return {"VI": np.linalg.inv(deviations.T @ deviations)}


def _nearest_by_scipy(new: Floats, rows: Floats, metric: str, fitted: dict[str, Floats]) -> Ints:
    from scipy.spatial.distance import cdist

    from agglo_kernels.analysis.pairs import tile_slices

    blocks = (new[down] for down, _ in tile_slices(len(new), 1))
    return np.concatenate([cdist(block, rows, metric, **fitted).argmin(axis=1) for block in blocks])


def _scikit_learn_labels(tree: Tree, k: int) -> Ints:
    """The cut into k, numbered as scikit-learn does: by place in a heap, latest merge on top."""
    first_undone = tree.rows - k
    undone = (-side[first_undone:][::-1] for side in children(tree.linkage))
    heap = [2 - 2 * tree.rows]
    for left, right in zip(*(side.tolist() for side in undone), strict=True):
        heapq.heappush(heap, left)
        heapq.heappushpop(heap, right)
    starts = node_starts(tree.linkage)
    cluster_starts = starts[-np.array(heap)]
    left_to_right = np.argsort(cluster_starts)
    sizes = np.diff(cluster_starts[left_to_right], append=tree.rows)
    return np.repeat(left_to_right, sizes)[starts[: tree.rows]]
