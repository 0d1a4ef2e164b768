"""Seeded data and trees of awkward shapes."""

import numpy as np

import agglo

KINDS = ("gaussian", "grid", "duplicates")


def points(kind, rows, seed=0, columns=3):
    random = np.random.default_rng(seed)
    if kind == "grid":
        return random.integers(1, 5, (rows, columns)).astype(float)
    data = random.normal(size=(rows, columns))
    return data[random.integers(0, rows // 3 + 1, rows)] if kind == "duplicates" else data


def chain(rows, names=None):
    """Each row in turn joins all those before it."""
    steps = np.arange(rows - 1)
    grown = np.where(steps == 0, 0, rows + steps - 1)
    return agglo.Tree(np.column_stack((grown, steps + 1, steps + 1, steps + 2)), names=names)


def same_groups(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))
