"""Recognising a matrix of distances or similarities, where observations were expected.

These checks use names, headings and gaps. The kernels check what the numbers alone can show.
"""

from collections.abc import Callable

import numpy as np

from agglo.tables.roles import Roles
from agglo_kernels.runtime.arrays import Floats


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
                return "the file looks like one triangle of a " + _matrix_advice(diagonal)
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
    message = "the file has the same names along both sides, like a "
    message += _matrix_advice(diagonal := np.nan_to_num(square.diagonal()))
    if not diagonal.any() and np.triu(square).any() and np.tril(square).any():
        differs = np.abs(square - square.T) > 1e-3 * np.abs(square)
        if differs.any():
            row, column = divmod(int(differs.argmax()), len(square))
            message += (
                f" once it is symmetric, but {where(row, order[column])} is "
                f"{square[row, column]:g} and its mirror image is {square[column, row]:g}"
            )
    return message


def _matrix_advice(diagonal: Floats) -> str:
    if diagonal.any():
        return (
            "similarity matrix: turn it into distances with a zero diagonal, such as "
            "1 - similarity, and use --metric precomputed"
        )
    return "distance matrix: use --metric precomputed"
