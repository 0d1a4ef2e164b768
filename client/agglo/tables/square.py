"""Distance matrices: square, with the same names along both sides."""

import numpy as np

from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.wording import counted, quoted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats


def keep_empty_columns(grid: Grid, hints: Hints) -> None:
    """A triangle without its diagonal has an empty column, which must count as numbers."""
    texts = [column for column in grid.columns if column.numbers is None]
    for column in texts:
        is_empty = column.heading and all(cell.lower() in hints.missing for cell in column.text)
        if is_empty and any(column.heading in other.cells() for other in texts):
            column.numbers = np.full(len(grid.lines), np.nan)


def distance_table(
    values: Floats, names: list[str] | None, columns: list[Column], bare_array: bool
) -> tuple[Floats, list[str] | None]:
    """The matrix and its rows' names. Its columns, and `columns`, take the order of the rows."""
    rows, width = values.shape
    if width == 1 and rows > 1 and bare_array:
        return values[:, 0], None
    if rows != width:
        raise InputError(
            f"a distance matrix is square, but this has {counted(rows, 'row')} "
            f"and {counted(width, 'column')} of numbers"
        )
    headings = [column.heading for column in columns]
    if names is None:
        names = headings if all(headings) else None
    elif names != headings and sorted(names) == sorted(headings):
        if len(set(names)) < rows:
            raise InputError("rows and columns are in different orders, and some share a name")
        place = {heading: place for place, heading in enumerate(headings)}
        order = [place[name] for name in names]
        values, columns[:] = values[:, order], [columns[place] for place in order]
    elif misplaced := [n for n, h in zip(names, headings, strict=True) if n != h and n in headings]:
        raise InputError(
            f"{quoted(misplaced[0])} has one place among the rows and another among the "
            "columns, and their names differ"
        )
    for side in (values, values.T):
        if not any(side[row, row + 1 :].any() for row in range(rows)):  # a triangle of zeros
            side[~np.tri(rows, dtype=np.bool_)] = np.nan
            break
    gaps = np.isnan(values)
    if gaps.any():  # a triangle alone says everything
        np.fill_diagonal(gaps, False)
        values[gaps] = values.T[gaps]
        np.fill_diagonal(values, np.nan_to_num(values.diagonal(), posinf=np.inf, neginf=-np.inf))
    return values, names
