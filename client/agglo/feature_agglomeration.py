"""scikit-learn's `FeatureAgglomeration`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from agglo.estimator import AgglomerativeClustering
from agglo.scikit_learn import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    check_is_fitted,
    validate_data,
)
from agglo_kernels.errors import InputError


class FeatureAgglomeration(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters the columns as `AgglomerativeClustering` does rows, and pools each cluster."""

    labels_: Any
    n_clusters_: int

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        pooling_func: Callable[..., Any] = np.mean,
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
        self.pooling_func = pooling_func
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.device = device
        self.server = server

    def fit(self, X: Any, y: object = None) -> Self:
        parameters = self.get_params(deep=False)
        if not callable(parameters.pop("pooling_func")):
            raise InputError(f"pooling_func must be a function, not {self.pooling_func!r:.80}")
        columns = validate_data(self, X, ensure_min_features=2).T
        fitted = vars(AgglomerativeClustering(**parameters).fit(columns))
        self.__dict__.pop("distances_", None)
        for name in fitted.keys() - {"n_features_in_"}:
            if name.endswith("_"):
                setattr(self, name, fitted[name])
        self._n_features_out = self.n_clusters_
        return self

    def transform(self, X: Any) -> Any:
        """A column for each cluster: `pooling_func` of its columns, along axis 1."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64 if self._is_mean else "numeric")
        order = np.argsort(self.labels_, kind="stable")
        clusters = np.split(order, np.cumsum(np.bincount(self.labels_))[:-1])
        return np.column_stack([self.pooling_func(X[:, columns], axis=1) for columns in clusters])

    def inverse_transform(self, X: Any) -> Any:
        """Each column gets the value of its cluster."""
        check_is_fitted(self)
        pooled = np.asarray(X)
        if pooled.shape[-1:] != (self.n_clusters_,):
            raise InputError(f"expected {self.n_clusters_} columns, not the shape {pooled.shape}")
        return pooled[..., self.labels_]

    @property
    def _is_mean(self) -> bool:
        """scikit-learn gives a mean in float64, and any other pool in the type of the data."""
        return self.pooling_func is np.mean
