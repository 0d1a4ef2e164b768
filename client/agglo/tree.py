"""A finished hierarchy, and all that can be asked of it.

Methods import what they need when called: making and cutting a tree loads NumPy alone.
"""

from typing import TYPE_CHECKING, Any

from agglo.tree_data import TreeData
from agglo_kernels.runtime.arrays import Ints

if TYPE_CHECKING:
    from agglo.files import FilePath
    from agglo.summary import ClusterSummary
    from agglo_kernels.analysis.pairs import Score


class Tree(TreeData):
    """The merges of a clustering, with its row names, options and scaling, but not its data."""

    def summary(
        self, data: Any, k: int | None = None, *, height: float | None = None, min_size: int = 1
    ) -> "list[ClusterSummary]":
        """The size, centre and most typical row of each cluster of a cut."""
        from agglo.summary import summarise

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
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.silhouette import silhouette

        labels = self._one_cut(k, height, min_size)
        return silhouette(pairs_of(self, data), labels, sample)

    def cophenetic_correlation(self, data: Any, *, sample: int | None = None) -> "Score":
        """How well the heights at which rows join follow their distances; sampled likewise."""
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.cophenetic import cophenetic_correlation

        pairs = pairs_of(self, data)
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
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.optimal_order import optimally_ordered

        return Tree(
            optimally_ordered(pairs_of(self, data), self.linkage),
            names=self.names,
            columns=self.columns,
            options=self.options,
            scaling=self.scaling,
            weights=self.weights,
            algorithm=self.algorithm,
        )

    def to_newick(
        self, path: "FilePath | None" = None, *, first_row: int = 0, halve: bool = False
    ) -> str:
        """Newick text, also written to `path` if given. Unnamed rows count from `first_row`.

        With `halve`, the path between two leaves is as long as the height at which they join.
        """
        from agglo.files import atomic_write
        from agglo.newick import newick

        text = newick(self.linkage, self.names, first_row, halve)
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


def load(path: "FilePath") -> Tree:
    """The tree that `Tree.save` wrote, in this release or an earlier one."""
    from agglo.saved import read_tree

    return read_tree(path, Tree)
