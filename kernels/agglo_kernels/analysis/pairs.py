"""Distances between chosen rows, a tile at a time, whether computed or given."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from agglo_kernels.analysis.cuts import check_count
from agglo_kernels.devices import backend_on
from agglo_kernels.events import result_of
from agglo_kernels.forms import form_named
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import Structured
from agglo_kernels.prepare.transform import transform
from agglo_kernels.prepare.validate import check
from agglo_kernels.runtime.arrays import Floats, Ints

_TILE_CELLS = 1 << 21
_TILE_ROWS = 1024
_PAIR_BUDGET = 10**8
_SMALLEST_SAMPLE = 1000


class Score(NamedTuple):
    value: float
    sampled: bool
    """True if the value is an estimate from a sample of the rows."""

    def __float__(self) -> float:
        return self.value


class Pairs:
    def __init__(
        self,
        values: Any,
        options: Options,
        weights: Floats | None = None,
        fitted: int | None = None,
    ) -> None:
        """`values` are scaled observations in any form, or distances. Both are checked here.

        The first `fitted` rows, if given, are the clustered ones. Only they have weights.
        """
        self.options, self._backend = options, backend_on("cpu")
        if isinstance(values, Structured):
            problem = result_of(form_named(values.form).check(values, options, None, False))
        else:
            problem = result_of(check(values, options, weights, fitted=fitted))
        self.points, _, self._units = result_of(transform(problem._replace(weights=None)))
        self._has_gaps = problem.has_gaps

    def between(self, rows: Ints, others: Ints) -> Floats:
        rows, others = np.array(rows, np.int64), np.array(others, np.int64)
        scores = result_of(self._backend.points.distances(self.points, rows, others))
        if self._has_gaps or self.points.properties.needs_nonzero:
            scores[rows[:, None] == others] = 0
        return self._units.heights(scores)

    def tiles(self, rows: Ints, others: Ints) -> Iterator[tuple[slice, slice, Floats]]:
        """Slices of rows and of others with their distances; `others` advances first."""
        for down, across in tile_slices(len(rows), len(others)):
            yield down, across, self.between(rows[down], others[across])


def tile_slices(rows: int, others: int) -> Iterator[tuple[slice, slice]]:
    height = max(1, min(rows, _TILE_ROWS))
    width = _TILE_CELLS // max(height, 32)
    for top in range(0, rows, height):
        for left in range(0, others, width):
            yield slice(top, min(top + height, rows)), slice(left, min(left + width, others))


def affordable_rows(rows: int) -> int:
    """How many rows to compare with all the others by default: every one, up to 10,000."""
    return max(_SMALLEST_SAMPLE, _PAIR_BUDGET // rows)


def sample_places(rows: int, sample: int | None) -> Ints:
    """One random place from each of `sample` equal stretches, the same on every call."""
    if sample is None:
        sample = affordable_rows(rows)
    check_count("sample", sample)
    if sample >= rows:
        return np.arange(rows)
    edges = np.arange(sample + 1) * rows // sample
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def grouped(labels: Ints) -> tuple[Ints, Ints]:
    """The labelled rows in order of label, and the k + 1 edges of the clusters among them."""
    order = np.argsort(labels, kind="stable")
    order = order[labels[order] >= 0]
    return order, np.concatenate(([0], np.cumsum(np.bincount(labels[order]))))
