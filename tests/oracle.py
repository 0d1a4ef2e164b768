"""Judge a linkage matrix by the definitions alone, sharing no code or formula with the product.

Ties allow several right trees, so each merge is checked to join a closest pair at its distance.
"""

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import rankdata

GEOMETRIC = ("ward", "centroid", "median")
SLACK = dict.fromkeys(("cosine", "correlation", "spearman", "jensenshannon"), 1e-14)
SLACK["haversine"] = 1e-11


def point_distances(data, metric, p=None):
    if metric == "precomputed":
        return data if data.ndim == 2 else squareform(data)
    if metric == "spearman":
        data, metric = rankdata(data, axis=1), "correlation"
    if metric in ("jaccard", "dice"):
        data = data != 0
    if metric == "haversine":
        return _great_circles(*np.radians(data).T)
    return squareform(pdist(data, metric, **({} if p is None else {"p": p})))


def _great_circles(latitude, longitude):
    """Vincenty's formula for a sphere, in kilometres."""
    sin, cos, turn = np.sin(latitude), np.cos(latitude), longitude[:, None] - longitude
    north = np.outer(cos, sin) - np.outer(sin, cos) * np.cos(turn)
    along = np.outer(sin, sin) + np.outer(cos, cos) * np.cos(turn)
    return 6371 * np.arctan2(np.hypot(cos * np.sin(turn), north), along)


def distances_with_gaps(data, metric, p=None):
    """SciPy's distance on each pair's common columns; sums are scaled up, as R's `dist` does."""
    power = {"euclidean": 0.5, "sqeuclidean": 1, "cityblock": 1, "canberra": 1}.get(metric, 0)
    apart = np.zeros((len(data), len(data)))
    for a, b in zip(*np.triu_indices(len(data), 1), strict=True):
        both = ~np.isnan(data[a] + data[b])
        found = point_distances(data[[a, b]][:, both], metric, p)[0, 1]
        apart[a, b] = apart[b, a] = found / both.mean() ** (1 / p if p else power)
    return apart


def gower_distances(numbers, categories):
    parts = abs(numbers[:, None] - numbers) / (np.nanmax(numbers, 0) - np.nanmin(numbers, 0))
    differ = np.sign(abs(categories[:, None] - categories))
    return np.nanmean(np.concatenate([parts, differ], axis=2), axis=2)


def assert_exact(data, linkage, method, metric="euclidean", weights=None, p=None, slack=0.0):
    """Ward, centroid and median are judged on observations, however the tree was computed."""
    data = np.asarray(data, np.float64)
    apart = point_distances(data, metric, p)
    n = len(apart)
    assert linkage.shape == (n - 1, 4)
    weights = np.ones(n) if weights is None else np.asarray(weights, np.float64)
    slack = SLACK.get(metric, slack)
    between = apart * _ward_factor(weights[:, None], weights) if method == "ward" else apart.copy()
    np.fill_diagonal(between, np.inf)
    home, share, place = np.arange(n), np.ones(n), dict(enumerate(range(n)))

    for step, (left, right, height, size) in enumerate(linkage):
        assert left < right
        a, b = sorted((place.pop(int(left)), place.pop(int(right))))
        allowed = 1e-9 * between[a, b] + slack
        assert abs(height - between[a, b]) <= allowed, (step, height, between[a, b])
        assert between[a, b] <= between.min() + allowed, (step, between[a, b], between.min())
        home[home == b], place[n + step] = a, a
        inside = home == a
        assert size == inside.sum()
        halves = method in ("weighted", "median")
        share[inside] = share[inside] / 2 if halves else weights[inside] / weights[inside].sum()
        if method in GEOMETRIC:
            row = _between_centres(data, home, share, a)
            mass = np.bincount(home, weights, n) + (home != np.arange(n))
            row *= _ward_factor(mass[a], mass) if method == "ward" else 1
        else:
            row = _between_members(apart[inside], share[inside], home, share, method)
        row[(home != np.arange(n)) | inside] = np.inf
        between[b] = between[:, b] = np.inf
        between[a] = between[:, a] = row
    if method not in ("centroid", "median"):
        assert (np.diff(linkage[:, 2]) >= 0).all()


def assert_sampled_merges_exact(data, linkage, method, metric="euclidean", samples=12):
    """In linear memory: each sampled merge has its height, and one side had nothing nearer."""
    data, n = np.asarray(data, np.float64), len(data)
    parts = linkage[:, :2].astype(np.int64)
    assert np.array_equal(np.sort(parts, axis=None), np.arange(2 * n - 2))
    assert method in ("centroid", "median") or (np.diff(linkage[:, 2]) >= 0).all()
    sizes = np.r_[np.ones(n), linkage[:, 3]][parts]
    assert np.array_equal(sizes.sum(axis=1), linkage[:, 3])
    cheap = np.flatnonzero((sizes.min(axis=1) <= max(1, 2e8 / data.size)) | (method in GEOMETRIC))
    spread = np.r_[
        np.linspace(1, len(cheap), samples // 2), np.geomspace(1, len(cheap), samples // 2)
    ]
    for step in np.unique(cheap[-spread.astype(int)]):
        top, depth = np.arange(n + step), np.zeros(n + step)
        top[parts[:step]], depth[parts[:step]] = n + np.arange(step)[:, None], 1
        while (top[top] != top).any():
            top, depth = top[top], depth + depth[top]
        nodes, first, label = np.unique(top[:n], return_index=True, return_inverse=True)
        home, mass = first[label], np.bincount(first[label], minlength=n)
        share = 0.5 ** depth[:n] if method in ("weighted", "median") else 1 / mass[home]
        a, b = first[np.searchsorted(nodes, parts[step, np.argsort(sizes[step])])]
        if method in GEOMETRIC:
            row = _between_centres(data, home, share, a)
            row *= _ward_factor(mass[a], mass) if method == "ward" else 1
        else:
            apart = cdist(data[home == a], data, metric)
            row = _between_members(apart, share[home == a], home, share, method)
        allowed = 1e-9 * row[b] + (1e-14 if metric in ("cosine", "correlation") else 0)
        assert abs(linkage[step, 2] - row[b]) <= allowed, (step, linkage[step, 2], row[b])
        assert row[b] <= row[first[first != a]].min() + allowed, step


def _ward_factor(one, other):
    return np.sqrt(2 * one * other / (one + other))


def _between_centres(data, home, share, a):
    """Measured from one of a's rows, so that an offset costs no digits."""
    centres = np.zeros(data.shape)
    np.add.at(centres, home, share[:, None] * (data - data[a]))
    return np.linalg.norm(centres - centres[a], axis=1)


def _between_members(apart, own_share, home, share, method):
    if method in ("average", "weighted"):
        return np.bincount(home, share * (own_share @ apart), len(home))
    pick, start = (np.minimum, np.inf) if method == "single" else (np.maximum, 0.0)
    row = np.full(len(home), start)
    pick.at(row, home, pick.reduce(apart, axis=0))
    return row
