"""The data that a picture shows beside its tree."""

from collections.abc import Sequence

from agglo.fitted import original_rows
from agglo.inputs import observations
from agglo.pictures.colouring import row_names
from agglo.tree_data import TreeData
from agglo_kernels.runtime.arrays import Floats


def table_of(tree: TreeData, data: object, first_row: int) -> tuple[Floats, list[str]]:
    """The rows that were clustered and the names of their columns; distances become square."""
    given = observations(data)
    rows = original_rows(tree, given)
    names: Sequence[object]
    if tree.options.metric == "precomputed":
        from scipy.spatial.distance import squareform

        rows = squareform(rows) if rows.ndim == 1 else rows
        names = row_names(tree, first_row)
    else:
        numbers = range(first_row, first_row + rows.shape[1])
        names = tree.columns or given.columns or [f"Column {number}" for number in numbers]
    return rows, [str(name) for name in names]
