"""The columns that a tree was made from, by name and by kind."""

from typing import Any, NamedTuple

import numpy as np

from agglo import fitted
from agglo.containers import is_sparse, is_table
from agglo.inputs import observations
from agglo.other_columns import Column
from agglo.tree_data import TreeData
from agglo_kernels.runtime.arrays import Array


class Features(NamedTuple):
    rows: Array
    """In the data's own units: dense and perhaps with NaN, or sparse."""
    names: list[str]
    categories: dict[int, list[str]]
    """For each column of categories, by its place: the text that each code stands for."""

    @classmethod
    def of(cls, tree: TreeData, data: Any, first_row: int = 0) -> "Features":
        """Not for precomputed distances. Unnamed columns count from `first_row`."""
        rows: Array = fitted.original_rows(tree, data)
        numbers = range(first_row, first_row + rows.shape[1])
        given = tree.columns or (None if tree.options.categorical else observations(data).columns)
        names = given or [f"Column {n}" for n in numbers]
        categories = fitted.categories_of(tree, data) if tree.options.categorical else {}
        return cls(rows, list(map(str, names)), categories)

    @property
    def numeric(self) -> list[int]:
        return [place for place in range(len(self.names)) if place not in self.categories]

    def categorical_columns(self) -> list[Column]:
        return [
            Column(self.names[place], np.asarray(self.rows[:, place]), texts)
            for place, texts in self.categories.items()
        ]


def has_distances(tree: TreeData, data: Any) -> bool:
    """Whether any two rows can be compared, as they cannot in a sparse list of distances."""
    values = data.values if is_table(data) else data
    return tree.options.metric != "precomputed" or not is_sparse(values)
