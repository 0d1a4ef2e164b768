"""`read_table`: file -> columns -> their roles -> numbers -> Table."""

from collections.abc import Sequence
from functools import partial
from typing import BinaryIO, Literal

import numpy as np

from agglo.files import FilePath
from agglo.tables.cells import MISSING
from agglo.tables.formats import read_grid
from agglo.tables.grid import Grid, Hints
from agglo.tables.input_cells import by_heading, input_cells
from agglo.tables.lookalikes import matrix_lookalike, triangle_lookalike
from agglo.tables.missing import STRATEGIES, Mended, mend
from agglo.tables.pair_lists import pairs_lookalike
from agglo.tables.roles import Roles, assign_roles
from agglo.tables.square import distance_table, keep_empty_columns
from agglo.tables.table import Cells, Table
from agglo.tables.values import drop_totals, numbers_of
from agglo.tables.vectors import find_vectors
from agglo.tables.wording import counted, listed, quoted
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Floats


def read_table(
    path: FilePath | BinaryIO,
    *,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    id: str | Literal[False] | None = None,
    weights: str | None = None,
    missing: str = "error",
    na: str | Sequence[str] | None = None,
    transpose: bool = False,
    distances: bool = False,
    header_rows: int | None = None,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    keep_cells: bool = False,
) -> Table:
    """Read delimited text, gzip, a workbook, Parquet or .npy; "-" is standard input.

    Columns of numbers become features, unless ids or labels. `columns` and `exclude` choose
    otherwise, `id` names the rows (False for no names), and `weights` sets a column aside for
    `Table.weights`. `missing` is "error", "drop-rows", "drop-columns" or "median", and `na` adds
    ways to write a missing value. `distances` expects a square matrix. The other options override
    guesses about the file's form; `print(table)` tells what was guessed. A file that can be read
    in two ways, or has a mistake, raises InputError.
    """
    if missing not in STRATEGIES:
        raise InputError(f"--missing is one of {', '.join(STRATEGIES)}, not {missing!r:.80}")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal is '.' or ',', not {decimal!r:.80}")
    if min(header_rows or 0, skip_rows or 0) < 0:
        raise InputError("--header-rows and --skip-rows cannot be negative")
    if transpose and weights:
        raise InputError("--weights gives a weight to each row, so it cannot go with --transpose")
    if distances and (transpose or missing != "error"):
        option = "--transpose" if transpose else "--missing"
        raise InputError(f"{option} does not apply to precomputed distances: leave it out")
    spellings = [na] if isinstance(na, str | int | float) else na or ()
    markers = MISSING | {str(text).strip().lower() for text in spellings}
    hints = Hints(
        header_rows, skip_rows, delimiter, decimal, encoding, sheet, markers, id or None, distances
    )
    grid = read_grid(path, hints)
    if distances:
        keep_empty_columns(grid, hints)
    else:
        drop_totals(grid)
        find_vectors(grid, hints)
    # A matrix needs its row names to put its columns in order, even if they are not wanted.
    roles = assign_roles(grid, hints, columns, exclude, (id or None) if distances else id, weights)
    pairs = None if grid.only_features else pairs_lookalike(roles)
    if pairs and distances:
        raise InputError(pairs)
    cells = input_cells(grid, roles, hints) if keep_cells else None
    try:
        if distances:
            table = _distances(grid, roles, hints, named=id is not False)
        else:
            table = _observations(grid, roles, hints, missing, transpose)
    except InputError as error:
        raise InputError(f"{pairs}; as observations, {error}") if pairs else error from None
    if cells is not None:
        table.cells = _transposed_cells(cells, roles) if transpose else cells
    if lookalike := pairs or table.lookalike:
        table.lookalike = (
            f"{lookalike}; if the rows really are observations, name a metric, "
            "as in --metric euclidean"
        )
    return table


def _distances(grid: Grid, roles: Roles, hints: Hints, named: bool) -> Table:
    values, _ = numbers_of(grid, roles.features, hints)
    names = roles.id.cells() if roles.id else None
    values, names = distance_table(values, names, roles.features, grid.only_features)
    mend(values.reshape(len(values), -1), None, "error", partial(_where, grid, roles), 0)
    weights = _weights(grid, roles, hints)
    if not named:
        return Table(values, None, [], weights=weights, notes=grid.notes)
    return Table(values, names, [], _id_heading(roles), weights, notes=_notes(grid, roles))


def _observations(grid: Grid, roles: Roles, hints: Hints, missing: str, transpose: bool) -> Table:
    values, remainders = numbers_of(grid, roles.features, hints)
    names = roles.id.cells() if roles.id else None
    weights, where = _weights(grid, roles, hints), partial(_where, grid, roles)
    lookalike = triangle_lookalike(values)
    if lookalike and missing == "error":
        raise InputError(lookalike)
    lookalike = lookalike or matrix_lookalike(values, roles, where)
    try:
        mended = mend(values, remainders, missing, where, axis=int(transpose))
    except InputError as error:
        raise InputError(f"{lookalike}; as observations, {error}") if lookalike else error from None
    features = [column.name for column in roles.features]
    notes = _notes(grid, roles) + _account(mended, features)
    remainders = mended.remainders
    if remainders is not None and not remainders.any():
        remainders = None
    if transpose:
        notes.append("Then transposed, so that the file's columns are the rows.")
        names = _without(names or [f"row {n + 1}" for n in range(len(values))], mended.dropped_rows)
        values = np.ascontiguousarray(mended.values.T)
        remainders = None if remainders is None else np.ascontiguousarray(remainders.T)
        dropped = mended.dropped_columns
        return Table(values, features, names, None, None, dropped, notes, lookalike, remainders)
    values, dropped, heading = mended.values, mended.dropped_rows, _id_heading(roles)
    weights = None if weights is None else np.delete(weights, dropped)
    features = _without(features, mended.dropped_columns)
    return Table(values, names, features, heading, weights, dropped, notes, lookalike, remainders)


def _transposed_cells(cells: dict[str, Cells], roles: Roles) -> dict[str, Cells]:
    features = [column.name for column in roles.features]
    rows = list(zip(*(cells[name] for name in features), strict=True))
    names = roles.id.cells() if roles.id else [f"row {n + 1}" for n in range(len(rows))]
    return by_heading([("name", features), *zip(names, rows, strict=True)])


def _id_heading(roles: Roles) -> str | None:
    return roles.id.heading or None if roles.id else None


def _where(grid: Grid, roles: Roles, row: int, column: int) -> str:
    name = f" ({quoted(roles.id.cell(row))})" if roles.id else ""
    return grid.where(row, roles.features[column]) + name


def _notes(grid: Grid, roles: Roles) -> list[str]:
    notes = roles.notes + ["There is no header."] * (not grid.header_rows)
    notes += dict.fromkeys(grid.notes)
    gaps = int(grid.lines[-1] - grid.lines[0]) + 1 - len(grid.lines)
    if roles.id is None and gaps > 0:
        notes.append(f"Row numbers do not count {counted(gaps, 'line')} without data.")
    return notes


def _weights(grid: Grid, roles: Roles, hints: Hints) -> Floats | None:
    if roles.weights is None:
        return None
    weights = numbers_of(grid, [roles.weights], hints)[0][:, 0]
    try:
        return checked_weights(weights, len(weights))
    except InputError as error:
        if error.row is None:
            raise
        place = grid.where(error.row, roles.weights)
        raise InputError(f"{place}: a weight must be a positive number") from None


def _account(mended: Mended, features: list[str]) -> list[str]:
    if len(mended.dropped_rows):
        return [f"Dropped {counted(len(mended.dropped_rows), 'row')} with missing values."]
    if len(mended.dropped_columns):
        names = [features[place] for place in mended.dropped_columns]
        return [f"Dropped {counted(len(names), 'column')} with missing values: {listed(names)}."]
    return [f"Filled {counted(mended.filled, 'missing value')} with medians."] * (mended.filled > 0)


def _without(items: list[str], places: Sequence[int] | np.ndarray) -> list[str]:
    gone = set(map(int, places))
    return [item for place, item in enumerate(items) if place not in gone]
