"""Seeded inputs of each kind of data, for tests and benchmarks."""

import numpy as np
from scipy.sparse import csr_array

from tests.samples import sample


def fingerprints(rows, columns, share=0.03, seed=0):
    """Bits in 50 families, with half of each row's ones from its family."""
    random = np.random.default_rng(seed)
    families = random.random((50, columns), np.float32) < share / 2
    return families[random.integers(50, size=rows)] | (
        random.random((rows, columns), np.float32) < share / 2
    )


def documents(rows, words, length=80, seed=0):
    """TF-IDF rows of about that many different words, by Zipf's law, on 30 topics."""
    random = np.random.default_rng(seed)
    row = np.arange(rows).repeat(random.poisson(1.25 * length, rows) + 1)
    word = (words ** random.random(len(row)) - 1).astype(int)
    topical = (word + random.integers(30, size=rows)[row] * (words // 30)) % words
    word = np.where(random.random(len(row)) < 0.3, topical, word)
    counts = csr_array((np.ones(len(row)), (row, word)), (rows, words))
    counts.data *= 1 + np.log(rows / np.bincount(counts.indices)[counts.indices])
    return counts


def with_gaps(data, share, seed=0):
    return np.where(np.random.default_rng(seed).random(data.shape) < share, np.nan, data)


def customers(rows, numbers=8, categories=6, levels=5, seed=0):
    """Columns of numbers, and columns of the codes of categories."""
    codes = np.random.default_rng(seed).integers(levels, size=(rows, categories))
    return sample("blobs", rows, numbers, seed), codes * 1.0


def places(rows, seed=0):
    """Latitudes and longitudes around 50 towns."""
    random = np.random.default_rng(seed)
    towns = random.uniform([-60, -180], [70, 180], (50, 2))
    return towns[random.integers(50, size=rows)] + random.normal(size=(rows, 2))
