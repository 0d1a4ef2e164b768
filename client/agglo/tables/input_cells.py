"""The input's own cells, for outputs that repeat them or describe columns that were left out."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from agglo.tables.cells import is_boolean, mostly_numbers
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.ids import id_evidence
from agglo.tables.roles import Roles
from agglo.tables.table import Cells
from agglo.tables.values import numbers_of
from agglo.whole_numbers import EXACT_UP_TO
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats


def input_cells(grid: Grid, roles: Roles, hints: Hints, transpose: bool) -> dict[str, Cells]:
    """Call it before gaps are mended, which overwrites the columns' numbers."""
    features, filled = set(roles.features), set(roles.filled)

    def cells(column: Column) -> Cells:
        is_id = column not in features and (column is roles.id or id_evidence(column, False))
        numbers = None if is_id or column in roles.categories else _numbers(grid, column, hints)
        if numbers is None or (column.text is not None and (abs(numbers) >= EXACT_UP_TO).any()):
            return column.cells()
        return _number_cells(numbers)

    if transpose:
        rows = list(zip(*map(cells, roles.features), strict=True))
        names = roles.id.cells() if roles.id else [f"row {n + 1}" for n in range(len(rows))]
        headings = [column.name for column in roles.features]
        return _by_heading([("name", headings), *zip(names, rows, strict=True)])
    return _by_heading((c.name, cells(c)) for c in grid.columns if c.heading or c in filled)


def _numbers(grid: Grid, column: Column, hints: Hints) -> Floats | None:
    if column.text is not None and is_boolean(column.cells(), hints.missing):
        return None
    if column.numbers is None and not mostly_numbers(column.cells(), hints.missing):
        return None
    try:
        return numbers_of(replace(grid, notes=[]), [replace(column)], hints)[0][:, 0]
    except InputError:  # a mistake is no obstacle in a column that is not clustered
        return None


def _number_cells(numbers: Floats) -> Cells:
    known = numbers[~np.isnan(numbers)]
    whole = (abs(known) < EXACT_UP_TO).all() and not (known % 1).any()
    return [None if x != x else int(x) if whole else x for x in numbers.tolist()]


def _by_heading(columns: Iterable[tuple[str, Cells]]) -> dict[str, Cells]:
    """A repeated heading gets a number, as in x, x.1, x.2."""
    named: dict[str, Cells] = {}
    repeats: dict[str, int] = {}
    for heading, cells in columns:
        name = heading
        while name in named:
            repeats[heading] = repeats.get(heading, 0) + 1
            name = f"{heading}.{repeats[heading]}"
        named[name] = cells
    return named
