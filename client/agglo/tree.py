"""A finished hierarchy, and all that can be asked of it.

Methods import what they need when called: making and cutting a tree loads NumPy alone.
"""

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike

from agglo.scores import USUAL_K, CutScores, cuts_for, score_cuts, table_lines
from agglo.support import checked_support, support
from agglo.tree_data import CutOptions, TreeData
from agglo_kernels.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    from agglo.files import FilePath
    from agglo.summary import ClusterSummary
    from agglo_kernels.analysis.pairs import Score


class Scores(list[CutScores]):
    """A row for each cut. It prints as a table, and `pandas.DataFrame` takes it."""

    def __repr__(self) -> str:
        return "\n".join(table_lines(self))

    def plot(self, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw each score against k. Options: title, size, dpi."""
        from agglo.pictures.scores import plot_scores

        return plot_scores(self, path, **options)


class Tree(TreeData):
    """The merges of a clustering, with its row names, options and scaling, but not its data."""

    def scores(
        self,
        data: Any = None,
        k: int | Iterable[int] = USUAL_K,
        *,
        min_size: int = 1,
        sample: int | None = None,
    ) -> Scores:
        """For each k: the gap, silhouette, Calinski-Harabasz index and largest cluster's share."""
        return Scores(score_cuts(self, data, cuts_for(self, k, min_size), sample))

    def dynamic_cut(
        self, data: Any, min_size: int = 30, deep_split: int = 1, *, pam: bool = True
    ) -> Ints:
        """Clusters by the shape of the branches, as R's dynamicTreeCut finds them; -1 for none.

        `deep_split`, from 0 to 4, gives more and smaller clusters as it rises. Without `pam`, rows
        outside the clusters' own branches get no label.
        """
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.dynamic_cut import dynamic_cut

        return dynamic_cut(pairs_of(self, data), self.linkage, min_size, deep_split, pam)

    def support(self, data: Any, repeats: int = 1000, *, seed: int = 0) -> Floats:
        """For each merge, the share of the trees of resampled columns that have its cluster."""
        return support(self, data, repeats, seed)

    def summary(
        self,
        data: Any,
        k: int | Iterable[int] | None = None,
        *,
        describe: Any = None,
        **cut: Unpack[CutOptions],
    ) -> "list[ClusterSummary]":
        """Each cluster's size, centre, most typical row and traits, for one cut or several.

        `describe` names the columns to report beside the features, or is a table of them. By
        default they are all the others that `data` has.
        """
        from agglo.summary import summarise

        return summarise(self, data, self._cuts({"k": k, **cut}), describe)

    def silhouette(
        self,
        data: Any,
        k: int | None = None,
        *,
        sample: int | None = None,
        **cut: Unpack[CutOptions],
    ) -> "Score":
        """The mean silhouette of a cut, over `sample` rows: by default all, up to 10,000."""
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.silhouette import silhouettes

        labels = self._one_cut({"k": k, **cut})
        return silhouettes(pairs_of(self, data), [labels], sample)[0]

    def cophenetic_correlation(self, data: Any, *, sample: int | None = None) -> "Score":
        """How well the heights at which rows join follow their distances; sampled likewise."""
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.cophenetic import cophenetic_correlation

        pairs = pairs_of(self, data)
        return cophenetic_correlation(pairs, self.linkage, sample)

    def assign(
        self, data: Any, new_rows: Any, k: int | None = None, **cut: Unpack[CutOptions]
    ) -> Ints:
        """For each new row, the label of its nearest row of `data`, under the fitted scaling.

        Under the precomputed metric, a new row is its distances to the clustered rows.
        """
        from agglo.fitted import nearest_fitted_rows

        return self._one_cut({"k": k, **cut})[nearest_fitted_rows(self, data, new_rows)]

    def optimal_order(self, data: Any) -> "Tree":
        """The same clusters, with the least possible distance between neighbouring leaves."""
        from agglo.fitted import pairs_of
        from agglo_kernels.analysis.optimal_order import optimally_ordered

        ordered = copy(self)
        ordered.linkage = optimally_ordered(pairs_of(self, data), self.linkage)
        vars(ordered).pop("leaves", None)
        return ordered

    def to_newick(
        self,
        path: "FilePath | None" = None,
        *,
        first_row: int = 0,
        halve: bool = False,
        support: ArrayLike | None = None,
    ) -> str:
        """Newick text, also written to `path` if given. Unnamed rows count from `first_row`.

        With `halve`, the path between two leaves is as long as the height at which they join.
        `support` labels the inner nodes, in percent.
        """
        from agglo.files import atomic_write
        from agglo.newick import newick

        shares = None if support is None else checked_support(self, support)
        text = newick(self.linkage, self.names, first_row, halve, shares)
        if path is not None:
            with atomic_write(path) as file:
                file.write(f"{text}\n".encode())
        return text

    def save(self, path: "FilePath", k: int | None = None, **cut: Unpack[CutOptions]) -> None:
        """Write the tree, and any cut, for `agglo.load`. A failure leaves an earlier file whole."""
        from agglo.saved import write_tree

        write_tree(self, path, self._named_cut({"k": k, **cut}))

    def plot(self, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw the dendrogram. Options: the cut, title, sideways, support, size, dpi, ax."""
        from agglo.pictures.dendrogram import plot

        return plot(self, path, **options)

    def scatter(self, data: Any, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw the rows, coloured by cluster. Options: the cut, title, features, size, dpi, ax."""
        from agglo.pictures.scatter import scatter

        return scatter(self, data, path, **options)

    def heatmap(self, data: Any, path: "FilePath | None" = None, **options: Any) -> Any:
        """Draw the data in leaf order, with dendrograms. docs/pictures.md lists the options."""
        from agglo.pictures.heatmap import heatmap

        return heatmap(self, data, path, **options)

    def to_html(self, path: "FilePath | None" = None, **options: Any) -> str:
        """A self-contained interactive page. Options: the cut, title, data, describe."""
        from agglo.pictures.page import to_html

        return to_html(self, path, **options)

    def _repr_html_(self) -> str:
        from agglo.pictures.page import notebook_html

        return notebook_html(self)


def load(path: "FilePath") -> Tree:
    """The tree that `Tree.save` wrote, in this release or an earlier one."""
    from agglo.saved import read_tree

    return read_tree(path, Tree)
