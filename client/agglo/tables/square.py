"""Distance matrices: square, with the same names along both sides."""

from collections.abc import Callable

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
    values: Floats,
    names: list[str] | None,
    columns: list[Column],
    bare_array: bool,
    diagonal: float,
) -> tuple[Floats, list[str] | None]:
    """The matrix and its rows' names. Its columns, and `columns`, take the order of the rows.

    `diagonal` fills the gaps on the diagonal.
    """
    rows, width = values.shape
    if width == 1 and rows > 1 and bare_array:
        return values[:, 0], None
    if rows != width:
        raise InputError(
            f"a distance matrix is square, but this has {counted(rows, 'row')} "
            f"and {counted(width, 'column')} of numbers"
            + ": if its first row holds ids, use --header-rows 1"
            * (rows == width + 1 and not columns[0].heading and not bare_array)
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
        np.fill_diagonal(values, np.where(np.isnan(values.diagonal()), diagonal, values.diagonal()))
    return values, names


def check_complete(values: Floats, where: Callable[[int, int], str]) -> None:
    if not (finite := np.isfinite(values)).all():
        row, column = divmod(int(finite.argmin()), values.shape[1])
        fault = "a missing value" if np.isnan(values[row, column]) else "infinite"
        raise InputError(
            f"{where(row, column)} is {fault}, but a matrix needs a distance for every pair: "
            "if some are unknown, list the others as lines of A,B,DISTANCE and use --pairs"
        )
