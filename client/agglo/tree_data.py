"""What a tree holds, and its cuts. Scores, pictures and files build on this; `Tree` joins them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from agglo.source import Source
from agglo_kernels.analysis.cuts import (
    check_cut,
    checked_labels,
    cut_at_height,
    cut_by_size,
    cut_into,
    widest_gaps,
)
from agglo_kernels.analysis.nodes import count_pieces, leaf_order
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Floats, Ints
from agglo_kernels.scaling import Scaling

_DEFAULT_OPTIONS = Options()


class CutOptions(TypedDict, total=False):
    """Beside `k`, the keywords of every call that takes a cut. The first three are as in `cut`."""

    height: float | None
    max_size: int | None
    min_size: int
    labels: ArrayLike | None
    """Clusters found in another way, such as by `dynamic_cut`."""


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
        self.columns = columns if columns is not None and len(columns) else None
        self.options = options
        self.scaling = scaling
        self.algorithm = tuple(algorithm)
        """The names of the routes that ran, for logs and bug reports."""
        self.source = Source()
        self.saved_cut: dict[str, Any] = {}
        """The keywords of the cut that was saved with the tree. Calls that name no cut use it."""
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
        max_size: int | None = None,
        min_size: int = 1,
    ) -> Ints:
        """A label for each row, from 0 by first appearance; several cuts give a column each.

        `k` gives exactly k clusters. `height` keeps the merges at or below it. `max_size` gives the
        largest subtrees of at most that many rows. Rows in clusters of fewer than `min_size` rows
        get -1, and those clusters do not count towards k.
        """
        if max_size is not None:
            if k is not None or height is not None:
                raise InputError("max_size cannot go with k or height")
            return cut_by_size(self.linkage, max_size, min_size)
        if self.saved_cut and k is None and height is None and min_size == 1:
            return self._one_cut(self.saved_cut)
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

    def _named_cut(self, cut: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords that were really given, or else those of the saved cut."""
        if unknown := cut.keys() - {"k", *CutOptions.__annotations__}:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        given = {name: value for name, value in cut.items() if value is not None}
        if given.get("min_size") == 1:
            del given["min_size"]
        return given or dict(self.saved_cut)

    def _cuts(self, cut: Mapping[str, Any]) -> list[Ints]:
        """The labels of each cut, where k or height may be a list."""
        given = self._named_cut(cut)
        return (
            [self._one_cut(given)]
            if "labels" in given
            else list(np.atleast_2d(self.cut(**given).T))
        )

    def _one_cut(self, cut: Mapping[str, Any]) -> Ints:
        given = self._named_cut(cut)
        if "labels" in given:
            if len(given) > 1:
                raise InputError(f"labels cannot go with {min(given.keys() - {'labels'})}")
            return checked_labels(given["labels"], self.rows)
        if "max_size" not in given:
            check_cut(self.rows, given.get("k"), given.get("height"))
        return self.cut(**given)
