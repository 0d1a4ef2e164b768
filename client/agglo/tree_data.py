"""What a tree holds, and its cuts. Scores, pictures and files build on this; `Tree` joins them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agglo_kernels.analysis.cuts import check_cut, cut_at_height, cut_into, widest_gaps
from agglo_kernels.analysis.nodes import count_pieces, leaf_order
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Floats, Ints
from agglo_kernels.scaling import Scaling

_DEFAULT_OPTIONS = Options()


class TreeData:
    def __init__(
        self,
        linkage: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        options: Options = _DEFAULT_OPTIONS,
        scaling: Scaling | None = None,
        weights: ArrayLike | None = None,
        algorithm: Sequence[str] = (),
    ) -> None:
        self.linkage: Floats = np.ascontiguousarray(linkage, np.float64)
        """One row for each merge, in SciPy's layout: left, right, height, size."""
        self.names = names
        self.columns = columns
        self.options = options
        self.scaling = scaling
        self.algorithm = tuple(algorithm)
        """The names of the routes that ran, for logs and bug reports."""
        if self.linkage.ndim != 2 or self.linkage.shape[1] != 4:
            raise InputError(f"a linkage has shape (rows - 1, 4), not {self.linkage.shape}")
        if names is not None and len(names) != self.rows:
            raise InputError(f"{len(names)} names were given for {self.rows} rows")
        self.weights = None if weights is None else checked_weights(weights, self.rows)

    def __repr__(self) -> str:
        method, metric = self.options.method, self.options.metric
        return f"Tree(rows={self.rows}, {method=}, {metric=}, device={self.device!r})"

    @property
    def rows(self) -> int:
        return len(self.linkage) + 1

    @property
    def device(self) -> str:
        """The device that ran the clustering."""
        return self.options.device

    @property
    def pieces(self) -> int:
        """1, or the number of parts of a graph that no edge joins. No cut has fewer clusters."""
        return count_pieces(self.linkage)

    @cached_property
    def leaves(self) -> Ints:
        """The row numbers in the order of the dendrogram, from left to right."""
        order = leaf_order(self.linkage)
        order.flags.writeable = False
        return order

    def cut(
        self,
        k: int | Iterable[int] | None = None,
        *,
        height: float | Iterable[float] | None = None,
        min_size: int = 1,
    ) -> Ints:
        """A label for each row, from 0 by first appearance; several cuts give a column each.

        `k` gives exactly k clusters. `height` keeps the merges at or below it. Rows in clusters of
        fewer than `min_size` rows get -1, and those clusters do not count towards k.
        """
        if (k is None) == (height is None):
            check_cut(self.rows, k, height)
        cut: Any = cut_at_height if k is None else cut_into
        levels: Any = height if k is None else k
        if isinstance(levels, np.ndarray):
            levels = levels.tolist()
        if isinstance(levels, str) or not isinstance(levels, Iterable):
            return np.asarray(cut(self.linkage, levels, min_size))
        cuts = [cut(self.linkage, level, min_size) for level in levels]
        return np.array(cuts, np.int64).reshape(len(cuts), self.rows).T

    def suggest_k(self, min_k: int = 1, max_k: int | None = None) -> list[tuple[int, float]]:
        """(k, gap) for each gap between successive heights, widest first, then smaller k first.

        With no positive gap in the range, this is [(min_k, 0.0)].
        """
        return widest_gaps(self.linkage, min_k, max_k)

    def _one_cut(self, k: int | None, height: float | None, min_size: int) -> Ints:
        check_cut(self.rows, k, height)
        return self.cut(k, height=height, min_size=min_size)
