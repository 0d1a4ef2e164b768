import numpy as np
import pytest
from scipy.spatial.distance import cdist

from agglo_kernels.algorithms.state import Clusters, Points
from agglo_kernels.distributed.compression import Compressor
from agglo_kernels.linkages import SINGLE, WARD
from agglo_kernels.metrics import EUCLIDEAN, SQEUCLIDEAN
from tests.samples import sample


@pytest.mark.parametrize(("method", "metric"), [(WARD, SQEUCLIDEAN), (SINGLE, EUCLIDEAN)])
@pytest.mark.parametrize("kind", ["gaussian", "offset", "outlier", "tight-groups", "huge", "tiny"])
def test_bounds_from_rounded_centres_hold_for_the_true_ones(kind, method, metric):
    values, slots = sample(kind, 200, 20), np.arange(200)
    mass = np.random.default_rng(0).uniform(1, 1000, 200)
    clusters = Clusters.of_points(np, method, Points(values, 200, metric, 1.0), mass, False, values)

    def scores(rows):
        base = cdist(rows, rows, "sqeuclidean" if metric == SQEUCLIDEAN else "euclidean")
        return base / np.add.outer(clusters.divisor, clusters.divisor)

    compressor = Compressor(clusters)
    fields = compressor.fields(slots)
    rounded, true = scores(fields["values"] * fields["step"][:, None]), scores(values)
    bounds = compressor.true_bounds(slots, rounded)
    assert (rounded > true).any()
    assert (bounds <= true).all()
    assert np.median(bounds[true > 0] / true[true > 0]) > 0.999
