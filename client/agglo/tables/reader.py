"""`read_table`: file -> columns -> their roles -> numbers -> Table."""

from collections.abc import Sequence
from functools import partial
from typing import BinaryIO, Literal

from agglo.files import FilePath
from agglo.tables.assembly import matrix_table, observation_table
from agglo.tables.cells import MISSING
from agglo.tables.formats import read_grid
from agglo.tables.grid import Grid, Hints, PairRules, SparseGrid
from agglo.tables.input_cells import input_cells
from agglo.tables.missing import STRATEGIES
from agglo.tables.pair_columns import is_pair, pair_columns
from agglo.tables.pair_lookalikes import pairs_lookalike
from agglo.tables.pairs import pair_table
from agglo.tables.roles import Choices, assign_roles
from agglo.tables.square import keep_empty_columns
from agglo.tables.table import Table
from agglo.tables.values import drop_totals
from agglo.tables.vectors import find_vectors
from agglo.tables.wording import listed, refuse_options
from agglo_kernels.errors import InputError


def read_table(
    path: FilePath | BinaryIO,
    *,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    id: str | Literal[False] | None = None,
    weights: str | None = None,
    categorical: bool | str | Sequence[str] | None = None,
    missing: str | None = None,
    na: str | Sequence[str] | None = None,
    transpose: bool = False,
    distances: bool = False,
    pairs: bool | str | Sequence[str] | None = None,
    similarity: bool = False,
    symmetrize: bool = False,
    header_rows: int | None = None,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    keep_cells: bool = False,
) -> Table:
    """Read delimited text, a workbook, Parquet, .npy, .npz or Matrix Market; "-" is standard input.

    Columns of numbers become features, unless ids or labels. `columns` and `exclude` choose
    otherwise, `id` names the rows (False for no names), and `weights` sets a column aside for
    `Table.weights`. `categorical`, for the gower metric, adds the columns of text and booleans,
    and those that it names. `missing` is "error", "drop-rows", "drop-columns", "median" or
    "pairwise", and `na` adds ways to write a missing value.

    `distances` expects a square matrix or a triangle, `pairs` a list of two items and their
    distance (True, or the three columns), and `similarity` that larger means closer. `symmetrize`
    takes the mean where a pair has different values.

    The other options override guesses about the file's form; `print(table)` tells what was
    guessed. A file that can be read in two ways, or has a mistake, raises InputError.
    """
    if missing not in (None, *STRATEGIES):
        raise InputError(f"--missing is one of {', '.join(STRATEGIES)}, not {missing!r:.80}")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal is '.' or ',', not {decimal!r:.80}")
    if min(header_rows or 0, skip_rows or 0) < 0:
        raise InputError("--header-rows and --skip-rows cannot be negative")
    distances = distances or similarity or bool(pairs)
    choices = Choices(columns, exclude, id, weights, categorical)
    _check_fit(choices, missing, transpose, distances, bool(pairs), symmetrize)
    spellings = [na] if isinstance(na, str | int | float) else na or ()
    markers = frozenset(str(text).strip().lower() for text in spellings)
    hints = Hints(header_rows, skip_rows, delimiter, decimal, encoding, sheet, MISSING | markers)
    hints = hints._replace(id=id or None, distances=distances, similarity=similarity)
    if categorical and not transpose:
        hints = hints._replace(categorical=True, no_category=hints.no_category | markers)
    if pairs:
        rules = PairRules(partial(is_pair, missing=hints.missing), partial(pair_columns, pairs))
        hints = hints._replace(pairs=rules)

    grid = read_grid(path, hints)
    if isinstance(grid, SparseGrid):
        mending = None if missing == "error" else missing
        unused = choices if distances else choices._replace(columns=None, exclude=None)
        refuse_options("a sparse matrix", **unused.given(), missing=mending, na=na, pairs=pairs)
        table = _sparse_table(grid, hints, choices, transpose, symmetrize)
    elif hints.pairs:
        grid.columns = hints.pairs.columns(grid.columns)
        table = pair_table(grid, hints, missing == "drop-rows", symmetrize)
    else:
        missing = missing or ("pairwise" if categorical else "error")
        table = _dense_table(grid, hints, choices, missing, transpose, symmetrize, keep_cells)
    if keep_cells and table.cells is None:
        table.cells = {"name": table.names} if table.names else {}
    if distances:
        table.distances = True
        table.lookalike = 'the table holds distances: use metric="precomputed"'
        table.lookalike += " and similarity=True" * similarity
    elif table.lookalike:
        table.lookalike += (
            "; if the rows really are observations, name a metric, as in --metric euclidean"
        )
    return table


def _check_fit(
    choices: Choices, missing: str | None, transpose: bool, distances: bool, pairs: bool, mean: bool
) -> None:
    """Refuse options that cannot go together."""
    if transpose and choices.weights:
        raise InputError("--weights gives a weight to each row, so it cannot go with --transpose")
    if transpose and choices.named_categories:
        raise InputError("--categorical names features, so it cannot go with --transpose")
    if pairs:
        refuse_options("a list of pairs", **choices.given())
    if not distances:
        refuse_options("observations", symmetrize=mean)
        return
    mending = None if missing == "error" or (pairs and missing == "drop-rows") else missing
    refuse_options(
        "precomputed distances",
        transpose=transpose,
        missing=mending,
        categorical=choices.categorical,
    )


def _sparse_table(
    grid: SparseGrid, hints: Hints, choices: Choices, transpose: bool, symmetrize: bool
) -> Table:
    from agglo.tables.sparse import sparse_distances, sparse_observations

    if hints.distances:
        return sparse_distances(grid.matrix, hints.similarity, symmetrize)
    return sparse_observations(grid.matrix, choices, transpose)


def _dense_table(
    grid: Grid,
    hints: Hints,
    choices: Choices,
    missing: str,
    transpose: bool,
    symmetrize: bool,
    keep_cells: bool,
) -> Table:
    named = choices.id is not False
    if hints.distances:
        keep_empty_columns(grid, hints)
        # A matrix needs its row names to put its columns in order, even if they are not wanted.
        choices = choices._replace(id=choices.id or None)
    else:
        drop_totals(grid)
        find_vectors(grid, hints)
    roles = assign_roles(grid, hints, choices)
    pairs = None if grid.only_features else pairs_lookalike(grid, roles)
    if pairs and hints.distances:
        raise InputError(pairs)
    cells = input_cells(grid, roles, hints, transpose) if keep_cells else None
    try:
        if hints.distances:
            table = matrix_table(grid, roles, hints, named, symmetrize)
        else:
            table = observation_table(grid, roles, hints, missing, transpose)
    except InputError as error:
        raise InputError(f"{pairs}; as observations, {error}") if pairs else error from None
    table.lookalike, table.cells = pairs or table.lookalike, cells
    if roles.unused_categories and not (table.lookalike or transpose):
        unused = listed([column.name for column in roles.unused_categories], 3)
        table.notes.append(f"To use {unused} too, add --metric gower.")
    return table
