"""Judge a tree along a graph. Every step scores all clusters anew from their rows."""

import numpy as np

SHAPES = ("random", "pieces", "hubs", "crowded")


def edges_of(shape, rows, seed=0):
    """Distinct pairs, with the lower row first."""
    random = np.random.default_rng(seed)
    count = {"random": 2 * rows, "pieces": rows // 2, "hubs": rows, "crowded": rows * rows}[shape]
    edges = random.integers(0, rows, (count, 2))
    if shape == "hubs":
        edges = np.r_[edges[: rows // 4], np.c_[edges[:, 0] % 2, np.arange(rows)]]
    return np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)


def square(rows, edges, values, elsewhere):
    matrix = np.full((rows, rows), elsewhere, float)
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = values
    return matrix


def assert_connected_exact(apart, edges, linkage, method, weights=None):
    touching = square(len(apart), edges, 1, 0)

    def scores(inside, share, mass):
        between = _linkage(apart, inside, share, mass, method)
        return np.where(inside @ touching @ inside.T > 0, between, np.inf)

    _replay(linkage, method, weights, scores)


def assert_listed_exact(edges, distances, linkage, method, absent, weights=None):
    """All but weighted linkage with absent="skip", which only a recurrence defines."""
    rows = len(linkage) + 1
    listed = square(rows, edges, 1, 0)

    def scores(inside, share, mass):
        if absent != "skip":
            apart = square(rows, edges, distances, np.inf if absent is None else absent)
            return _linkage(apart, inside, share, mass, method)
        apart = square(rows, edges, distances, np.inf if method == "single" else 0)
        between, known = _linkage(apart, inside, share, mass, method), share @ listed @ share.T
        scale = np.where(known > 0, known, 1) if method == "average" else 1
        return np.where(known > 0, between / scale, np.inf)

    _replay(linkage, method, weights, scores)


def _linkage(apart, inside, share, mass, method):
    if method in ("single", "complete"):
        pick = np.min if method == "single" else np.max
        to_rows = np.array([pick(apart[own], axis=0) for own in inside])
        return np.array([pick(to_rows[:, own], axis=1) for own in inside])
    if method in ("average", "weighted"):
        return share @ apart @ share.T
    mean = share @ apart**2 @ share.T
    squared = mean - (mean.diagonal() + mean.diagonal()[:, None]) / 2
    factor = 2 / (1 / mass + 1 / mass[:, None]) if method == "ward" else 1
    return np.sqrt(np.maximum(factor * squared, 0))


def _replay(linkage, method, weights, scores):
    rows = len(linkage) + 1
    mass = np.ones(rows) if weights is None else weights
    live = {row: (share, mass[row]) for row, share in enumerate(np.eye(rows))}
    for step, (left, right, height, size) in enumerate(linkage):
        share, masses = map(np.array, zip(*live.values(), strict=True))
        between = scores(share > 0, share, masses)
        np.fill_diagonal(between, np.inf)
        a, b = list(live).index(left), list(live).index(right)
        # Centres come from a difference of squares here, so a height of 0 is only nearly met.
        slack = 1e-6 * (method in ("ward", "centroid", "median") and height < 1e-6)
        np.testing.assert_allclose([between[a, b], between.min()], height, 1e-9, slack)
        part = 0.5 if method in ("weighted", "median") else masses[a] / (masses[a] + masses[b])
        live[rows + step] = part * share[a] + (1 - part) * share[b], masses[a] + masses[b]
        assert size == np.count_nonzero(live[rows + step][0])
        del live[left], live[right]
