"""Metrics that first rescale the columns. The table of metrics names these functions.

Each takes the rows to learn from, and gives a function for any rows with those columns.
"""

from collections.abc import Callable

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import Steps
from agglo_kernels.options import Options
from agglo_kernels.prepare.fit_scaling import fit_scaling
from agglo_kernels.prepare.intake import place
from agglo_kernels.prepare.weights import counted_weights
from agglo_kernels.runtime.arrays import Array, Floats, array_module, to_host
from agglo_kernels.scaling import Scaling

Fit = Steps[Callable[[Array], Array]]
_WORST_CONDITION = 1e-10


def standardised(values: Array, weights: Array, options: Options) -> Fit:
    spread = (yield from fit_scaling("standard", values, weights)).spread
    return Scaling("standard", _typical_row(values), spread).apply


def whitened(values: Array, weights: Array, options: Options) -> Fit:
    """Euclidean distances between the rows that it gives are those of Mahalanobis."""
    standardise, xp = (yield from standardised(values, weights, options)), array_module(values)
    count, width = values.shape
    if count <= width:
        raise InputError(f"mahalanobis needs more rows than columns, not {count} of {width}")
    shares, total, one_row = counted_weights(None if weights is None else to_host(weights), count)
    rows = standardise(to_host(values))
    rows -= (rows * shares).sum(axis=0) / total
    # The factor R has half the condition, in digits, of the covariance R'R itself.
    factor: Array = np.linalg.qr(rows * np.sqrt(shares / (total - one_row)), mode="r")
    if (weak := abs(factor.diagonal()) < _WORST_CONDITION).any():
        raise InputError(
            f"column {weak.argmax()} is constant or follows from those before it, "
            "so the mahalanobis distance is undefined"
        )
    inverse = np.linalg.inv(factor)
    # einsum, unlike BLAS, gives equal rows equal results wherever they stand.
    return lambda rows: xp.asarray(np.einsum("ij,jk->ik", standardise(to_host(rows)), inverse))


def by_range(values: Array, weights: Array, options: Options) -> Fit:
    """Gower's: numbers then differ by at most 1, and different categories by at least 1."""
    spread, codes = (
        (yield from fit_scaling("minmax", values, None)).spread,
        list(options.categorical),
    )
    if codes and not 0 <= min(codes) <= max(codes) < values.shape[1]:
        raise InputError(f"categorical names a column that is not among the {values.shape[1]}")
    for column in codes:
        if (broken := to_host(values[:, column]) % 1 > 0).any():
            where = place((broken.argmax(), column))
            raise InputError(f"{where} is not a whole number, so it is not a code of a category")
    centre = _typical_row(values)
    centre[codes], spread[codes] = 0.0, 1.0
    return Scaling("minmax", centre, spread).apply


def on_sphere(values: Array, weights: Array, options: Options) -> Fit:
    """From latitude and longitude in degrees to points on a sphere of radius 1."""
    yield from ()
    if values.shape[1] != 2:
        raise InputError(
            f"haversine needs two columns, latitude and longitude, not {values.shape[1]}"
        )
    for column, (name, limit) in enumerate((("latitude", 90), ("longitude", 360))):
        if (beyond := abs(values[:, column]) > limit).any():
            row = int(beyond.argmax())
            raise InputError(
                f"{place((row, column))} is {float(values[row, column]):g}, but a {name} lies "
                f"from -{limit} to {limit}: haversine takes latitude, then longitude, in degrees"
            )
    return _unit_vectors


def _unit_vectors(degrees: Array) -> Array:
    xp = array_module(degrees)
    latitude, longitude = (degrees * (np.pi / 180)).T
    parts = xp.cos(latitude) * xp.cos(longitude), xp.cos(latitude) * xp.sin(longitude)
    return xp.stack([*parts, xp.sin(latitude)], axis=1)


def _typical_row(values: Array) -> Floats:
    """Measured from here, neither an offset nor an outlier costs the other rows any digits."""
    sample = np.sort(to_host(values[:: len(values) // 256 + 1]), axis=0)  # gaps come last
    middle = sample[(sample == sample).sum(axis=0) // 2 % len(sample), np.arange(sample.shape[1])]
    return np.asarray(np.nan_to_num(middle))
