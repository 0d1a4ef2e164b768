"""`read_table`: file -> columns -> their roles -> numbers -> Table."""

from collections.abc import Sequence
from typing import BinaryIO, Literal

import numpy as np

from agglo.files import FilePath
from agglo.tables.cells import MISSING
from agglo.tables.formats import read_grid
from agglo.tables.grid import Grid, Hints
from agglo.tables.missing import STRATEGIES, Mended, mend
from agglo.tables.roles import Roles, assign_roles
from agglo.tables.square import distance_table
from agglo.tables.table import Table
from agglo.tables.values import drop_totals, numbers_of
from agglo.tables.wording import counted, listed, quoted
from agglo_kernels.arrays import Floats
from agglo_kernels.errors import InputError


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
) -> Table:
    """Read delimited text, gzip, a workbook, Parquet or .npy; "-" is standard input.

    Columns of numbers become features, unless they are ids. `columns` and `exclude` choose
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
    spellings = [na] if isinstance(na, str | int | float) else na or ()
    markers = MISSING | {str(text).strip().lower() for text in spellings}
    hints = Hints(
        header_rows, skip_rows, delimiter, decimal, encoding, sheet, markers, id or None, distances
    )
    grid = read_grid(path, hints)
    if not distances:
        drop_totals(grid)
    roles = assign_roles(grid, hints, columns, exclude, id, weights)
    values = numbers_of(grid, roles.features, hints)
    names = roles.id.cells() if roles.id else None
    row_weights = _weights(grid, roles, hints)

    def where(row: int, column: int) -> str:
        name = f" ({quoted(names[row])})" if names else ""
        return grid.where(row, roles.features[column]) + name

    notes = roles.notes + ["There is no header."] * (not grid.has_header)
    notes += dict.fromkeys(grid.notes)
    if names is None and (gaps := int(grid.lines[-1] - grid.lines[0]) + 1 - len(values)):
        notes.append(f"Row numbers do not count {counted(gaps, 'line')} without data.")
    heading = roles.id.heading or None if roles.id else None
    if distances:
        values, names = distance_table(values, names, roles.features, grid.only_features)
        mend(values.reshape(len(values), -1), "error", where, 0)
        return Table(values, names, [], heading, row_weights, notes=notes)
    mended = mend(values, missing, where, axis=int(transpose))
    features = [column.name for column in roles.features]
    notes += _account(mended, features)
    if transpose:
        notes.append("Then transposed, so that the file's columns are the rows.")
        names = _without(names or [f"row {n + 1}" for n in range(len(values))], mended.dropped_rows)
        transposed = np.ascontiguousarray(mended.values.T)
        return Table(transposed, features, names, None, None, mended.dropped_columns, notes)
    if row_weights is not None:
        row_weights = np.delete(row_weights, mended.dropped_rows)
    features = _without(features, mended.dropped_columns)
    return Table(mended.values, names, features, heading, row_weights, mended.dropped_rows, notes)


def _weights(grid: Grid, roles: Roles, hints: Hints) -> Floats | None:
    if roles.weights is None:
        return None
    weights = numbers_of(grid, [roles.weights], hints)[:, 0]
    if not (sound := np.isfinite(weights) & (weights > 0)).all():
        place = grid.where(int(sound.argmin()), roles.weights)
        raise InputError(f"{place}: a weight must be a positive number")
    return weights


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
