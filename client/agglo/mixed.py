"""Tables whose columns are of different kinds, for Gower's distance. Categories become codes."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.prepare.intake import as_numbers
from agglo_kernels.runtime.arrays import Floats

Categories = dict[int, list[str]]
"""For each column of categories, by its place: the text that each code from 0 stands for."""

_NAMES_ROWS = re.compile(r"(?i:(.*[\W_])?(uu)?id|name)|.*[a-z]I[Dd]").fullmatch
_TOO_MANY_TO_BE_CHANCE = 20


def places_of(
    categorical: Sequence[str | int], columns: Sequence[str] | None, width: int
) -> set[int]:
    places: dict[str | int, int] = {name: place for place, name in enumerate(columns or ())}
    places |= {place: place for place in range(width)}
    wanted = [categorical] if isinstance(categorical, str) else categorical
    if unknown := [name for name in wanted if name not in places]:
        raise InputError(f"categorical names the column {unknown[0]!r:.80}, which the data lacks")
    return {places[name] for name in wanted}


def is_category(cells: Any) -> bool:
    """For a NumPy array, in which an object that is None or NaN is a gap."""
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "bUS"
    return any(issubclass(kind, str | bool | np.bool_) for kind in {*map(type, cells)})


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


def numbers(cells: Any, name: str | int) -> Floats:
    if cells.dtype.kind in "mM":  # only differences count, so any unit serves
        return np.where(np.isnat(cells), np.nan, cells.view(np.int64) - cells.view(np.int64).max())
    return np.asarray(as_numbers(cells, f"column {name!r:.80}"), np.float64)


def recoded(values: Floats, own: Categories, known: Categories) -> Floats:
    """The same rows in the codes of another table. Categories that it lacks get new codes."""
    values = values.copy()
    for place, texts in own.items():
        codes = {text: code for code, text in enumerate(known[place])}
        table = np.array([*(codes.setdefault(text, len(codes)) for text in texts), np.nan])
        values[:, place] = table[np.nan_to_num(values[:, place], nan=-1).astype(np.int64)]
    return values
