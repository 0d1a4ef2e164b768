"""Tables whose columns are of different kinds, for Gower's distance. Categories become codes."""

import logging
import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from agglo.whole_numbers import is_large, remainders_of
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.intake import as_numbers
from agglo_kernels.runtime.arrays import Floats

Categories = dict[int, list[str]]
"""For each column of categories, by its place: the text that each code from 0 stands for."""

_NAMES_ROWS = re.compile(r"(?i:(.*[\W_])?(uu)?id|name)|.*[a-z]I[Dd]").fullmatch
_TOO_MANY_TO_BE_CHANCE = 20
_MICROSECOND = np.timedelta64(1, "us")


def listed(categorical: Any) -> list[Any]:
    """From one name or place, or any collection of them."""
    if categorical is None:
        return []
    return [categorical] if isinstance(categorical, str | Integral) else list(categorical)


def places_of(categorical: Sequence[Any], columns: Sequence[str] | None, width: int) -> set[int]:
    """Of columns given by name, by place, or by a truth value for each."""
    if any(isinstance(name, bool | np.bool_) for name in categorical):
        if len(categorical) != width:
            raise InputError(f"categorical has {len(categorical)} truth values for {width} columns")
        return {place for place, chosen in enumerate(categorical) if chosen}
    places: dict[Any, int] = {name: place for place, name in enumerate(columns or ())}
    places |= {place: place for place in range(width)}
    for name in categorical:
        if not isinstance(name, str) and places.get(str(name), name) != name:
            raise InputError(
                f"a number in categorical is a place, but {name} is also another column's heading: "
                f"give the heading as text, {str(name)!r}"
            )
        if name not in places:
            raise InputError(f"categorical names the column {name!r:.80}, which the data lacks")
    return {places[name] for name in categorical}


def is_category(cells: Any) -> bool:
    """For a NumPy array, in which an object that is None or NaN is a gap."""
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "bUS"
    return any(issubclass(kind, str | bool | np.bool_) for kind in {*map(type, cells)})


def check_single_values(name: str, cells: Any) -> None:
    """A list or a dict in a cell is neither a number nor a category."""
    for row, cell in enumerate(cells if cells.dtype.kind == "O" else ()):
        try:
            hash(cell)
        except TypeError:
            raise InputError(
                f"row {row} of column {name!r:.80} is {cell!r:.60}, not a number or a category"
            ) from None


def names_rows(name: str, cells: Any, category: bool) -> bool:
    """Whether this column is ids or names, which would add the same to every distance."""
    named = _NAMES_ROWS(name) is not None
    if not (named or (category and len(cells) >= _TOO_MANY_TO_BE_CHANCE)):
        return False
    if unique := len(set(cells.tolist())) == len(cells):
        logging.getLogger("agglo").warning(
            "column %r names the rows, so it is left out; list it in categorical to keep it", name
        )
    return unique


def coded(cells: Any) -> tuple[Floats, list[str]]:
    """The code of each cell, or NaN for a gap; and each code's text."""
    codes: dict[Any, int] = {}
    found = [
        np.nan if cell is None or cell != cell else codes.setdefault(cell, len(codes))
        for cell in cells.tolist()
    ]
    texts = [
        str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in codes
    ]
    return np.array(found, np.float64), texts


def numbers(cells: Any, name: str | int) -> tuple[Floats, Floats | None]:
    """A column as float64, and what that rounded off, if anything.

    Times count microseconds from 1970, so that those of any two tables can be compared.
    """
    remainders = None
    if cells.dtype.kind in "mM":
        whole = cells.astype(f"{cells.dtype.kind}8[us]")
        values = np.where(np.isnat(cells), np.nan, whole.view(np.int64))
        remainders = np.nan_to_num((cells - whole) / _MICROSECOND)
    else:
        values = np.asarray(as_numbers(cells, f"column {name!r:.80}"), np.float64)
        if cells.dtype.kind not in "bf" and is_large(np.nan_to_num(values)):
            remainders = remainders_of(cells, values)
    return values, remainders if remainders is not None and remainders.any() else None


def joined(
    parts: Sequence[tuple[Floats, Floats | None]], rows: int
) -> tuple[Floats, Floats | None]:
    """The same for a table, from its columns."""
    values, remainders = np.empty((len(parts), rows)).T, None
    for place, (column, rest) in enumerate(parts):
        values[:, place] = column
        if rest is not None:
            remainders = np.zeros(values.shape) if remainders is None else remainders
            remainders[:, place] = rest
    return values, remainders


def recoded(values: Floats, own: Categories, known: Categories) -> Floats:
    """The same rows in the codes of another table. Categories that it lacks get new codes."""
    values = values.copy()
    for place, texts in own.items():
        codes = {text: code for code, text in enumerate(known[place])}
        table = np.array([*(codes.setdefault(text, len(codes)) for text in texts), np.nan])
        values[:, place] = table[np.nan_to_num(values[:, place], nan=-1).astype(np.int64)]
    return values
