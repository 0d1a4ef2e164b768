"""Recognising a matrix of distances or similarities, where observations were expected.

These checks use names, headings and gaps. The kernels check what the numbers alone can show.
"""

from collections.abc import Callable

import numpy as np

from agglo.tables.roles import Roles
from agglo_kernels.runtime.arrays import Array, Floats


def triangle_lookalike(values: Floats) -> str | None:
    """The message for a matrix with gaps on one side of its diagonal, and none on the other."""
    rows, width = values.shape
    if rows < 3 or width not in (rows, rows - 1):  # an empty first or last column is left out
        return None
    for side in (values, values[::-1, ::-1]):
        if all(
            np.isnan(row[place + 1 :]).all() and not np.isnan(row[:place]).any()
            for place, row in enumerate(side)
        ):
            diagonal = np.nan_to_num(side.diagonal())
            if not diagonal.any() or (diagonal == diagonal[0]).all():
                kind, option = _kind_and_option(diagonal)
                return f"the file looks like one triangle of a {kind}: use {option}"
    return None


def matrix_lookalike(values: Floats, roles: Roles, where: Callable[[int, int], str]) -> str | None:
    """The message for a matrix with the same names along both sides."""
    if len(values) < 2 or len(values) > len(roles.features):
        return None
    places = {column.heading: place for place, column in enumerate(roles.features)}
    candidates = (column.cells() for column in (roles.id, *roles.filled[:1]) if column)
    names = next((cells for cells in candidates if set(cells) <= places.keys()), [])
    if len(set(names)) < len(values):
        return None
    if roles.id and roles.id.names_rows and names == list(map(str, range(len(names)))):
        return None  # pandas numbers both sides of any table like this
    order = [places[name] for name in names]
    square = values[:, order]
    kind, option = _kind_and_option(np.nan_to_num(square.diagonal()))
    message = f"the file has the same names along both sides, like a {kind}"
    if np.triu(square, 1).any() and np.tril(square, -1).any():
        differs = np.abs(square - square.T) > 1e-3 * np.abs(square)
        if differs.any():
            row, column = divmod(int(differs.argmax()), len(square))
            return (
                f"{message}, but {where(row, order[column])} is {square[row, column]:g} and its "
                f"mirror image is {square[column, row]:g}: use {option} --symmetrize for the mean "
                "of both sides"
            )
    return f"{message}: use {option}"


def sparse_lookalike(matrix: Array) -> str | None:
    """The message for a square sparse matrix that is symmetric, or has nothing on its diagonal."""
    rows, columns = matrix.shape
    if rows != columns or rows < 3:
        return None
    diagonal = matrix.diagonal()
    if matrix.nnz == np.count_nonzero(diagonal):
        return None
    if diagonal.any() and (matrix != matrix.T).nnz:
        return None
    kind, option = _kind_and_option(diagonal)
    return f"the file looks like a sparse {kind}: use {option}, or --graph if it holds edges"


def _kind_and_option(diagonal: Floats) -> tuple[str, str]:
    if diagonal.any():
        return "similarity matrix", "--similarity"
    return "distance matrix", "--metric precomputed"
