"""Columns that describe the rows of a tree, or the columns of its data, without being clustered."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from agglo.containers import is_table
from agglo.source import Source
from agglo.tables.selection import find_all
from agglo.tree_data import TreeData
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Floats

_FEW_CATEGORIES = 20


class Column(NamedTuple):
    name: str
    values: Floats
    """Numbers, or codes of categories. NaN is a gap."""
    texts: Sequence[str] | None = None
    """For categories, the text that each code stands for."""


def unclustered_columns(tree: TreeData, data: Any) -> list[Column]:
    """All that the data holds beside the tree's features, but for names and free text."""
    if tree.columns is None or tree.options.metric == "precomputed":
        return []
    used = {*tree.columns, Source.of(data).id}
    columns = [_column(name, cells) for name, cells in _cells(data).items() if name not in used]
    return [
        column
        for column in columns
        if len(column.texts or ()) <= max(min(_FEW_CATEGORIES, tree.rows - 1), tree.rows // 2)
        and not np.isnan(column.values).all()
    ]


def chosen_columns(
    option: str, wanted: Any, count: int, names: Sequence[str] | None, data: Any = None
) -> list[Column]:
    """Columns with a value for each of `count` things, which may have `names`.

    `wanted` lists headings of `data`, or is a table of its own. Such a table, or a column that is
    a dict, is matched by name where both sides have names; what it lacks becomes a gap.
    """
    if wanted is None or (isinstance(wanted, list | tuple) and not wanted):
        return []
    if isinstance(wanted, str | list | tuple):
        cells = _cells(data)
        if not cells:
            raise InputError(f"{option}: the data has no named columns; give {{name: values}}")
        headings = list(cells)
        cells = {headings[at]: cells[headings[at]] for at in find_all(wanted, headings, option)}
    elif not (cells := _cells(wanted.to_frame() if hasattr(wanted, "to_frame") else wanted)):
        raise InputError(f"{option} takes names of columns, a data frame or {{name: values}}")
    return [
        _column(name, _aligned(f"{option} {name!r:.80}", column, count, names))
        for name, column in cells.items()
    ]


def _cells(data: Any) -> dict[str, Any]:
    """The columns of any kind of table by heading; none for a bare array."""
    if is_table(data):
        cells = data.cells or {}
        if not len(data.dropped):
            return dict(cells)
        kept = Source.of(data).kept(data.rows)
        return {name: np.array(column, object)[kept] for name, column in cells.items()}
    if hasattr(data, "to_pydict"):  # Arrow
        return dict(data.to_pydict())
    if isinstance(data, Mapping) and not hasattr(data, "tocsr"):
        return {str(name): column for name, column in data.items()}
    headings = getattr(data, "columns", None)  # pandas, polars
    return {str(name): data[name] for name in (() if headings is None else headings)}


def _aligned(what: str, column: Any, count: int, names: Sequence[str] | None) -> Any:
    indexed = hasattr(column, "iloc") and names is not None
    if indexed and list(map(str, column.index)) == list(names or ()):
        return column  # right even where names repeat
    if isinstance(column, Mapping) or (indexed and list(column.index) != list(range(count))):
        by_name = {str(name): value for name, value in column.items()}
        if by_name.keys().isdisjoint(names or ()):
            raise InputError(f"{what} has none of the names that the data has")
        return [by_name.get(name) for name in names or ()]
    if (given := len(column) if hasattr(column, "__len__") else 1) != count:
        raise InputError(f"{what} has {given:,} values, not {count:,}")
    return column


def _column(name: str, cells: Any) -> Column:
    """Numbers stay numbers. Text, booleans and pandas categoricals are categories."""
    categorical = str(getattr(cells, "dtype", "")) == "category"
    if getattr(getattr(cells, "dtype", None), "kind", "O") in "iuf" and not categorical:
        numbers = np.asarray(cells, np.float64)
        return Column(name, np.where(np.isfinite(numbers), numbers, np.nan))
    if hasattr(cells, "notna"):
        cells = cells.astype(object).where(cells.notna(), None)
    cells = list(cells)
    kinds = set(map(type, cells)) - {type(None)}
    if not categorical and bool not in kinds and all(issubclass(kind, Real) for kind in kinds):
        return _column(name, np.array(cells, np.float64))
    words = ["" if cell is None or cell != cell else str(cell).strip() for cell in cells]
    texts = sorted(set(words) - {""})
    codes = {text: code for code, text in enumerate(texts)}
    return Column(name, np.array([codes.get(word, np.nan) for word in words], np.float64), texts)
