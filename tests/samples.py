"""Seeded inputs, plain and awkward, for tests and benchmarks: name -> f(random, rows, columns)."""

import numpy as np


def blobs(random, n, d):
    return random.normal(0, 3, (50, d))[random.integers(50, size=n)] + random.normal(size=(n, d))


def grid(random, n, d):
    side = int(np.ceil(n ** (1 / min(d, 3))))
    points = np.zeros((n, d))
    points[:, :3] = np.transpose(np.unravel_index(np.arange(n), (side,) * min(d, 3)))
    return points


def hub(random, n, d):
    points = random.normal(size=(n, d))
    points *= random.uniform(1, 1.05, (n, 1)) / np.linalg.norm(points, axis=1, keepdims=True)
    points[0] = 0
    return points


def outlier(random, n, d):
    points = random.normal(size=(n, d))
    points[n // 2] = 1e20
    return points


def tight_groups(random, n, d):
    centres = random.normal(0, 1e6, (8, d))
    return centres[random.integers(8, size=n)] + random.normal(0, 1e-3, (n, d))


PLAIN = {
    "blobs": blobs,
    "gaussian": lambda random, n, d: random.normal(size=(n, d)),
    "uniform": lambda random, n, d: random.random((n, d)),
    "small-integers": lambda random, n, d: random.integers(4, size=(n, d)) * 1.0,
    "binary": lambda random, n, d: random.integers(2, size=(n, d)) * 1.0,
    "sorted": lambda random, n, d: np.sort(random.normal(size=(n, d)), axis=0),
    "duplicates": lambda random, n, d: blobs(random, n // 3, d)[random.integers(n // 3, size=n)],
}
AWKWARD = {
    "equal": lambda random, n, d: np.full((n, d), 0.1),
    "repeated-binary": lambda random, n, d: (
        random.integers(2, size=(200, d))[random.integers(200, size=n)] * 1.0
    ),
    "grid": grid,
    "one-hot": lambda random, n, d: np.eye(d)[random.integers(d, size=n)],
    "growing-gaps": lambda random, n, d: np.outer(np.arange(n) ** 2.0, np.ones(d)),
    "hub": hub,
    "tight-groups": tight_groups,
    "offset": lambda random, n, d: random.normal(size=(n, d)) + 1e9,
    "outlier": outlier,
    "huge": lambda random, n, d: random.normal(size=(n, d)) * 1e140,
    "tiny": lambda random, n, d: random.normal(size=(n, d)) * 1e-140,
}
KINDS = PLAIN | AWKWARD


def sample(kind, rows, columns, seed=0):
    return KINDS[kind](np.random.default_rng(seed), rows, columns)
