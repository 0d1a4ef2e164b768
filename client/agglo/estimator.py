"""scikit-learn's `AgglomerativeClustering`."""

import heapq
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from agglo.calls import cluster
from agglo.compact import densified
from agglo.containers import Observations, is_sparse
from agglo.estimator_graph import along_edges, edges_among, in_one_piece
from agglo.fitted import nearest_fitted_rows, table_for
from agglo.inputs import mixed_observations, observations
from agglo.scikit_learn import (
    BaseEstimator,
    ClusterMixin,
    check_is_fitted,
    check_memory,
    pairwise_distances,
    validate_data,
)
from agglo.scipy_linkage import condensed_distances
from agglo.tree import Tree
from agglo.whole_numbers import is_large
from agglo_kernels.analysis.cuts import check_count, check_cut
from agglo_kernels.analysis.nodes import children, node_starts
from agglo_kernels.errors import InputError
from agglo_kernels.options import METRICS, Options
from agglo_kernels.prepare.intake import count_rows
from agglo_kernels.prepare.lookalikes import lookalike
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Floats, Ints

_ALIASES = {"l1": "cityblock", "l2": "euclidean"}


class AgglomerativeClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the parameters and sets the attributes of scikit-learn's class of this name.

    `linkage` may also be "weighted", "centroid" or "median". `device` is as in `agglo.cluster`,
    and `server` is the "host:port" of an agglo server to fit on. `tree_` is the fitted `Tree`.
    With a `connectivity` it follows scikit-learn's rules, which are not those of `agglo.cluster`.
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
        tags.input_tags.allow_nan = tags.input_tags.string = self.metric == "gower"
        return tags

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Rows of weight 0 stay out of the tree, and are labelled as `predict` would."""
        self._check_parameters()
        given = self._validated(X, reset=True)
        count, precomputed = given.values.shape[0], self.metric == "precomputed"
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
            values = given.values[np.ix_(self._kept, self._kept)] if dropped else given.values
        else:
            remainders = None if given.remainders is None else given.remainders[self._kept]
            values = given.values[self._kept]
            rows = given._replace(values=values, remainders=remainders)
            self._rows = values if is_sparse(values) else rows
        self.n_connected_components_, edges = 1, None
        if (connectivity := self.connectivity) is not None:
            connectivity = connectivity(given.values) if callable(connectivity) else connectivity
            edges = edges_among(connectivity, count, self._kept)
            edges, self.n_connected_components_ = in_one_piece(edges, values, self.metric)
        self.tree_ = self._tree_of(values, weights, edges)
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
        if self.metric == "gower" and not is_sparse(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            # New rows are read as the fitted tree says, which knows their kinds of column.
            given = (
                mixed_observations(X, ()) if reset else table_for(self.tree_, X, self.tree_.columns)
            )
            count_rows(given.values.shape, False)
            return given._replace(names=None)
        sparse = self.metric != "precomputed" and "csr"
        checked = validate_data(self, X, reset=reset, accept_sparse=sparse, dtype=np.float64)
        if self.metric == "haversine":  # scikit-learn's takes radians
            return Observations(np.degrees(densified(checked) if is_sparse(checked) else checked))
        if is_sparse(checked):
            return Observations(checked if self._own_metric else densified(checked))
        remainders = observations(X).remainders if is_large(checked) else None
        return Observations(np.asarray(checked), remainders=remainders)

    def _tree_of(self, values: Any, weights: Floats | None, edges: Any) -> Tree:
        build = check_memory(self.memory).cache(_fit_tree)
        options = {"weights": weights, "device": self.device, "method": self.linkage}
        metric = self._own_metric or "precomputed"
        if edges is None or Options(self.linkage).resolved().linkage.geometric:
            data = self._measured(values)
            tree: Tree = build(data, self.server, metric=metric, connectivity=edges, **options)
        else:
            data = along_edges(edges, values, self.metric)
            tree = build(data, self.server, metric="precomputed", absent="skip", **options)
            # Scores and `predict` measure the rows themselves.
            tree.options = replace(tree.options, metric=metric, absent=None).resolved()
        return tree

    def _measured(self, rows: Any) -> Any:
        """The fitted rows, or their distances if agglo lacks the metric."""
        if self.metric == "precomputed":
            return Observations(_upper_triangle(rows))
        if callable(self.metric):
            return Observations(_upper_triangle(self.metric(rows)))
        if self._own_metric is None:
            return Observations(condensed_distances(rows, self.linkage, self.metric))
        # "euclidean" is also the default, so it cannot be told whether the caller meant it.
        if self.metric == "euclidean" and not is_sparse(rows) and (message := lookalike(rows)):
            warnings.warn(message.partition(", or to euclidean")[0], stacklevel=4)
        return self._rows

    def _set_attributes(self) -> None:
        linkage, self.n_leaves_ = self.tree_.linkage, self.tree_.rows
        distances = linkage[:, 2] / self.tree_.options.metric_properties.unit
        if self.n_clusters is not None:
            self.n_clusters_ = int(self.n_clusters)
        else:  # a merge at the threshold is not made
            heights: Any = distances
            if self.linkage != "ward":  # where Ward's heights fall, scikit-learn only counts them
                heights = np.maximum.accumulate(heights)
            self.n_clusters_ = 1 + int((heights >= self.distance_threshold).sum())
        stops_early = self._stops_early()
        self._leaf_labels = _scikit_learn_labels(self.tree_, self.n_clusters_, stops_early)
        if stops_early and self.linkage != "single":
            linkage = linkage[: self.n_leaves_ - self.n_clusters_]
        self.children_ = linkage[:, :2].astype(np.intp)
        self.__dict__.pop("distances_", None)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = distances[: len(linkage)]

    def _stops_early(self) -> bool:
        """Whether scikit-learn would leave out the merges above the cut."""
        if self.connectivity is None or self.n_clusters is None:
            return False
        if self.compute_full_tree == "auto":
            return self.n_clusters >= max(100, 0.02 * self.n_leaves_)
        return not self.compute_full_tree

    def _predict(self, given: Observations) -> Ints:
        new = given.values
        if self.metric == "precomputed":
            nearest = new[:, self._kept].argmin(axis=1)
        elif callable(self.metric) and self.connectivity is not None:
            nearest = pairwise_distances(new, self._rows.values, metric=self.metric).argmin(axis=1)
        elif callable(self.metric):
            both = np.asarray(self.metric(np.concatenate((new, self._rows.values))))
            nearest = both[: len(new), len(new) :].argmin(axis=1)
        elif self._own_metric is None:
            nearest = _nearest_by_scipy(new, self._rows.values, self.metric)
        else:
            nearest = nearest_fitted_rows(self.tree_, self._rows, new if is_sparse(new) else given)
        labels: Ints = self._leaf_labels[nearest]
        return labels


def _fit_tree(data: Any, server: str | None, **options: Any) -> Tree:
    if server is None:
        return cluster(data, **options)
    from agglo.remote.client import Client

    with Client(server) as client:
        return client.cluster(data, **options)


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


def _nearest_by_scipy(new: Floats, rows: Floats, metric: str) -> Ints:
    from scipy.spatial.distance import cdist

    from agglo_kernels.analysis.pairs import tile_slices

    blocks = (new[down] for down, _ in tile_slices(len(new), 1))
    return np.concatenate([cdist(block, rows, metric).argmin(axis=1) for block in blocks])


def _scikit_learn_labels(tree: Tree, k: int, by_id: bool) -> Ints:
    """The cut into k, numbered as scikit-learn does: by place in a heap, latest merge on top.

    In a tree that stops at the cut, it numbers the clusters by their ids.
    """
    first_undone = tree.rows - k
    undone = (-side[first_undone:][::-1] for side in children(tree.linkage))
    heap = [2 - 2 * tree.rows]
    for left, right in zip(*(side.tolist() for side in undone), strict=True):
        heapq.heappush(heap, left)
        heapq.heappushpop(heap, right)
    starts = node_starts(tree.linkage)
    cluster_starts = starts[np.sort(-np.array(heap)) if by_id else -np.array(heap)]
    left_to_right = np.argsort(cluster_starts)
    sizes = np.diff(cluster_starts[left_to_right], append=tree.rows)
    return np.repeat(left_to_right, sizes)[starts[: tree.rows]]
