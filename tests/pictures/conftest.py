import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage

from agglo import Tree


@pytest.fixture
def ax():
    return Figure((10, 5)).add_subplot()


@pytest.fixture(params=["ward", "centroid", "single"])
def tree(request):
    """60 rows: with rising heights, with falling ones, and with ties."""
    points = np.random.default_rng(3).normal(size=(60, 3))
    merges = linkage(points.round() if request.param == "single" else points, request.param)
    rises = np.diff(merges[:, 2])
    assert np.sign(rises.min()) == {"ward": 1, "centroid": -1, "single": 0}[request.param]
    return Tree(merges)
