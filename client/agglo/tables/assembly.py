"""From columns and their roles to a Table, of observations or of distances."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from agglo.tables.categories import category_codes
from agglo.tables.coded import near_twins
from agglo.tables.grid import Grid, Hints
from agglo.tables.lookalikes import matrix_lookalike, triangle_lookalike
from agglo.tables.missing import Mended, mend
from agglo.tables.roles import Roles
from agglo.tables.square import check_complete, distance_table
from agglo.tables.table import Table
from agglo.tables.values import numbers_of
from agglo.tables.wording import counted, listed, quoted
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import Floats, Ints

_Item = TypeVar("_Item")


def matrix_table(grid: Grid, roles: Roles, hints: Hints, named: bool, symmetrize: bool) -> Table:
    values, _ = numbers_of(grid, roles.features, hints)
    names = roles.id.cells() if roles.id else None
    diagonal = float(hints.similarity)
    values, names = distance_table(values, names, roles.features, grid.only_features, diagonal)
    check_complete(values.reshape(len(values), -1), partial(_where, grid, roles))
    if symmetrize:
        values = values / 2 + values.T / 2
    weights = _weights(grid, roles, hints)
    if not named:
        return Table(values, None, [], weights=weights, notes=grid.notes)
    return Table(values, names, [], _id_heading(roles), weights, notes=_notes(grid, roles))


def observation_table(
    grid: Grid, roles: Roles, hints: Hints, missing: str, transpose: bool
) -> Table:
    values, remainders, categories = _features(grid, roles, hints)
    names = roles.id.cells() if roles.id else None
    weights, where = _weights(grid, roles, hints), partial(_where, grid, roles)
    lookalike = triangle_lookalike(values)
    if lookalike and missing == "error":
        raise InputError(lookalike)
    lookalike = lookalike or matrix_lookalike(values, roles, where)
    try:
        mended = mend(values, remainders, missing, where, int(transpose), weights, categories)
    except InputError as error:
        raise InputError(f"{lookalike}; as observations, {error}") if lookalike else error from None
    features = [column.name for column in roles.features]
    notes = _notes(grid, roles) + _account(mended, features, bool(categories))
    notes += [note for texts in categories.values() for note in near_twins(texts)][:3]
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
    kept = _without(range(len(features)), mended.dropped_columns)
    features = [features[place] for place in kept]
    table = Table(values, names, features, heading, weights, dropped, notes, lookalike, remainders)
    table.categories = {new: categories[old] for new, old in enumerate(kept) if old in categories}
    return table


def _features(
    grid: Grid, roles: Roles, hints: Hints
) -> tuple[Floats, Floats | None, dict[int, list[str]]]:
    """The values, their remainders, and the texts of each column of categories by its place."""
    if not roles.categories:
        return *numbers_of(grid, roles.features, hints), {}
    values, remainders = np.empty((len(grid.lines), len(roles.features))), None
    numeric, categories = {}, {}
    for place, column in enumerate(roles.features):
        if column in roles.categories:
            values[:, place], categories[place] = category_codes(column, hints)
        else:
            numeric[place] = column
    if numeric:
        values[:, list(numeric)], lost = numbers_of(grid, list(numeric.values()), hints)
        if lost is not None:
            remainders = np.zeros(values.shape)
            remainders[:, list(numeric)] = lost
    return values, remainders, categories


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


def _account(mended: Mended, features: list[str], has_categories: bool) -> list[str]:
    if len(mended.dropped_rows):
        return [f"Dropped {counted(len(mended.dropped_rows), 'row')} with missing values."]
    if len(mended.dropped_columns):
        names = [features[place] for place in mended.dropped_columns]
        return [f"Dropped {counted(len(names), 'column')} with missing values: {listed(names)}."]
    if mended.filled:
        filling = "medians" + " and commonest categories" * has_categories
        return [f"Filled {counted(mended.filled, 'missing value')} with {filling}."]
    return [f"Kept {counted(mended.kept, 'missing value')} as gaps."] * (mended.kept > 0)


def _without(items: Sequence[_Item], places: Ints) -> list[_Item]:
    gone = set(places.tolist())
    return [item for place, item in enumerate(items) if place not in gone]
