"""A file of edges between the rows of a table, which say what may merge."""

from functools import partial

import numpy as np

from agglo.files import FilePath
from agglo.tables.cells import Kind, kind
from agglo.tables.coded import plain
from agglo.tables.formats import read_grid
from agglo.tables.grid import Column, Grid, Hints, PairRules
from agglo.tables.pair_columns import own_columns
from agglo.tables.pairs import items_of
from agglo.tables.table import Table
from agglo.tables.wording import counted, listed, quoted
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array, Ints

_UNKNOWN, _SHARED = -1, -2


def read_edges(path: FilePath, table: Table) -> tuple[Ints, list[str]]:
    """A row of two places in `table.values` for each edge, and notes on the reading."""
    count = table.rows + len(table.dropped)
    rows: dict[str, int] = {}
    for row, name in enumerate(map(plain, table.all_names or ())):
        rows[name] = _SHARED if name in rows else row
    grid = read_grid(path, Hints(pairs=PairRules(partial(_is_edge, rows), _ends)))
    if isinstance(grid, Grid):
        edges, notes = _listed_edges(grid, rows, count)
    else:
        edges, notes = _stored_edges(grid.matrix, count), []
    notes.insert(0, f"Read {counted(len(edges), 'edge')}.")
    if len(table.dropped):
        edges = table.lined_up(np.arange(table.rows))[edges]
        if lost := int((~(kept := (edges >= 0).all(axis=1))).sum()):
            notes.append(f"Left out {counted(lost, 'edge')} to dropped rows.")
        edges = edges[kept]
    return edges, notes


def _is_edge(rows: dict[str, int], cells: list[str]) -> bool:
    return any(plain(cell) in rows or kind(cell) is Kind.NUMBER for cell in cells[:3])


def _ends(columns: list[Column]) -> list[Column]:
    if len(columns) < 2:
        raise InputError("an edge is a line with two names or numbers of rows")
    return own_columns(columns, 2)[:2]


def _stored_edges(matrix: Array, count: int) -> Ints:
    if matrix.shape != (count, count):
        raise InputError(f"the matrix has shape {matrix.shape}, but the table has {count:,} rows")
    return np.column_stack(matrix.nonzero()).astype(np.int64)


def _listed_edges(grid: Grid, rows: dict[str, int], count: int) -> tuple[Ints, list[str]]:
    if len(grid.columns) >= len(grid.lines) == count > 3:
        raise InputError(
            "the file looks like a matrix: list each edge on a line of its own, "
            "or save the matrix in Matrix Market or .npz format"
        )
    columns, notes = _ends(grid.columns), list(grid.notes)
    if grid.header_rows:
        notes.append(f"Their ends are {listed([column.name for column in columns])}.")
    if others := [c.name for c in own_columns(grid.columns, 2) if c not in columns]:
        notes.append(f"Left out: {listed(others)}.")
    names, ends = items_of(grid, columns)
    # Beside numeric names, a number that is no name is a slip, and not the number of a row.
    if any(name in rows for name in names) or not all(map(str.isdecimal, names)):
        places = [rows.get(name, _UNKNOWN) for name in names]
        fault = "names no row" + " (the table has no names)" * (not rows)
    else:
        first = int(all(name.strip("0") for name in names))
        numbers = (int(name) - first if len(name) < 19 else count for name in names)
        places = [number if number < count else _UNKNOWN for number in numbers]
        fault = f"is neither the name of a row nor a number from {first} to {count - 1 + first:,}"
        notes.append(f"Its numbers count the table's rows from {first}.")
    edges = np.array(places, np.int64)[np.column_stack(ends)]
    if edges.min() < 0:
        line, side = divmod(int((edges < 0).argmax()), 2)
        fault = "names several rows" if edges[line, side] == _SHARED else fault
        place, name = grid.where(line, columns[side]), names[ends[side][line]]
        raise InputError(f"{place}: {quoted(name)} {fault}")
    return edges, notes
