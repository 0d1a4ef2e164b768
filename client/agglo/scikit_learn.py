"""What the estimators take from scikit-learn, which is an optional dependency."""

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.metrics.pairwise import PAIRED_DISTANCES, paired_distances, pairwise_distances
    from sklearn.utils.validation import check_is_fitted, check_memory, validate_data
except ImportError as error:
    raise ImportError(
        "agglo's estimators and ward_tree need scikit-learn 1.6 or later: "
        "install agglo with its sklearn extra"
    ) from error

__all__ = [
    "PAIRED_DISTANCES",
    "BaseEstimator",
    "ClassNamePrefixFeaturesOutMixin",
    "ClusterMixin",
    "TransformerMixin",
    "check_is_fitted",
    "check_memory",
    "paired_distances",
    "pairwise_distances",
    "validate_data",
]
