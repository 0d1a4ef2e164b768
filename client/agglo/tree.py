"""A finished hierarchy, and all that can be asked of it.

Methods import what they need when called: making and cutting a tree loads NumPy alone.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from agglo_kernels.analysis.nodes import leaf_order
from agglo_kernels.arrays import Floats, Ints, to_host
from agglo_kernels.cuts import check_cut, cut_at_height, cut_into, widest_gaps
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.scaling import Scaling

if TYPE_CHECKING:
    from agglo.files import FilePath
    from agglo.fitted import ClusterSummary
    from agglo_kernels.analysis.pairs import Score

_DEFAULT_OPTIONS = Options()


class Tree:
    """The merges of a clustering, with its row names, options and scaling, but not its data."""

    def __init__(
        self,
        linkage: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        options: Options = _DEFAULT_OPTIONS,
        scaling: Scaling | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.linkage: Floats = np.ascontiguousarray(linkage, np.float64)
        """One row for each merge, in SciPy's layout: left, right, height, size."""
        self.names = names
        self.columns = columns
        self.options = options
        self.scaling = scaling
        self.weights: Floats | None = None
        if self.linkage.ndim != 2 or self.linkage.shape[1] != 4:
            raise InputError(f"a linkage has shape (rows - 1, 4), not {self.linkage.shape}")
        if names is not None and len(names) != self.rows:
            raise InputError(f"{len(names)} names were given for {self.rows} rows")
        if weights is not None:
            self.weights = to_host(weights).astype(np.float64)
            if self.weights.shape != (self.rows,):
                raise InputError(f"weights of shape {self.weights.shape} for {self.rows} rows")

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

    def summary(
        self, data: Any, k: int | None = None, *, height: float | None = None, min_size: int = 1
    ) -> "list[ClusterSummary]":
        """The size, centre and most typical row of each cluster of a cut."""
        from agglo.fitted import summarise

        return summarise(self, data, self._one_cut(k, height, min_size))

    def silhouette(
        self,
        data: Any,
        k: int | None = None,
        *,
        height: float | None = None,
        min_size: int = 1,
        sample: int | None = None,
    ) -> "Score":
        """The mean silhouette of a cut, over `sample` rows: by default all, up to 10,000."""
        from agglo.fitted import original_rows, pairs_of
        from agglo_kernels.analysis.silhouette import silhouette

        labels = self._one_cut(k, height, min_size)
        return silhouette(pairs_of(self, original_rows(self, data)), labels, sample)

    def cophenetic_correlation(self, data: Any, *, sample: int | None = None) -> "Score":
        """How well the heights at which rows join follow their distances; sampled likewise."""
        from agglo.fitted import original_rows, pairs_of
        from agglo_kernels.analysis.cophenetic import cophenetic_correlation

        pairs = pairs_of(self, original_rows(self, data))
        return cophenetic_correlation(pairs, self.linkage, sample)

    def assign(
        self,
        data: Any,
        new_rows: Any,
        k: int | None = None,
        *,
        height: float | None = None,
        min_size: int = 1,
    ) -> Ints:
        """For each new row, the label of its nearest row of `data`, under the fitted scaling.

        Under the precomputed metric, a new row is its distances to the clustered rows.
        """
        from agglo.fitted import nearest_fitted_rows

        return self._one_cut(k, height, min_size)[nearest_fitted_rows(self, data, new_rows)]

    def optimal_order(self, data: Any) -> "Tree":
        """The same clusters, with the least possible distance between neighbouring leaves."""
        from agglo.fitted import original_rows, pairs_of
        from agglo_kernels.analysis.optimal_order import optimally_ordered

        return Tree(
            optimally_ordered(pairs_of(self, original_rows(self, data)), self.linkage),
            names=self.names,
            columns=self.columns,
            options=self.options,
            scaling=self.scaling,
            weights=self.weights,
        )

    def to_newick(self, path: "FilePath | None" = None, *, first_row: int = 0) -> str:
        """Newick text, also written to `path` if given. Unnamed rows count from `first_row`."""
        from agglo.files import atomic_write
        from agglo.newick import newick

        text = newick(self.linkage, self.names, first_row)
        if path is not None:
            with atomic_write(path) as file:
                file.write(f"{text}\n".encode())
        return text

    def save(self, path: "FilePath") -> None:
        """Write the tree for `agglo.load`; a failure leaves any earlier file as it was."""
        from agglo.saved import write_tree

        write_tree(self, path)

    def plot(self, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw the dendrogram. Options: k or height, min_size, title, first_row, ax."""
        from agglo.pictures.dendrogram import plot

        return plot(self, path, **options)

    def scatter(self, data: Any, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw the rows, coloured by cluster. Options: those of `plot`, and features."""
        from agglo.pictures.scatter import scatter

        return scatter(self, data, path, **options)

    def heatmap(self, data: Any, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw the data in leaf order, with dendrograms. Options: as `to_html`, and cmap."""
        from agglo.pictures.heatmap import heatmap

        return heatmap(self, data, path, **options)

    def to_html(self, path: "FilePath | None" = None, **options: Any) -> str:
        """A self-contained interactive page. Options: k or height, min_size, title, first_row."""
        from agglo.pictures.page import to_html

        return to_html(self, path, **options)

    def _repr_html_(self) -> str:
        from agglo.pictures.page import notebook_html

        return notebook_html(self)

    def _one_cut(self, k: int | None, height: float | None, min_size: int) -> Ints:
        check_cut(self.rows, k, height)
        return self.cut(k, height=height, min_size=min_size)


def load(path: "FilePath") -> Tree:
    """The tree that `Tree.save` wrote, in this release or an earlier one."""
    from agglo.saved import read_tree

    return read_tree(path)
